"""The kinds of text that string matchers get confidently wrong."""

from pathlib import Path

import polars as pl
import pytest

import termkin
from termkin import Mapper, Ontology, Relation, Status, TermkinWarning

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"


@pytest.fixture(scope="module", params=["default", "fast"])
def ask(request):
    mapper = Mapper(CLINIC, method=request.param)
    return lambda text, **options: mapper.map(text, **options)[0]


@pytest.fixture(scope="module")
def hpo():
    return Mapper("hpo")


def ontology(*names):
    """From labels, or from (id, scope, text)."""
    rows = [name if isinstance(name, tuple) else (f"X:{at}", "label", name) for at, name in enumerate(names)]
    return Ontology.from_frames(pl.DataFrame(rows, schema=["id", "scope", "text"], orient="row"))


def id_of(label):
    return termkin.load(CLINIC).terms.filter(label=label)["id"].item()


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("ALZHEIMER DISEASE", "Alzheimer disease"),
        ("Alzheimer's disease", "Alzheimer disease"),
        ("Ménière's disease", "Meniere disease"),
        ("oesophagitis", "esophagitis"),
        ("anaemia", "anemia"),
        ("body_mass_index", "body mass index"),
        ('<div class="label"><b>Pneumonia</b>&nbsp;</div>', "pneumonia"),
        ("Type II diabetes mellitus", "type 2 diabetes mellitus"),
        ("Myopathy and diabetes mellitus", "myopathy and diabetes mellitus"),
    ],
)
def test_another_spelling_of_a_label_is_an_accepted_exact_match(ask, text, label):
    answer = ask(text)
    assert [(term.label, term.relation) for term in answer.terms] == [(label, Relation.EXACT)]
    assert answer.status == Status.ACCEPT


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Diagnoses - main ICD10: K80 Cholelithiasis", "cholelithiasis"),
        ("Non-cancer illness code, self-reported: heart attack", "myocardial infarction"),
        ("Wave 3 clinic visit | comorbidities | pneumonia", "pneumonia"),
        ("Has a doctor ever told you that you have asthma?", "asthma"),
        ("Q17b. Were you ever treated for an underactive thyroid?", "hypothyroidism"),
        ("diabetes, type 1", "type 1 diabetes mellitus"),
        ("diabetes, type 2", "type 2 diabetes mellitus"),
        ("T2D", "type 2 diabetes mellitus"),
        ("COPD exacerbations", "chronic obstructive pulmonary disease"),
        ("hyperthyroid", "hyperthyroidism"),
        ("hypothyroid", "hypothyroidism"),
        ("bundle branch block, right", "right bundle branch block"),
        ("chronic hep C", "hepatitis C"),
        ("Medication use (aspirin)", "aspirin use measurement"),
        ("Family history of malignant neoplasm", "family history of cancer"),
        ("Fasting blood glucose levels", "glucose measurement"),
        ("Systolic blood pressure, automated reading", "blood pressure"),
    ],
)
def test_wrapping_numbers_sides_and_abbreviations(ask, text, label):
    assert ask(text).best.label == label


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Non-Hodgkin lymphoma, unsp, lymph nodes of multiple sites", "non-Hodgkin lymphoma"),
        ("fracture of forearm", "bone fracture"),
        ("hepatitis E", "viral hepatitis"),
        ("pneumonia of the left lower lobe", "pneumonia"),
        ("personality disorder not attributable to brain damage", "personality disorder"),
        ("diabetes mellitus without hypertension", "diabetes mellitus"),
    ],
)
def test_the_right_parent_beats_a_wrong_sibling(ask, text, label):
    assert [(term.label, term.relation) for term in ask(text).terms] == [(label, Relation.BROADER)]


@pytest.mark.parametrize(
    "text",
    ["no asthma", "never had asthma", "Asthma: no", "without asthma", "non-asthmatic", "asthma ruled out"],
)
def test_a_negated_thing_is_marked_and_never_accepted(ask, text):
    answer = ask(text, min_confidence=0)
    assert answer.status == Status.REVIEW
    assert (answer.best.label, answer.best.relation) == ("asthma", Relation.RELATED)
    assert "negates" in answer.reason


@pytest.mark.parametrize(
    ("text", "only_term"),
    [
        ("type 2 diabetes mellitus", "type 1 diabetes mellitus"),
        ("hypokalemia", "hyperkalemia"),
        ("left ventricular hypertrophy", "right ventricular hypertrophy"),
        ("acute kidney failure", "chronic kidney failure"),
        ("Hodgkin lymphoma", "non-Hodgkin lymphoma"),
        ("non-Hodgkin lymphoma", "Hodgkin lymphoma"),
        ("Illnesses of father: lung cancer", "lung cancer"),
        ("family history of glaucoma", "glaucoma"),
        ("medication for migraine", "migraine"),
        ("bundle branch block", "right bundle branch block"),
        ("spinocerebellar ataxia", "spinocerebellar ataxia type 3"),
    ],
)
def test_a_near_miss_is_neither_exact_nor_accepted(text, only_term):
    answer = Mapper(ontology(only_term, "asthma", "obesity")).map(text, min_confidence=0)[0]
    assert answer.status == Status.REVIEW
    assert answer.best.relation != Relation.EXACT


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (
            "hiv disease resulting in malignant neoplasms",
            {"HIV infection": "hiv disease", "cancer": "malignant neoplasms"},
        ),
        ("Asthma and obesity", {"asthma": "Asthma", "obesity": "obesity"}),
    ],
)
def test_several_things_give_several_terms_with_their_spans(ask, text, parts):
    answer = ask(text)
    assert {term.label: text[slice(*term.span)] for term in answer.terms} == parts
    assert answer.status == Status.REVIEW


def test_a_name_that_negates_another_word_does_not_answer_a_negation(hpo):
    answer = hpo.map("no seizures")[0]
    assert (answer.best.label, answer.best.relation, answer.status) == (
        "Seizure",
        Relation.RELATED,
        Status.REVIEW,
    )


def test_a_further_term_is_of_the_same_kind_as_the_first(hpo):
    assert [term.label for term in hpo.map("fever with rash")[0].terms] in (
        ["Fever", "Skin rash"],
        ["Skin rash", "Fever"],
    )
    rows = [
        ("D:1", "label", "skull fracture"),
        ("D:0", "label", "injury"),
        ("A:1", "label", "jaw"),
        ("R:0", "label", "thing"),
    ]
    edges = pl.DataFrame({"child": ["D:1", "D:0", "A:1"], "parent": ["D:0", "R:0", "R:0"]})
    mixed = Ontology.from_frames(pl.DataFrame(rows, schema=["id", "scope", "text"], orient="row"), edges)
    assert [term.label for term in Mapper(mixed).map("fracture of skull and jaw")[0].terms] == [
        "skull fracture"
    ]


def test_ids_and_codes_given_as_text(ask):
    for text in ("CLINIC:0003", "clinic_0003", "MESH:D001249"):
        assert ask(text).best.label == "asthma"
    assert ask("K80").best.label == "cholelithiasis"
    replaced = ask("CLINIC:0901")
    assert (replaced.best.label, replaced.status) == ("type 2 diabetes mellitus", Status.ACCEPT)
    assert "obsolete" in replaced.reason
    for dangling in ("CLINIC:0903", "CLINIC:7777"):
        assert (ask(dangling).status, ask(dangling).terms) == (Status.NONE, ())


def test_an_obsolete_name_finds_the_live_term(ask):
    assert ask("type 2 diabetes").best.label == "type 2 diabetes mellitus"


def test_a_bare_acronym_goes_to_review(ask):
    answer = ask("COPD")
    assert (answer.best.label, answer.status) == ("chronic obstructive pulmonary disease", Status.REVIEW)
    assert "acronym" in answer.reason
    assert ask("ASTHMA").status == Status.ACCEPT


def test_context_settles_an_ambiguous_name_and_leaves_a_clear_one(ask):
    assert ask("MS", context="echocardiogram finding, valve area").best.label == "mitral stenosis"
    assert ask("MS", context="neurologist's diagnosis of demyelination").best.label == "multiple sclerosis"
    assert ask("asthma", context="recorded alongside pneumonia").best.label == "asthma"


def test_a_synonym_that_is_nothing_like_its_label_is_accepted():
    drugs = ontology(
        ("Y:1", "label", "blue wobble"), ("Y:1", "exact", "harbour cough"), "red wobble", "asthma"
    )
    answer = Mapper(drugs).map("harbour cough")[0]
    assert (answer.best.label, answer.status) == ("blue wobble", Status.ACCEPT)


@pytest.mark.parametrize(
    ("text", "relation"),
    [
        ("esophagitis/inflamed oesophagus", Relation.EXACT),
        ("Pneumonia, unspecified", Relation.EXACT),
        ("Pneumonia due to adenovirus", Relation.BROADER),
    ],
)
def test_a_repetition_or_filler_leaves_a_match_exact_and_a_cause_does_not(ask, text, relation):
    assert ask(text).best.relation == relation


def test_the_identical_name_beats_a_longer_one_that_repeats_its_words():
    text = "Sodium Chloride 0.154 MEQ/ML Injectable Solution"
    drugs = ontology(
        "Potassium Chloride 0.154 MEQ/ML / Sodium Chloride 0.154 MEQ/ML Injectable Solution", text
    )
    assert Mapper(drugs).map(text)[0].best.label == text


def test_terms_that_share_a_name_are_all_shown_and_share_the_confidence():
    shared = ontology("22q11.2 deletion syndrome", "22q11.2 Deletion Syndrome", "asthma")
    tied, unique = Mapper(shared).map(["22q11.2 deletion syndrome", "asthma"], top=2)
    assert [term.id for term in tied.terms + tied.candidates] == ["X:0", "X:1"]
    assert (tied.status, tied.reason) == (Status.REVIEW, "several terms have this name")
    assert tied.best.confidence < unique.best.confidence - 0.2


def test_both_spellings_find_both_terms_with_their_own_first():
    labels = ["Aymé-Gripp syndrome", "Ayme-Gripp syndrome"]
    found = Mapper(ontology(*labels, "asthma")).map(labels, top=2)
    assert [[term.label for term in one.terms + one.candidates] for one in found] == [labels, labels[::-1]]


def test_the_preference_between_a_disease_and_a_phenotype_can_be_set():
    both = ontology(("EFO:1", "label", "acute pancreatitis"), ("HP:1", "label", "Acute pancreatitis"))
    for prefix, order in (("HP", ["HP:1", "EFO:1"]), ("EFO", ["EFO:1", "HP:1"])):
        answer = Mapper(both, prefer=prefix).map("Acute pancreatitis", top=2)[0]
        assert [term.id for term in answer.terms + answer.candidates] == order
        assert answer.status == Status.ACCEPT


@pytest.mark.parametrize("text", ["NA", "n/a", "-9", "xqzv jjkw", "asdfghjkl", "date of form completion"])
def test_nothing_fits_what_is_no_trait(hpo, text):
    answer = hpo.map(text)[0]
    assert (answer.status, answer.terms) == (Status.NONE, ())


def test_known_mappings_are_reused_and_inform_similar_texts(tmp_path):
    known = tmp_path / "known.tsv"
    known.write_text(f"text\tid\nsugar trouble of the village\t{id_of('obesity')}\nold row\tCLINIC:0903\n")
    with pytest.warns(TermkinWarning, match="CLINIC:0903"):
        mapper = Mapper(CLINIC, known=known)
    same, similar = mapper.map(["Sugar trouble of the village", "village sugar troubles"])
    assert (same.best.label, same.status, same.reason) == ("obesity", Status.ACCEPT, "a known mapping")
    assert (similar.best.label, similar.best.matched_scope) == ("obesity", "known")
    assert Mapper(CLINIC).map("village sugar troubles", min_confidence=0)[0].best.label != "obesity"


def test_a_rejection_blocks_a_misleading_synonym(tmp_path):
    malaria = ontology(
        ("X:1", "label", "malaria, susceptibility to"),
        ("X:1", "exact", "malaria, resistance to"),
        ("X:2", "label", "malaria"),
    )
    texts = ["malaria, resistance to", "resistance to malaria"]
    before = Mapper(malaria).map(texts)
    assert [(answer.best.id, answer.best.matched_name) for answer in before] == [("X:1", texts[0])] * 2
    known = tmp_path / "known.sssom.tsv"
    known.write_text(
        "subject_id\tsubject_label\tpredicate_id\tpredicate_modifier\tobject_id\tmapping_justification\n"
        f"t:1\t{texts[0]}\tskos:exactMatch\tNot\tX:1\tsemapv:ManualMappingCuration\n"
    )
    same, similar = Mapper(malaria, known=known).map(texts, top=2, min_confidence=0)
    assert [term.id for term in same.terms + same.candidates] == ["X:2"]
    assert similar.best.id == "X:2"


def test_unreviewed_output_is_not_taken_as_known(termkin_command, tmp_path):
    earlier = tmp_path / "earlier.tsv"
    termkin_command("map", "--text", "no asthma", "--to", CLINIC, "-o", earlier)
    assert Mapper(CLINIC, known=earlier).map("no asthma")[0].status == Status.REVIEW
