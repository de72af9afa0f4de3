"""Which kind of task some files belong to, and its measures as one table."""

from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl

from termkin.evaluation.alignments import score_alignment, score_ranking
from termkin.evaluation.correlation import correlate
from termkin.evaluation.evaluating import text_lines
from termkin.evaluation.inputs import Answers, Input
from termkin.evaluation.insertion import is_insertion_task, score_insertion
from termkin.evaluation.scores import TABLE_SCHEMA
from termkin.evaluation.similarities import holds_similarities
from termkin.evaluation.statistics import Estimate
from termkin.formats.files import counted
from termkin.ontology import Ontology

Task = Literal["map", "align", "rank", "insert", "compare"]

_MINTED = "^(urn:termkin:)?(text|code):"


def task_of(system: Input, gold: Input) -> Task:
    if gold.has_candidates:
        return "rank"
    if not system.id_column and holds_similarities(system):
        return "compare"
    if is_insertion_task(gold.lines):
        return "insert"
    if gold.lines["subject_id"].has_nulls():
        return "map"
    if not gold.lines["text"].count():
        return "align"
    lines = system.lines
    are_terms = not lines["subject_id"].str.contains(_MINTED).fill_null(True).any()
    return "align" if are_terms and (lines["status"].count() or not lines["text"].count()) else "map"


def measure(
    task: Task, systems: Mapping[str, Answers], gold: Input, via: Sequence[Ontology], known: Sequence[Input]
) -> pl.DataFrame:
    """For every task but `map`, which has `evaluate`."""
    ontology = Ontology.merge(via) if via and task in ("compare", "insert") else None
    if task == "compare":
        return correlate(systems, gold, via=ontology)

    def scores(system: Answers) -> dict[str, Estimate]:
        if task == "insert":
            return score_insertion(text_lines(system), text_lines(gold), ontology)
        if task == "rank":
            return score_ranking(system, gold)
        return score_alignment(system, gold, known=known, via=via)

    rows = [
        {"system": name, "measure": key, **vars(each)}
        for name, system in systems.items()
        for key, each in scores(system).items()
    ]
    return pl.DataFrame(rows, schema=TABLE_SCHEMA)


def measures_as_text(table: pl.DataFrame) -> str:
    text = []
    table = table.with_columns(name=pl.concat_str("measure", "group", separator=", ", ignore_nulls=True))
    width = max(map(len, table["name"]))
    for (system,), lines in table.group_by("system", maintain_order=True):
        text += ["", str(system)]
        for line in lines.iter_rows(named=True):
            count, rows = line["count"], line["rows"]
            spread = "" if line["low"] is None else f"({line['low']:.3f} to {line['high']:.3f})"
            size = counted(rows, "row") if count is None else f"{count:,} of {rows:,}"
            test = "" if line["p_value"] is None else f", p = {line['p_value']:.2g}"
            text.append(f"  {line['name']:{width}} {line['value']:6.3f}  {spread:18} {size}{test}")
    return "\n".join(text[1:])
