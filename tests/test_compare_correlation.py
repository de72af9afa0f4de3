"""Correlations between similarities, against SciPy and worked examples."""

from itertools import combinations, permutations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats

import termkin
from termkin import InputError, TermkinWarning
from termkin.evaluation.correlation import correlate
from termkin.evaluation.inputs import Input
from termkin.evaluation.similarities import holds_similarities

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"


def write_pairs(path, values, column="similarity"):
    sides = [[f"{side} {number}" for number in range(len(values))] for side in ("left", "right")]
    pl.DataFrame({"a": sides[0], "b": sides[1], column: values}).write_csv(path)
    return path


def write_matrix(path, matrix, texts=None):
    texts = texts or [f"trait {number}" for number in range(len(matrix))]
    pl.DataFrame(matrix, schema=texts, orient="row").insert_column(0, pl.Series("trait", texts)).write_csv(
        path
    )
    return path


def line(table, system, measure, group=None):
    rows = table.filter(pl.col("group").eq_missing(group), system=system, measure=measure)
    return rows.row(0, named=True)


def test_correlations_agree_with_scipy_despite_ties(tmp_path):
    ours, gold = np.random.default_rng(0).integers(5, size=(2, 12))
    table = correlate(
        {"x": write_pairs(tmp_path / "x.csv", ours)}, write_pairs(tmp_path / "g.csv", gold, "score")
    )
    assert line(table, "x", "Spearman")["value"] == pytest.approx(stats.spearmanr(ours, gold)[0], abs=1e-9)
    assert line(table, "x", "Pearson")["value"] == pytest.approx(stats.pearsonr(ours, gold)[0], abs=1e-9)


def test_the_interval_is_as_wide_as_theory_says_and_a_real_lead_is_found(tmp_path):
    gold, noise = np.random.default_rng(1).normal(size=(2, 400))
    systems = {
        name: write_pairs(tmp_path / f"{name}.csv", gold + size * noise)
        for name, size in (("good", 0.5), ("poor", 2))
    }
    table = correlate(systems, write_pairs(tmp_path / "gold.csv", gold, "rating"))
    pearson, theory = line(table, "poor", "Pearson"), stats.pearsonr(gold, gold + 2 * noise)
    assert (pearson["low"], pearson["high"]) == pytest.approx(theory.confidence_interval(), abs=0.02)
    lead = line(table, "good", "lead in Spearman", "against poor")
    assert lead["low"] > 0.3 and lead["p_value"] < 0.01 and lead["rows"] == 400
    assert "Mantel" not in table["measure"]


def test_mantel_agrees_with_trying_every_relabelling(tmp_path):
    points, noise, others = np.random.default_rng(2).normal(size=(3, 6, 3))
    gold, near, far = (np.tanh(each @ each.T) for each in (points, points + 0.3 * noise, others))
    systems = {name: write_matrix(tmp_path / f"{name}.csv", m) for name, m in (("near", near), ("far", far))}
    table = correlate(systems, write_matrix(tmp_path / "gold.csv", gold))
    upper = np.triu_indices(6, 1)
    for mantel, fixed, moved in (
        (line(table, "near", "Mantel"), gold, near),
        (line(table, "far", "Mantel"), gold, far),
        (line(table, "near", "Mantel", "against far"), near, far),
    ):
        relabelled = [moved[np.ix_(order, order)][upper] for order in permutations(range(6))]
        every = np.corrcoef(stats.rankdata([fixed[upper], *relabelled], axis=1))[0, 1:]
        assert (mantel["value"], mantel["rows"]) == (pytest.approx(every[0]), 15)
        assert mantel["p_value"] == pytest.approx((every >= every[0] - 1e-9).mean(), abs=0.04)


def test_mappings_are_a_gold_of_batet_scores(tmp_path):
    ontology = termkin.load(CLINIC)
    terms = np.flatnonzero(ontology.live)[:12]
    texts = ontology.terms["label"].gather(terms).to_list()
    pl.DataFrame({"trait": texts, "term_id": ontology.terms["id"].gather(terms)}).write_csv(
        tmp_path / "g.csv"
    )
    matrix = write_matrix(tmp_path / "m.csv", ontology.hierarchy.batet(terms[:, None], terms), texts)
    table = correlate({"m": matrix}, tmp_path / "g.csv", via=ontology)
    assert line(table, "m", "Pearson")["value"] == pytest.approx(1)
    assert holds_similarities(Input(matrix)) and not holds_similarities(Input(tmp_path / "g.csv"))


def test_pairs_are_found_in_any_order_and_case_and_missing_ones_are_reported(tmp_path):
    pairs = list(combinations("abcd", 2))
    (tmp_path / "gold.csv").write_text(
        "term1,term2,score\n" + "".join(f"{a},{b},{rank}\n" for rank, (a, b) in enumerate(pairs))
    )
    lines = [f"{b.upper()};{a};0,{rank}\n" for rank, (a, b) in enumerate(pairs[:5])]
    (tmp_path / "x.csv").write_text("x;y;Similarity\nc;d;NA\n" + "".join(reversed(lines)))
    with pytest.warns(TermkinWarning) as caught:
        table = correlate({"x": tmp_path / "x.csv"}, tmp_path / "gold.csv")
    assert "skipped 1 of the rows" in str(caught[0].message) and "left out 1 pair " in str(caught[1].message)
    assert line(table, "x", "Spearman")["value"] == pytest.approx(1)
    assert holds_similarities(Input(tmp_path / "x.csv"))


def test_a_gold_without_a_header_keeps_its_first_pair(tmp_path):
    (tmp_path / "gold.csv").write_text("".join(f"left {n},right {n},{n}\n" for n in range(4)))
    table = correlate({"x": write_pairs(tmp_path / "x.csv", [2, 1, 3, 4])}, tmp_path / "gold.csv")
    assert (line(table, "x", "Spearman")["value"], table["rows"][0]) == (pytest.approx(0.8), 4)


def test_what_cannot_be_correlated_is_refused(tmp_path):
    gold = write_pairs(tmp_path / "gold.csv", [1, 2, 3, 4], "score")
    with pytest.raises(InputError, match="flat: every pair has the same value"):
        correlate({"flat": write_pairs(tmp_path / "x.csv", [1, 1, 1, 1])}, gold)
    with pytest.raises(InputError, match="other: scores fewer than 3"):
        correlate({"other": write_matrix(tmp_path / "m.csv", np.eye(4))}, gold)
