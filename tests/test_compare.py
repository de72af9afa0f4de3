"""Comparing traits from Python."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import termkin
from termkin import InputError, Relation, Status
from termkin.comparison import Comparer, Traits, compare
from termkin.comparison.pair_model import PairModel
from termkin.encoders.models import SHIPPED, Model

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"
THEIRS = ["Myocardial infarction", "Hypertension", "Body mass index", "Asthma", "Sex", "Kidney stones"]


@pytest.fixture(scope="module")
def comparer():
    return Comparer()


@pytest.fixture(scope="module")
def via_clinic():
    return Comparer(via=CLINIC)


def labels(mappings):
    return [answer.best and answer.best.label for answer in mappings]


def test_the_pair_model_was_trained_for_the_shipped_encoder():
    assert PairModel.open().encoder == Model.open(SHIPPED / "static").fingerprint


def test_other_wordings_match_and_other_things_do_not():
    ours = [
        "Heart attack",
        "Ever told you had high blood pressure?",
        "Gender",
        "Shoe size",
        "NA",
        None,
        "ASTHMA",
    ]
    found = compare(ours, THEIRS)
    assert labels(found) == ["Myocardial infarction", "Hypertension", "Sex", None, None, None, "Asthma"]
    assert (found[0].best.id, found[0].best.relation, found[0].status) == ("1", Relation.EXACT, Status.ACCEPT)
    assert [found[row].reason for row in (3, 4)] == [
        "no trait is likely enough",
        "the text is blank or a missing value",
    ]


def test_a_confidence_depends_on_neither_the_side_nor_the_other_rows(comparer):
    alone = comparer.match(["severe asthma"], ["Asthma"], min_confidence=0)[0].best
    among = comparer.match(["gout", "severe asthma", "mild asthma"], THEIRS, min_confidence=0)[1].best
    turned = comparer.match(["Asthma"], ["severe asthma"], min_confidence=0)[0].best
    assert alone.confidence == among.confidence == turned.confidence
    assert (alone.relation, turned.relation) == (Relation.BROADER, Relation.NARROWER)


@pytest.mark.parametrize(
    ("ours", "theirs", "differences", "relation"),
    [
        ("Mother's diabetes", "Diabetes", "person: mother vs self", "related"),
        ("Illnesses of father: stroke", "Family history of stroke", "person: father vs relatives", "related"),
        ("Age at diagnosis of diabetes", "Diabetes", "time: age at vs the trait", "related"),
        ("Age asthma diagnosed", "Date of asthma diagnosis", "time: age at vs date of", "related"),
        ("Wheezing in the past 12 months", "Wheezing", "time: past 12 months vs any time", "broader"),
        ("Ever smoked cigarettes", "Currently smokes cigarettes", "time: ever vs current", "related"),
        ("Weight (kg)", "Weight in pounds", "unit: kg vs lb", "exact"),
        ("Glucose (mg/dL)", "Glucose, mmol/L", "unit: mg/dl vs mmol/l", "exact"),
        ("Calcium (mg)", "Calcium (mmol/L)", "unit: mg vs mmol/l, which do not convert", "related"),
        ("Grip strength, left", "Grip strength, right", "wording: left vs right", "related"),
        ("Type 1 diabetes", "Type II diabetes", "wording: 1 vs 2", "related"),
        ("PHQ-9 (item 1)", "PHQ-9 (item 2)", "wording: 1 vs 2", "related"),
        ("No asthma", "Asthma", "wording: one negates the other", "related"),
        ("Non-Hodgkin lymphoma", "Hodgkin lymphoma", "wording: one negates the other", "related"),
        ("Medication for asthma", "Asthma", "kind: treatment vs the trait", "related"),
        ("Albumin comment code", "Albumin", "kind: bookkeeping vs the trait", "related"),
        ("Grip strength", "Grip strength (left)", None, "narrower"),
    ],
)
def test_a_difference_is_named_and_never_accepted(comparer, ours, theirs, differences, relation):
    (answer,) = comparer.match([ours], [theirs], min_confidence=0)
    assert (answer.best.differences, answer.best.relation, answer.status) == (differences, relation, "review")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("Weight (kilograms)", "Weight [KG]"),
        ("Have you ever been diagnosed with asthma?", "Asthma"),
        ("Cough in the last year", "Cough during past twelve months"),
        ("Age at recruitment", "Age (years)"),
        ("Age-related macular degeneration", "age related macular degeneration"),
        ("Diabetes", "Diabetes mellitus"),
        ("<b>Height</b>", "Height (cm)"),
        ("Leg BMD (bone mineral density)", "Leg BMD"),
        ("Self-harmed in past year", "Self harmed in past year (UKB data field 20481)"),
        ("23126#Arm predicted mass", "Arm predicted mass (PheCode 1.5)"),
        ("41202#K80#K80 Cholelithiasis", "Cholelithiasis"),
    ],
)
def test_what_is_no_difference_is_accepted(comparer, ours, theirs):
    assert comparer.match([ours], [theirs])[0].status == Status.ACCEPT


def test_the_variable_that_agrees_in_person_time_and_unit_wins(comparer):
    theirs = ["Age diabetes diagnosed", "Diabetes in mother", "Diabetes", "Weight (lb)", "Weight (kg)"]
    found = comparer.match(
        ["Doctor told you have diabetes", "Mother had diabetes", "weight, kilograms"], theirs
    )
    assert labels(found) == ["Diabetes", "Diabetes in mother", "Weight (kg)"]
    assert labels(comparer.match(["Mother's diabetes"], ["Diabetes", "Asthma"])) == ["Diabetes"]


@pytest.mark.parametrize(
    ("ours", "theirs", "differences"),
    [
        ("1, Male | 2, Female", "2=female; 1=male", None),
        ("1, Male | 2, Female", "0=Female, 1=Male", "coding: the same answers under other codes"),
        ("Male/Female", "1: Male\n2: Female\n3: Other", "coding: other answers"),
        ("100349", "1, Male | 2, Female", None),
        ("round([a]/[b],1)", "1, Male | 2, Female", None),
    ],
)
def test_codings_are_compared_however_they_are_written(comparer, ours, theirs, differences):
    (answer,) = comparer.match(*(Traits.of(["Sex"], codings=[coding]) for coding in (ours, theirs)))
    assert answer.best.differences == differences


def test_context_names_a_code_settles_an_acronym_and_says_who(comparer):
    context = {
        "v12_a": "Systolic blood pressure",
        "MS": "Mitral stenosis, narrowing of the heart valve",
        "Stroke": "Did your mother ever have this?",
        "Weight": "pounds",
    }
    theirs = ["Multiple sclerosis", "Mitral stenosis", "Systolic blood pressure", "Stroke", "Weight (kg)"]
    found = comparer.match(Traits.of(list(context), context=context.values()), theirs)
    assert labels(found) == ["Systolic blood pressure", "Mitral stenosis", "Stroke", "Weight (kg)"]
    assert [answer.best.differences for answer in found][2:] == ["person: mother vs self", "unit: lb vs kg"]
    assert found.counts()[Status.REVIEW] == 4


def test_a_shared_context_matches_nothing_by_itself(comparer):
    ours, theirs = (
        Traits.of(texts, context=["Baseline demographics questionnaire"] * 3)
        for texts in (["Age", "Sex", "Religion"], ["Income", "Gender", "Pets"])
    )
    assert labels(comparer.match(ours, theirs)) == [None, "Gender", None]


def test_one_to_one_gives_a_trait_to_the_row_that_fits_it_best(comparer):
    ours = ["High blood pressure", "Hypertension", "Asthma", "Asthma", "Asthma"]
    assert labels(comparer.match(ours, THEIRS))[:2] == ["Hypertension"] * 2
    found = comparer.match(ours, [*THEIRS, "asthma"], one_to_one=True)
    assert [answer.best and answer.best.id for answer in found] == [None, "2", "4", "7", None]
    assert found[0].reason == "its matches are taken by other rows"


def test_neighbours_leave_out_the_row_itself_but_not_its_twin(comparer):
    found = compare(["asthma", "body weight", "wheezing", "body mass index", "asthma"], top=2)
    assert [answer.best.id for answer in found] == ["5", "4", "1", "2", "1"]
    assert found[0].best.score == 1 > found[0].candidates[0].score
    assert labels(comparer.neighbours("renal calculus", THEIRS)) == ["Kidney stones"]
    assert labels(comparer.neighbours(["alone"])) == [None]


def test_groups_hold_duplicates_and_nothing_that_differs(comparer):
    texts = ["Heart attack", "Type 1 diabetes", "myocardial infarction", "", "Type 2 diabetes", "T2D"]
    found = comparer.groups([*texts, "Mother's heart attack", *["Weight (kg)"] * 20, "Weight (lb)"])
    assert found["group"].head(8).to_list() == [1, 2, 1, None, 3, 3, 4, 5]
    assert found.row(-1) == (5, 21, "Weight (kg)", "review", "unit: kg vs lb")


def test_names_that_only_look_alike_are_no_duplicates(comparer):
    different = ["Uridine", "Pseudouridine", "CD32 on mDC", "CD32 on pDC", "Treg 39+73-", "Treg 39-73+"]
    same = [
        "Triglyceride",
        "Triglycerides",
        "BMI",
        "Body mass index",
        "Type 2 diabetes",
        "Diabetes mellitus, type II",
    ]
    assert comparer.groups(different + same)["group"].to_list() == [1, 2, 3, 4, 5, 6, 7, 7, 8, 8, 9, 9]


def test_three_cohorts_give_a_row_for_each_concept(comparer):
    table = comparer.harmonise(
        [
            Traits.of(["Sex", "Weight (kg)", "Diabetes", "Shoe size"], name="north"),
            Traits.of(["Mother's diabetes", "Gender", "Body weight (lb)"], name="south"),
            Traits.of(["Ever had diabetes", "sex", "Sex "], name="west", ids=["x", "y", "z"]),
        ]
    )
    assert table.select("cohorts", "north", "south", "west_id", "differences").rows() == [
        (3, "Sex", "Gender", "y", None),
        (2, "Weight (kg)", "Body weight (lb)", None, "unit: kg vs lb"),
        (2, "Diabetes", None, "x", None),
        (1, "Shoe size", None, None, None),
        (1, None, "Mother's diabetes", None, None),
        (1, None, None, "z", None),
    ]


@pytest.mark.parametrize("method", ["default", "fast", "static", "tfidf", "levenshtein"])
def test_pairs_and_matrix_agree_for_every_method(method):
    comparer, texts = Comparer(method=method), ["asthma", "allergic asthma", "hip fracture", "", "Asthma"]
    matrix = comparer.matrix(texts)
    pairs = comparer.pairs(np.repeat(texts, 5), texts * 5)["similarity"].to_numpy()
    np.testing.assert_allclose(pairs.reshape(5, 5), matrix, atol=1e-4)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-6)
    assert matrix[0, 4] == pytest.approx(1) and matrix[0, 1] > matrix[0, 2] and np.isnan(matrix[3]).all()
    assert labels(comparer.match(["hip fractures", ""], texts)) == ["hip fracture", None]


def test_a_method_without_confidence_gives_scores_for_review():
    found = compare(["kitten", "zzz"], ["sitting", "mitten"], method="levenshtein", min_score=0.5)
    assert (found[0].best.label, found[0].best.score, found[0].best.confidence) == ("mitten", 0.833, None)
    assert [answer.status for answer in found] == [Status.REVIEW, Status.NONE]


def test_via_gives_batet_similarity_and_names_the_ancestor(via_clinic):
    ontology, texts = termkin.load(CLINIC), ["type 1 diabetes mellitus", "type 2 diabetes mellitus", "asthma"]
    terms = ontology.positions([answer.best.id for answer in termkin.Mapper(ontology).map(texts)])
    found = via_clinic.pairs(texts[:1] * 3 + [""], [*texts, "asthma"])
    assert found["similarity"][:3].to_list() == pytest.approx(
        ontology.hierarchy.batet(terms[:1], terms), abs=0.03
    )
    assert found["ancestor"][1].startswith("diabetes mellitus (") and found.row(3) == (None, None)
    (answer,) = via_clinic.match(texts[1:2], ["asthma", "diabetes mellitus"], min_confidence=0)
    assert (answer.best.relation, answer.best.ancestor) == (Relation.BROADER, found["ancestor"][1])


def test_via_matches_synonyms_that_only_the_ontology_knows(comparer):
    names = {"id": ["X:1", "X:1", "X:2"], "scope": ["label", "exact", "label"]}
    ontology = termkin.Ontology.from_frames(
        pl.DataFrame(names | {"text": ["blue wobble", "harbour cough", "red wobble"]})
    )
    assert labels(comparer.match(["harbour cough"], ["red wobble", "blue wobble"])) == [None]
    assert labels(compare(["harbour cough"], ["red wobble", "blue wobble"], via=ontology)) == ["blue wobble"]


def test_threads_share_one_comparer(comparer):
    with ThreadPoolExecutor(3) as pool:
        found = list(pool.map(lambda text: labels(comparer.match([text], THEIRS)), THEIRS))
    assert found == [[text] for text in THEIRS]


@settings(max_examples=6)
@given(*[st.lists(st.text(max_size=12) | st.sampled_from([*THEIRS, "(kg)", "no", "age"]), max_size=4)] * 2)
def test_any_texts_get_an_answer_each_and_no_trait_is_used_twice(comparer, ours, theirs):
    found = comparer.match(ours, theirs, one_to_one=True, min_confidence=0)
    used = [answer.best.id for answer in found if answer.best]
    assert [answer.text for answer in found] == ours and len(used) == len(set(used))
    assert len(comparer.groups(ours)) == len(comparer.pairs(ours, ours)) == len(ours)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compare(["a"], ["b"], top=0), "top must be from 1 to 40"),
        (lambda: compare(["a"], ["b"], min_confidence=2), "from 0 to 1"),
        (lambda: compare(["a"], ["b"], method="tfidf", min_confidence=0.5), "only measures similarity"),
        (lambda: compare(["a"], one_to_one=True), "takes two lists"),
        (lambda: compare("absent.csv", ["b"]), "absent.csv: No such file"),
        (lambda: Comparer(method="tfidf").groups(["a"]), "give a minimum score"),
        (lambda: Comparer().pairs(["a"], []), "1 texts on the left but 0"),
        (lambda: Comparer().matrix(["a"] * 10_001), "limit of 10,000"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
