"""Train the judges of `termkin align`. Usage: python recipes/aligner.py WORK_FOLDER OUTPUT_FOLDER

It needs the steps `prepare` and `blind` of train.sh, and WordNet 3.0 in the folder that WNSEARCHDIR names, or
where Debian's wordnet-base puts it.

No curated mapping or cross-reference is used, and no Mondo, UBERON, EFO or DOID term. Two classes count as
equivalent where they alone share a name. A first model labels the rest, and the last one sees fewer names.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from termkin import Ontology, Scope
from termkin.arrays import marked
from termkin.encoders.models import Model
from termkin.encoders.static import StaticEncoder
from termkin.kinship import equivalents, parents
from termkin.kinship.judge import Aligner
from termkin.kinship.lattice import lexical_anchors
from termkin.kinship.pairing import Pairing
from termkin.kinship.pool import Pool
from termkin.learning.held_out import Exclusions
from termkin.ontology.pruning import pruned
from termkin.ranking.calibration import Calibration
from termkin.storage import scratch_cache
from termkin.training import aligner
from termkin.training.alignment_tasks import Task
from termkin.training.material import Material

PAIRS = "MESH-Orphanet MESH-NCIT NCIT-Orphanet HP-MESH HP-NCIT MP-MESH ICD10CM-MESH CL-ZFA ZFA-MESH"
OWN_HIERARCHIES = ("HP", "NCIT", "CL", "MESH", "GO", *["WordNet"] * 4)
SIZES = (1200, 80, 80)
STRANGERS = "NCIT-CL ZFA-Orphanet ICD10CM-ZFA WordNet-NCIT"
FOR_LABELS = aligner.Schedule(members=1, steps=800, decay=0.02)
FOR_EQUIVALENTS = aligner.Schedule(members=3, steps=2000, decay=0.02)
FOR_PARENTS = aligner.Schedule(members=4, steps=800, decay=1)
# Fitted on development tasks by the `calibrate` parts of benchmarks/alignment.py and subsumption.py.
CALIBRATIONS = {
    equivalents.IN_CONTEXT: Calibration(0.47, -0.37, 0.999),
    parents.JUDGE: Calibration(0.72, 0.27, 0.999),
}


def vocabularies(material: Material) -> dict[str, Ontology]:
    prefixes = {
        name: "MESH:D" if name == "MESH" else f"{name}:" for name in [*PAIRS.replace("-", " ").split(), "GO"]
    }
    corpus = material.ontology
    ids = corpus.terms["id"].str
    is_used = ids.contains(f"^({'|'.join(prefixes.values())})").to_numpy()
    # Only NCIt's diseases have more than a label.
    is_bare = ids.starts_with("NCIT:").to_numpy() & (corpus.hierarchy.parents.lengths == 0)
    corpus = allowed(pruned(corpus, is_used & ~is_bare), material.exclusions)
    return {
        name: pruned(corpus, corpus.terms["id"].str.starts_with(prefix).to_numpy())
        for name, prefix in prefixes.items()
    } | {"WordNet": allowed(wordnet(), material.exclusions)}


def allowed(ontology: Ontology, exclusions: Exclusions) -> Ontology:
    """Without the names of test sets. A term goes with its label."""
    names = ontology.names
    is_allowed = exclusions.allow(names["text"], names["scope"] == Scope.LABEL)
    labelled = names.filter(is_allowed, scope=Scope.LABEL)["term"].to_numpy()
    return pruned(replace(ontology, names=names.filter(is_allowed)), marked(len(ontology), labelled))


def wordnet() -> Ontology:
    """Its common nouns, as a hierarchy from outside biomedicine."""
    file = Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet")) / "data.noun"
    lines = pl.Series(file.read_text().splitlines())
    fields = lines.str.extract_groups(
        r"^(?<id>\d{8}) \d\d n \w\w (?<text>.*?) \d{3} (?<parent>.*)\| (?<gloss>[^;]*)"
    )
    nouns = fields.struct.unnest().drop_nulls().filter(pl.col("parent").str.contains(r"@ |^~"))
    words = nouns.select("id", pl.col("text").str.extract_all(r"\S{2,}")).explode("text").drop_nulls()
    names = words.with_columns(pl.col("text").str.replace_all("_", " "), scope=pl.lit(Scope.EXACT.value))
    edges = nouns.select(child="id", parent=pl.col("parent").str.extract_all(r"@ \d{8}")).explode("parent")
    edges = edges.drop_nulls().with_columns(pl.col("parent").str.tail(8))
    ontology = Ontology.from_frames(names, edges, name="WordNet")
    glosses = pl.col("id").replace_strict(nouns["id"], nouns["gloss"], default=None)
    return replace(ontology, terms=ontology.terms.with_columns(definition=glosses))


def anchored(source: Ontology, target: Ontology, encoder: StaticEncoder) -> Task:
    mates = lexical_anchors(Pool(source, target, encoder))[: len(source)]
    sources, targets = np.flatnonzero(mates >= 0), mates[mates >= 0] - len(source)
    return Task(source, target, sources, targets, (mates >= 0, marked(len(target), targets)))


def variations(
    tasks: Iterable[Task], rounds: int, encoder: StaticEncoder, rng: np.random.Generator
) -> list[tuple[Task, Pairing]]:
    """Half are self-trained, since the same judges serve with that option and without."""
    made = (task.sample(size, rng).with_gaps(rng).thinned(rng) for task in tasks for size in SIZES * rounds)
    return [
        (task, Pairing(task.source, task.target, encoder, self_training=rng.random() < 0.5))
        for task in made
        if len(task.sources) > 3
    ]


def placings(tasks: list[Task], parts: dict[str, Ontology], rng: np.random.Generator) -> Iterator[Task]:
    """Tasks whose answers are parents."""
    for task in [*tasks, *map(Task.flipped, tasks)]:
        for size in (1200, 600, 100):
            sample = task.sample(size, rng).thinned(rng, target_links=True)
            yield sample.without_equivalents(rng.choice([0.3, 1, 1]), rng)
    for whole in (Task.identity(parts[name]) for name in OWN_HIERARCHIES):
        for size, share in ((3000, 0.2), (200, 0.4)):
            sample = whole.sample(size, rng).thinned(rng, target_links=True)
            yield sample.without_equivalents(share, rng).flattened()  # New concepts come without a hierarchy.
        sample = whole.sample(300, rng).with_gaps(rng, [0.4]).thinned(rng, target_links=True)
        yield sample.without_equivalents(0.7, rng)
    # Classes from another field altogether have no parent.
    for pair in STRANGERS.split():
        for size in (40, 400):
            source, target = (
                pruned(parts[name], rng.random(len(parts[name])) < count / len(parts[name]))
                for name, count in zip(pair.split("-"), (size, 5 * size), strict=True)
            )
            yield Task.unrelated(source, target).thinned(rng, target_links=True)


def labelled(parts: dict[str, Ontology], encoder: StaticEncoder) -> list[Task]:
    rng = np.random.default_rng(0)
    tasks = [anchored(*(parts[name] for name in pair.split("-")), encoder) for pair in PAIRS.split()]
    judges = aligner.train_equivalents(variations(tasks, 2, encoder, rng), FOR_LABELS)
    return [
        aligner.relabelled(task.sample(2500, rng), aligner.uncalibrated(encoder, judges)) for task in tasks
    ]


def parents_lessons(tasks: list[Task], parts: dict[str, Ontology], model: Aligner) -> list[aligner.Lesson]:
    made = placings(tasks, parts, np.random.default_rng(2))
    return [aligner.parents_lesson(task, model) for task in made if task.judged[0].sum() > 10]


def save(model: Aligner, output: Path) -> None:
    settings = {"pairs": PAIRS, "own_hierarchies": sorted(set(OWN_HIERARCHIES)), "strangers": STRANGERS}
    replace(model, calibrations=CALIBRATIONS).save(output, settings)


def main(work: Path, output: Path) -> None:
    encoder = StaticEncoder(Model.open(work / "blind/static"))
    held_out = [work / "held-out-queries.tsv"], [work / "held-out-strings.tsv"]
    parts = vocabularies(Material.load([work / "blind.parquet"], (), *held_out))
    with scratch_cache():
        tasks = labelled(parts, encoder)
        judges = aligner.train_equivalents(
            variations(tasks, 6, encoder, np.random.default_rng(1)), FOR_EQUIVALENTS
        )
        lessons = parents_lessons(tasks, parts, aligner.uncalibrated(encoder, judges))
    save(aligner.uncalibrated(encoder, judges | {parents.JUDGE: FOR_PARENTS.taught(lessons)}), output)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
