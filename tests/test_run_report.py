import re
from html import unescape

import polars as pl
import pytest

from termkin import Mappings, Ontology
from termkin.mapping.report import write_report
from termkin.results import ANSWER_SCHEMA, MATCH_SCHEMA

PARENTS = {"disease": "thing", "lung disease": "disease", "eczema": "disease"} | dict.fromkeys(
    ("asthma", "COPD"), "lung disease"
)
ONTOLOGY = Ontology.from_frames(
    pl.DataFrame({"id": ["thing", *PARENTS]}).with_columns(scope=pl.lit("label"), text="id"),
    pl.DataFrame({"child": list(PARENTS), "parent": list(PARENTS.values())}),
    name="mini",
)
ANSWERS = [
    ("wheeze", "accept", "asthma", 0.97),
    ("emphysema", "review", "COPD", 0.6),
    ('<script>alert("itch")</script>', "review", "eczema", 0.4),
    ("tea intake", "none fits", "eczema", 0.1),
    ("", "none fits", None, None),
]


@pytest.fixture
def report(tmp_path):
    def report(answers, rows, measure="confidence"):
        matches = [
            {"answer": answer, "chosen": status != "none fits", "id": term, "label": term, measure: value}
            for answer, (_, status, term, value) in enumerate(answers)
            if term
        ]
        mappings = Mappings(
            pl.Series(rows, dtype=pl.UInt32),
            pl.DataFrame(
                [(text, status, "why") for text, status, *_ in answers], ANSWER_SCHEMA, orient="row"
            ),
            pl.DataFrame(matches, MATCH_SCHEMA),
            ONTOLOGY.sources,
            "mine",
        )
        write_report(mappings, ONTOLOGY, tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return report


def words(page):
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL)).split())


def test_the_report_counts_rows_and_lists_those_to_look_at(report):
    page = report(ANSWERS, [0, 0, 2, 1, 1, 2, 3, 4])
    text = words(page)
    assert f"mini, release {ONTOLOGY.sources[0].release}" in text
    assert "Accept 2 25.0% of rows Review 4 50.0% of rows None fits 2 25.0% of rows" in text
    assert "none fits: 1 review: 2 review: 2 accept: 2" in text  # The histogram, from left to right.
    assert f"3 {ANSWERS[2][0]} 2 eczema (eczema) 0.40 why 4 emphysema 2 COPD (COPD) 0.60" in text
    assert "7 tea intake 1 eczema (eczema) 0.10" in text
    assert "<script" not in page


def test_branches_form_an_outline_without_terms_that_add_nothing(report):
    page = report(ANSWERS, [0, 0, 0, 1, 2, 2, 3])
    assert "disease 6 lung disease 4 asthma 3 COPD 1 eczema 2 Rows to review" in words(page)
    assert re.findall(r"padding-left: (\d)em", page) == ["0", "1", "2", "2", "1"]


def test_a_raw_score_is_not_called_confidence(report):
    text = words(report(ANSWERS, range(5), measure="score"))
    assert "Score of the best term" in text
    assert "confidence" not in text.lower()


def test_the_page_stays_small_for_a_million_rows(report):
    answers = [(f"{number} " * 100, "review", "asthma", number / 5000) for number in range(5000)]
    page = report(answers, pl.int_range(1_000_000, eager=True) % 5000)
    assert "Review 1,000,000" in words(page)
    assert "50 of 5,000 texts" in page
    assert len(page) < 40_000


@pytest.mark.parametrize(("answers", "rows"), [([], []), (ANSWERS[-1:], [0])])
def test_a_run_without_terms_has_a_report(report, answers, rows):
    assert f"None fits {len(rows)}" in words(report(answers, rows))
