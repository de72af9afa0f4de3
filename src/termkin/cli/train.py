"""`termkin train`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from termkin.cli.options import Device, Known, Seed
from termkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

train = Typer(help="Train the models on your own ontologies and mappings.", no_args_is_help=True)

Ontologies = Annotated[list[str], Argument(metavar="ONTOLOGY...", help="Files, addresses or names.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the model goes.")]
Exclude = Annotated[list[Path] | None, Option(metavar="FILE", help="Texts to leave out, except as labels.")]
ExcludeLabels = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Texts to leave out, even as labels.")
]
Static = Annotated[Path | None, Option(metavar="FOLDER", help="A static encoder. [default: the shipped one]")]
Base = Annotated[str, Option(metavar="PATH_OR_HUB_NAME", help="The BERT model to start from.")]
Branches = Annotated[list[str] | None, Option(metavar="ID", help="Learn only the terms of this branch.")]
Steps = Annotated[int | None, Option(min=1, metavar="N", help="How many batches to train on.")]
BatchSize = Annotated[int | None, Option(min=2, metavar="N")]


@train.command()
def encoder(
    ontologies: Ontologies,
    output: Folder,
    kind: Literal["static", "transformer"] = "static",
    known: Known = None,
    exclude: Exclude = None,
    exclude_labels: ExcludeLabels = None,
    weight: Annotated[
        list[str] | None, Option(metavar="START=W", help="Draw terms whose id starts so W times as often.")
    ] = None,
    base: Base = "sentence-transformers/all-MiniLM-L6-v2",
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Train an encoder on synonyms, hierarchy and curated mappings. Run it again to resume."""
    from termkin.training.encoders import train_encoder
    from termkin.training.material import Material

    weights = dict(map(_weight, weight or ()))
    material = Material.load(ontologies, known or (), exclude or (), exclude_labels or ())
    train_encoder(
        material,
        output,
        kind=kind,
        weights=weights,
        base=base,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
        device=device,
    )
    _saved(output)


@train.command()
def ranker(
    ontologies: Ontologies,
    output: Folder,
    known: Known = None,
    uncurated: Annotated[
        list[Path] | None, Option(metavar="MAPPINGS", help="Like --known, but with no say in the confidence.")
    ] = None,
    exclude: Exclude = None,
    exclude_labels: ExcludeLabels = None,
    static: Static = None,
    transformer: Annotated[Path | None, Option(metavar="FOLDER", help="[default: the shipped one]")] = None,
    seed: Seed = 0,
) -> None:
    """Train the ranker on curated mappings to the first ontology, and on questions made from each."""
    from termkin.training.material import Material
    from termkin.training.ranker import train_ranker

    material = Material.load(
        ontologies, [*(known or ()), *(uncurated or ())], exclude or (), exclude_labels or ()
    )
    names = [path.name for path in uncurated or ()]
    train_ranker(material, output, static=static, transformer=transformer, uncurated=names, seed=seed)
    _saved(output)


@train.command()
def similarity(
    ontologies: Ontologies,
    output: Folder,
    annotations: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Learn from NeXML, a folder of it, or an Entity-Quality table."),
    ] = None,
    measure: Annotated[
        str | None,
        Option(metavar="NAME", help="batet (usual for terms), simgic (for annotations), jaccard or maxic."),
    ] = None,
    keep_all: Annotated[
        bool, Option("--keep-all", help="Keep annotated texts that are coarse or not English.")
    ] = False,
    under: Branches = None,
    known: Known = None,
    exclude: Exclude = None,
    exclude_labels: ExcludeLabels = None,
    base: Annotated[
        list[str] | None,
        Option(metavar="PATH_OR_HUB_NAME", help="What to tune. Repeat it to compare. [default: static]"),
    ] = None,
    pooling: Annotated[
        list[str] | None, Option(metavar="NAME", help="mean, cls or weighted-mean. Repeat it to compare.")
    ] = None,
    max_length: Annotated[
        list[int] | None, Option(min=4, metavar="TOKENS", help="Repeat it to compare. [default: 64]")
    ] = None,
    hold_out: Annotated[
        Literal["studies", "texts", "pairs", "none"] | None,
        Option(case_sensitive=False, help="What to score on. [default: studies if there are ten, or texts]"),
    ] = None,
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Tune an encoder so that its cosine follows the ontology's similarity. Run it again to resume."""
    from termkin.training.corpus import Corpus
    from termkin.training.material import Material
    from termkin.training.similarity import train_similarity

    if annotations and (under or known):
        raise InputError("--under and --known apply to an ontology's own terms, and not to --annotations")
    material = Material.load(ontologies, known or (), exclude or (), exclude_labels or ())
    if annotations:
        corpus = Corpus.of_annotations(material, annotations, measure or "simgic", filtered=not keep_all)
    else:
        corpus = Corpus.of_terms(material, measure or "batet", under or ())
    scores = train_similarity(
        corpus,
        output,
        bases=base or (),
        poolings=pooling or (),
        lengths=max_length or (),
        hold_out=hold_out,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
        device=device,
    )
    _saved(output, scores)


@train.command()
def distance(
    ontologies: Ontologies,
    output: Folder,
    under: Branches = None,
    known: Known = None,
    exclude: Exclude = None,
    exclude_labels: ExcludeLabels = None,
    static: Static = None,
    base: Base = "cross-encoder/ms-marco-MiniLM-L6-v2",
    steps: Steps = None,
    batch_size: BatchSize = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Train a cross-encoder to tell the steps between two terms. Run it again to resume."""
    from termkin.training.distance import train_distance
    from termkin.training.material import Material

    scores = train_distance(
        Material.load(ontologies, known or (), exclude or (), exclude_labels or ()),
        output,
        static=static,
        under=under or (),
        base=base,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
        device=device,
    )
    _saved(output, scores)


def _saved(output: Path, scores: "pl.DataFrame | None" = None) -> None:
    if scores is not None:
        print(scores.write_csv(separator="\t"), end="")
    logging.getLogger("termkin").info("Saved %s", output)


def _weight(given: str) -> tuple[str, float]:
    start, _, number = given.rpartition("=")
    if not start or not number.replace(".", "", 1).isdecimal():
        raise InputError(f"--weight {given}: expected the start of an id and a number, as in CHEBI=0.1")
    return start, float(number)
