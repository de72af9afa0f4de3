"""`termkin compare` on the test sets, beside all-MiniLM-L6-v2. Prints the tables of docs/benchmarks.md.

Usage: python benchmarks/comparison.py [batet] [matching] [ratings] [speed]
"""

import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, PAPER_EFO, heading, line, read, shown
from scale import MEASURE

import termkin
from termkin.comparison import Comparer
from termkin.comparison.tables import matrix_batches
from termkin.encoders.outside import load_outside_encoder
from termkin.evaluation.correlation import correlate
from termkin.evaluation.statistics import Calibration, Estimate
from termkin.formats.plain_tables import write_table
from termkin.retrieval.vectors import Vectors

MINILM = "Xenova/all-MiniLM-L6-v2"  # The published weights, exported to ONNX.
RATINGS = (
    "umnsrs_similarity",
    "umnsrs_relatedness",
    "umnsrs_similarity_mod",
    "umnsrs_relatedness_mod",
    "mayosrs",
)
MEETINGS = (
    ("ukb_master", "gwas_catalog_2020"),
    ("gwas_catalog_2020", "ukb_master"),
    ("ukb_master", "t2t_ols"),
)


def figure(table: pl.DataFrame, system: str, measure: str = "Spearman", group: str | None = None) -> str:
    row = table.filter(pl.col("group").eq_missing(group), system=system, measure=measure)
    return "{:.3f} ({:.3f} to {:.3f})".format(*row.select("value", "low", "high").row(0))


def batet(folder: Path) -> None:
    gold = DATA / "traits/paper/ukb_530.tsv"
    texts, efo = read(gold)["query"], termkin.load(PAPER_EFO)
    systems = {"`--via`": Comparer(via=efo), "default": Comparer(), "MiniLM": Comparer(model=MINILM)}
    heading("System", "Spearman", "Mantel p", "Pairs")
    for name, comparer in systems.items():
        write_table(matrix_batches(comparer.matrix(texts), texts, texts), folder / "matrix.tsv")
        table = correlate({name: folder / "matrix.tsv"}, gold, via=efo, column="query", gold_column="efo_id")
        line(name, figure(table, name), *table.filter(measure="Mantel").select("p_value", "rows").row(0))


@cache
def source(name: str) -> pl.DataFrame:
    """Its different texts that have exactly one live term."""
    rows = read(DATA / f"traits/gold/{name}.tsv").select("query", term="gold_ids_efo362").drop_nulls()
    return rows.filter(~pl.col("term").str.contains("|", literal=True)).unique(
        "query", keep="first", maintain_order=True
    )


@cache
def minilm_vectors(name: str) -> Vectors:
    return Vectors.of(load_outside_encoder(MINILM).encode(source(name)["query"].to_list()))


def matching(_: Path) -> None:
    heading("A", "B", "System", "Errors", "Against MiniLM", "Precision", "Recall", "Calibration error")
    for first, second in MEETINGS:
        a, b = source(first), source(second)
        has_match = a["term"].is_in(b["term"].implode()).to_numpy()
        cosines = minilm_vectors(first).cosines(minilm_vectors(second))
        best, is_right = (
            cosines.max(axis=1),
            (b["term"].gather(cosines.argmax(axis=1)) == a["term"]).to_numpy(),
        )
        threshold = min(
            np.unique(best), key=lambda least: np.where(best >= least, ~is_right, has_match).sum()
        )
        systems = {f"MiniLM, from {threshold:.2f}": (best >= threshold, is_right, None)}
        for name, via in (("default", None), *[("`--via`", EFO)] * (second == "t2t_ols")):
            found = Comparer(via=via).match(a["query"], b["query"]).to_polars()
            right = b["term"].gather(found["id"].cast(pl.Int64) - 1).eq_missing(a["term"]).to_numpy()
            systems[name] = (
                found["chosen"].fill_null(False).to_numpy(),
                right,
                found["confidence"].fill_null(0),
            )
        errors = [np.where(chosen, ~right, has_match) for chosen, right, _ in systems.values()]
        drawn = np.random.default_rng(0).integers(len(a), size=(2000, len(a)))
        for (name, (chosen, right, confidence)), own in zip(systems.items(), errors, strict=True):
            low, high = np.quantile(own[drawn].sum(axis=1) / errors[0][drawn].sum(axis=1), [0.025, 0.975])
            line(
                f"{first}, {len(a):,} rows",
                f"{second}, {len(b):,} rows",
                name,
                own.sum(),
                f"{own.sum() / errors[0].sum():.2f} ({low:.2f} to {high:.2f})",
                shown(Estimate.proportion(right[chosen])),
                shown(Estimate.proportion((right & chosen)[has_match])),
                "" if confidence is None else f"{Calibration.of(confidence.to_numpy(), right).error:.3f}",
            )


def ratings(folder: Path) -> None:
    systems = {"default": Comparer(), "fast": Comparer(method="fast"), "MiniLM": Comparer(model=MINILM)}
    heading("Ratings", "Pairs", *systems, "Lead of the default")
    for name in RATINGS:
        gold = DATA / f"vocab/similarity/{name}.tsv"
        pairs, files = read(gold).select("term1", "term2"), {each: folder / f"{each}.tsv" for each in systems}
        for each, comparer in systems.items():
            write_table([pairs.hstack(comparer.pairs(*pairs))], files[each])
        table = correlate(files, gold)
        lead = figure(table, "default", "lead in Spearman", "against MiniLM")
        line(name, table["rows"][0], *(figure(table, each) for each in systems), lead)


def speed(folder: Path) -> None:
    """GWAS Catalog traits against the AstraZeneca PheWAS Portal's: long texts, all different."""
    heading("Traits a side", "System", "Wall time", "Speed", "Peak memory")
    both = {"MiniLM": ["--model", MINILM], "default": []}
    for size, systems in ((100, both), (1_000, both), (10_000, {"default": []})):
        files = [folder / "a.tsv", folder / "b.tsv"]
        for name, file in zip(("gwas_catalog_2023", "ot_astrazeneca_phewas"), files, strict=True):
            read(DATA / f"traits/gold/{name}.tsv.gz").select("query").sample(size, seed=0).write_csv(
                file, separator="\t"
            )
        timings = {}
        for name, options in systems.items():
            command = [sys.executable, "-m", "termkin", "compare", *files, "-o", folder / "out.tsv", *options]
            done = subprocess.run(
                [sys.executable, MEASURE, *command], capture_output=True, text=True, check=True
            )
            timings[name], peak = map(float, done.stdout.split())
            ratio = f"{timings['MiniLM'] / timings[name]:.1f}x" if "MiniLM" in timings else ""
            line(f"{size:,}", name, f"{timings[name]:.1f} s", ratio, f"{peak / 2**20:.0f} MiB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (batet, matching, ratings, speed)}
    with tempfile.TemporaryDirectory() as scratch:
        for asked in sys.argv[1:] or parts:
            parts[asked](Path(scratch))
