"""Which kind of task some files belong to, and its measures as one table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from termkin.evaluation.alignments import has_candidates, score_alignment, score_ranking
from termkin.evaluation.correlation import correlate
from termkin.evaluation.evaluating import text_lines
from termkin.evaluation.insertion import is_insertion_task, score_insertion
from termkin.evaluation.scores import TABLE_SCHEMA
from termkin.evaluation.similarities import holds_similarities
from termkin.evaluation.statistics import Estimate
from termkin.formats.mappings import read_mappings
from termkin.ontology import Ontology

Task = Literal["map", "align", "rank", "insert", "compare"]

_MINTED = "^(urn:termkin:)?(text|code):"


def task_of(
    system: Path, gold: Path, system_columns: Sequence[str | None], gold_columns: Sequence[str | None]
) -> Task:
    """The columns are those of the texts and of the ids, where the user named them."""
    if has_candidates(gold):
        return "rank"
    if holds_similarities(system):
        return "compare"
    truth = read_mappings(gold, column=gold_columns[0], id_column=gold_columns[1])
    if is_insertion_task(truth):
        return "insert"
    if truth["subject_id"].has_nulls():
        return "map"
    if not truth["text"].count():
        return "align"
    lines = read_mappings(system, column=system_columns[0], id_column=system_columns[1])
    are_terms = not lines["subject_id"].str.contains(_MINTED).fill_null(True).any()
    return "align" if are_terms and (lines["status"].count() or not lines["text"].count()) else "map"


def measure(
    task: Task,
    systems: Mapping[str, Path],
    gold: Path,
    via: Sequence[Ontology],
    known: Sequence[Path],
    system_columns: Sequence[str | None],
    gold_columns: Sequence[str | None],
) -> pl.DataFrame:
    """For every task but `map`, which has `evaluate`."""
    ontology = Ontology.merge(via) if via and task in ("compare", "insert") else None

    def scores(system: Path) -> dict[str, Estimate]:
        if task == "insert":
            return score_insertion(
                text_lines(system, *system_columns), text_lines(gold, *gold_columns), ontology
            )
        return (
            score_ranking(system, gold)
            if task == "rank"
            else score_alignment(system, gold, known=known, via=via)
        )

    if task == "compare":
        lines = correlate(systems, gold, via=ontology, column=gold_columns[0], gold_column=gold_columns[1])
    else:
        rows = [
            {"system": name, "measure": key, **vars(each)}
            for name, path in systems.items()
            for key, each in scores(path).items()
        ]
        lines = pl.DataFrame(rows, schema=TABLE_SCHEMA)
    return pl.concat([pl.DataFrame(schema=TABLE_SCHEMA), lines], how="diagonal_relaxed")


def measures_as_text(table: pl.DataFrame) -> str:
    text = []
    width = table.select(
        pl.concat_str("measure", "group", separator=", ", ignore_nulls=True).str.len_chars().max()
    ).item()
    for (system,), lines in table.group_by("system", maintain_order=True):
        text += ["", str(system)]
        for line in lines.iter_rows(named=True):
            name = ", ".join(filter(None, (line["measure"], line["group"])))
            spread = "" if line["low"] is None else f"({line['low']:.3f} to {line['high']:.3f})"
            rows = (
                f"{line['rows']:,} rows"
                if line["count"] is None
                else f"{line['count']:,} of {line['rows']:,}"
            )
            test = "" if line["p_value"] is None else f", p = {line['p_value']:.2g}"
            text.append(f"  {name:{width}} {line['value']:6.3f}  {spread:18} {rows}{test}")
    return "\n".join(text[1:])
