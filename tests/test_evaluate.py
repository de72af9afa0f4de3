import logging

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from termkin import InputError, Mappings, TermkinWarning
from termkin.cli import app
from termkin.evaluation import Estimate, evaluate
from termkin.formats.mappings import write_mappings
from termkin.formats.ontologies import load
from termkin.results import ANSWER_SCHEMA, MATCH_SCHEMA

# disease (1) > lung disease (2) > asthma (3), COPD (4); disease > eczema (5)
OBO = "format-version: 1.2\nontology: mini\ndata-version: 7\n" + "".join(
    f"\n[Term]\nid: EFO:{number}\nname: {name}\n{more}\n"
    for number, name, more in [
        (1, "disease", ""),
        (2, "lung disease", "is_a: EFO:1"),
        (3, "asthma", "is_a: EFO:2"),
        (4, "COPD", "is_a: EFO:2"),
        (5, "eczema", "is_a: EFO:1"),
        (7, "obsolete wheeze", "is_obsolete: true\nreplaced_by: EFO:3"),
        (8, "obsolete vapours", "is_obsolete: true"),
        (9, "obsolete airway disease", "is_obsolete: true\nreplaced_by: EFO:3\nreplaced_by: EFO:4"),
    ]
)
GOLD = """query,gold_ids,mapping_type
asthma,EFO:3,Exact
emphysema,EFO:4,Broad
itch,EFO_2|EFO_5,Broad
cough,EFO:2,?
"""
ANSWERS = [
    ("asthma", "accept", [(3, "exact", 0.95), (2, "broader", 0.02)]),
    ("emphysema", "review", [(3, "exact", 0.45), (4, "broader", 0.4)]),
    ("itch", "accept", [(5, "exact", 0.91)]),
    ("cough", "none fits", [(2, "broader", 0.1)]),
]


@pytest.fixture
def save(tmp_path):
    def save(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def ontology(save):
    return load(save("mini.obo", OBO))


@pytest.fixture
def gold(save):
    return save("gold.csv", GOLD)


@pytest.fixture
def mappings(ontology):
    matches = [
        {"answer": answer, "chosen": rank == 0 and status != "none fits", "id": f"EFO:{number}"}
        | {
            "label": "a term",
            "ontology": "mini",
            "score": 0.5,
            "relation": relation,
            "confidence": confidence,
        }
        for answer, (_, status, terms) in enumerate(ANSWERS)
        for rank, (number, relation, confidence) in enumerate(terms)
    ]
    answers = pl.DataFrame([(text, status, "") for text, status, _ in ANSWERS], ANSWER_SCHEMA, orient="row")
    rows = pl.Series(range(len(answers)), dtype=pl.UInt32)
    return Mappings(rows, answers, pl.DataFrame(matches, MATCH_SCHEMA), ontology.sources, "mine")


def counts(estimates):
    return {name: (estimate.count, estimate.rows) for name, estimate in estimates.items()}


@pytest.mark.parametrize("file", [None, "out.csv", "out.xlsx", "out.sssom.tsv"])
def test_results_and_their_files_get_the_same_measures(mappings, gold, ontology, tmp_path, file):
    if file:
        write_mappings(mappings, tmp_path / file)
    (scores,) = evaluate(tmp_path / file if file else mappings, gold, via=ontology).systems
    assert scores.rows["rank"].to_list() == [1, 2, 1, 2]  # "None fits" takes up the first rank.
    assert counts(scores.top) == {1: (2, 4), 5: (4, 4), 10: (4, 4)}
    assert scores.mrr.value == 0.75
    by_type = {kind: top[1] for kind, top in scores.top_by_type.items()}
    assert counts(by_type) == {"exact": (1, 1), "broader": (1, 2), "unstated": (0, 1)}
    assert counts(scores.top_1_by_status) == {"accept": (2, 2), "review": (0, 1), "none fits": (0, 1)}
    assert counts(scores.relation_agreement) == {
        "exact or broader": (1, 2),
        "exact": (1, 1),
        "broader": (0, 1),
    }
    assert scores.calibration.error == pytest.approx((2 * 0.07 + 0.45) / 3)
    assert scores.rows["batet"].to_list() == [1, 0.5, 1, 0]
    assert (scores.rows["weighted_batet"] * 55).to_list() == pytest.approx([10 + 6, 5 + 9, 10, 9])


def test_batet_is_counted_at_each_threshold(save, gold, ontology):
    system = save("a.csv", "text,id\nasthma,EFO:2\nemphysema,EFO:4\nitch,EFO:1\ncough,HP:1\n")
    scores = evaluate(system, gold, via=ontology)["a.csv"]
    assert {at: each.count for at, each in scores.batet_at_least.items()} == {
        1: 1,
        0.9: 1,
        0.8: 1,
        0.7: 1,
        0.6: 2,
    }
    assert (scores.calibration, scores.top_1_by_status, scores.relation_agreement) == (None, {}, {})


def test_a_missing_row_is_wrong_and_spelling_is_forgiven(save, gold):
    system = save("a.csv", "text,id\nother,EFO:2\n ASTHMA ,http://www.ebi.ac.uk/efo/EFO_3\n")
    with pytest.warns(TermkinWarning, match="no answer for 3 gold rows"):
        scores = evaluate(system, gold)["a.csv"]
    assert (scores.top[10].count, scores.top[10].rows, scores.mrr.value) == (1, 4, 0.25)


def test_retyped_punctuation_is_forgiven_and_an_impossible_confidence_is_left_out(save):
    gold = save("gold.csv", "text,id,mapping_type\nMénière’s – late,EFO:3,Exact.\nitch,EFO:5,\ngout,EFO:1,\n")
    system = "text,id,confidence\nMénière's - late,EFO:3,0.75\nitch,EFO:5,inf\ngout,EFO:1,80\n"
    scores = evaluate(save("a.csv", system), gold)["a.csv"]
    assert (scores.top[1].count, scores.top_by_type["exact"][1].count) == (3, 1)
    assert (scores.calibration.rows, scores.calibration.error) == (1, 0.25)


@pytest.mark.parametrize(
    ("answers", "ranks"),
    [([3], [1, None]), ([3, 4], [1, 1]), ([4, 3], [None, None]), ([5, 5, 4, 3], [3, 2])],
    ids=["one answer for both", "row for row", "row for row, crossed", "a list of candidates"],
)
def test_gold_rows_with_one_text_stay_separate(save, answers, ranks):
    gold = save("gold.csv", "text,id\nwheeze,EFO:3\nwheeze,EFO:4\n")
    system = save("a.csv", "text,id\n" + "".join(f"wheeze,EFO:{number}\n" for number in answers))
    assert evaluate(system, gold)["a.csv"].rows["rank"].to_list() == ranks


def test_none_fits_is_right_only_where_the_gold_says_so(save, ontology):
    gold = save("gold.csv", "text,term_id\ntea,sssom:NoTermFound\ncake,sssom:NoTermFound\nasthma,EFO:3\n")
    system = save("a.csv", "text,term_id\ntea,sssom:NoTermFound\ncake,EFO:1\nasthma,sssom:NoTermFound\n")
    assert evaluate(system, gold, via=ontology)["a.csv"].rows["right"].to_list() == [True, False, False]


def test_rejected_terms_are_neither_gold_nor_answers(save):
    header = "subject_label\tpredicate_id\tpredicate_modifier\tobject_id\n"
    lines = ["itch\t=\tNot\tEFO:3", "itch\t=\t\tEFO:5", "cough\t=\tNot\tEFO:5"]
    both = save("both.sssom.tsv", header + "\n".join(lines))
    result = evaluate([both, save("a.csv", "text,id\nitch,EFO:3\n")], both)
    assert [scores.top[1].value for scores in result.systems] == [1, 0]
    assert result.left_out == {"no accepted id": 1}


def test_ids_follow_replacements_unless_the_originals_are_asked_for(save, ontology, caplog):
    gold = save("gold.csv", "text,id\nold,EFO:7\nnew,EFO:3\ngone,EFO:8\nsplit,EFO:9\n")
    system = save("a.csv", "text,id\nold,EFO:3\nnew,EFO:7\ngone,EFO:8\nsplit,EFO:4\n")
    with caplog.at_level(logging.INFO, "termkin"):
        followed = evaluate(system, gold, via=ontology)
    assert followed["a.csv"].rows["right"].to_list() == [True, True, True]
    assert "scoring 3 rows, and leaving out 1 with no live id" in caplog.text
    original = evaluate(system, gold, via=ontology, original_ids=True)["a.csv"]
    assert original.rows["right"].to_list() == [False, False, True, False]
    assert original.rows["batet"].to_list() == [1, 1, 1, 1]


def test_tests_between_systems_agree_with_scipy(save, ontology):
    def table(name, numbers):
        return save(name, "text,id\n" + "".join(f"t{row},EFO:{id}\n" for row, id in enumerate(numbers)))

    first, second = table("a.csv", [3] * 30 + [4] * 10), table("b.csv", [5] * 14 + [3] * 18 + [2] * 8)
    result = evaluate([first, second], table("gold.csv", [3] * 40), via=ontology)
    z, mcnemar, ks, _ = result.comparisons
    chi_square = stats.chi2_contingency([[30, 10], [18, 22]], correction=False)
    assert (z.statistic, z.p_value) == pytest.approx((chi_square.statistic**0.5, chi_square.pvalue))
    assert (mcnemar.statistic, mcnemar.p_value) == pytest.approx((12, stats.binomtest(14, 16).pvalue))
    expected = stats.ks_2samp([1] * 30 + [1 / 2] * 10, [1 / 4] * 14 + [1] * 18 + [2 / 3] * 8, method="asymp")
    assert (ks.statistic, ks.p_value) == pytest.approx((14 / 40, expected.pvalue))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("text", [GOLD, "text,id\nasthma,EFO:3\n"])
def test_a_system_does_not_differ_from_itself(save, ontology, text):
    gold = save("gold.csv", text)
    result = evaluate([gold, gold], gold, via=ontology)
    assert [scores.name for scores in result.systems] == ["gold.csv (1)", "gold.csv (2)"]
    assert [(each.statistic, each.p_value) for each in result.comparisons] == [(0, 1)] * 4


@given(st.lists(st.booleans(), min_size=1, max_size=200))
def test_intervals_are_wilsons(hits):
    estimate = Estimate.proportion(np.array(hits))
    expected = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_text2terms_published_score_is_reproduced(data):
    table = data / "traits" / "gold" / "t2t_biomappings.tsv"
    verdicts = pl.read_csv(table, separator="\t")["text2term_verdict"]
    (scores,) = evaluate(table, table, id_column="text2term_id").systems
    assert (scores.top[1].count, scores.top[1].rows) == ((verdicts == "Same").sum(), 795)


@pytest.mark.parametrize(
    ("gold_text", "cause"),
    [
        ("text,id\ntea,EFO:1\n", "none of the gold's texts, such as 'tea'"),
        ("text,term_id\nitch,HP:1\ncough,none\n", "such as HP:1, and no live id of mini"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(mappings, save, ontology, gold_text, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(mappings, save("gold.csv", gold_text), via=ontology)


def run(*arguments):
    """In this process, which spares loading the libraries again."""
    return CliRunner().invoke(app, ["evaluate", *map(str, arguments)], catch_exceptions=False).stdout


def test_the_command_prints_the_measures_and_reads_a_file_once(termkin_command, mappings, gold, tmp_path):
    write_mappings(mappings, tmp_path / "a.tsv")
    done = termkin_command("evaluate", "-", "--gold", gold, stdin=(tmp_path / "a.tsv").read_text())
    lines = done.stdout.splitlines()
    assert done.stderr.count("reading the term ids") == 1
    assert lines[0] == "Gold: gold.csv, 4 rows scored"
    assert "top-1 50.0% (15.0% to 85.0%) 2 of 4" in [" ".join(line.split()) for line in lines]


def test_another_systems_columns_are_no_obstacle(mappings, gold, save, tmp_path):
    write_mappings(mappings, tmp_path / "a.tsv")
    theirs = save("b.csv", "query,found,similarity\nasthma,EFO:3,0.9\nitch,EFO:1,0.8\n")
    assert "1 of 1" in run(plain := save("c.csv", "text,term_id,value\nitch,EFO:5,7\n"), "--gold", plain)
    with pytest.warns(TermkinWarning, match="no answer for 2 gold rows"):
        assert "1 of 4" in run(theirs, "--gold", gold)
        run(tmp_path / "a.tsv", theirs, "--gold", gold, "--id-column", "found", "-o", tmp_path / "out.csv")
    table = pl.read_csv(tmp_path / "out.csv").filter(pl.col("group").is_null(), measure="top-1")
    assert table["count"].to_list() == [2, 1]
    with pytest.raises(InputError, match="no column 'lost'"):
        run(theirs, "--gold", gold, "--id-column", "lost")


def test_the_command_writes_a_table_and_a_page(mappings, gold, save, tmp_path):
    write_mappings(mappings, tmp_path / "a.tsv")
    outputs = "-o", tmp_path / "scores.csv", "--report", tmp_path / "page.html"
    systems = tmp_path / "a.tsv", save("R&D.csv", GOLD)
    run(*systems, "--gold", gold, "--via", tmp_path / "mini.obo", *outputs)
    table = pl.read_csv(tmp_path / "scores.csv").filter(pl.col("group").is_null(), measure="top-1")
    assert table.select("system", "value", "count").rows() == [("a.tsv", 0.5, 2), ("R&D.csv", 1, 4)]
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for expected in ("R&amp;D.csv", "50.0% (15.0% to 85.0%)", "release 7", "0.197", "KS test of Batet"):
        assert expected in page
    assert page.count("<svg") == 4
    assert "http" not in page.replace("http-equiv", "")


@pytest.mark.parametrize(
    ("option", "name", "cause"),
    [
        ("-o", "gold.csv", "replace an input"),
        ("-o", "x.rdf", "one of .csv"),
        ("--report", "gold.csv", ".html"),
    ],
)
def test_the_command_refuses_a_wrong_output(gold, option, name, cause):
    with pytest.raises(InputError, match=cause):
        run(gold, "--gold", gold, option, gold.with_name(name))
    assert gold.read_text() == GOLD
