"""The ontologies and references of the alignment benchmarks."""

import gzip
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import polars as pl
from accuracy import DATA

from termkin import Ontology, load
from termkin.evaluation import Estimate
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies.writing import write_rdf_xml

MATCHING = DATA / "matching"
BIO_ML = MATCHING / "bio-ml/ncit-doid"
UBERON = DATA / "vocab/ontologies/uberon-2015-05-25.owl.gz"
CONFERENCE = ("cmt", "conference", "confOf", "edas", "ekaw", "iasted", "sigkdd")


@dataclass(frozen=True)
class Task:
    source: Path
    target: Path
    gold: Path


ANATOMY = Task(*(MATCHING / "anatomy" / name for name in ("mouse.owl.gz", "human.owl.gz", "reference.rdf")))
NCIT_DOID = Task(*(BIO_ML / name for name in ("ncit.owl.gz", "doid.owl.gz", "refs_equiv/full.tsv")))
FOOD = Task(
    *(MATCHING / "food" / name for name in ("helis.owl.gz", "foodon.owl.gz", "reference.partial.tsv"))
)
CONFERENCES = [
    Task(
        *(MATCHING / f"conference/ontologies/{name}.owl" for name in pair),
        MATCHING / f"conference/references/{'-'.join(pair)}.rdf",
    )
    for pair in combinations(CONFERENCE, 2)
]


@cache
def corpus(name: str) -> pl.DataFrame:
    return pl.read_csv(
        DATA / f"vocab/corpus/{name}.tsv.gz", separator="\t", infer_schema=False, quote_char=None
    )


def vocabulary(source: str, classes: int | None = None) -> Ontology:
    atoms = corpus("atoms").filter(source=source)
    ids = atoms["id"].unique(maintain_order=True)[:classes].implode()
    names = atoms.filter(pl.col("id").is_in(ids)).select("id", "text", scope="kind")
    return Ontology.from_frames(
        names, corpus("parents").filter(pl.all_horizontal(pl.all().is_in(ids))), name=source
    )


def phenotypes(work: Path, *, curated: bool = False) -> Task:
    """HPO 2020 and MP, with those pairs of the OAEI's consensus, or of MGI, whose classes both have."""
    task = Task(work / "hp.owl", work / "mp.owl", work / f"hp-mp{'-curated' * curated}.tsv")
    if not task.gold.exists():
        hp, mp = load(DATA / "vocab/ontologies/hp-2020-10-12.obo.gz"), vocabulary("MP")
        write_rdf_xml(hp, task.source)
        write_rdf_xml(mp, task.target)
        name = "mp_hp_mgi_all.sssom.tsv" if curated else "hp-mp.consensus3-2021.rdf.gz"
        pairs = read_mappings(MATCHING / "phenotype" / name).filter("chosen", relation="exact")
        pairs = pairs.with_columns(subject_id="id", id="subject_id") if curated else pairs
        for column, side in (("subject_id", hp), ("id", mp)):
            places = side.positions(pairs[column])
            pairs = pairs.filter((places >= 0) & side.live[places])
        pairs.select(SrcEntity="subject_id", TgtEntity="id").write_csv(task.gold, separator="\t")
    return task


def unpacked(file: Path, work: Path) -> Path:
    """For programs that read no gzip."""
    if file.suffix != ".gz":
        return file
    (work / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    return work / file.stem


def shown(estimate: Estimate) -> str:
    return f"{estimate.value:.3f} ({estimate.low:.3f} to {estimate.high:.3f})"
