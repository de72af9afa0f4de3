from pathlib import Path

import polars as pl
import pytest

import termkin
from termkin import InputError, Ontology, Status, align
from termkin.engine.parents import suggest_parents
from termkin.evaluation import score_alignment, score_ranking
from termkin.formats.mappings import read_mappings, write_mappings

SAMPLES = Path(__file__).parents[1] / "examples/align"
WARD, REGISTRY = SAMPLES / "ward.obo", SAMPLES / "registry.obo"
EQUIVALENT = {
    "disease": "Disease",
    "heart disease": "Cardiac disorder",
    "heart attack": "Myocardial infarction",
    "heart valve disease": "Heart valve disorder",
    "lung disease": "Pulmonary disorder",
    "asthma": "Asthma",
    "pneumonia": "Pneumonia",
    "viral pneumonia": "Pneumonia, viral",
    "bacterial pneumonia": "Pneumonia, bacterial",
    "kidney disease": "Renal disorder",
    "kidney stone": "Renal calculus",
    "cyst of kidney": "Renal cyst",
    "diabetes mellitus": "Diabetes mellitus",
    "type 2 diabetes mellitus": "Diabetes mellitus type II",
    "tumour of the liver": "Liver tumor",
    "appendectomy": "Appendicectomy",
}


def labels(alignment, relation="exact"):
    return sorted(alignment.pairs().filter(relation=relation).select("subject_label", "label").rows())


def answer(alignment, label):
    return next(each for each in alignment if each.text == label)


def id_of(file, label):
    return termkin.load(file).terms.filter(label=label)["id"].item()


def flat(name, *texts):
    ids = [f"{name}:{number:07}" for number in range(len(texts))]
    return Ontology.from_frames(pl.DataFrame({"id": ids, "scope": "label", "text": texts}), name=name)


def turtle(path, body):
    prefixes = "@prefix owl: <http://www.w3.org/2002/07/owl#> ."
    prefixes += "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> ."
    path.write_text(f"{prefixes}\n@prefix : <http://example.org/{path.stem}#> .\n{body}")
    return path


def sssom(path, *rows):
    header = "subject_id\tpredicate_id\tpredicate_modifier\tobject_id\tmapping_justification\n"
    path.write_text(header + "".join("\t".join([*row, "semapv:ManualMappingCuration\n"]) for row in rows))
    return path


@pytest.fixture(scope="module")
def clinic():
    return align(WARD, REGISTRY)


def test_equivalents_are_found_and_lookalikes_are_not(clinic):
    assert labels(clinic) == sorted(EQUIVALENT.items())
    assert len(clinic) == termkin.load(WARD).live.sum()
    assert answer(clinic, "left heart failure").status == Status.NONE
    found = answer(clinic, "heart attack")
    assert (found.status, found.subject_id) == (Status.ACCEPT, id_of(WARD, "heart attack"))
    assert found.reason == "a shared name, matching parents"


def test_the_order_of_the_two_makes_no_difference(clinic):
    turned = align(REGISTRY, WARD).pairs()
    assert sorted(turned.select("id", "subject_id", "confidence").rows()) == sorted(
        clinic.pairs().select("subject_id", "id", "confidence").rows()
    )


def test_repair_drops_a_mapping_across_disjoint_branches_and_says_why(clinic):
    assert clinic.removed.select("subject_id", "id").rows() == [
        (id_of(WARD, "dilatation"), id_of(REGISTRY, "Dilatation"))
    ]
    assert all(
        word in answer(clinic, "dilatation").reason for word in ("'disease'", "'procedure'", "disjoint")
    )
    assert ("dilatation", "Dilatation") in labels(align(WARD, REGISTRY, repair=False))


@pytest.mark.parametrize("suffix", ["tsv", "sssom.tsv", "rdf", "bioml.tsv"])
def test_every_format_holds_the_same_pairs(clinic, tmp_path, suffix):
    write_mappings(clinic, tmp_path / f"out.{suffix}")
    scores = score_alignment(tmp_path / f"out.{suffix}", clinic)
    assert (scores["recall"].count, scores["F1"].value) == (len(EQUIVALENT), 1)


def test_the_command_writes_what_evaluate_scores(termkin_command, clinic, tmp_path):
    done = termkin_command("align", WARD, REGISTRY, "-o", tmp_path / "out.sssom.tsv")
    assert "1 dropped by repair" in done.stderr
    write_mappings(clinic, tmp_path / "gold.rdf")
    scores = termkin_command("evaluate", tmp_path / "out.sssom.tsv", "--gold", tmp_path / "gold.rdf")
    assert "F1         1.000" in scores.stdout


def test_known_mappings_stand_and_rejections_stay_out(tmp_path):
    left, right = id_of(WARD, "left heart failure"), id_of(REGISTRY, "Right heart failure")
    known = sssom(
        tmp_path / "known.sssom.tsv",
        (right, "skos:exactMatch", "", left),
        (id_of(WARD, "asthma"), "skos:exactMatch", "Not", id_of(REGISTRY, "Asthma")),
        (id_of(WARD, "kidney stone"), "skos:exactMatch", "", "sssom:NoTermFound"),
    )
    found = dict(labels(align(WARD, REGISTRY, known=known)))
    assert found["left heart failure"] == "Right heart failure"
    assert not {"asthma", "kidney stone"} & found.keys()


def test_a_class_without_an_equivalent_gets_its_most_specific_parent():
    result = align(WARD, REGISTRY, subsumption=True)
    parents = dict(labels(result, "broader"))
    assert labels(result) == sorted(EQUIVALENT.items())
    assert parents["fungal pneumonia"] == "Pneumonia"
    assert parents["left heart failure"] == "Cardiac disorder"
    assert parents["type 1 diabetes mellitus"] == "Diabetes mellitus"
    assert not parents.keys() & {*EQUIVALENT, "hospital parking permit"}
    assert not result.cycles


def test_children_are_found_on_request():
    assert ("asthma", "Allergic asthma") in labels(align(WARD, REGISTRY, children=True), "narrower")


@pytest.mark.parametrize(
    ("options", "label", "right"),
    [([], "cyst of kidney", "Renal cyst"), (["--subsumption"], "fungal pneumonia", "Pneumonia")],
)
def test_candidates_are_ranked_whatever_their_order(termkin_command, tmp_path, options, label, right):
    ids = [
        id
        for id in termkin.load(REGISTRY)
        if id not in (id_of(REGISTRY, "Disease"), id_of(REGISTRY, "Pulmonary disorder"))
    ]
    for name, order in (("up", ids), ("down", ids[::-1])):
        rows = (
            f"SrcEntity\tTgtEntity\tTgtCandidates\n{id_of(WARD, label)}\t{id_of(REGISTRY, right)}\t{order}\n"
        )
        (tmp_path / f"{name}.tsv").write_text(rows)
    termkin_command(
        "align",
        WARD,
        REGISTRY,
        *options,
        "--candidates",
        tmp_path / "up.tsv",
        "-o",
        tmp_path / "out.bioml.tsv",
    )
    assert score_ranking(tmp_path / "out.bioml.tsv", tmp_path / "up.tsv")["MRR"].value == 1
    up, down = (
        align(WARD, REGISTRY, subsumption=bool(options), candidates=tmp_path / f"{name}.tsv")
        for name in ("up", "down")
    )
    assert up.ranked.equals(down.ranked)
    assert (len(up), up[0].best.label, len(up[0].candidates)) == (1, right, len(ids) - 1)


def test_one_to_one_unless_asked_otherwise():
    twice, once = flat("A", "kidney stone", "kidney stones", "asthma"), flat("B", "kidney stone", "asthma")
    assert len(labels(align(twice, once))) == 2
    assert len(labels(align(twice, once, many_to_many=True))) == 3


def test_a_background_links_names_that_have_nothing_in_common(tmp_path):
    ones, others = flat("A", "zorbic wing", "asthma"), flat("B", "quilm blade", "asthma")
    (tmp_path / "hub.obo").write_text(
        '[Term]\nid: HUB:0000001\nname: zorbic wing\nsynonym: "quilm blade" EXACT []\n'
    )
    assert ("zorbic wing", "quilm blade") not in labels(align(ones, others))
    assert ("zorbic wing", "quilm blade") in labels(align(ones, others, background=tmp_path / "hub.obo"))


def test_three_ontologies_form_clusters_with_indirect_mappings_marked(tmp_path):
    names = pl.DataFrame(
        {"id": "B:0000001", "scope": ["label", "exact"], "text": ["zorbic wing", "quilm blade"]}
    )
    parts = (
        flat("A", "zorbic wing", "asthma"),
        Ontology.from_frames(names, name="B"),
        flat("C", "quilm blade", "asthma"),
    )
    result = align(*parts)
    assert sorted(result.pairs().select("subject_id", "id", "indirect").rows()) == [
        ("A:0000000", "B:0000001", False),
        ("A:0000000", "C:0000000", True),
        ("A:0000001", "C:0000001", False),
        ("B:0000001", "C:0000000", False),
    ]
    assert set(result.to_polars().filter("chosen", id="C:0000000")["cluster"]) == {"A:0000000"}
    write_mappings(result, tmp_path / "out.sssom.tsv")
    assert (tmp_path / "out.sssom.tsv").read_text().count("semapv:MappingChaining") == 1


def test_names_come_from_iris_and_properties_are_matched_with_their_domains(tmp_path):
    one = turtle(
        tmp_path / "one.ttl",
        ":LibraryMember a owl:Class . :Book a owl:Class . :Shelf a owl:Class ."
        ":hasTitle a owl:DatatypeProperty ; rdfs:domain :Book ."
        ":name a owl:DatatypeProperty ; rdfs:domain :Shelf ."
        ":borrows a owl:ObjectProperty ; rdfs:domain :LibraryMember ; rdfs:range :Book .",
    )
    other = turtle(
        tmp_path / "other.ttl",
        ":Member_of_library a owl:Class . :Book a owl:Class ."
        ":title a owl:DatatypeProperty ; rdfs:domain :Book ."
        ":name a owl:DatatypeProperty ; rdfs:domain :Member_of_library ."
        ":borrows a owl:ObjectProperty ; rdfs:domain :Member_of_library ; rdfs:range :Book .",
    )
    assert labels(align(one, other)) == [
        ("Book", "Book"),
        ("Library Member", "Member of library"),
        ("borrows", "borrows"),
        ("has Title", "title"),
    ]


def test_classes_that_are_only_context_are_not_aligned(tmp_path):
    one = turtle(tmp_path / "one.ttl", ':Book a owl:Class . :Shelf a owl:Class ; :use_in_alignment "false" .')
    other = turtle(tmp_path / "other.ttl", ":Book a owl:Class . :Shelf a owl:Class .")
    assert labels(align(one, other)) == labels(align(other, one)) == [("Book", "Book")]


def test_a_cycle_is_reported(tmp_path):
    one = turtle(tmp_path / "one.ttl", ":Magazine rdfs:subClassOf :Newspaper . :Book a owl:Class .")
    other = turtle(tmp_path / "other.ttl", ":Newspaper rdfs:subClassOf :Magazine . :Book a owl:Class .")
    result = align(one, other)
    assert [len(cycle) for cycle in result.cycles] == [4]
    assert "cycle" in answer(result, "Magazine").reason


def test_two_releases_of_an_ontology_keep_their_ids_apart():
    result = align(WARD, WARD).pairs()
    assert result["subject_id"].to_list() == result["id"].to_list() == list(termkin.load(WARD))


def test_a_property_that_both_import_is_accepted(tmp_path):
    body = ":Book a owl:Class . <http://example.org/shared#partOf> a owl:ObjectProperty ."
    result = align(*(turtle(tmp_path / f"{name}.ttl", body) for name in ("one", "other")))
    assert answer(result, "part Of").status == Status.ACCEPT


def test_ontologies_with_nothing_in_common_give_no_mapping(tmp_path):
    result = align(flat("A", "asthma"), flat("B", "staircase"), children=True, top=3)
    assert result.pairs().is_empty()
    write_mappings(result, tmp_path / "out.rdf")
    assert read_mappings(tmp_path / "out.rdf").is_empty()


def test_names_without_a_letter_or_digit_are_no_names():
    with pytest.raises(InputError, match="has no named class"):
        align(flat("A", "???"), REGISTRY)
    assert suggest_parents(flat("A", "???"), termkin.load(REGISTRY), 3).is_empty()
    found = align(flat("A", "???", "fungal pneumonia"), REGISTRY, subsumption=True)
    assert labels(found, "broader") == [("fungal pneumonia", "Pneumonia")]


def test_bad_arguments_are_named(tmp_path):
    (tmp_path / "lists.tsv").write_text("SrcEntity\tTgtCandidates\nA:1\t['B:1']\nA:2\tsee above\n")
    with pytest.raises(InputError, match="A:2 has no list"):
        align(WARD, REGISTRY, candidates=tmp_path / "lists.tsv")
    with pytest.raises(InputError, match="from 2 to"):
        align(WARD)
    with pytest.raises(InputError, match=r"known\.sssom\.tsv: none of its mappings"):
        align(
            WARD, REGISTRY, known=sssom(tmp_path / "known.sssom.tsv", ("X:1", "skos:exactMatch", "", "Y:1"))
        )


def tree(name, **children):
    """From the labels of each label's children, with underscores for spaces in the former."""
    edges = [(child, parent.replace("_", " ")) for parent, own in children.items() for child in own]
    texts = sorted({text for edge in edges for text in edge})
    ids = {text: f"{name}:{number:07}" for number, text in enumerate(texts)}
    names = pl.DataFrame({"id": ids.values(), "scope": "label", "text": texts})
    links = pl.DataFrame([(ids[a], ids[b]) for a, b in edges], ["child", "parent"], orient="row")
    return Ontology.from_frames(names, links, name=name)


def test_the_hierarchy_teaches_what_an_unknown_word_implies():
    sites = ["kidney", "liver", "lung", "skin"]
    kinds = {"zorbium": "infection", "quilmase": "neoplasm"}
    branches = {kind: [f"{site} {kind}" for site in sites] for kind in kinds.values()}
    taught = {f"{site}_{kind}": [f"{site} {word}"] for site in sites[1:] for word, kind in kinds.items()}
    target = tree("B", disease=list(branches), **branches, **taught)
    found = align(flat("A", "kidney zorbium", "kidney quilmase"), target, subsumption=True)
    assert labels(found, "broader") == [
        ("kidney quilmase", "kidney neoplasm"),
        ("kidney zorbium", "kidney infection"),
    ]


def test_a_definition_can_name_the_parent(tmp_path):
    target = tree(
        "B", thing=["vehicle", "tool", "musical instrument", "garment"], vehicle=["car", "bus"], tool=["saw"]
    )
    (tmp_path / "new.obo").write_text(
        '[Term]\nid: A:0000001\nname: zorbic\ndef: "A musical instrument with three strings." []\n'
    )
    found = align(tmp_path / "new.obo", target, subsumption=True, min_confidence=0)
    assert labels(found, "broader") == [("zorbic", "musical instrument")]


def test_parents_and_children_agree_with_the_equivalences():
    found = align(WARD, REGISTRY, children=True, min_confidence=0)
    pairs = found.pairs()
    equal = pairs.filter(relation="exact")
    assert not found.cycles
    assert not set(pairs.filter(relation="broader")["subject_id"]) & set(equal["subject_id"])
    assert not set(pairs.filter(relation="narrower")["id"]) & set(equal["id"])


def test_a_candidates_score_does_not_depend_on_the_rest_of_its_list(tmp_path):
    ids, scores = list(termkin.load(REGISTRY)), []
    for listed in (ids, ids[3:7]):
        (tmp_path / "lists.tsv").write_text(
            f"SrcEntity\tTgtCandidates\n{id_of(WARD, 'fungal pneumonia')}\t{listed}\n"
        )
        ranked = align(WARD, REGISTRY, subsumption=True, candidates=tmp_path / "lists.tsv").ranked
        scores.append(dict(ranked.filter(pl.col("id").is_in(ids[3:7])).select("id", "score").rows()))
    assert scores[0] == pytest.approx(scores[1])


def test_self_training_learns_a_swap_of_words_from_synonyms():
    sites = ["liver", "lung", "skin", "bone", "heart", "spleen", "colon", "brain"]
    rows = [
        (f"B:{number:07}", scope, f"{site} {word}")
        for number, site in enumerate(sites)
        for scope, word in (("label", "lump"), ("exact", "nodule"))
    ]
    names = pl.DataFrame(
        [*rows, ("B:0000009", "label", "kidney lump")], ["id", "scope", "text"], orient="row"
    )
    sides = flat("A", "kidney nodule"), Ontology.from_frames(names, name="B")
    plain, trained = (align(*sides, self_training=on, min_confidence=0)[0].best for on in (False, True))
    assert plain.label == trained.label == "kidney lump"
    assert trained.confidence > plain.confidence + 0.05
