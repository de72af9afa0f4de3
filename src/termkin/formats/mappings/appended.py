"""The user's own table, with the answer in further columns."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count

import polars as pl

from termkin.formats.mappings.export import Export
from termkin.formats.mappings.file import MappingFile
from termkin.formats.mappings.lines import REMARKS, complete, pick, rank_in_order, unmigrated, word
from termkin.formats.tables import find_column, require_column
from termkin.formats.tables.columns import column_key, obvious_text_column
from termkin.formats.tables.layout import BATCH_ROWS
from termkin.formats.tables.reading import text_column
from termkin.results import Mappings, Status

log = logging.getLogger("termkin")

_ANSWER_COLUMNS = {
    "term_id": "id",
    "term_label": "label",
    "relation": "relation",
    "confidence": "confidence",
    "status": "status",
    "reason": "reason",
    "matched_name": "matched_name",
    "score": "score",
    "ontology": "ontology",
    "ontology_release": "release",
}
_MATCH_FIELDS = ("id", "label", "relation", "confidence", "score")
_REJECTION_FIELDS = ("id", "label", "relation", "reviewer", "date")
_DECISION_COLUMNS = {"decided_by": "reviewer", "decided_at": "date", "review_comment": "comment"}
_HINT = "mapped_column"
_FIELDS = tuple(dict.fromkeys((*_MATCH_FIELDS, *REMARKS, *_REJECTION_FIELDS)))
_WORDY = "termlabel|matchedname|parentlabels|newconcept"  # Columns of answers that could pass for texts.
_NUMBERED = rf"(term|candidate|rejected)(\d{{1,4}})({'|'.join(_FIELDS)})"
_OURS = "|".join([*map(column_key, _ANSWER_COLUMNS), *(f"term{field}" for field in REMARKS), _NUMBERED])


def appended_batches(export: Export, table: pl.DataFrame | None) -> Iterator[pl.DataFrame]:
    mappings = export.mappings
    if table is None:
        table = _asked(mappings)[mappings.rows]
    decided = _DECISION_COLUMNS if export.is_reviewed else {}
    details = [] if mappings.details is None else mappings.details.get_columns()
    hint = _hint(table, mappings.answers["text"].gather(mappings.rows))
    prefix = _free_prefix(table, [*decided, *hint, *(cells.name for cells in details)])
    if prefix:
        log.info("The table has columns named like termkin's own, so the new ones begin with %r", prefix)
    most = export.extents.max().fill_null(0).row(0, named=True)
    fields = [field for field in _MATCH_FIELDS if mappings.matches[field].count()]
    parts = ["part"] if mappings.matches["span_start"].count() else []
    parts += [field for field in REMARKS if field in mappings.matches.columns]
    releases = {source.name: source.release for source in mappings.sources}
    terms, judged = pl.col("terms"), pl.col("terms") + pl.col("rejections")
    searched = mappings.answers.select(target_ontology=pl.repeat("; ".join(releases), pl.len()))
    searched = searched if mappings.subjects is None else mappings.subjects

    def nth_match(answers: pl.DataFrame, offset: pl.Expr, available: pl.Expr) -> pl.DataFrame:
        places = answers.select(pl.when(offset < available).then(pl.col("start") + offset)).to_series()
        return export.matches_at(places, answers["text"])

    for start in range(0, max(len(table), 1), BATCH_ROWS):
        rows = mappings.rows.slice(start, BATCH_ROWS)
        answers = export.answers[rows].hstack(export.extents[rows])
        best = nth_match(answers, pl.lit(0), terms).hstack(answers.select("status", "reason"))
        # A row without a term still records what was searched.
        best = best.with_columns(
            pl.col("ontology").fill_null(searched["target_ontology"].gather(rows))
        ).with_columns(
            release=pl.col("ontology").replace_strict(releases, default="; ".join(releases.values())),
        )
        columns = {name: best[field] for name, field in _ANSWER_COLUMNS.items()}
        columns |= {name: pl.repeat(title, len(rows), eager=True) for name, title in hint.items()}
        columns |= {f"term_{field}": best[field] for field in parts}
        for offset in range(1, most["terms"]):
            match = nth_match(answers, pl.lit(offset), terms)
            columns |= {f"term_{offset + 1}_{field}": match[field] for field in fields + parts}
        columns |= {cells.name: cells.gather(rows) for cells in details}
        columns |= {name: answers[field] for name, field in decided.items()}
        for offset in range(most["rejections"]):
            match = nth_match(answers, terms + offset, judged)
            columns |= {f"rejected_{offset + 1}_{field}": match[field] for field in _REJECTION_FIELDS}
        for offset in range(most["candidates"]):
            match = nth_match(answers, judged + offset, judged + pl.col("candidates"))
            shown = (field for field in fields + parts if field != "part")
            columns |= {f"candidate_{offset + 1}_{field}": match[field] for field in shown}
        yield table.slice(start, BATCH_ROWS).hstack(
            [cells.alias(prefix + name) for name, cells in columns.items()]
        )


def _asked(mappings: Mappings) -> pl.DataFrame:
    if mappings.subjects is None:
        return mappings.answers.select("text")
    return mappings.subjects.select("subject_id", "subject_ontology").insert_column(
        1, mappings.answers["text"].alias("subject_label")
    )


def _hint(table: pl.DataFrame, texts: pl.Series) -> dict[str, str]:
    """Names the column of texts, where a reader would otherwise miss it or take another."""
    table = table.select(pl.col(pl.String))
    holding = [cells.name for cells in table if cells.fill_null("").equals(texts)]
    if not holding or (_subject_column(table) or obvious_text_column(_unanswered(table))) in holding:
        return {}
    return {_HINT: holding[0]}


def _subject_column(table: pl.DataFrame) -> str | None:
    return find_column(table, "subject_id") and find_column(table, "subject_label")


def _unanswered(table: pl.DataFrame) -> pl.DataFrame:
    own = (cells for cells in table if not re.fullmatch(rf"(termkin\d*)?({_WORDY})", column_key(cells.name)))
    return unmigrated(pl.DataFrame(list(own)))


def _prefixes() -> Iterator[str]:
    return chain(["", "termkin_"], (f"termkin{number}_" for number in count(2)))


def _is_ours(column: str, prefix: str, further: Iterable[str] = ()) -> bool:
    names = "|".join([_OURS, *(re.escape(column_key(name)) for name in further)])
    return bool(re.fullmatch(f"{prefix.rstrip('_')}({names})", column_key(column)))


def _free_prefix(table: pl.DataFrame, further: list[str]) -> str:
    return next(
        prefix for prefix in _prefixes() if not any(_is_ours(name, prefix, further) for name in table.columns)
    )


def answer_prefix(frame: pl.DataFrame) -> str | None:
    """What the columns of the latest answer in the table begin with, or None if it holds no answer."""
    found = (re.fullmatch(r"(termkin\d*)?termid", column_key(column)) for column in reversed(frame.columns))
    prefixes = (f"{match[1]}_" if match[1] else "" for match in found if match)
    return next((prefix for prefix in prefixes if find_column(frame, f"{prefix}ontology_release")), None)


def read_appended(frame: pl.DataFrame, prefix: str, column: str | None, name: str) -> MappingFile:
    # Before the answer, a column with the name of a decision's is the user's own.
    start = frame.columns.index(require_column(frame, f"{prefix}term_id", name))
    theirs = frame.select(
        title
        for place, title in enumerate(frame.columns)
        if not _is_ours(title, prefix, [*_DECISION_COLUMNS, _HINT] if place > start else ())
    )
    hinted = pick(frame.drop(theirs.columns), title=prefix + _HINT)["title"].drop_nulls().head(1)
    column = column or find_column(theirs, hinted) or _subject_column(theirs)
    column = text_column(theirs if column else _unanswered(theirs), column, name)
    rows = pick(frame, status=f"{prefix}status", reason=f"{prefix}reason")
    rows = rows.with_columns(text=frame[column].fill_null("")).with_row_index("row")
    if find_column(frame, "subject_ontology"):
        rows = rows.hstack(pick(frame, subject_id="subject_id", subject_source="subject_ontology"))
    titles = _ANSWER_COLUMNS | _DECISION_COLUMNS | {f"term_{field}": field for field in REMARKS}
    wanted = (*_FIELDS, "matched_name", "comment")
    best = pick(
        frame.drop(theirs.columns),
        **{field: prefix + title for title, field in titles.items() if field in wanted},
    )
    # An emptied term cell says nothing, unless the status says that none fits.
    answered = pl.col("id").is_not_null() | (word("status") == Status.NONE.value) | (pl.col("text") == "")
    answered |= pl.col("comment").is_not_null()
    slots = [rows.hstack(best).filter(answered).with_columns(chosen=True, rejected=False)]
    for title in frame.columns:
        found = re.fullmatch(prefix.rstrip("_") + _NUMBERED, column_key(title))
        if found and found[3] == "id":
            match = pick(frame, **{field: f"{prefix}{found[1]}_{found[2]}_{field}" for field in _FIELDS})
            if found[1] == "term":
                match = match.with_columns(best.select(_DECISION_COLUMNS.values()))
            roles = {"chosen": found[1] == "term", "rejected": found[1] == "rejected"}
            slots.append(rows.hstack(match).drop_nulls("id").with_columns(**roles))
    lines = pl.concat(slots, how="diagonal").sort("row", "rejected", maintain_order=True)
    return MappingFile(complete(lines.with_columns(rank=rank_in_order())), theirs, column)
