"""From files or results to an evaluation."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from os import PathLike
from pathlib import Path

import polars as pl

from termkin.errors import InputError, TermkinWarning
from termkin.evaluation.judging import DEPTH, Judge
from termkin.evaluation.scores import Evaluation, Scores, compare
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies import load
from termkin.ontology import Ontology
from termkin.results import Mappings

log = logging.getLogger("termkin")

Answers = Mappings | str | PathLike[str]


def evaluate(
    systems: Answers | Sequence[Answers] | Mapping[str, Answers],
    gold: Answers,
    *,
    via: Ontology | str | PathLike[str] | None = None,
    original_ids: bool = False,
    column: str | None = None,
    id_column: str | None = None,
    gold_column: str | None = None,
    gold_text_column: str | None = None,
) -> Evaluation:
    """Score one system or several against gold, and test the differences between them.

    :param systems: Results or mapping files. Give a dictionary to choose their names.
    :param via: The ontology that measures nearness, and in which ids are followed to live terms.
    :param original_ids: Compare ids as they are written, even with `via`.
    :param column: The column of texts, where a file's format does not name one.
    :param id_column: The column of the systems' term ids, for plain tables.
    :param gold_column: The column of the gold's term ids, for a plain table.
    :param gold_text_column: The gold's column of texts, if it is not `column`.
    """
    gold_lines = text_lines(gold, gold_text_column or column, gold_column)
    ontology = None if via is None else load(via)
    judge = Judge(gold_lines, ontology, original_ids=original_ids)
    left_out = " and ".join(f"{count:,} with {cause}" for cause, count in judge.left_out.items())
    if judge.rows.is_empty():
        raise InputError(f"{_name(gold)}: no row can be scored, of {left_out}")
    if left_out:
        log.info("%s: scoring %s rows, and leaving out %s", _name(gold), f"{len(judge.rows):,}", left_out)
    scores = []
    for name, answers in named(systems).items():
        scores.append(Scores.of(name, judge.judge(text_lines(answers, column, id_column))))
        _check_coverage(scores[-1])
    return Evaluation(
        gold=_name(gold),
        rows=len(judge.rows),
        left_out=judge.left_out,
        via=() if ontology is None else ontology.sources,
        follows_replacements=judge.follows_replacements,
        systems=tuple(scores),
        comparisons=tuple(each for pair in combinations(scores, 2) for each in compare(*pair)),
    )


def _name(answers: Answers) -> str:
    return answers.method if isinstance(answers, Mappings) else Path(answers).name


def named(systems: Answers | Sequence[Answers] | Mapping[str, Answers]) -> Mapping[str, Answers]:
    if isinstance(systems, Mapping):
        return systems
    listed = [systems] if isinstance(systems, Mappings | str | PathLike) else systems
    names = [_name(each) for each in listed]
    return {
        name if names.count(name) == 1 else f"{name} ({number})": each
        for number, (name, each) in enumerate(zip(names, listed, strict=True), 1)
    }


def text_lines(answers: Answers, column: str | None, id_column: str | None) -> pl.DataFrame:
    """Each row's terms, best first. A null id says that none fits."""
    if isinstance(answers, Mappings):
        lines = answers.to_polars().with_columns(rejected=False)
        unanswered = lines.filter(~pl.col("chosen").fill_null(False), pl.col("row").is_first_distinct())
        none = unanswered.select("row", "text", "status", "rejected", chosen=True)
        return pl.concat([none, lines.drop_nulls("id")], how="diagonal").sort("row", maintain_order=True)
    lines = read_mappings(Path(answers), column=column, id_column=id_column)
    if not lines["text"].count():
        raise InputError(f"{answers}: holds no mappings of texts")
    return lines.sort("row", "rank", maintain_order=True)


def _check_coverage(scores: Scores) -> None:
    if scores.missing == len(scores.rows):
        example = scores.rows["text"][0]
        raise InputError(f"{scores.name}: has none of the gold's texts, such as {example!r}; check --column")
    if scores.missing:
        message = f"{scores.name}: has no answer for {scores.missing:,} gold rows, which count as wrong"
        warnings.warn(message, TermkinWarning, stacklevel=3)
    if scores.depth < DEPTH:
        log.info("%s: its lists end at rank %d, so later ranks count as wrong", scores.name, scores.depth)
