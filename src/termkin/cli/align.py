"""`termkin align`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from termkin.cli.options import Cluster, Device, Format, Known, Output

log = logging.getLogger("termkin")
_SHOWN = 5


def align(
    ontologies: Annotated[list[str], Argument(metavar="A B [C ...]", help="Files, addresses or names.")],
    output: Output = None,
    background: Annotated[
        list[str] | None,
        Option(metavar="ONTOLOGY", help="Its synonyms and cross-references may link classes."),
    ] = None,
    known: Known = None,
    subsumption: Annotated[
        bool, Option("--subsumption", help="Also find parents for classes that have no equivalent.")
    ] = False,
    children: Annotated[bool, Option("--children", help="Find parents, and children as well.")] = False,
    candidates: Annotated[
        Path | None, Option(metavar="FILE", help="Rank only these: a table of SrcEntity and TgtCandidates.")
    ] = None,
    many_to_many: Annotated[
        bool, Option("--many-to-many", help="Let a class have several equivalents.")
    ] = False,
    repair: Annotated[bool, Option(help="Drop mappings that would make a class unsatisfiable.")] = True,
    self_training: Annotated[
        bool, Option("--self-training", help="Judge equivalents also by the ontologies' own swaps of words.")
    ] = False,
    top: Annotated[int, Option(metavar="K", help="How many terms to list for each class.")] = 1,
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="Below this, no mapping. [default: 0.45, and 0.25 for parents]"),
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="FOLDER", help="A static encoder from termkin train.")
    ] = None,
    format: Format = None,
    device: Device = "cpu",
    cluster: Cluster = None,
) -> None:
    """Find the equivalent classes of two or more ontologies."""
    from termkin.alignment import aligning
    from termkin.formats.candidates import write_candidates
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.tables.writing import open_output
    from termkin.results import tally

    check_output(output, [*ontologies, *(background or ()), *(known or ()), candidates, model], format)
    result = aligning.align(
        *ontologies,
        background=background or (),
        known=known or (),
        subsumption=subsumption,
        children=children,
        candidates=candidates,
        many_to_many=many_to_many,
        repair=repair,
        self_training=self_training,
        top=top,
        min_confidence=min_confidence,
        model=model,
        device=device,
        cluster=cluster,
    )
    is_bioml = format.lower() == "bioml" if format else ".bioml.tsv" in str(output).lower()
    if result.ranked is not None and is_bioml:
        with open_output(output) as file:
            write_candidates(result.ranked, file)
    else:
        write_mappings(result, output, format=format)
    for subject, _, term, _, reason in result.removed.head(_SHOWN).iter_rows():
        log.info("Dropped %s to %s: %s", subject, term, reason)
    for cycle in result.cycles[:_SHOWN]:
        log.info("A cycle makes these equivalent: %s%s", ", ".join(cycle[:8]), ", ..." * (len(cycle) > 8))
    names = " and ".join(source.name for source in result.sources)
    losses = f"{len(result.removed):,} dropped by repair; {len(result.cycles):,} cycles"
    log.info("Aligned %s: %s; %s", names, tally(result.counts()), losses)
