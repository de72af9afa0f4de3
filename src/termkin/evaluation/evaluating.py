"""From files or results to an evaluation."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from itertools import combinations
from os import PathLike
from pathlib import Path

import polars as pl

from termkin.errors import InputError, TermkinWarning
from termkin.evaluation.inputs import Answers, Input
from termkin.evaluation.judging import DEPTH, Judge
from termkin.evaluation.scores import Evaluation, Scores, compare
from termkin.formats.files import File, counted
from termkin.formats.ontologies import load
from termkin.ontology import Ontology
from termkin.results import Mappings

log = logging.getLogger("termkin")


def evaluate(
    systems: Answers | Sequence[Answers] | Mapping[str, Answers],
    gold: Answers,
    *,
    via: Ontology | File | None = None,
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
    gold = Input.of(gold, gold_text_column or column, gold_column)
    gold_lines = text_lines(gold)
    ontology = None if via is None else load(via)
    judge = Judge(gold_lines, ontology, original_ids=original_ids)
    left_out = " and ".join(f"{count:,} with {cause}" for cause, count in judge.left_out.items())
    if judge.rows.is_empty():
        raise InputError(f"{_name(gold)}: no row can be scored, of {left_out}")
    if left_out:
        log.info("%s: scoring %s, and leaving out %s", _name(gold), counted(len(judge.rows), "row"), left_out)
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
    return Path(str(Input.of(answers))).name


def named(systems: Answers | Sequence[Answers] | Mapping[str, Answers]) -> Mapping[str, Answers]:
    if isinstance(systems, Mapping):
        return systems
    listed = [systems] if isinstance(systems, Input | Mappings | str | PathLike) else systems
    names = [_name(each) for each in listed]
    return {
        name if names.count(name) == 1 else f"{name} ({number})": each
        for number, (name, each) in enumerate(zip(names, listed, strict=True), 1)
    }


def text_lines(answers: Answers, column: str | None = None, id_column: str | None = None) -> pl.DataFrame:
    file = Input.of(answers, column, id_column)
    if not file.lines["text"].count():
        raise InputError(f"{file}: holds no mappings of texts")
    return file.lines


def _check_coverage(scores: Scores) -> None:
    if scores.missing == len(scores.rows):
        example = scores.rows["text"][0]
        raise InputError(f"{scores.name}: has none of the gold's texts, such as {example!r}; check --column")
    if scores.missing:
        message = f"{scores.name}: has no answer for {counted(scores.missing, 'gold row')}, counted as wrong"
        warnings.warn(message, TermkinWarning, stacklevel=3)
    if scores.depth < DEPTH:
        log.info("%s: its lists end at rank %d, so later ranks count as wrong", scores.name, scores.depth)
