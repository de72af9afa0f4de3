"""Accuracy on the test sets, for every method. Prints the tables of docs/benchmarks.md.

Usage: python benchmarks/accuracy.py [traits] [trust] [diseases] [--model FOLDER] [--dev]
"""

import argparse
import gzip
import os
from pathlib import Path

import numpy as np
import polars as pl

import termkin
from termkin import Mapper, Ontology
from termkin.evaluation import Estimate, evaluate
from termkin.learning.questions import reduced
from termkin.storage import scratch_cache

DATA = Path(os.environ.get("TERMKIN_DATA", Path(__file__).parents[2] / "shared" / "data"))
EFO = DATA / "traits/ontology/efo-3.62.0.obo.gz"
PAPER_EFO = DATA / "traits/paper/efo_nodes.tsv.gz"
PAPER = DATA / "traits/paper/ukb_1191.tsv"
EXACT = DATA / "traits/gold/t2t_ukb_exact_888.tsv"
IS_A_NAME = ("the text is the term's label", "the text is a synonym")
METHODS = ("levenshtein", "tfidf", "static", "fast", "default")


def shown(estimate: Estimate) -> str:
    return f"{100 * estimate.value:.1f} ({100 * estimate.low:.1f} to {100 * estimate.high:.1f})"


def line(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    line(*cells)
    line(*["---"] * len(cells))


def read(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", infer_schema=False)


def mapper(ontology: Ontology | Path, method: str, model: Path | None) -> Mapper:
    return Mapper(ontology, method=method, model=None if method in METHODS[:2] else model)


def traits(model: Path | None) -> None:
    heading(
        "Method", "Paper top-1", "Paper top-10", "Exact top-1", "Exact top-10", "Exact top-1, original ids"
    )
    for method in METHODS:
        on_paper = mapper(PAPER_EFO, method, model).map(read(PAPER)["query"], top=10)
        (paper,) = evaluate(on_paper, PAPER, gold_column="efo_id", column="query").systems
        on_exact = mapper(EFO, method, model).map(read(EXACT)["query"], top=10)
        (exact,) = evaluate(on_exact, EXACT, gold_column="gold_ids_efo362", via=EFO).systems
        (original,) = evaluate(on_exact, EXACT, gold_column="gold_ids").systems
        figures = (paper.top[1], paper.top[10], exact.top[1], exact.top[10], original.top[1])
        line(method, *map(shown, figures))
    line("Rows", *(figure.rows for figure in figures))


def trust(model: Path | None) -> None:
    heading("Measure", "Percent", "Rows")
    efo = termkin.load(EFO)
    gold = read(EXACT).drop_nulls("gold_ids_efo362")
    found = mapper(efo, "default", model).map(gold["query"])
    (exact,) = evaluate(found, EXACT, gold_column="gold_ids_efo362", via=efo).systems
    on_paper = mapper(PAPER_EFO, "default", model).map(read(PAPER)["query"])
    (paper,) = evaluate(on_paper, PAPER, gold_column="efo_id", column="query").systems
    figures = {
        "Exact traits accepted": Estimate.proportion(
            np.array([answer.status == "accept" for answer in found])
        ),
        "... of which the curators agree": exact.top_1_by_status["accept"],
        "Paper traits accepted": Estimate.proportion(
            np.array([answer.status == "accept" for answer in on_paper])
        ),
        "... of which the curators agree ": paper.top_1_by_status["accept"],
        **{
            f"Relation agrees with the curators: {name}": each
            for name, each in paper.relation_agreement.items()
        },
        **without_the_term(efo, gold, model),
    }
    for name, figure in figures.items():
        line(name, shown(figure), figure.rows)
    print(
        f"\nCalibration error: {paper.calibration.error:.3f} (paper), {exact.calibration.error:.3f} (Exact)"
    )


def without_the_term(
    efo: Ontology, gold: pl.DataFrame, model: Path | None, groups: int = 24
) -> dict[str, Estimate]:
    """Each text is asked of an EFO that lacks its term and that term's descendants.

    Rows are taken a group at a time, from the smallest branches up, to keep the rest of EFO nearly whole.
    """
    ids = gold["gold_ids_efo362"].str.split("|")
    sizes = efo.hierarchy.descendant_counts[efo.positions(ids.list.first())]
    wrong, named = [], []
    for rows in np.array_split(np.argsort(sizes, kind="stable"), groups):
        hidden = efo.under(ids.gather(rows).explode())
        with scratch_cache():
            answers = mapper(reduced(efo, pl.lit(True), hidden), "default", model).map(
                gold["query"].gather(rows)
            )
        wrong += [answer.status == "accept" and answer.best.relation == "exact" for answer in answers]
        named += [answer.reason.startswith(IS_A_NAME) for answer in answers]
    return {
        "Accepted as exact with the right term removed": Estimate.proportion(np.array(wrong)),
        "... where the text is no other term's name": Estimate.proportion(np.array(wrong)[~np.array(named)]),
    }


def diseases(model: Path | None, split: str) -> None:
    """As BioSyn scores: each part of a mention must get an entry that shares an id with the gold."""
    heading("Corpus", "Mentions", *METHODS[2:])
    for corpus in ("ncbi-disease", "bc5cdr-disease"):
        folder = DATA / "vocab/normalisation" / corpus
        with gzip.open(folder / f"{split}_dictionary.txt.gz", "rt", encoding="utf-8") as file:
            entries = [entry.rstrip("\n").split("||") for entry in file if "||" in entry]
        names = pl.DataFrame(entries, schema=["id", "text"], orient="row").with_columns(scope=pl.lit("exact"))
        dictionary = Ontology.from_frames(names, name=corpus)
        rows = [row.split("||")[3:5] for row in (folder / f"{split}.concept").read_text("utf-8").splitlines()]
        parts = [
            (row, part, _ids(ids))
            for row, (text, ids) in enumerate(rows)
            for part in text.replace("+", "|").split("|")
        ]
        figures = []
        for method in METHODS[2:]:
            right = np.ones(len(rows), bool)
            answers = mapper(dictionary, method, model).map(part for _, part, _ in parts)
            for (row, _, gold), answer in zip(parts, answers, strict=True):
                right[row] &= bool(answer.best and _ids(answer.best.id) & gold)
            figures.append(shown(Estimate.proportion(right)))
        line(corpus, len(rows), *figures)


def _ids(joined: str) -> set[str]:
    return set(joined.replace("+", "|").split("|"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["traits", "trust", "diseases"])
    parser.add_argument("--model", type=Path, help="a ranker's folder, in place of the shipped one")
    parser.add_argument("--dev", action="store_true", help="use the disease corpora's development sets")
    options = parser.parse_args()
    if "traits" in options.parts:
        traits(options.model)
    if "trust" in options.parts:
        trust(options.model)
    if "diseases" in options.parts:
        diseases(options.model, "dev" if options.dev else "test")
