"""Equivalence matching beside LogMap.

Usage: python benchmarks/alignment.py WORK_FOLDER PART... [--blind FOLDER]

`--blind` is the encoder that `recipes/train.sh DATA WORK prepare blind` leaves in WORK/blind.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import matching_tasks as tasks
import numpy as np
import polars as pl
from logmap import LogMap
from matching_tasks import ANATOMY, BIO_ML, CONFERENCES, FOOD, NCIT_DOID, UBERON, Task, shown

from termkin import Mappings, align, load
from termkin.arrays import among
from termkin.engine.selection import stable_marriage
from termkin.evaluation import Calibration, Estimate, score_alignment
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies.writing import write_rdf_xml
from termkin.kinship import equivalents
from termkin.kinship.judge import Aligner
from termkin.kinship.pairing import Pairing
from termkin.learning.references import through_hub
from termkin.ontology.identifiers import curies
from termkin.ontology.pruning import pruned
from termkin.ranking.calibration import Calibration as Platt

RUNNERS = Path(__file__).parent / "runners"
Pairs = Mappings | Path
aligned = cache(align)  # Several tables score the same alignment.


def pairs_of(alignment: Pairs) -> pl.DataFrame:
    lines = alignment.to_polars() if isinstance(alignment, Mappings) else read_mappings(alignment)
    lines = lines.filter("chosen", pl.col("relation").fill_null("exact") == "exact").drop_nulls("id")
    return lines.select(curies(lines["subject_id"]), curies(lines["id"]), "confidence")


def row(title: str, system: str, scores: list[dict[str, Estimate]]) -> None:
    """Several tasks count as one, with all their pairs."""
    right = sum(each["recall"].count or 0 for each in scores)
    predicted, true = (sum(each[name].rows for each in scores) for name in ("precision", "recall"))
    f1 = Estimate.f1(np.arange(predicted + true - right) < right)
    print(
        f"| {title} | {true:,} | {system} | {right / predicted:.3f} | {right / true:.3f} | {shown(f1)} |",
        flush=True,
    )


@dataclass(frozen=True)
class Bench:
    work: Path
    blind: Path | None
    logmap: LogMap

    def peer(self, task: Task) -> Path:
        found = self.work / f"logmap-{task.source.stem}-{task.target.stem}" / "logmap2_mappings.rdf"
        if not found.exists():
            subprocess.run(self.peer_command(task, found.parent), check=True, capture_output=True)
        return found

    def peer_command(self, task: Task, output: Path) -> list[str | Path]:
        return self.logmap.command(*self.files(task), output)

    def files(self, task: Task) -> list[Path]:
        return [tasks.unpacked(file, self.work) for file in (task.source, task.target)]

    def systems(self, group: list[Task], peer: bool = True, **options) -> Iterator[tuple[str, list[Pairs]]]:
        for name, model in (("termkin, blind", self.blind), ("termkin, shipped", None))[self.blind is None :]:
            yield name, [aligned(task.source, task.target, model=model, **options) for task in group]
        if peer:
            yield "LogMap", list(map(self.peer, group))

    def table(
        self, title: str, group: list[Task], peer: bool = True, partial: bool = False, **options
    ) -> None:
        known = [options["known"]] if "known" in options else []
        for name, results in self.systems(group, peer, **options):
            scores = [
                score_alignment(result, task.gold, known=known, via=[task.source, task.target])
                for result, task in zip(results, group, strict=True)
            ]
            row(title, name, scores)
            if group == [NCIT_DOID] and not known:
                train, test = BIO_ML / "refs_equiv/train.tsv", BIO_ML / "refs_equiv/test.tsv"
                held_out = score_alignment(
                    results[0], test, known=[train], via=[NCIT_DOID.source, NCIT_DOID.target]
                )
                row(f"{title}, on test.tsv", name, [held_out])
            if partial:
                row(
                    f"{title}, pairs that the reference can judge",
                    name,
                    [self.judgeable(results[0], group[0])],
                )

    def judgeable(self, result: Pairs, task: Task) -> dict[str, Estimate]:
        """Of a partial reference's errors, only a pair with a class that it maps elsewhere is surely one."""
        found, gold = pairs_of(result), pairs_of(task.gold)
        found = found.filter(
            pl.any_horizontal(pl.col(end).is_in(gold[end].implode()) for end in ("subject_id", "id"))
        )
        found.select(SrcEntity="subject_id", TgtEntity="id").write_csv(
            self.work / "judgeable.tsv", separator="\t"
        )
        return score_alignment(self.work / "judgeable.tsv", task.gold)

    def accuracy(self) -> None:
        print("| Task | Pairs | System | Precision | Recall | F1 |\n| --- | --- | --- | --- | --- | --- |")
        self.table("Anatomy", [ANATOMY])
        self.table("Anatomy, with UBERON", [ANATOMY], peer=False, background=UBERON)
        self.table("NCIT-DOID", [NCIT_DOID])
        semi = replace(NCIT_DOID, gold=BIO_ML / "refs_equiv/test.tsv")
        self.table("NCIT-DOID, semi-supervised", [semi], peer=False, known=BIO_ML / "refs_equiv/train.tsv")
        self.table("Conference, without cmt", CONFERENCES[6:])
        self.table("Conference, all 21", CONFERENCES)
        self.table("HeLiS-FoodOn", [FOOD], partial=True)
        self.table("HP-MP", [tasks.phenotypes(self.work)], partial=True)
        self.table("HP-MP, curated", [tasks.phenotypes(self.work, curated=True)], partial=True)

    def calibration(self) -> None:
        for title, task in (("Anatomy", ANATOMY), ("NCIT-DOID", NCIT_DOID)):
            found = pairs_of(align(task.source, task.target, model=self.blind, min_confidence=0.05))
            gold = pairs_of(task.gold).select("subject_id", "id", right=True)
            right = (
                found.join(gold, on=["subject_id", "id"], how="left", maintain_order="left")["right"]
                .is_not_null()
                .to_numpy()
            )
            confidence = found["confidence"].to_numpy()
            accepted = Estimate.proportion(right[confidence >= 0.9])
            print(
                f"| {title} | {len(found):,} | {Calibration.of(confidence, right).error:.3f} "
                f"| {accepted.rows:,} | {shown(accepted)} |"
            )

    def ablation(self) -> None:
        aligner = Aligner.open(self.blind)
        for title, task in (("Anatomy", ANATOMY), ("NCIT-DOID", NCIT_DOID)):
            for stage, result in self.stages(task, aligner):
                row(title, stage, [score_alignment(result, task.gold, via=[task.source, task.target])])

    def stages(self, task: Task, aligner: Aligner) -> Iterator[tuple[str, Pairs]]:
        def written(a: np.ndarray, b: np.ndarray) -> Path:
            ids = pairing.pool.ontology.terms["id"]
            pl.DataFrame({"SrcEntity": ids.gather(a), "TgtEntity": ids.gather(b)}).write_csv(
                self.work / "stage.tsv", separator="\t"
            )
            return self.work / "stage.tsv"

        def by_names(one_to_one: bool = False) -> Path:
            pairs = pairing.described()
            chances = equivalents.probabilities(
                pairs, equivalents.both_ways(aligner.judges[equivalents.BY_NAMES], pairs)
            )
            kept = (chances >= 0.45) & (stable_marriage(pairs.a, pairs.b, chances) if one_to_one else True)
            return written(pairs.a[kept], pairs.b[kept])

        pairing = Pairing(load(task.source), load(task.target), aligner.encoder)
        anchors = pairing.anchors[: pairing.pool.split]
        yield "Lexical anchors", written(np.flatnonzero(anchors >= 0), anchors[anchors >= 0])
        yield "+ candidates, judged by names", by_names()
        yield "+ stable marriage", by_names(one_to_one=True)
        yield "+ structure and rivals", align(task.source, task.target, model=self.blind, repair=False)
        yield "+ repair (the default)", aligned(task.source, task.target, model=self.blind)
        yield "+ --self-training", align(task.source, task.target, model=self.blind, self_training=True)

    def coherence(self) -> None:
        print("| Task | System | ELK | HermiT |\n| --- | --- | --- | --- |")
        for title, group in (("Anatomy", [ANATOMY]), ("Conference", CONFERENCES)):
            settings = {"termkin": {}, "termkin --no-repair": {"repair": False}}
            settings |= {"termkin with UBERON": {"background": UBERON}} if group == [ANATOMY] else {}
            for name, options in settings.items():
                merges = []
                for number, task in enumerate(group):
                    found = align(task.source, task.target, **options).to_polars().filter("chosen")
                    pairs = self.work / f"{number}.pairs"
                    found.select("subject_iri", "iri").write_csv(pairs, separator="\t", include_header=False)
                    merges.append((*self.files(task), pairs))
                counts = [sum(self.logmap.unsatisfiable(reasoner, merges)) for reasoner in ("elk", "hermit")]
                print(f"| {title} | {name} | {counts[0]} | {counts[1]} |", flush=True)

    def measured(self, command: list[str | Path]) -> np.ndarray:
        """Seconds and MiB, from an empty cache."""
        with tempfile.TemporaryDirectory() as empty:
            done = subprocess.run(
                [sys.executable, "-S", RUNNERS / "measure.py", *command],
                env=os.environ | {"TERMKIN_CACHE": empty, "PYTHONDONTWRITEBYTECODE": ""},
                check=True,
                capture_output=True,
                text=True,
            )
        return np.array(done.stdout.split()[-2:], float) / [1, 2**20]

    def commands(self, task: Task) -> dict[str, list[str | Path]]:
        files = self.files(task)
        return {
            "command": [sys.executable, "-m", "termkin", "align", *files, "-o", self.work / "timed.rdf"],
            "Python": [sys.executable, "-c", "import sys, termkin; termkin.align(*sys.argv[1:])", *files],
        }

    def speed(self) -> None:
        print("| Task | LogMap | Command | Python | Times faster | Share of memory |\n" + "| --- " * 6 + "|")
        self.measured(self.commands(CONFERENCES[0])["command"])  # Compiles the modules, as an install would.
        named = {
            "edas-iasted": CONFERENCES[16],
            "Anatomy": ANATOMY,
            "NCIT-DOID": NCIT_DOID,
            "HP-MP": tasks.phenotypes(self.work),
            "HeLiS-FoodOn": FOOD,
        }
        for title, task in named.items():
            peer = self.measured(
                self.peer_command(task, self.work / f"logmap-{task.source.stem}-{task.target.stem}")
            )
            command, python = map(self.measured, self.commands(task).values())
            cells = " | ".join(
                f"{seconds:.1f} s, {memory:,.0f} MiB" for seconds, memory in (peer, command, python)
            )
            print(
                f"| {title} | {cells} | {peer[0] / command[0]:.1f} | {command[1] / peer[1]:.2f} |", flush=True
            )

    def scale(self) -> None:
        task = Task(self.work / "chebi.owl", self.work / "mesh.owl", Path())
        for source, file in (("CHEBI", task.source), ("MESH_SUPP", task.target)):
            if not file.exists():
                write_rdf_xml(tasks.vocabulary(source, 200_000), file)
        seconds, memory = self.measured(self.commands(task)["command"])
        print(
            f"200,000 classes each: {seconds:.0f} s, {memory:,.0f} MiB, "
            f"{len(read_mappings(self.work / 'timed.rdf')):,} mappings"
        )

    def calibrate(self) -> None:
        """The constants of recipes/aligner.py, from tasks between other ontologies and from the cmt pairs."""
        hub = (
            tasks.corpus("xrefs")
            .filter(pl.col("id").str.starts_with("MONDO:"))
            .select(subject_id="id", id="xref")
        )
        cases = [(load(task.source), load(task.target), read_mappings(task.gold)) for task in CONFERENCES[:6]]
        for names in (("DOID", "MESH"), ("MESH", "NCIT")):
            sides = map(tasks.vocabulary, names)
            cases.append(
                (
                    *(
                        pruned(side, np.isin(np.arange(len(side)), side.positions(hub["id"])))
                        for side in sides
                    ),
                    hub,
                )
            )
        aligner, merits, hits = Aligner.open(self.blind), [], []
        for source, target, links in cases:
            gold = through_hub(links, source, target)
            found = equivalents.find_equivalents(Pairing(source, target, aligner.encoder), aligner)
            a, b, merit = (found[name].to_numpy() for name in ("a", "b", "merit"))
            kept = stable_marriage(a, b, merit) & (merit > 0.01)
            merits.append(merit[kept])
            answers = np.sort(gold["source"].to_numpy() << 32 | gold["target"].to_numpy())
            hits.append(among((a << 32 | b - len(source))[kept], answers))
        print(Platt.fit(np.concatenate(merits), np.concatenate(hits)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument(
        "parts",
        nargs="+",
        choices=["accuracy", "calibration", "ablation", "coherence", "speed", "scale", "calibrate"],
    )
    parser.add_argument("--blind", type=Path)
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    (work / "logmap").mkdir(parents=True, exist_ok=True)
    bench = Bench(work, arguments.blind, LogMap(work / "logmap"))
    bench.logmap.install()
    for part in arguments.parts:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
