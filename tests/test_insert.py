import random
import shutil
from pathlib import Path

import polars as pl
import pytest
from safetensors.numpy import load_file, save_file

import termkin
from termkin import InputError, Ontology, Status, TermkinWarning
from termkin.encoders.models import SHIPPED, Model

UMLS = Path(__file__).parents[1] / "examples" / "insert" / "umls"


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


def test_numbers_keep_their_order_with_or_without_a_comma():
    types = vocabulary(["complex IV deficiency, nuclear type 2"])
    names = ["complex IV deficiency nuclear type 2", "complex II deficiency, nuclear type 4"]
    assert [answer.status for answer in termkin.insert(names, types)] == [Status.ACCEPT, Status.NONE]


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


def test_a_source_is_the_same_however_it_is_typed():
    codes = ["ＡＬＰＨＡ:a7", "alpha.:a7", "Sant\u00e9:1", "Sante\u0301:1"]
    proposal = termkin.insert(["Tylenol", "Panadol", "Semaglutide", "Ozempic"], UMLS, codes=codes)
    assert joined(proposal)[:2] == ["Acetaminophen"] * 2
    assert concepts(proposal)[2:] == ["NEW:0000001"] * 2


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


def test_a_symbol_finds_the_name_that_it_shortens():
    others = [
        [f"{word} syndrome {n}"] for word in ("Sotos", "Stickler", "Senior", "Silver") for n in (1, 2, 3)
    ]
    syndromes = vocabulary(*others, ["Seckel syndrome 1"], ["Seckel syndrome 2"], ["Myoclonus, familial, 2"])
    firsts = termkin.insert(["SCKL2", "MYOCL2"], syndromes).to_polars()["label"].to_list()
    assert firsts == ["Seckel syndrome 2", "Myoclonus, familial, 2"]


def test_a_new_symbol_makes_one_concept_with_the_name_that_it_shortens():
    names = ["PCH13", "Glaucoma", "pontocerebellar hypoplasia congenita 13", "PCH14"]
    assert concepts(termkin.insert(names, UMLS)) == [f"NEW:000000{n}" for n in (1, 2, 1, 3)]


def test_another_vocabulary_lends_its_synonyms_unless_they_are_ambiguous():
    proteins = vocabulary(["Fsp27 protein, rat"], ["Fsp27 protein, mouse"], ["Tmp21 protein, rat"])
    genes = vocabulary(["CIDEC", "FSP27"], ["TMED10", "TMP21", "P23"], ["PTGES3", "P23"])
    names = ["Cidec protein, rat", "Cidec protein, human", "p23 protein, rat"]
    assert joined(termkin.insert(names, proteins)) == [None] * 3
    proposal = termkin.insert(names, proteins, via=genes)
    assert joined(proposal) == ["Fsp27 protein, rat", None, None]
    assert proposal[0].status == Status.REVIEW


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


def test_a_negation_is_no_clash_where_the_vocabulary_has_a_word_for_it():
    bones = ("radius", "ulna", "tibia", "fibula", "patella", "clavicle", "sternum", "sacrum")
    skeleton = vocabulary(
        *([f"Aplasia of {bone}", f"Absence of {bone}"] for bone in bones), ["Aplasia of the femur"]
    )
    assert joined(termkin.insert("Absence of femur", skeleton)) == ["Aplasia of the femur"]


def test_a_name_is_likelier_to_join_among_joins_than_among_new_siblings():
    organs = ["kidney", "liver", "lung", "heart", "skin", "spleen", "colon", "brain", "bladder", "stomach"]
    old = [f"{organ} {kind}" for organ in organs for kind in ("tumor", "injury", "cyst", "abscess", "edema")]
    joins = [f"{name}s" for name in old] + [" of the ".join(name.split()[::-1]) for name in old]
    siblings = [f"{kind} {name}" for name in old for kind in ("recurrent", "childhood")]
    among_joins, among_siblings = (
        termkin.insert(["primary liver abscess", *others], vocabulary(*zip(old)), new_share=0.7).details[
            "new_confidence"
        ][0]
        for others in (joins, siblings)
    )
    assert among_joins < among_siblings - 0.05


def test_decisions_do_not_depend_on_the_order_of_the_rows():
    names = ["Lung tumours", "Viral pneumonia", "Pneumonias", "bronchial asthmas", "Glaucoma", "Glaucomas"]
    names += [f"{kind} {name}" for kind in ("acute", "severe", "early", "mild", "the") for name in names]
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
    assert len({match.id for match in long.candidates}) == 12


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


def test_a_crowd_of_names_may_be_all_unknown_or_all_known():
    unknown = [f"{chr(0x4E00 + n)}{chr(0x5E00 + n)}" for n in range(40)]
    assert joined(termkin.insert(unknown, UMLS, via=vocabulary(["CIDEC", "FSP27"]))) == [None] * 40
    known = [f"asthma type {n}" for n in range(40)]
    assert joined(termkin.insert(known, vocabulary(*zip(known)))) == known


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


def test_another_static_encoder_can_be_used(tmp_path):
    shipped = Model.open(SHIPPED / "static")
    shutil.copytree(shipped.folder, tmp_path / "static")
    tensors = load_file(shipped.folder / "static.safetensors")
    tensors["table"][:, 64:] = 0
    save_file(tensors, tmp_path / "static" / "static.safetensors")
    Model.seal(tmp_path / "static", "static", {})
    usual, other = (termkin.insert("Lung tumours", UMLS, model=model)[0].best for model in (None, tmp_path))
    assert usual.id == other.id
    assert usual.score != other.score


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "top must be"),
        ({"min_confidence": 2}, "from 0 to 1"),
        ({"new_share": 1}, "between 0 and 1"),
        ({"sampling": "random"}, "balanced and stratified"),
        ({"model": SHIPPED / "transformer"}, "needs a static encoder"),
        ({"codes": ["a", "b"]}, "1 names but 2 codes"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        termkin.insert(["Glaucoma"], UMLS, **options)
