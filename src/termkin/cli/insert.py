"""`termkin insert`, and `termkin dataset releases`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from click import argument, command, option

from termkin.cli import options

if TYPE_CHECKING:
    from termkin.results import Mappings

log = logging.getLogger("termkin")


@command()
@argument("source", metavar="INPUT", help="A table, a list, or atoms in RRF; - is standard input.")
@option("--into", required=True, metavar="VOCABULARY", help="An ontology, an RRF folder or a table of names.")
@options.output
@options.column
@options.sheet
@option(
    "--code-column", metavar="NAME", help="Codes in the names' source. Names that share one are synonyms."
)
@option("--source-column", metavar="NAME", help="Which source each code is from.")
@option("--type-column", metavar="NAME", help="The names' semantic types.")
@options.top
@options.min_confidence("Below this, a name is new. [default: the likeliest answer]")
@option(
    "--new-share", type=float, metavar="P", help="The share of names expected to be new. [default: estimated]"
)
@option(
    "--sampling",
    default="balanced",
    metavar="NAME",
    help="Of the held-out joins and new names: balanced or stratified.",
)
@options.known
@option(
    "--via",
    multiple=True,
    metavar="ONTOLOGY",
    help="Another vocabulary, whose synonyms may stand for parts of a name.",
)
@option("--model", type=Path, metavar="PATH", help="A folder from termkin train that holds a static encoder.")
@option(
    "--apply",
    type=Path,
    metavar="PATH",
    help="Also write an updated copy, or for an ontology a ROBOT template.",
)
@option("--edges", type=Path, metavar="FILE", help="The edge table of a table of names.")
@options.device
@options.cluster
def insert(
    source: str,
    into: str,
    output: Path | None,
    column: str | None,
    sheet: str | None,
    code_column: str | None,
    source_column: str | None,
    type_column: str | None,
    top: int,
    min_confidence: float | None,
    new_share: float | None,
    sampling: str,
    known: tuple[Path, ...],
    via: tuple[str, ...],
    model: Path | None,
    apply: Path | None,
    edges: Path | None,
    device: str,
    cluster: str | None,
) -> None:
    """Say which concept each new name joins, or that it is a new one."""
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.ontologies import companions, load
    from termkin.insertion import inserting
    from termkin.insertion.applying import Update
    from termkin.insertion.reading import NewNames

    names = NewNames.read(source, column, sheet, code_column, source_column, type_column)
    others = [source, model, *known, *via]
    inputs = [*others, into, edges, *companions.beside(Path(into)).values()]
    check_output(output, inputs, rows=len(names.table.frame))
    update = Update(into, apply, edges=edges, spared=[*others, output]) if apply else None
    proposal = inserting.insert(
        names.table.texts,
        update.ontology if update else load(into, edges=edges),
        codes=names.codes,
        types=names.stated["STY"],
        top=top,
        min_confidence=min_confidence,
        new_share=new_share,
        sampling=sampling,
        known=known,
        via=via,
        model=model,
        device=device,
        cluster=cluster,
    )
    added = update.write(proposal, names.stated) if update else 0
    write_mappings(proposal, output, table=names.table.frame)
    _summarise(proposal)
    if update:
        log.info("Wrote %s additions to %s", f"{added:,}", " and ".join(map(str, update.files)))


def _summarise(proposal: "Mappings") -> None:
    assert proposal.details is not None
    accepted, doubtful, _ = proposal.counts().values()
    concepts = proposal.details["new_concept"].gather(proposal.rows).drop_nulls()
    counts = (len(proposal), accepted + doubtful, doubtful, len(concepts), concepts.n_unique())
    log.info(
        "Of %s rows, %s join a concept (%s to review) and %s make %s new concepts",
        *(f"{n:,}" for n in counts),
    )


@command()
@argument("old", help="The earlier release: a file, a folder or an address.")
@argument("new", help="The later release.")
@option("--output", "-o", required=True, type=Path, metavar="FOLDER", help="A new folder for the task.")
def releases(old: str, new: str, output: Path) -> None:
    """An insertion task from two releases of a vocabulary."""
    from termkin.evaluation.insertion import NEW
    from termkin.evaluation.releases import write_task
    from termkin.formats.ontologies import load
    from termkin.storage import atomic_folder

    with atomic_folder(output) as draft:
        is_new = write_task(load(old), load(new), draft)["gold"] == NEW
    log.info("Wrote %s joins and %s new names to %s", f"{(~is_new).sum():,}", f"{is_new.sum():,}", output)
