"""`termkin train`."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from termkin.cli.options import Device
from termkin.errors import InputError

train = Typer(help="Train the models on your own ontologies and mappings.", no_args_is_help=True)

Ontologies = Annotated[list[str], Argument(metavar="ONTOLOGY...", help="Files, addresses or names.")]
Folder = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="Where the model goes.")]
Known = Annotated[list[Path] | None, Option(metavar="MAPPINGS", help="Curated mappings to learn from.")]
Exclude = Annotated[list[Path] | None, Option(metavar="FILE", help="Texts to leave out, except as labels.")]
ExcludeLabels = Annotated[
    list[Path] | None, Option(metavar="FILE", help="Texts to leave out, even as labels.")
]
Seed = Annotated[int, Option(min=0, metavar="N")]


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
    base: Annotated[
        str, Option(metavar="PATH_OR_HUB_NAME", help="The BERT model to start from.")
    ] = "sentence-transformers/all-MiniLM-L6-v2",
    steps: Annotated[int | None, Option(min=1, metavar="N")] = None,
    batch_size: Annotated[int | None, Option(min=2, metavar="N")] = None,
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
    logging.getLogger("termkin").info("Saved %s", output)


@train.command()
def ranker(
    ontologies: Ontologies,
    output: Folder,
    known: Known = None,
    exclude: Exclude = None,
    exclude_labels: ExcludeLabels = None,
    static: Annotated[Path | None, Option(metavar="FOLDER", help="[default: the shipped one]")] = None,
    transformer: Annotated[Path | None, Option(metavar="FOLDER", help="[default: the shipped one]")] = None,
    seed: Seed = 0,
) -> None:
    """Train the ranker on curated mappings to the first ontology, and on questions made from each."""
    from termkin.training.material import Material
    from termkin.training.ranker import train_ranker

    material = Material.load(ontologies, known or (), exclude or (), exclude_labels or ())
    train_ranker(material, output, static=static, transformer=transformer, seed=seed)
    logging.getLogger("termkin").info("Saved %s", output)


def _weight(given: str) -> tuple[str, float]:
    start, _, number = given.rpartition("=")
    if not start or not number.replace(".", "", 1).isdecimal():
        raise InputError(f"--weight {given}: expected the start of an id and a number, as in CHEBI=0.1")
    return start, float(number)
