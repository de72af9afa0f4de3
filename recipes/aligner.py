"""Train the judges of `termkin align`. Usage: python recipes/aligner.py WORK_FOLDER OUTPUT_FOLDER

No curated mapping or cross-reference is used, and no Mondo, UBERON, EFO or DOID term. Two classes count as
equivalent where they alone share a name. A first model labels the rest, and the last one sees fewer names.
It needs the steps `prepare` and `blind` of train.sh.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from termkin import Ontology, load
from termkin.arrays import marked
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.kinship import equivalents, parents
from termkin.kinship.lattice import lexical_anchors
from termkin.kinship.pairing import Pairing
from termkin.kinship.pool import Pool
from termkin.ontology.pruning import pruned
from termkin.ranking.calibration import Calibration
from termkin.storage import scratch_cache
from termkin.training import aligner
from termkin.training.alignment_tasks import Task
from termkin.training.folders import write_card

PAIRS = "MESH-Orphanet MESH-NCIT NCIT-Orphanet HP-MESH HP-NCIT MP-MESH ICD10CM-MESH CL-ZFA ZFA-MESH"
OWN_HIERARCHIES = ("HP", "MP", "MESH", "NCIT", "Orphanet", "CL")
STRANGERS = "NCIT-CL ZFA-Orphanet ICD10CM-ZFA"
SIZES = (1200, 80, 80)
# Fitted on development tasks by the `calibrate` parts of benchmarks/alignment.py and subsumption.py.
CALIBRATIONS = {
    equivalents.IN_CONTEXT: Calibration(0.55, -0.29, 0.98),
    parents.IN_CONTEXT: Calibration(0.66, 0, 0.999),
}


def vocabulary(corpus: Ontology, prefix: str) -> Ontology:
    kept = corpus.terms["id"].str.starts_with("MESH:D" if prefix == "MESH" else f"{prefix}:").to_numpy()
    # Only NCIt's diseases have more than a label.
    return pruned(corpus, kept & (corpus.hierarchy.parents.lengths > 0) if prefix == "NCIT" else kept)


def anchored(source: Ontology, target: Ontology, encoder: StaticEncoder) -> Task:
    mates = lexical_anchors(Pool(source, target, encoder))[: len(source)]
    sources, targets = np.flatnonzero(mates >= 0), mates[mates >= 0] - len(source)
    return Task(source, target, sources, targets, (mates >= 0, marked(len(target), targets)))


def variations(
    tasks: list[Task], rounds: int, encoder: StaticEncoder, rng: np.random.Generator
) -> list[tuple[Task, Pairing]]:
    made = (task.sample(size, rng).with_gaps(rng).thinned(rng) for task in tasks for size in SIZES * rounds)
    return [(task, Pairing(task.source, task.target, encoder)) for task in made if len(task.sources) > 3]


def placings(tasks: list[Task], parts: dict[str, Ontology], rng: np.random.Generator) -> Iterator[Task]:
    for task in [*tasks, *map(Task.flipped, tasks)]:
        for size in (1500, 600, 100):
            sample = task.sample(size, rng).thinned(rng, target_links=True)
            yield aligner.without_equivalents(sample, rng.choice([0.3, 1, 1]), rng)
    for ontology in map(parts.__getitem__, OWN_HIERARCHIES):
        terms = np.flatnonzero(ontology.live)
        sample = Task(ontology, ontology, terms, terms, (ontology.live, ontology.live)).sample(3000, rng)
        task = aligner.without_equivalents(sample.thinned(rng, target_links=True), 0.2, rng)
        # New concepts come without a hierarchy.
        task = task.within(task.judged[0], np.ones(len(task.target), bool))
        yield replace(
            task,
            source=replace(
                task.source, links=task.source.links.clear(), fingerprint=f"flat {task.source.fingerprint}"
            ),
        )
    # Classes from another field altogether have no parent.
    nothing = np.zeros(0, np.int64)
    for pair in STRANGERS.split():
        for size in (40, 400):
            source, target = (
                pruned(parts[prefix], rng.random(len(parts[prefix])) < count / len(parts[prefix]))
                for prefix, count in zip(pair.split("-"), (size, 5 * size), strict=True)
            )
            yield Task(source, target, nothing, nothing, (source.live, target.live)).thinned(
                rng, target_links=True
            )


def main(work: Path, output: Path) -> None:
    corpus, rng = load(work / "blind.parquet"), np.random.default_rng(0)
    encoder = StaticEncoder(Model.open(work / "blind/static"))
    parts = {prefix: vocabulary(corpus, prefix) for prefix in sorted(set(PAIRS.replace("-", " ").split()))}
    del corpus
    with scratch_cache():
        tasks = [anchored(*(parts[prefix] for prefix in pair.split("-")), encoder) for pair in PAIRS.split()]
        first = aligner.uncalibrated(
            encoder, aligner.train_equivalents(variations(tasks, 2, encoder, rng), 1, 800)
        )
        tasks = [aligner.relabelled(task.sample(2500, rng), first) for task in tasks]
        judges = aligner.train_equivalents(variations(tasks, 6, encoder, rng), 3, 2000)
        found = (task for task in placings(tasks, parts, rng) if task.judged[0].sum() > 10)
        judges |= aligner.train_parents(found, aligner.uncalibrated(encoder, judges), 3, 1500)
    model = replace(aligner.uncalibrated(encoder, judges), calibrations=CALIBRATIONS)
    settings = {"pairs": PAIRS, "own_hierarchies": OWN_HIERARCHIES, "strangers": STRANGERS}
    write_card(output, model.save(output, settings).kind, settings)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
