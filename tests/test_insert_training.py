from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

from termkin import Ontology
from termkin.learning.trees import Trees
from termkin.text.normalise import word_bag


def test_the_judges_learn_from_no_name_that_the_test_releases_ask(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "recipes")
    recipe = import_module("release_pairs")
    asked = pl.concat(recipe.read_unquoted(path)["text"] for path in data.glob("vocab/releases/*/new.tsv.gz"))
    assert len(asked) > 44_000

    # Each of them is slipped into both releases or the later one, in capitals and with its words reversed.
    hidden = asked.str.to_uppercase().str.split(" ").list.reverse().list.join(" ")
    hidden = hidden.filter(word_bag(hidden) == word_bag(asked)).extend(asked)
    earlier = [("X:0", ["zorbic ailment", *hidden[::2]])]
    later = [
        ("X:0", ["zorbic ailment", "zorbosis", *hidden]),
        ("X:1", ["quenular fever"]),
        ("X:2", [asked[1]]),
    ]
    releases = [
        Ontology.from_frames(recipe.atoms(rows).rename({"kind": "scope"})) for rows in (earlier, later)
    ]
    corpus = pl.DataFrame(schema={"source": pl.String, "text": pl.String})

    ((_, old, task),) = recipe.tasks(data, [("X", *releases)], corpus)
    assert old.names["text"].to_list() == ["zorbic ailment"]
    assert task.select("text", "gold").rows() == [("zorbosis", "X:0"), ("quenular fever", "NEW")]


def test_trees_add_up_the_leaves_that_a_row_reaches():
    trees = Trees(
        features=np.array([[0, 1, 1], [1, 0, 0]]),
        thresholds=np.array([[0.5, 1, 2], [1.5, 0, 9]]),
        leaves=np.array([[1, 2, 3, 4], [10, 20, 30, 40]]),
    )
    assert trees(np.array([[0, 1], [0.5, 2], [1, 1], [10, 3]])).tolist() == [11, 32, 23, 44]
    assert len(trees(np.empty((0, 2)))) == 0
