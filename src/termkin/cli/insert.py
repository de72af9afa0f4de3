"""`termkin insert`, and `termkin dataset releases`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from termkin.cli.options import Cluster, Column, Device, Known, Output, Sheet, Top

if TYPE_CHECKING:
    from termkin.results import Mappings

log = logging.getLogger("termkin")


def insert(
    source: Annotated[
        str, Argument(metavar="INPUT", help="A table, a list, or atoms in RRF; - is standard input.")
    ],
    into: Annotated[
        str, Option(metavar="VOCABULARY", help="An ontology, an RRF folder or a table of names.")
    ],
    output: Output = None,
    column: Column = None,
    sheet: Sheet = None,
    code_column: Annotated[
        str | None,
        Option(metavar="NAME", help="Codes in the names' source. Names that share one are synonyms."),
    ] = None,
    source_column: Annotated[
        str | None, Option(metavar="NAME", help="Which source each code is from.")
    ] = None,
    type_column: Annotated[str | None, Option(metavar="NAME", help="The names' semantic types.")] = None,
    top: Top = 1,
    min_confidence: Annotated[
        float | None, Option(metavar="P", help="Below this, a name is new. [default: the likeliest answer]")
    ] = None,
    new_share: Annotated[
        float | None, Option(metavar="P", help="The share of names expected to be new. [default: estimated]")
    ] = None,
    sampling: Annotated[
        str, Option(metavar="NAME", help="Of the held-out joins and new names: balanced or stratified.")
    ] = "balanced",
    known: Known = None,
    via: Annotated[
        list[str] | None,
        Option(metavar="ONTOLOGY", help="Another vocabulary, whose synonyms may stand for parts of a name."),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="PATH", help="A folder from termkin train that holds a static encoder.")
    ] = None,
    apply: Annotated[
        Path | None,
        Option(metavar="PATH", help="Also write an updated copy, or for an ontology a ROBOT template."),
    ] = None,
    edges: Annotated[Path | None, Option(metavar="FILE", help="The edge table of a table of names.")] = None,
    device: Device = "cpu",
    cluster: Cluster = None,
) -> None:
    """Say which concept each new name joins, or that it is a new one."""
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.ontologies import companions, load
    from termkin.insertion import inserting
    from termkin.insertion.applying import Update
    from termkin.insertion.reading import NewNames

    names = NewNames.read(source, column, sheet, code_column, source_column, type_column)
    others = [source, model, *(known or ()), *(via or ())]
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
        known=known or (),
        via=via or (),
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


def releases(
    old: Annotated[str, Argument(metavar="OLD", help="The earlier release: a file, a folder or an address.")],
    new: Annotated[str, Argument(metavar="NEW", help="The later release.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FOLDER", help="A new folder for the task.")],
) -> None:
    """An insertion task from two releases of a vocabulary."""
    from termkin.evaluation.insertion import NEW
    from termkin.evaluation.releases import write_task
    from termkin.formats.ontologies import load
    from termkin.storage import atomic_folder

    with atomic_folder(output) as draft:
        is_new = write_task(load(old), load(new), draft)["gold"] == NEW
    log.info("Wrote %s joins and %s new names to %s", f"{(~is_new).sum():,}", f"{is_new.sum():,}", output)
