"""`termkin compare`."""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path

from click import argument, command, option

from termkin.cli import options
from termkin.errors import InputError

log = logging.getLogger("termkin")

# The most files that each form takes, and the options that it has no use for.
_FORMS = {
    "--pairs": (1, "--top --one-to-one --plot --min-confidence --min-score --context --format"),
    "--matrix": (2, "--top --one-to-one --min-confidence --min-score --context --format"),
    "--text": (1, "--one-to-one"),
    "--groups": (sys.maxsize, "--top --format"),
    "a single list": (1, "--one-to-one"),
    "two lists": (2, ""),
}


def _columns(flag: str, help: str) -> options.Decorator:
    return option(flag, multiple=True, metavar="NAME", help=f"{help} Repeat it where the files differ.")


@command()
@argument(
    "sources",
    nargs=-1,
    required=True,
    type=Path,
    metavar="A [B ...]",
    help="One list gives neighbours, two give matches, and more give a concept-by-cohort table.",
)
@option("--text", multiple=True, metavar="TEXT", help="Recommend the traits of A most like this.")
@option("--pairs", is_flag=True, help="Score the first two columns of A.")
@option("--matrix", is_flag=True, help="Write the similarity of every pair.")
@option("--groups", is_flag=True, help="Group the duplicates of A, or several lists' concepts.")
@option("--one-to-one", is_flag=True, help="Use each row of B at most once.")
@options.via
@options.output
@options.format
@option("--plot", type=Path, metavar="FILE", help="Also draw a heat map: .png, .svg, .pdf or .html.")
@_columns("--column", "The column that holds the texts.")
@_columns("--context", "A column of descriptions.")
@_columns("--code-column", "The variables' ids.")
@_columns("--unit-column", "Their units.")
@_columns("--coding-column", "Their answer codings.")
@options.sheet
@option("--top", type=int, metavar="K", help="How many to list for each. [default: 1 match, 5 neighbours]")
@options.min_confidence("Below this, none fits; 0 never abstains. [default: 0.45]")
@options.min_score
@options.method
@options.model
@options.pooling
@options.device
def compare(
    sources: tuple[Path, ...],
    text: tuple[str, ...],
    pairs: bool,
    matrix: bool,
    groups: bool,
    one_to_one: bool,
    via: str | None,
    output: Path | None,
    format: str | None,
    plot: Path | None,
    column: tuple[str, ...],
    context: tuple[str, ...],
    code_column: tuple[str, ...],
    unit_column: tuple[str, ...],
    coding_column: tuple[str, ...],
    sheet: str | None,
    top: int | None,
    min_confidence: float | None,
    min_score: float | None,
    method: str,
    model: str | None,
    pooling: str | None,
    device: str,
) -> None:
    """Match traits to traits, and measure how similar they are."""
    from termkin.comparison import Comparer, Traits
    from termkin.comparison.comparer import NEIGHBOURS
    from termkin.comparison.heat_map import check_plot
    from termkin.comparison.tables import appended, matrix_batches
    from termkin.comparison.traits import read_lists, read_pairs
    from termkin.formats.files import counted
    from termkin.formats.mappings import check_output, write_mappings
    from termkin.formats.plain_tables import check_table, write_table
    from termkin.results import tally

    forms = {"--pairs": pairs, "--matrix": matrix, "--text": text, "--groups": groups}
    given = {"--top": top, "--min-confidence": min_confidence, "--min-score": min_score, "--plot": plot}
    others = {"--one-to-one": one_to_one or None, "--context": context or None, "--format": format}
    form = _form(len(sources), forms, given | others)
    inputs = [*sources, via, model]

    def comparer() -> Comparer:
        return Comparer(via=via, method=method, model=model, pooling=pooling, device=device)

    if pairs:
        table, left, right = read_pairs(sources[0], column, sheet)
        check_table(output, inputs, len(table))
        write_table([appended(table, comparer().pairs(left, right))], output)
        log.info("Scored %s of %r and %r", counted(len(table), "pair"), left.name, right.name)
        return

    named = {"text": column, "context": context, "id": code_column}
    named |= {"unit": unit_column, "coding": coding_column}
    lists = read_lists(sources, named, sheet)
    lists = [Traits.of(text, name="--text"), *lists] if text else lists
    a, b = lists[0], lists[1] if len(lists) > 1 else None
    if form in ("--matrix", "--groups"):
        check_table(output, inputs, len(a))
    else:
        check_output(output, inputs, format, rows=len(a))
    drawn = lists if len(lists) < 3 else [Traits.of([each for own in lists for each in own.frame["text"]])]
    if plot:
        check_plot(plot, drawn, inputs)
    engine, minimums = comparer(), {"min_confidence": min_confidence, "min_score": min_score}
    if form == "--matrix":
        write_table(matrix_batches(engine.matrix(a, b), a.frame["text"], lists[-1].frame["text"]), output)
    elif form == "--groups" and b is None:
        found = engine.groups(a, **minimums)
        write_table([appended(a.table, found)], output)
        repeats = found["group"].filter(found["group_size"] > 1)
        found_in = f"{len(repeats):,} are in {counted(repeats.n_unique(), 'group')} of duplicates"
        log.info("Of %s, %s", counted(len(a), "row"), found_in)
    elif form == "--groups":
        found = engine.harmonise(lists, **minimums)
        write_table([found], output)
        several, every = (found["cohorts"] > 1).sum(), (found["cohorts"] == len(lists)).sum()
        shared = f"{several:,} are in several cohorts and {every:,} in all"
        log.info("Of %s, %s", counted(len(found), "concept"), shared)
    else:
        mappings = (
            engine.match(a, lists[1], top=1 if top is None else top, one_to_one=one_to_one, **minimums)
            if form == "two lists"
            else engine.neighbours(a, b, top=NEIGHBOURS if top is None else top, **minimums)
        )
        write_mappings(mappings, output, table=a.table, format=format, code_column=a.id_column)
        counts = tally(mappings.counts())
        log.info("Compared %s with %s: %s", counted(len(a), "row"), lists[-1].name, counts)
    if plot:
        engine.heat_map(*drawn).write(plot)


def _form(files: int, forms: Mapping[str, object], given: Mapping[str, object]) -> str:
    asked = [name for name, value in forms.items() if value]
    if len(asked) > 1:
        raise InputError(f"give either {asked[0]} or {asked[1]}, not both")
    form = asked[0] if asked else {1: "a single list", 2: "two lists"}.get(files, "--groups")
    most, useless = _FORMS[form]
    name = form if asked or files < 3 else "a table of cohorts"
    if files > most:
        raise InputError(f"{name} takes {'one file' if most == 1 else 'one file or two'}, not {files}")
    if wrong := [flag for flag in useless.split() if given[flag] is not None]:
        raise InputError(f"{wrong[0]} does not apply to {name}")
    return form
