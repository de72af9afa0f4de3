"""`termkin train distance`, and its model as a second stage."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tiny_bert import tiny_bert

from termkin import Mapper
from termkin.engine.methods import Method

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"
LEFT = pl.Series(["asthma", "Heart attack", "lung cancer", "gout", "Tumour"])
RIGHT = pl.Series(["bronchial asthma", "body mass index", "cancer", "x" * 500, "tumor"])


@pytest.fixture(scope="module")
def trained(termkin_command, tmp_path_factory):
    base = tiny_bert(tmp_path_factory.mktemp("base"), initializer_range=0.25)  # So that its outputs vary.
    folder = tmp_path_factory.mktemp("distance")
    done = termkin_command("train", "distance", CLINIC, "--base", base, "--steps", 60, "-o", folder)
    return folder, done.stderr


@pytest.fixture(scope="module")
def distance_model(trained):
    return trained[0]


@pytest.fixture(scope="module")
def second(distance_model):
    return Method.choose("default", distance_model, None, "cpu").second_stage()


def test_training_lowers_the_loss_and_writes_a_card(trained):
    folder, log = trained
    losses = [float(line.split()[-1]) for line in log.splitlines() if ", loss " in line]
    assert losses[-1] < 0.95 * losses[0]
    assert "| mean_error |" in (folder / "README.md").read_text()


def test_steps_depend_on_neither_order_nor_batch(second):
    steps = second.steps(LEFT, RIGHT)
    assert (steps == second.steps(RIGHT, LEFT)).all()
    assert steps[2] == second.steps(LEFT[2:3], RIGHT[2:3])[0]
    assert steps[4] == 0
    assert len(second.steps(LEFT[:0], RIGHT[:0])) == 0


def test_sentence_transformers_predicts_the_same_steps(distance_model, second):
    loaded = pytest.importorskip("sentence_transformers").CrossEncoder(str(distance_model))
    expected = loaded.predict([sorted(pair) for pair in zip(LEFT[:4], RIGHT[:4], strict=True)])
    assert np.ptp(expected) > 0.15
    assert second.steps(LEFT[:4], RIGHT[:4]) == pytest.approx(expected.clip(0), abs=0.04)


def test_map_orders_the_first_stages_terms_by_steps(distance_model, second):
    (first,) = Mapper(CLINIC, method="static").map("wheezy lungs", top=30)
    exact, rescored, blank = Mapper(CLINIC, model=distance_model).map(["Asthma", "wheezy lungs", ""], top=5)
    assert (exact.best.label, exact.best.score, blank.best) == ("asthma", 1, None)
    names = pl.Series([term.matched_name for term in (first.best, *first.candidates)])
    scores = second.similarities(pl.Series(["wheezy lungs"] * len(names)), names)
    listed = (rescored.best, *rescored.candidates)
    assert [term.score for term in listed] == pytest.approx(sorted(scores)[:-6:-1], abs=6e-4)
