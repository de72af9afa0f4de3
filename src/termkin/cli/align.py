"""`termkin align`."""

import logging
from pathlib import Path

from click import argument, command, option

from termkin.cli import options

log = logging.getLogger("termkin")
_SHOWN = 5


@command()
@argument("ontologies", nargs=-1, required=True, metavar="A B [C ...]", help="Files, addresses or names.")
@options.output
@option(
    "--background",
    multiple=True,
    metavar="ONTOLOGY",
    help="Its synonyms and cross-references may link classes.",
)
@options.known
@option("--subsumption", is_flag=True, help="Also find parents for classes that have no equivalent.")
@option("--children", is_flag=True, help="Find parents, and children as well.")
@option(
    "--candidates", type=Path, metavar="FILE", help="Rank only these: a table of SrcEntity and TgtCandidates."
)
@option("--many-to-many", is_flag=True, help="Let a class have several equivalents.")
@option("--repair/--no-repair", default=True, help="Drop mappings that would make a class unsatisfiable.")
@option("--self-training", is_flag=True, help="Judge equivalents also by the ontologies' own swaps of words.")
@option("--top", default=1, metavar="K", help="How many terms to list for each class.")
@options.min_confidence("Below this, no mapping. [default: 0.45, and 0.25 for parents]")
@option("--model", type=Path, metavar="FOLDER", help="A static encoder from termkin train.")
@options.format
@options.device
@options.cluster
def align(
    ontologies: tuple[str, ...],
    output: Path | None,
    background: tuple[str, ...],
    known: tuple[Path, ...],
    subsumption: bool,
    children: bool,
    candidates: Path | None,
    many_to_many: bool,
    repair: bool,
    self_training: bool,
    top: int,
    min_confidence: float | None,
    model: Path | None,
    format: str | None,
    device: str,
    cluster: str | None,
) -> None:
    """Find the equivalent classes of two or more ontologies."""
    from termkin.alignment import aligning
    from termkin.formats.candidates import write_candidates
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.tables.writing import open_output
    from termkin.results import tally

    check_output(output, [*ontologies, *background, *known, candidates, model], format)
    result = aligning.align(
        *ontologies,
        background=background,
        known=known,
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
