"""Trains similarity and distance models, and prints their tables of docs/benchmarks.md.

Usage: python benchmarks/similarity.py WORK_FOLDER [studies] [pairs] [bases] [traits] [distance] [--dev]

WORK_FOLDER is that of `recipes/train.sh DATA_FOLDER WORK_FOLDER prepare`. Models that it holds are reused.
"""

import argparse
import json
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, PAPER_EFO, heading, line, read, shown
from scipy.stats import rankdata

import termkin
from termkin import Mapper
from termkin.arrays import Bools, Floats, Ints
from termkin.engine.methods import Method
from termkin.evaluation import Estimate
from termkin.formats.annotations import read_annotations
from termkin.learning.annotated import gathered, profiles_of
from termkin.learning.pairs import Pairs
from termkin.ontology.measures import Measure
from termkin.retrieval.vectors import Vectors
from termkin.training.corpus import Corpus
from termkin.training.distance import train_distance
from termkin.training.material import Material
from termkin.training.similarity import train_similarity

STATES = DATA / "vocab/phenoscape/states.tsv.gz"
TERMS = DATA / "vocab/phenoscape/terms.tsv"
UKB = DATA / "traits/paper/ukb_530.tsv"
# Disease, phenotype, measurement and biological process.
TRAIT_BRANCHES = ["EFO:0000408", "EFO:0000651", "EFO:0001444", "GO:0008150"]
MINI = "sentence-transformers/all-MiniLM-L6-v2"
DEVELOPMENT = ("ot_phewas_catalog", "ot_genetics_ukb", "gwas_catalog_2020")
RESAMPLES = 1000


def trained(folder: Path, train: Callable[[Path], object]) -> str:
    """Train unless the model is there, and give the CPU time that it took."""
    timing = folder.with_suffix(".json")
    if not timing.exists():
        started = time.process_time()
        train(folder)
        timing.write_text(json.dumps(time.process_time() - started))
    return f"{json.loads(timing.read_text()):.0f} s"


def cosines(model: Path | None, texts: list[str]) -> Floats:
    vectors = Vectors.of(Method.choose("default", model, None, "cpu").encoder().encode(texts))
    return vectors.cosines(vectors)


def correlations(scores: Floats, targets: Floats, used: Bools, lots: Ints) -> list[str]:
    """Pearson's and Spearman's. Pairs are not independent, so intervals resample whole `lots` of texts."""
    rng, count = np.random.default_rng(0), lots.max() + 1
    weights = np.vstack([np.ones(count), rng.multinomial(count, np.full(count, 1 / count), RESAMPLES)])
    first, second = np.nonzero(used)
    cells, values = (
        lots[first] * count + lots[second],
        (scores[used].astype(float), targets[used].astype(float)),
    )
    results = []
    for x, y in (values, map(rankdata, values)):
        sums = (
            np.bincount(cells, part, count**2).reshape(count, -1)
            for part in (x**0, x, y, x * x, y * y, x * y)
        )
        n, sx, sy, sxx, syy, sxy = (((weights @ each) * weights).sum(axis=1) for each in sums)
        r = (n * sxy - sx * sy) / np.sqrt((n * sxx - sx**2) * (n * syy - sy**2))
        low, high = np.quantile(r[1:], [0.025, 0.975])
        results.append(f"{r[0]:.3f} ({low:.3f} to {high:.3f})")
    return results


def each_pair(count: int) -> Bools:
    return np.triu(np.ones((count, count), bool), 1)


def is_tested(studies: pl.Series) -> pl.Series:
    return pl.Series([zlib.crc32(study.encode()) % 5 == 0 for study in studies])


def training_studies(work: Path, one_in: int = 1) -> Corpus:
    rows = read_annotations(STATES).rename({"related": "related_entity"})
    kept = rows["study"].filter(~is_tested(rows["study"])).unique(maintain_order=True)[::one_in]
    rows.filter(pl.col("study").is_in(kept.implode())).write_parquet(work / "training-studies.parquet")
    return Corpus.of_annotations(Material.load([TERMS]), [work / "training-studies.parquet"])


def studies(work: Path, _: bool) -> None:
    """A fifth of the studies are tested, less their texts that any other study has too."""
    model, rows = work / "similarity-studies", read_annotations(STATES)
    seconds = trained(model, lambda folder: train_similarity(training_studies(work), folder, hold_out="none"))
    heading("Held-out studies", "Model", "Texts", "Pearson", "Spearman", "Training")
    everything = gathered(rows.sort(is_tested(rows["study"]), maintain_order=True), filtered=False)
    unseen = everything.filter(is_tested(everything["study"])).select("study", "text")
    for name, texts in (("Filtered", gathered(rows, filtered=True)), ("Unfiltered", everything)):
        tested = texts.with_row_index().join(unseen, on=["study", "text"], how="semi")
        targets = profiles_of(texts, termkin.load(TERMS), Measure.SIMGIC).among(tested["index"].to_numpy())
        lots = np.unique(tested["study"], return_inverse=True)[1]
        for title, folder, cost in (("static", None, ""), ("tuned", model, seconds)):
            figures = correlations(
                cosines(folder, tested["text"].to_list()), targets, each_pair(len(lots)), lots
            )
            line(f"{name}, {lots.max() + 1} studies", title, len(lots), *figures, cost)


def pairs(work: Path, _: bool) -> None:
    model, corpus = work / "similarity-pairs", Corpus.of_annotations(Material.load([TERMS]), [STATES])
    seconds = trained(model, lambda folder: train_similarity(corpus, folder, hold_out="pairs"))
    check = Pairs.split(corpus.items, "pairs", 0).check()
    heading("Model", "Held-out pairs", "Pearson", "Spearman", "Training")
    for title, folder, cost in (("static", None, ""), ("tuned", model, seconds)):
        figures = correlations(
            cosines(folder, check.texts), check.targets, check.used, np.arange(len(check.texts))
        )
        line(title, check.used.sum(), *figures, cost)


def bases(work: Path, _: bool) -> None:
    """Every model sees the same 640 texts from half of the training studies, and is scored on others."""
    corpus = training_studies(work, one_in=2)
    grids = (
        {"bases": ["static", MINI], "poolings": ["mean", "cls", "weighted-mean"], "lengths": [32]},
        {"bases": [MINI, "intfloat/e5-small-v2"], "lengths": [16]},
    )
    table = pl.concat(
        train_similarity(corpus, work / "similarity-bases", steps=16, batch_size=40, **grid) for grid in grids
    ).drop("kept")
    heading(*table.columns)
    for row in table.rows():
        line(*row)


def with_synonyms(work: Path, known: Sequence[Path] = ()) -> Material:
    """The terms and hierarchy of EFO in 2021, with the names that 3.62 gives them, less the test queries."""
    old, new = termkin.load(PAPER_EFO), termkin.load(EFO)
    same = pl.DataFrame({"id": old.terms["id"], "term": new.current(new.positions(old.terms["id"]))})
    names = same.join(new.names.cast({"term": pl.Int64}), on="term", maintain_order="left_right")
    names = names.select("id", pl.col("scope").cast(pl.String).replace("label", "exact"), "text")
    labels = old.terms.select("id", scope=pl.lit("label"), text="label")
    pl.concat([labels, names]).write_parquet(work / "efo-2021.parquet")
    read(PAPER_EFO.with_name("efo_edges.tsv.gz")).write_parquet(work / "efo-2021_edges.parquet")
    return Material.load([work / "efo-2021.parquet"], known, exclude=[work / "held-out-queries.tsv"])


def gold(path: Path, column: str) -> pl.DataFrame:
    """The first text of each term of 2021 that is some text's only gold."""
    rows = read(path)
    rows = rows.with_columns(term=termkin.load(PAPER_EFO).positions(rows[column]))
    return rows.filter(pl.col("term") >= 0).unique("term", keep="first", maintain_order=True)


def traits(work: Path, dev: bool) -> None:
    def train(folder: Path) -> None:
        corpus = Corpus.of_terms(with_synonyms(work), "batet", TRAIT_BRANCHES)
        train_similarity(corpus, folder, hold_out="none")

    def train_further(folder: Path) -> None:
        material = with_synonyms(work, sorted((work / "encoder").glob("*.tsv")))
        corpus = Corpus.of_terms(material, "batet", TRAIT_BRANCHES)
        train_similarity(corpus, folder, bases=[str(alone)], hold_out="none", steps=1000)

    alone, curated = work / "similarity-traits", work / "similarity-curated"
    models = (
        ("static", None, ""),
        ("tuned on the ontology", alone, trained(alone, train)),
        ("... then on curated mappings too", curated, trained(curated, train_further)),
    )
    hierarchy = termkin.load(PAPER_EFO).hierarchy
    heading("Traits", "Model", "Texts", "Pearson", "Spearman", "Training")
    for path in [work / "ranker" / f"{name}.tsv" for name in DEVELOPMENT] if dev else [UKB]:
        rows = gold(path, "gold_ids" if dev else "efo_id")
        terms, count = rows["term"].to_numpy(), len(rows)
        targets = hierarchy.batet(terms[:, None], terms)
        for title, folder, cost in models:
            scores = cosines(folder, rows["query"].to_list())
            line(
                path.stem,
                title,
                count,
                *correlations(scores, targets, each_pair(count), np.arange(count)),
                cost,
            )


def distance(work: Path, _: bool) -> None:
    """A short run, as the second stage on a development set."""

    def train(folder: Path) -> None:
        base = "cross-encoder/ms-marco-MiniLM-L6-v2"
        print(train_distance(with_synonyms(work), folder, base=base, under=TRAIT_BRANCHES, steps=300))

    model, rows = work / "distance", gold(work / "ranker" / f"{DEVELOPMENT[0]}.tsv", "gold_ids")
    seconds = trained(model, train)
    heading("Second stage", "Texts", "Top-1", "Mean Batet of the top term", "Training")
    for title, options, cost in (("none", {"method": "static"}, ""), ("distance", {"model": model}, seconds)):
        mapper = Mapper(PAPER_EFO, **options)
        found = mapper.ontology.positions(answer.best.id for answer in mapper.map(rows["query"]))
        batet = Estimate.mean(mapper.ontology.hierarchy.batet(found, rows["term"].to_numpy()))
        line(
            title, len(rows), shown(Estimate.proportion(found == rows["term"].to_numpy())), shown(batet), cost
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (studies, pairs, bases, traits, distance)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--dev", action="store_true", help="Score traits on the development sets.")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](arguments.work, arguments.dev)
