import random
from pathlib import Path

import polars as pl
import pytest

import termkin
from termkin import InputError, Ontology, Status, TermkinWarning

UMLS = Path(__file__).parent / "samples" / "insertion" / "umls"


def joined(proposal):
    return [answer.best.label if answer.best else None for answer in proposal]


def concepts(proposal):
    return proposal.details["new_concept"].gather(proposal.rows).to_list()


def vocabulary(*entries):
    rows = [
        (f"X:{number}", "exact" if place else "label", text)
        for number, names in enumerate(entries)
        for place, text in enumerate(names)
    ]
    return Ontology.from_frames(pl.DataFrame(rows, ["id", "scope", "text"], orient="row"))


def test_synonyms_join_and_narrower_names_are_new():
    names = [
        "Lung tumours",
        "Infarction, myocardial",
        "<b>BRONCHIAL ASTHMA</b>",
        "Viral pneumonia",
        "Glaucoma",
    ]
    proposal = termkin.insert(names, UMLS)
    assert joined(proposal) == ["Lung neoplasm", "Myocardial infarction", "Asthma", None, None]
    assert proposal[2].status == Status.ACCEPT
    assert concepts(proposal) == [None, None, None, "NEW:0000001", "NEW:0000002"]
    assert proposal.details["parent_labels"][3].split("|")[0] == "Pneumonia"


@pytest.mark.parametrize(
    "name",
    [
        "Metformin 850 mg oral tablet",
        "Metformin 50 mg oral tablet",
        "BRCA2 gene",
        "Fracture of right femur",
        "Nonbacterial pneumonia",
    ],
)
def test_one_character_or_word_makes_a_new_concept(name):
    assert joined(termkin.insert(name, UMLS)) == [None]


def test_a_strength_must_agree_in_number_and_unit_however_it_is_written():
    drugs = vocabulary(["Ramipril 25 mg tablet"], ["Biotin 1000 mcg tablet"], ["Zolpidem 5 mg tablet"])
    same = ["ramipril 25mg tablets", "Biotin 1,000 mcg tablet", "Zolpidem 5.0 mg tablet"]
    assert joined(termkin.insert(same, drugs)) == drugs.terms["label"].to_list()
    other = ["Ramipril 2.5 mg tablet", "Biotin 1000 mg tablet", "Zolpidem 0.5 mg tablet"]
    assert joined(termkin.insert(other, drugs)) == [None] * 3


def test_new_synonyms_make_one_concept_and_a_series_makes_several():
    names = [
        "Kidney tumour",
        "Glaucoma type 1",
        "Tumors, Kidney",
        "Glaucoma type 2",
        "Kidney neoplasm",
        "Kidney tumour",
    ]
    assert concepts(termkin.insert(names, UMLS)) == [f"NEW:000000{n}" for n in (1, 2, 1, 3, 1, 1)]


def test_source_synonymy_finds_pairs_that_text_alone_misses():
    names = ["Tylenol", "Coronary event", "myocardial infarction", "Semaglutide", "Ozempic"]
    by_text = termkin.insert(names, UMLS)
    assert joined(by_text) == [None, None, "Myocardial infarction", None, None]
    assert len(set(concepts(by_text)[3:])) == 2

    by_code = termkin.insert(names, UMLS, codes=["alpha:a7", "BETA:b1", "Beta:b1", "BETA:b3", "BETA:b3"])
    assert joined(by_code) == ["Acetaminophen", "Myocardial infarction", "Myocardial infarction", None, None]
    assert by_code[0].status == Status.ACCEPT
    assert concepts(by_code)[3:] == ["NEW:0000001"] * 2


def test_another_sources_code_and_placeholders_link_nothing():
    names = ["Tylenol", "Glaucoma", "Semaglutide", "Hip joint", "Escherichia coli", "Ozempic"]
    proposal = termkin.insert(
        names, UMLS, codes=["BETA:a7", "BETA:NOCODE", "BETA:NOCODE", "NA", "NA", "ALPHA:A7"]
    )
    assert len(set(concepts(proposal)) - {None}) == 6


def test_a_semantic_type_settles_a_name_that_two_concepts_have():
    assert termkin.insert("Cold", UMLS)[0].status == Status.REVIEW
    types = ["natural phenomenon or process", "Disease or Syndrome", "Clinical Drug"]
    assert joined(termkin.insert(["Cold"] * 3, UMLS, types=types)) == [
        "Cold temperature",
        "Common cold",
        None,
    ]
    with pytest.warns(TermkinWarning, match="Mineral"):
        assert joined(termkin.insert("asthma", UMLS, types=["Mineral"])) == ["Asthma"]


def test_a_bare_acronym_goes_to_review():
    (answer,) = termkin.insert("MI", UMLS)
    assert (answer.best.label, answer.status) == ("Myocardial infarction", Status.REVIEW)


def test_the_vocabulary_teaches_which_changes_keep_the_meaning():
    genes = [f"{stem}{number}" for stem in ("Abc", "Klf", "Sox", "Wnt", "Fgf") for number in range(1, 9)]
    as_synonyms = vocabulary(
        *([f"{gene} protein", f"{gene} protein zorbin"] for gene in genes), ["Pax6 protein"]
    )
    as_others = vocabulary(
        *([f"{gene} protein{tail}"] for gene in genes for tail in ("", " zorbin")), ["Pax6 protein"]
    )
    assert joined(termkin.insert("Pax6 protein zorbin", as_synonyms)) == ["Pax6 protein"]
    assert joined(termkin.insert("Pax6 protein zorbin", as_others)) == [None]


def test_decisions_do_not_depend_on_the_order_of_the_rows():
    names = ["Lung tumours", "Viral pneumonia", "Pneumonias", "bronchial asthmas", "Glaucoma", "Glaucomas"]
    shuffled = random.Random(1).sample(names, len(names))
    first, second = (
        termkin.insert(each, UMLS, top=3)
        .to_polars()
        .select("text", "id", "confidence", "status")
        .sort("text", "id")
        for each in (names, shuffled)
    )
    assert first.equals(second)


def test_every_row_is_answered_and_blanks_make_no_concept():
    proposal = termkin.insert(["", None, "NA", "Glaucoma", "???", "Glaucoma"], UMLS)
    assert concepts(proposal) == [None, None, None, "NEW:0000001", None, "NEW:0000001"]


def test_top_lists_more_concepts_without_changing_the_answer():
    short, long = (termkin.insert("Lung tumours", UMLS, top=top)[0] for top in (1, 100))
    assert short.best == long.best
    assert len({match.id for match in long.candidates}) == 11


def test_a_minimum_of_zero_never_abstains():
    assert joined(termkin.insert("Viral pneumonia", UMLS, min_confidence=0))[0] is not None


def test_a_higher_share_of_new_names_lowers_the_confidence_of_joins():
    low, high = (
        termkin.insert("Lung inflammations", UMLS, new_share=share).matches["confidence"][0]
        for share in (0.1, 0.99)
    )
    assert low > high


def test_reviewed_decisions_stand(tmp_path):
    known = tmp_path / "reviewed.sssom.tsv"
    known.write_text(
        "subject_label\tpredicate_id\tpredicate_modifier\tobject_id\n"
        "Tylenol\tskos:exactMatch\t\tUMLS:C8000007\n"
        "Lung tumours\tskos:exactMatch\tNot\tUMLS:C8000010\n"
        "Pneumonias\tskos:exactMatch\t\tsssom:NoTermFound\n"
        "Bronchial asthmas\tskos:broadMatch\t\tUMLS:C8000002\n"
    )
    names = ["Tylenol", "Lung tumours", "Pneumonias", "Bronchial asthmas"]
    assert joined(termkin.insert(names, UMLS)) == [None, "Lung neoplasm", "Pneumonia", "Asthma"]
    assert joined(termkin.insert(names, UMLS, known=known)) == ["Acetaminophen", None, None, None]


def test_names_in_other_scripts_and_very_long_ones_are_new():
    names = ["哮喘", "Бронхит", "ankle " * 3000, "🙂 smile"]
    assert len(set(concepts(termkin.insert(names, UMLS))) - {None}) == 4


def test_a_vocabulary_of_one_name():
    assert joined(termkin.insert(["Asthmas", "Hip joint"], vocabulary(["asthma"]))) == ["asthma", None]


@pytest.mark.parametrize("sampling", ["balanced", "stratified"])
def test_a_large_vocabulary_is_adapted_to_and_gives_the_same_answers_from_the_cache(sampling):
    organs = ["kidney", "liver", "lung", "heart", "skin", "spleen", "colon", "brain", "bladder", "stomach"]
    kinds = {"tumor": "neoplasm", "bleeding": "hemorrhage", "swelling": "edema", "injury": "trauma"}
    cases = [(f"{organ} {{}} type {n}", kind) for organ in organs for kind in kinds for n in range(1, 31)]
    large = vocabulary(*([case.format(kind), case.format(kinds[kind])] for case, kind in cases))
    names = ["type 7 tumour of the liver", "liver tumor type 31"]
    cold, warm = (termkin.insert(names, large, sampling=sampling) for _ in range(2))
    assert joined(cold) == ["liver tumor type 7", None]
    assert cold.to_polars().equals(warm.to_polars())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"min_confidence": 2}, "from 0 to 1"),
        ({"new_share": 1}, "between 0 and 1"),
        ({"sampling": "random"}, "balanced and stratified"),
        ({"codes": ["a", "b"]}, "1 names but 2 codes"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        termkin.insert(["Glaucoma"], UMLS, **options)
