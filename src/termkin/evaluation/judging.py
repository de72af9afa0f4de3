"""Pairing a system's answers with the gold rows, and marking each right or wrong."""

import numpy as np
import polars as pl

from termkin.errors import InputError
from termkin.formats.naming import names_of
from termkin.ontology import Ontology
from termkin.ontology.identifiers import curies

DEPTH = 10  # Of the weighted Batet similarity, whose weights run from this down to 1.

_NONE_FITS = ""
_TEXT = pl.col("text").fill_null("").str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
_RETYPED = dict.fromkeys("‘’`´", "'") | dict.fromkeys("“”", '"') | dict.fromkeys("‐‑–—−", "-")


def loosely(texts: pl.Expr) -> pl.Expr:
    """The same for texts that differ in letter case, in spacing, or as word processors retype them."""
    plain = texts.str.replace_many(_RETYPED).str.normalize("NFKC").str.to_lowercase()
    return plain.str.replace_all(r"\s+", " ").str.strip_chars()


class Judge:
    """Holds the gold. Ids are compared by `key`, and their nearness is measured at the live `term`."""

    def __init__(self, gold: pl.DataFrame, ontology: Ontology | None, *, original_ids: bool) -> None:
        self._ontology, self.follows_replacements = ontology, ontology is not None and not original_ids
        chosen = self._identified(gold.filter("chosen"), every_successor=True)
        if ontology is not None and len(named := chosen.drop_nulls("id")) and (named["term"] < 0).all():
            theirs = f"the gold has ids such as {named['id'][0]}"
            raise InputError(f"{theirs}, and no live id of {names_of(ontology)}; check --via")
        live = (
            chosen.filter((pl.col("term") >= 0) | pl.col("id").is_null())
            if self.follows_replacements
            else chosen
        )
        self._gold = live.select(gold_row="row", gold_key="key", gold_term="term")
        self.rows = live.group_by(gold_row="row", maintain_order=True).agg(
            pl.col("text").first(), gold_ids=pl.col("key"), gold_relation=pl.col("relation").first()
        )
        total, with_ids = gold["row"].n_unique(), chosen["row"].n_unique()
        causes = {"no accepted id": total - with_ids, "no live id": with_ids - len(self.rows)}
        self.left_out = {cause: count for cause, count in causes.items() if count}
        self._questions = gold.select("text", gold_row="row").unique("gold_row", maintain_order=True)

    def judge(self, lines: pl.DataFrame) -> pl.DataFrame:
        """For each gold row: the first answer, the `rank` of the first hit, and Batet similarities."""
        answers = self._identified(lines.filter(~pl.col("rejected")), every_successor=False)
        ranked = (
            _pair(self._questions, answers)
            .join(answers, on="row", maintain_order="left_right")
            .unique(["gold_row", "key"], keep="first", maintain_order=True)
            .with_columns(rank=pl.int_range(1, pl.len() + 1).over("gold_row"))
        )
        pairs = ranked.select("gold_row", "rank", "key", "term").join(self._gold, on="gold_row")
        pairs = pairs.with_columns(hit=pl.col("key") == pl.col("gold_key"))
        parts = [
            ranked.filter(rank=1).select("gold_row", "id", "relation", "confidence", "status"),
            ranked.group_by("gold_row").len("answers"),
            pairs.filter("hit").group_by("gold_row").agg(pl.col("rank").min()),
        ]
        if self._ontology is not None:
            parts.append(_nearness(pairs.filter(pl.col("rank") <= DEPTH), self._ontology))
        rows = self.rows
        for part in parts:
            rows = rows.join(part, on="gold_row", how="left", maintain_order="left")
        return rows.with_columns(pl.col("^.*batet$").fill_null(0.0), right=pl.col("rank").eq_missing(1))

    def _identified(self, lines: pl.DataFrame, *, every_successor: bool) -> pl.DataFrame:
        """Add `key` and `term`. A gold term that was split counts as any of its parts."""
        lines = lines.with_columns(key=curies(lines["id"]).fill_null(_NONE_FITS), term=-1)
        if self._ontology is None:
            return lines
        positions = self._ontology.positions(lines["id"])
        terms = self._ontology.current(positions)
        if every_successor:
            resolved = np.flatnonzero(terms >= 0)
            successors = self._ontology.successors.take(positions[resolved])
            copies = np.ones(len(lines), int)
            copies[resolved] = successors.lengths
            lines, terms = lines[np.repeat(np.arange(len(lines)), copies)], np.repeat(terms, copies)
            terms[terms >= 0] = successors.values
        lines = lines.with_columns(term=terms)
        if self.follows_replacements:
            live_ids = self._ontology.terms["id"].gather(lines["term"].replace(-1, None))
            lines = lines.with_columns(key=live_ids.fill_null(lines["key"]))
        return lines


def _pair(questions: pl.DataFrame, answers: pl.DataFrame) -> pl.DataFrame:
    """The system's rows for each gold row: those with its text, or else loosely with it.

    Where both sides repeat a text equally often, the rows pair off in order. Otherwise all of the
    system's rows for a text, in order, make its list of answers.
    """
    theirs = answers.select("row", _TEXT).unique("row", keep="first", maintain_order=True)
    ours = questions.with_columns(_TEXT)
    loose = loosely(pl.col("text"))
    spellings = theirs.select(loose=loose, spelling="text").unique("loose", keep="first")
    spelling = loose.replace_strict(*spellings, default=None, return_dtype=pl.String)
    ours = ours.with_columns(
        pl.when(pl.col("text").is_in(theirs["text"].implode())).then("text").otherwise(spelling)
    )
    repeats = {"times": pl.len().over("text"), "time": pl.int_range(pl.len()).over("text")}
    ours, theirs = ours.with_columns(**repeats), theirs.with_columns(**repeats)
    in_order = ours.join(theirs, on=["text", "times", "time"])
    # Rows that only repeat an earlier row's answers add nothing, and would multiply the pairs.
    novel = answers.select("row", "key", _TEXT).unique(["text", "key"], keep="first").unique("row")
    pooled = ours.join(in_order, on="gold_row", how="anti").join(novel, on="text")
    return pl.concat(part.select("gold_row", "row") for part in (in_order, pooled)).sort("gold_row", "row")


def _nearness(pairs: pl.DataFrame, ontology: Ontology) -> pl.DataFrame:
    similarities = ontology.hierarchy.batet(pairs["term"].to_numpy(), pairs["gold_term"].to_numpy())
    weights = DEPTH + 1 - pl.col("rank")
    return (
        pairs.with_columns(batet=np.maximum(similarities, pairs["hit"].to_numpy()))
        .group_by("gold_row", "rank")
        .agg(pl.col("batet").max())
        .sort("gold_row", "rank")
        .group_by("gold_row")
        .agg(
            pl.col("batet").first(),
            weighted_batet=(pl.col("batet") * weights).sum() / (DEPTH * (DEPTH + 1) / 2),
        )
    )
