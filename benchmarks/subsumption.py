"""Ranking of candidates, and parents found in a whole ontology.

Usage: python benchmarks/subsumption.py WORK_FOLDER PART... [--blind FOLDER], as for alignment.py.
Sources in Bio-ML's train.tsv are for development, and all others for testing.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from matching_tasks import ANATOMY, BIO_ML, NCIT_DOID, Task, shown

from termkin import Mappings, align, load
from termkin.arrays import among
from termkin.evaluation import Calibration, Estimate, score_ranking
from termkin.evaluation.datasets import build_task
from termkin.formats.mappings import read_mappings
from termkin.ranking.calibration import Calibration as Platt
from termkin.storage import file_digest

# Fixed before any modelling. The builder must still give exactly these candidates.
DIGESTS = {"refs_equiv": "e1c7bfae5457", "refs_subs": "43dfa95dd901"}


def row(title: str, system: str, scores: dict[str, Estimate]) -> None:
    cells = [shown(scores[name]) for name in ("MRR", "Hits@1")] + [f"{scores['Hits@10'].value:.3f}"]
    print(f"| {title} | {scores['MRR'].rows:,} | {system} | {' | '.join(cells)} |", flush=True)


def placed(folder: Path, model: Path | None) -> Mappings:
    return align(folder / "source.owl", folder / "target.subs.owl", subsumption=True, top=11, model=model)


@dataclass(frozen=True)
class Bench:
    work: Path
    blind: Path | None

    @property
    def models(self) -> dict[str, Path | None]:
        return ({"termkin, blind": self.blind} if self.blind else {}) | {"termkin, shipped": None}

    def built(self, task: Task) -> Path:
        folder = self.work / f"{task.source.name.partition('.')[0]}-task"
        if not folder.exists():
            build_task(task.source, task.target, folder, known=[task.gold])
        if task == NCIT_DOID and any(
            file_digest(folder / kind / "full.cands.tsv")[:12] != start for kind, start in DIGESTS.items()
        ):
            raise SystemExit("the candidates are no longer those that were fixed")
        return folder

    def part(self, file: Path, *, development: bool = False) -> Path:
        train = read_mappings(BIO_ML / "refs_equiv/train.tsv")["subject_id"].implode()
        rows = pl.read_csv(file, separator="\t").filter(pl.col("SrcEntity").is_in(train) == development)
        part = self.work / f"{'dev' if development else 'test'}-{file.parent.name}-{file.name}"
        rows.write_csv(part, separator="\t")
        return part

    def candidates(self) -> None:
        import baselines

        folder = self.built(NCIT_DOID)
        for title, kind, target in (
            ("Equivalence", "refs_equiv", "target.owl"),
            ("Subsumption", "refs_subs", "target.subs.owl"),
        ):
            sides, is_subsumption = (folder / "source.owl", folder / target), kind == "refs_subs"
            lists = self.part(folder / kind / "full.cands.tsv")
            for name, model in self.models.items():
                found = align(*sides, candidates=lists, subsumption=is_subsumption, model=model)
                row(title, name, score_ranking(found, lists))
            files = baselines.run(*sides, lists, self.work / kind, forests=is_subsumption, model=self.blind)
            for name, file in files.items():
                row(title, name, score_ranking(file, lists))
        lists = BIO_ML / "bio-llm/test_cands.tsv"
        for name, model in self.models.items():
            scores = score_ranking(
                align(NCIT_DOID.source, NCIT_DOID.target, candidates=lists, model=model), lists
            )
            row("Bio-LLM", name, scores)
            print(
                {
                    key: f"{each.count} of {each.rows}"
                    for key, each in scores.items()
                    if each.count is not None
                }
            )

    def parents(self) -> None:
        for title, task in (("NCIT-DOID", NCIT_DOID), ("Anatomy", ANATOMY)):
            folder = self.built(task)
            gold = self.part(folder / "refs_subs/full.tsv")
            for name, model in self.models.items():
                found = placed(folder, model)
                row(f"{title}, whole ontology", name, score_ranking(found, gold))
                confidence, right = self.judged(found.pairs().filter(relation="broader"), gold, folder)
                accepted = Estimate.proportion(right[confidence >= 0.9])
                print(
                    f"  true is-a: {right.mean():.3f} of {len(right):,}; "
                    f"calibration error {Calibration.of(confidence, right).error:.3f}; "
                    f"accepted {accepted.rows:,}, {shown(accepted)}"
                )

    def judged(self, pairs: pl.DataFrame, gold: Path, folder: Path) -> tuple[np.ndarray, np.ndarray]:
        """For the gold's sources: each mapping's confidence, and whether it is a true is-a."""
        source, target = load(folder / "source.owl"), load(folder / "target.subs.owl")
        truth = read_mappings(gold)
        asked, above = (
            source.positions(truth["subject_id"]),
            target.hierarchy.ancestors.take(target.positions(truth["id"])),
        )
        a, b = source.positions(pairs["subject_id"]), target.positions(pairs["id"])
        right = among(a << 32 | b, np.sort(asked[above.rows] << 32 | above.values))
        return pairs["confidence"].to_numpy()[np.isin(a, asked)], right[np.isin(a, asked)]

    def calibrate(self) -> None:
        """The constants of recipes/aligner.py. Run it while those are the identity."""
        folder = self.built(NCIT_DOID)
        gold = self.part(folder / "refs_subs/full.tsv", development=True)
        found = placed(folder, self.blind)
        row("Development", "termkin", score_ranking(found, gold))
        likeliest = found.to_polars().filter(pl.col("rank") <= 3, relation="broader")
        print(Platt.fit(*self.judged(likeliest, gold, folder)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="+", choices=["candidates", "parents", "calibrate"])
    parser.add_argument("--blind", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    print("| Task | Rows | System | MRR | Hits@1 | Hits@10 |\n| --- | --- | --- | --- | --- | --- |")
    for part in arguments.parts:
        getattr(Bench(arguments.work, arguments.blind), part)()


if __name__ == "__main__":
    main()
