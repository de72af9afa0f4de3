"""Calibration on gold sources that are left out of training in turn. The encoders have seen none of them.

Usage: python benchmarks/calibration.py WORK_FOLDER, after `recipes/train.sh DATA_FOLDER WORK_FOLDER prepare`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from accuracy import DATA, EFO, IS_A_NAME, heading, line, read, shown

import termkin
from termkin.encoders.models import SHIPPED, Model
from termkin.evaluation import Calibration, Estimate
from termkin.training.fitting import Pooled
from termkin.training.material import Material
from termkin.training.ranker import fit_ranker, gather

LEFT_OUT = (
    "gwas_catalog_2020",
    "ot_genetics_ukb",
    "ot_phewas_catalog",
    "ot_clinvar",
    "ot_other",
    "ot_genebass",
)
NEVER_TRAINED_ON = ("ukb_master", "t2t_biomappings", "t2t_ols")
ENCODERS = [Model.open(SHIPPED / kind) for kind in ("static", "transformer")]
SETTINGS = {"seed": 0, "uncurated": ["model_labelled.tsv"]}
PLOT = Path(__file__).parents[1] / "docs" / "reliability.svg"


def questions(work: Path) -> Pooled:
    vocabularies = [
        work / f"vocabularies/{name}.parquet"
        for name in ("HP", "DOID", "MESH", "NCIT", "ICD10CM", "UBERON", "MP")
    ]
    held_out = [work / "held-out-queries.tsv"], [work / "held-out-strings.tsv"]
    return gather(
        Material.load([EFO, *vocabularies], sorted(work.glob("ranker/*.tsv")), *held_out), *ENCODERS, seed=0
    )


def train_without(source: str, pool: Pooled, work: Path) -> None:
    """Its texts are also left out where other sources repeat them. One network saves most of the time."""
    own = pool.kinds.str.starts_with(source).to_numpy()
    rows = np.flatnonzero(~np.isin(pool.lots, pool.lots[own]))
    fit_ranker(pool, rows, ENCODERS, work / "without" / source, SETTINGS, count=1)


def tasks(work: Path) -> Iterator[tuple[str, pl.DataFrame, Path | None]]:
    """Each source, its rows, and a ranker that has not seen them."""
    for source in LEFT_OUT:
        yield source, read(work / f"ranker/{source}.tsv"), work / "without" / source
    for source in NEVER_TRAINED_ON:
        gold = read(DATA / f"traits/gold/{source}.tsv").select("query", gold_ids="gold_ids_efo362")
        yield source, gold.drop_nulls(), None


def report(work: Path) -> None:
    heading(
        "Source", "Rows", "Top-1", "Calibration error", "Accepted", "... and agree", "Identical names agree"
    )
    figure, axes = plt.subplots(figsize=(5.4, 5))
    axes.plot([0, 1], [0, 1], color="0.7", linestyle="--")
    for source, gold, model in tasks(work):
        answers = termkin.Mapper(EFO, model=model).map(gold["query"], min_confidence=0)
        pairs = [
            (answer, ids.split("|"))
            for answer, ids in zip(answers, gold["gold_ids"], strict=True)
            if answer.best
        ]
        right = np.array([answer.best.id in ids for answer, ids in pairs])
        accepted = np.array([answer.status == "accept" for answer, _ in pairs])
        identical = np.array([answer.reason.startswith(IS_A_NAME) for answer, _ in pairs])
        calibration = Calibration.of(np.array([answer.best.confidence for answer, _ in pairs]), right)
        shares = [
            shown(Estimate.proportion(hits)) for hits in (right, accepted, right[accepted], right[identical])
        ]
        line(
            source,
            len(pairs),
            shares[0],
            f"{calibration.error:.3f}",
            *shares[1:3],
            f"{shares[3]}, n={identical.sum()}",
        )
        points = [(confidence, hits.value) for confidence, hits in calibration.bins if hits.rows >= 20]
        axes.plot(*zip(*points, strict=True), marker="o", markersize=4, label=source)
    axes.set(xlabel="Confidence", ylabel="Share of rows where the curators agree", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    plt.rcParams["svg.fonttype"] = "none"
    figure.savefig(PLOT, bbox_inches="tight", metadata={"Date": None})


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    asked = questions(folder)
    for name in LEFT_OUT:
        train_without(name, asked, folder)
    report(folder)
