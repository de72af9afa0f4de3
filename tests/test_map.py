"""`Mapper`: what holds for every method, and its options."""

from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import termkin
from termkin import InputError, Mapper, Ontology, Status

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"
METHODS = ["default", "fast", "static", "tfidf", "levenshtein"]
TEXTS = [
    "heart attack",
    "type 2 diabetes mellitus",
    "fracture of forearm",
    "",
    "Self-reported: high blood pressure",
    "gallstone disease with inflammation of the pancreas",
    "heart attack",
    "?",
    "wheezy chest",
]


def vocabulary(name, **labels):
    rows = [(f"{name.upper()}:{number}", "label", label) for number, label in enumerate(labels.values(), 1)]
    return Ontology.from_frames(pl.DataFrame(rows, schema=["id", "scope", "text"], orient="row"), name=name)


@pytest.fixture(scope="module", params=METHODS)
def mapper(request):
    return Mapper(CLINIC, method=request.param)


def test_every_row_is_answered_in_order_with_the_name_that_matched(mapper):
    answers = list(mapper.map(TEXTS, top=3))
    assert [answer.text for answer in answers] == TEXTS
    best = answers[0].best
    assert (best.label, best.matched_name, best.matched_scope) == (
        "myocardial infarction",
        "heart attack",
        "exact",
    )
    assert best.score == 1
    assert answers[1].best.label == "type 2 diabetes mellitus"
    assert len(answers[1].candidates) == 2
    assert answers[3].status == answers[7].status == Status.NONE
    assert answers[6] == answers[0]


def test_an_answer_does_not_depend_on_its_batch(mapper):
    together = list(mapper.map(TEXTS, top=5))
    assert together == [mapper.map(text, top=5)[0] for text in TEXTS]
    assert together == list(mapper.map(TEXTS[::-1], top=5))[::-1]


def test_a_longer_list_begins_with_the_shorter_one(mapper):
    for short, long in zip(mapper.map(TEXTS, top=3), mapper.map(TEXTS, top=30), strict=True):
        assert (long.status, long.terms) == (short.status, short.terms)
        assert long.candidates[: len(short.candidates)] == short.candidates


def test_the_fast_method_lists_more_terms_than_it_first_ranks():
    answer = Mapper(CLINIC, method="fast").map("wheezy chest", top=30, min_confidence=0)[0]
    confidences = [term.confidence for term in answer.terms + answer.candidates]
    assert len({term.id for term in answer.terms + answer.candidates}) == 30
    assert confidences == sorted(confidences, reverse=True)


def test_obsolete_terms_are_never_returned_and_lend_no_names(mapper):
    found = mapper.map(
        ["type 2 diabetes", "dropsy", "Road Traffic Accident", "RTA"], top=40, min_confidence=0
    )
    assert not found.matches["id"].str.starts_with("CLINIC:09").any()
    assert "road traffic accident" not in found.matches["matched_name"]
    assert found[2].status != Status.ACCEPT


def test_no_texts_give_no_answers(mapper):
    assert len(mapper.map([])) == 0
    assert mapper.map([]).to_polars().is_empty()


@pytest.mark.parametrize("method", METHODS)
def test_under_limits_answers_to_a_branch(method):
    clinic = termkin.load(CLINIC)
    measurement = clinic.terms.filter(label="measurement")["id"][0]
    found = Mapper(clinic, method=method, under=measurement).map(
        "high blood pressure", top=40, min_confidence=0
    )
    assert found[0].best.label == "blood pressure"
    assert clinic.under(measurement)[clinic.positions(found.matches["id"])].all()
    narrowed = Mapper(clinic, method=method).within(measurement)
    assert narrowed.map("high blood pressure", top=40, min_confidence=0)[0] == found[0]


@pytest.mark.parametrize("method", METHODS)
def test_the_first_ontology_wins_where_both_have_the_thing(method):
    one, two = vocabulary("one", a="asthma", b="gout"), vocabulary("two", a="Asthma", b="migraine")
    found = Mapper([one, two], method=method).map(["asthma", "migraine"], top=2)
    assert [answer.best.ontology for answer in found] == ["one", "two"]
    assert found[0].candidates[0].id == "TWO:1"
    assert Mapper([two, one], method=method).map("asthma")[0].best.id == "TWO:1"
    assert Mapper([one, two], method=method, prefer="two").map("asthma")[0].best.id == "TWO:1"


@pytest.mark.parametrize("method", ["static", "tfidf", "levenshtein"])
def test_a_raw_score_is_not_a_confidence(method):
    mapper = Mapper(CLINIC, method=method)
    answer = mapper.map("asthma")[0]
    assert (answer.best.confidence, answer.best.relation, answer.status) == (None, None, Status.REVIEW)
    with pytest.raises(InputError, match="only measures similarity"):
        mapper.map("asthma", min_confidence=0.5)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_obeys_its_threshold(method):
    units = vocabulary("units", a="inch", b="gram", c="second")
    least = {"min_confidence" if method in ("default", "fast") else "min_score": 0.9}
    binary, inch = Mapper(units, method=method).map(["binary", "inch"], **least)
    assert (binary.status, binary.terms) == (Status.NONE, ())
    assert inch.best.label == "inch"


def test_levenshtein_is_the_ratio_of_shared_characters():
    assert Mapper(vocabulary("v", a="kitten"), method="levenshtein").map("Sitting")[0].best.score == round(
        8 / 13, 3
    )


def test_a_word_vector_file_works_as_the_model(tmp_path):
    path = tmp_path / "words.vec"
    path.write_text("4 2\napple 1 0\npear 0.9 0.1\ncar 0 1\nlorry 0.1 0.9\n")
    found = Mapper(vocabulary("things", a="apple", b="car"), model=path).map(["lorry", "pear"])
    assert [answer.best.label for answer in found] == ["car", "apple"]


def test_a_known_mapping_is_found_whatever_markup_it_has(tmp_path):
    text = "<b>gallstones</b> and low iron"
    (tmp_path / "known.tsv").write_text(f"text\tid\n{text}\tCLINIC:0003\n")
    for answer in Mapper(CLINIC, known=tmp_path / "known.tsv").map([text, "gallstones and low iron"]):
        assert (answer.best.id, answer.reason) == ("CLINIC:0003", "a known mapping")


def test_results_convert_to_data_frames():
    found = Mapper(CLINIC).map(["asthma", None, "anaemia"])
    assert found.to_polars()["label"].to_list() == ["asthma", None, "anemia"]
    assert found.to_pandas()["status"].tolist() == ["accept", "none fits", "accept"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "magic"}, "not a method"),
        ({"under": "CLINIC:7777"}, "no such term"),
        ({"prefer": "MONDO"}, "no term has this prefix"),
        ({"pooling": "cls"}, "pooling"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        Mapper(CLINIC, **options)


PIECES = [
    "no",
    "non-",
    "and",
    "asthma",
    "cancer",
    "K80",
    "CLINIC:0003",
    ":",
    "(",
    "|",
    "é",
    "喘息",
    "2",
    "=",
    "\n",
]


@settings(max_examples=12)
@given(st.lists(st.text() | st.lists(st.sampled_from(PIECES)).map(" ".join), min_size=1, max_size=8))
def test_any_text_gets_a_well_formed_answer(mapper, texts):
    found = mapper.map(texts, top=3)
    assert [answer.text for answer in found] == texts
    assert found[len(texts) - 1] == mapper.map(texts[-1], top=3)[0]
    for answer in found:
        assert bool(answer.terms) == (answer.status != Status.NONE)
        ids = [term.id for term in answer.terms + answer.candidates]
        assert len(ids) == len(set(ids))
        assert all(0 <= (term.confidence or 0) <= 1 for term in answer.terms + answer.candidates)


def test_a_text_at_the_limit_is_mapped_and_a_longer_one_refused():
    mapper = Mapper(CLINIC)
    assert mapper.map("severe asthma, " * 1333)[0].best.label == "asthma"
    with pytest.raises(InputError, match="past the limit"):
        mapper.map("a" * 20_001)


@pytest.mark.parametrize("method", ["static", "tfidf", "levenshtein"])
def test_a_missing_value_gets_no_term_from_any_method(method):
    (answer,) = Mapper(CLINIC, method=method).map("NA")
    assert (answer.status, answer.terms) == (Status.NONE, ())
