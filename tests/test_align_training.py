"""What the aligner is trained on."""

import runpy
from pathlib import Path

import polars as pl

import termkin
from termkin.learning.held_out import Exclusions

ROOT = Path(__file__).parents[1]
WARD = ROOT / "examples/align/ward.obo"


def id_of(file, label):
    return termkin.load(file).terms.filter(label=label)["id"].item()


def test_the_recipe_keeps_the_names_of_test_sets_out():
    allowed = runpy.run_path(str(ROOT / "recipes/aligner.py"))["allowed"]
    exclusions = Exclusions(
        queries=pl.Series(["Infarction, myocardial", "asthma"]), strings=pl.Series(["pneumonia"])
    )
    left = allowed(termkin.load(WARD), exclusions)
    assert set(termkin.load(WARD).names["text"]) - set(left.names["text"]) == {
        "myocardial infarction",
        "pneumonia",
    }
    assert left[id_of(WARD, "viral pneumonia")].parents == (id_of(WARD, "lung disease"),)
