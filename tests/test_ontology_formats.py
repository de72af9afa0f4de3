"""Each format says the same thing, and a fault costs only its own line."""

import bz2
import gzip
import json
import shutil
import uuid
from pathlib import Path
from xml.sax.saxutils import escape

import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termkin import TermkinWarning
from termkin.formats.ontologies import load
from termkin.ontology import Scope, Source, Synonym

SAMPLES = Path(__file__).parent / "samples" / "ontologies"
OBO = "http://purl.obolibrary.org/obo/"
TURTLE = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
"""
pytestmark = pytest.mark.filterwarnings("error::termkin.TermkinWarning")


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ontologies")

    def read(content, **options):
        path = folder / f"{uuid.uuid4().hex}.owl"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **options)

    return read


def labels(ontology):
    return set(ontology.terms["label"].filter(ontology.live))


def assert_is_the_lung_ontology(ontology):
    assert ontology.sources == (Source("lung", "2026-01-15", f"{OBO}lung.owl"),)
    assert labels(ontology) == {"disease", "asthma", "Löffler pneumonia", "lung", "alveolus"}
    assert len(ontology) == 8
    asthma = ontology["LUNG:0000002"]
    assert asthma.iri == f"{OBO}LUNG_0000002"
    assert asthma.definition == 'Airways that narrow in "attacks".'
    assert asthma.synonyms == (
        Synonym("bronchial asthma", Scope.EXACT),
        Synonym("wheezy chest", Scope.RELATED, "layperson"),
        Synonym("childhood asthma", Scope.NARROW),
        Synonym("airway disease", Scope.BROAD),
    )
    assert asthma.links == {"is_a": ("LUNG:0000001",)}
    assert asthma.annotations == {
        "alt_id": ("LUNG:0000020",),
        "xref": ("MESH:D001249",),
        "use_in_alignment": ("false",),
    }
    assert ontology["LUNG:0000001"].synonyms == ()
    assert ontology["LUNG:0000003"].links == {"is_a": ("LUNG:0000001",), "located_in": ("LUNG:0000005",)}
    assert ontology["LUNG:0000004"].obsolete
    assert ontology["LUNG:0000004"].replaced_by == ("LUNG:0000002",)
    assert ontology["LUNG:0000006"].links == {"part_of": ("LUNG:0000005",)}
    assert ontology["BFO:0000050"].kind == "object_property"


@pytest.mark.parametrize("suffix", ["obo", "json", "owl", "ttl", "ofn", "owx"])
def test_every_syntax_gives_the_same_ontology(suffix):
    ontology = load(SAMPLES / f"lungs.{suffix}")
    assert_is_the_lung_ontology(ontology)
    if suffix != "json":  # OBO Graphs cannot state disjointness.
        assert ontology["LUNG:0000005"].links == {"disjoint_with": ("LUNG:0000001",)}


@pytest.mark.parametrize("suffix", ["obo", "json", "owl", "ttl", "ofn", "owx"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_files_are_known_by_their_content(read, suffix, encoding):
    text = (SAMPLES / f"lungs.{suffix}").read_text("utf-8").replace("\n", "\r\n")
    text = text.replace("UTF-8", encoding.removesuffix("-sig"))
    assert_is_the_lung_ontology(read(gzip.compress(text.encode(encoding))))


def test_xml_in_the_encoding_that_it_declares(read):
    text = (SAMPLES / "lungs.owl").read_text("utf-8").replace("UTF-8", "ISO-8859-1")
    assert_is_the_lung_ontology(read(bz2.compress(text.encode("latin-1"))))


def test_n_triples(read):
    triples = pyoxigraph.parse(path=SAMPLES / "lungs.ttl")
    assert_is_the_lung_ontology(read(pyoxigraph.serialize(triples, format=pyoxigraph.RdfFormat.N_TRIPLES)))


def test_skos_and_its_languages(read):
    skos = f"""{TURTLE}
    :scheme a skos:ConceptScheme ; skos:prefLabel "Animals" .
    :c1 a skos:Concept ; skos:prefLabel "oiseau"@fr, "bird"@en ; skos:narrower :c3 ;
        skos:definition "Flies." .
    :c2 a skos:Concept ; rdfs:label "pigeon" ; skos:prefLabel "dove"@en ; skos:broader :c1 ;
        skos:altLabel "culver"@en, "Columba"@la, "colombe"@fr .
    :c3 a skos:Concept ; skos:prefLabel "hibou"@fr ."""
    english = read(skos)
    assert labels(english) == {"bird", "dove", "hibou"}
    dove = english["http://example.org/c2"]
    assert [name.text for name in dove.synonyms] == ["pigeon", "culver", "Columba"]
    assert english.under("http://example.org/c1").all()
    assert english["http://example.org/c1"].definition == "Flies."
    assert labels(read(skos, language="fr")) == {"oiseau", "pigeon", "hibou"}
    with pytest.warns(TermkinWarning, match="language french: no name has this tag"):
        read(skos, language="french")


def test_a_class_without_a_label_is_named_by_its_fragment_unless_that_is_a_code(read):
    ontology = read(f"""{TURTLE}
    :PCMember a owl:Class ; rdfs:subClassOf :Conference_participant, <{OBO}BFO_0000001>, :node1234 .
    :stage2Review a owl:Class . :C12219 a owl:Class .""")
    assert labels(ontology) == {"PC Member", "Conference participant", "stage2Review"}
    assert ontology["BFO:0000001"].label is None


def test_unions_and_properties(read):
    ontology = read(f"""{TURTLE}
    :Person owl:equivalentClass [ owl:unionOf ( :Author :Reviewer ) ] .
    :Chair owl:intersectionOf ( :Reviewer [ owl:complementOf :Author ] ) .
    [] a owl:AllDisjointClasses ; owl:members ( :Person :Paper :Venue ) .
    :writes a owl:ObjectProperty ; rdfs:domain [ owl:unionOf ( :Author :Chair ) ] ; rdfs:range :Paper .
    :pages a owl:DatatypeProperty ; rdfs:range <http://www.w3.org/2001/XMLSchema#int> .
    :note a owl:AnnotationProperty ; rdfs:subPropertyOf rdfs:comment . :ada a :Author ; rdfs:label "Ada" .""")

    def links(name):
        stated = ontology[f"http://example.org/{name}"].links
        return {relation: {id.rpartition("/")[2] for id in ids} for relation, ids in stated.items()}

    assert links("Reviewer") == {"is_a": {"Person"}}
    assert links("Chair") == {"is_a": {"Reviewer"}, "disjoint_with": {"Author"}}
    assert links("Venue") == {"disjoint_with": {"Person", "Paper"}}
    assert links("writes") == {"domain": {"Author", "Chair"}, "range": {"Paper"}}
    assert ontology["http://example.org/pages"].annotations["range"][0].endswith("#int")
    assert labels(ontology) == {"Person", "Author", "Reviewer", "Chair", "Paper", "Venue"}


def test_older_ways_to_retire_a_term_and_to_name_a_synonym(read):
    ontology = read(f"""{TURTLE}
    :a a owl:Class ; rdfs:label "gout" ; <http://www.ebi.ac.uk/efo/alternative_term> "podagra" .
    :b a owl:Class ; rdfs:label "dropsy" ;
        rdfs:subClassOf <http://www.geneontology.org/formats/oboInOwl#ObsoleteClass> .
    :c a owl:Class ; rdfs:label "obsolete_ague" .""")
    assert ontology.terms["obsolete"].to_list() == [False, True, True]
    assert ontology["http://example.org/a"].synonyms == (Synonym("podagra", Scope.SYNONYM),)


def test_obo_escapes_comments_and_old_tags(read):
    ontology = read(r"""idspace: X https://example.org/x/
    ! a comment
    [Term]
    id: X:1 ! first
    name: 2-{[a]b} yes! \{c\}\Wd {source="e"} ! comment
    exact_synonym: "one\nline ! {text}" []
    synonym: "back\\nslash" []
    xref: url:http\://a.org/b "a page"
    use_term: X:2

    [Instance]
    id: X:3
    name: a particular""")
    assert ontology.terms["id"].to_list() == ["X:1"]
    term = ontology["https://example.org/x/1"]
    assert term.label == "2-{[a]b} yes! {c} d"
    assert term.synonyms == (
        Synonym("one line ! {text}", Scope.EXACT),
        Synonym("back\\nslash", Scope.RELATED),
    )
    assert term.annotations == {"xref": ("url:http://a.org/b",), "consider": ("X:2",)}


@pytest.mark.parametrize(
    ("suffix", "before", "fault"),
    [
        ("obo", "is_a: LUNG", "no tag here"),
        ("obo", "is_a: LUNG", 'synonym: "never closed EXACT []'),
        ("obo", "is_a: LUNG", "relationship: part_of"),
        ("obo", "[Typedef]", "[Term]\nname: without an id"),
        ("ofn", "AnnotationAssertion(rdfs:label :0000002", "SubClassOf(:0000005 :0000006"),
        ("ofn", "AnnotationAssertion(rdfs:label :0000002", 'AnnotationAssertion(rdfs:label :0000005 "open)'),
        ("obo", "is_a: LUNG", 'def: "a 5" tube" []'),
        ("ofn", ")\n\0", "SubClassOf(:0000005 = :0000006)"),
        ("ttl", "obo:LUNG_0000003 a", "undeclared:x a owl:Class ."),
        ("ttl", "obo:LUNG_0000003 a", 'obo:LUNG_0000005 rdfs:label "open .'),
        ("ttl", "obo:LUNG_0000003 a", "<http://a b> a owl:Class ."),
    ],
)
def test_a_bad_line_costs_itself_and_a_warning_with_its_number(read, suffix, before, fault):
    head, found, tail = ((SAMPLES / f"lungs.{suffix}").read_text("utf-8") + "\0").partition(before)
    text = f"{head}{fault}\n{found}{tail}".rstrip("\0")
    for _ in ("parsed", "from the cache"):
        with pytest.warns(TermkinWarning, match=rf"\.owl: line {len(head.splitlines()) + 1}: ") as caught:
            assert_is_the_lung_ontology(read(text))
        assert len(caught) == 1


def test_a_damaged_stanza_line_does_not_join_two_terms(read):
    text = (
        (SAMPLES / "lungs.obo")
        .read_text("utf-8")
        .replace("[Term]\nid: LUNG:0000003", "[Ter\nid: LUNG:0000003")
    )
    with pytest.warns(TermkinWarning, match="line 23: "):
        assert_is_the_lung_ontology(read(text))


def test_a_bad_json_node_costs_itself(read):
    document = json.loads((SAMPLES / "lungs.json").read_bytes())
    document["graphs"][0]["nodes"].insert(1, {"lbl": "no id"})
    with pytest.warns(TermkinWarning, match="nodes entry 2"):
        assert_is_the_lung_ontology(read(json.dumps(document)))


def test_an_xref_with_a_space_and_a_bad_date_do_not_reject_the_file(read):
    obo = """[Term]
    id: X:1
    name: norfloxacin
    xref: KEGG COMPOUND:70458-96-7 "CAS Registry Number"
    xref: UM-BBD_compID:c0050
    creation_date: 202z-09-29T15:45:36Z"""
    with pytest.warns(TermkinWarning, match="line 4: ") as caught:
        assert read(obo)["X:1"].xrefs == ("KEGG COMPOUND:70458-96-7", "UM-BBD_compID:c0050")
    assert len(caught) == 1


def test_many_faults_are_counted_and_line_numbers_hold_in_a_long_file(read):
    padding = "".join(f"[Term]\nid: X:{number}\nname: {'a' * 1000}\n" for number in range(3000))
    with pytest.warns(TermkinWarning) as caught:
        assert len(read(padding + "oops\n" * 50)) == 3000
    assert "line 9001: " in str(caught[0].message)
    assert [len(caught), str(caught[-1].message).rpartition(": ")[2]] == [6, "45 more faults"]


def test_imports_are_not_followed(read, tmp_path):
    other = shutil.copy(SAMPLES / "lungs.ttl", tmp_path / "other.ttl").as_uri()
    with pytest.warns(TermkinWarning, match="imports"):
        assert labels(read(f"{TURTLE} :o a owl:Ontology ; owl:imports <{other}> . :Own a owl:Class .")) == {
            "Own"
        }


def backslashed(text, specials='"'):
    return "".join(f"\\{character}" if character in f"\\{specials}" else character for character in text)


def as_obo(terms):
    return "".join(
        f'[Term]\nid: X:{id}\nname: {backslashed(label, "!{")}\nsynonym: "{backslashed(synonym)}" EXACT []\n'
        + "".join(f"is_a: X:{parent}\n" for parent in parents)
        for id, label, synonym, parents in terms
    )


def as_functional(terms):
    axioms = "".join(
        f'Declaration(Class(:{id}))\nAnnotationAssertion(rdfs:label :{id} "{backslashed(label)}")\n'
        f'AnnotationAssertion(oboInOwl:hasExactSynonym :{id} "{backslashed(synonym)}")\n'
        + "".join(f"SubClassOf(:{id} :{parent})\n" for parent in parents)
        for id, label, synonym, parents in terms
    )
    return f"Prefix(:=<{OBO}X_>)\nOntology(\n{axioms})"


def as_rdf_xml(terms):
    classes = "".join(
        f'<Class rdf:about="{OBO}X_{id}"><s:label>{escape(label)}</s:label>'
        f"<s:hasExactSynonym>{escape(synonym)}</s:hasExactSynonym>"
        + "".join(f'<s:subClassOf rdf:resource="{OBO}X_{parent}"/>' for parent in parents)
        + "</Class>"
        for id, label, synonym, parents in terms
    )
    return (
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
        'xmlns="http://www.w3.org/2002/07/owl#" '
        f'xmlns:s="http://www.w3.org/2000/01/rdf-schema#">{classes}</rdf:RDF>'
    )


def as_obo_graph(terms):
    nodes = [
        {"id": f"X:{id}", "lbl": label, "meta": {"synonyms": [{"pred": "hasExactSynonym", "val": synonym}]}}
        for id, label, synonym, _ in terms
    ]
    edges = [
        {"sub": f"X:{id}", "pred": "is_a", "obj": f"X:{each}"}
        for id, *_, parents in terms
        for each in parents
    ]
    return json.dumps({"graphs": [{"nodes": nodes, "edges": edges}]})


WORDS = st.text(
    st.sampled_from('\\"!{}[]()<>&#=:nW') | st.characters(categories=["L", "N", "P", "S"]), min_size=1
)
NAMES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)


@pytest.mark.parametrize("write", [as_obo, as_functional, as_rdf_xml, as_obo_graph])
@settings(max_examples=10)
@given(st.lists(st.tuples(NAMES, NAMES, st.sets(st.integers(0, 5))), min_size=1, max_size=6))
def test_any_names_and_any_hierarchy_survive_a_round_trip(read, write, drawn):
    terms = [
        (id, label, synonym, sorted(parents - {id})) for id, (label, synonym, parents) in enumerate(drawn)
    ]
    ontology = read(write(terms))
    for id, label, synonym, parents in terms:
        term = ontology[f"X:{id}"]
        assert term.label == label
        assert term.synonyms == (() if synonym == label else (Synonym(synonym, Scope.EXACT),))
        assert term.parents == tuple(f"X:{parent}" for parent in parents)
