"""`termkin train`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from click import Choice, Group, IntRange, argument, option

from termkin.cli import options
from termkin.errors import InputError

if TYPE_CHECKING:
    import polars as pl

train = Group("train", help="Train the models on your own ontologies and mappings.")

_batch_size = option("--batch-size", type=IntRange(2), metavar="N")
_steps = option("--steps", type=IntRange(1), metavar="N", help="How many batches to train on.")
_static = option("--static", type=Path, metavar="FOLDER", help="A static encoder. [default: the shipped one]")
_exclude_labels = option(
    "--exclude-labels", multiple=True, type=Path, metavar="FILE", help="Texts to leave out, even as labels."
)
_exclude = option(
    "--exclude", multiple=True, type=Path, metavar="FILE", help="Texts to leave out, except as labels."
)
_under = option("--under", multiple=True, metavar="ID", help="Learn only the terms of this branch.")
_output = option("--output", "-o", required=True, type=Path, metavar="FOLDER", help="Where the model goes.")
_ontologies = argument(
    "ontologies", nargs=-1, required=True, metavar="ONTOLOGY...", help="Files, addresses or names."
)


def _base(default: str) -> options.Decorator:
    return option("--base", default=default, metavar="PATH_OR_HUB_NAME", help="The BERT model to start from.")


@train.command()
@_ontologies
@_output
@option("--kind", default="static", type=Choice(["static", "transformer"]))
@options.known
@_exclude
@_exclude_labels
@option("--weight", multiple=True, metavar="START=W", help="Draw terms whose id starts so W times as often.")
@_base("sentence-transformers/all-MiniLM-L6-v2")
@_steps
@_batch_size
@options.seed
@options.device
def encoder(
    ontologies: tuple[str, ...],
    output: Path,
    kind: Literal["static", "transformer"],
    known: tuple[Path, ...],
    exclude: tuple[Path, ...],
    exclude_labels: tuple[Path, ...],
    weight: tuple[str, ...],
    base: str,
    steps: int | None,
    batch_size: int | None,
    seed: int,
    device: str,
) -> None:
    """Train an encoder on synonyms, hierarchy and curated mappings. Run it again to resume."""
    from termkin.training.encoders import train_encoder
    from termkin.training.material import Material

    weights = dict(map(_weight, weight))
    material = Material.load(ontologies, known, exclude, exclude_labels)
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
@_ontologies
@_output
@options.known
@option(
    "--uncurated",
    multiple=True,
    type=Path,
    metavar="MAPPINGS",
    help="Like --known, but with no say in the confidence.",
)
@_exclude
@_exclude_labels
@_static
@option("--transformer", type=Path, metavar="FOLDER", help="[default: the shipped one]")
@options.seed
def ranker(
    ontologies: tuple[str, ...],
    output: Path,
    known: tuple[Path, ...],
    uncurated: tuple[Path, ...],
    exclude: tuple[Path, ...],
    exclude_labels: tuple[Path, ...],
    static: Path | None,
    transformer: Path | None,
    seed: int,
) -> None:
    """Train the ranker on curated mappings to the first ontology, and on questions made from each."""
    from termkin.training.material import Material
    from termkin.training.ranker import train_ranker

    material = Material.load(ontologies, [*known, *uncurated], exclude, exclude_labels)
    names = [path.name for path in uncurated]
    train_ranker(material, output, static=static, transformer=transformer, uncurated=names, seed=seed)
    _saved(output)


@train.command()
@_ontologies
@_output
@option(
    "--annotations",
    multiple=True,
    type=Path,
    metavar="FILE",
    help="Learn from NeXML, a folder of it, or an Entity-Quality table.",
)
@option(
    "--measure", metavar="NAME", help="batet (usual for terms), simgic (for annotations), jaccard or maxic."
)
@option("--keep-all", is_flag=True, help="Keep annotated texts that are coarse or not English.")
@_under
@options.known
@_exclude
@_exclude_labels
@option(
    "--base",
    multiple=True,
    metavar="PATH_OR_HUB_NAME",
    help="What to tune. Repeat it to compare. [default: static]",
)
@option("--pooling", multiple=True, metavar="NAME", help="mean, cls or weighted-mean. Repeat it to compare.")
@option(
    "--max-length",
    multiple=True,
    type=IntRange(4),
    metavar="TOKENS",
    help="Repeat it to compare. [default: 64]",
)
@option(
    "--hold-out",
    type=Choice(["studies", "texts", "pairs", "none"], case_sensitive=False),
    help="What to score on. [default: studies if there are ten, or texts]",
)
@_steps
@_batch_size
@options.seed
@options.device
def similarity(
    ontologies: tuple[str, ...],
    output: Path,
    annotations: tuple[Path, ...],
    measure: str | None,
    keep_all: bool,
    under: tuple[str, ...],
    known: tuple[Path, ...],
    exclude: tuple[Path, ...],
    exclude_labels: tuple[Path, ...],
    base: tuple[str, ...],
    pooling: tuple[str, ...],
    max_length: tuple[int, ...],
    hold_out: Literal["studies", "texts", "pairs", "none"] | None,
    steps: int | None,
    batch_size: int | None,
    seed: int,
    device: str,
) -> None:
    """Tune an encoder so that its cosine follows the ontology's similarity. Run it again to resume."""
    from termkin.training.corpus import Corpus
    from termkin.training.material import Material
    from termkin.training.similarity import train_similarity

    if annotations and (under or known):
        raise InputError("--under and --known apply to an ontology's own terms, and not to --annotations")
    material = Material.load(ontologies, known, exclude, exclude_labels)
    if annotations:
        corpus = Corpus.of_annotations(material, annotations, measure or "simgic", filtered=not keep_all)
    else:
        corpus = Corpus.of_terms(material, measure or "batet", under)
    scores = train_similarity(
        corpus,
        output,
        bases=base,
        poolings=pooling,
        lengths=max_length,
        hold_out=hold_out,
        steps=steps,
        batch_size=batch_size,
        seed=seed,
        device=device,
    )
    _saved(output, scores)


@train.command()
@_ontologies
@_output
@_under
@options.known
@_exclude
@_exclude_labels
@_static
@_base("cross-encoder/ms-marco-MiniLM-L6-v2")
@_steps
@_batch_size
@options.seed
@options.device
def distance(
    ontologies: tuple[str, ...],
    output: Path,
    under: tuple[str, ...],
    known: tuple[Path, ...],
    exclude: tuple[Path, ...],
    exclude_labels: tuple[Path, ...],
    static: Path | None,
    base: str,
    steps: int | None,
    batch_size: int | None,
    seed: int,
    device: str,
) -> None:
    """Train a cross-encoder to tell the steps between two terms. Run it again to resume."""
    from termkin.training.distance import train_distance
    from termkin.training.material import Material

    scores = train_distance(
        Material.load(ontologies, known, exclude, exclude_labels),
        output,
        static=static,
        under=under,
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
