"""Published ontologies, against their known counts and terms."""

import numpy as np
import pytest
from nxontology import NXOntology

from termkin.formats.ontologies import load

pytestmark = pytest.mark.filterwarnings("ignore:.*its imports")


@pytest.mark.parametrize(
    ("file", "live"),
    [
        ("traits/paper/efo_nodes.tsv.gz", 25_390),
        ("vocab/ontologies/doid-2024-01-31.obo.gz", 11_501),
        ("vocab/ontologies/hp-2020-10-12.obo.gz", 15_371),
        ("vocab/ontologies/hp-2026-06-06.obo.gz", 19_810),
        ("vocab/ontologies/pato.obo.gz", 1_887),
        ("vocab/ontologies/pato-simple.json.gz", 1_887),
        ("vocab/ontologies/pato-simple.owl.gz", 1_887),
        ("vocab/releases/mondo-2024-2026", 23_964),
        ("matching/anatomy/human.owl.gz", 3_298),
        ("matching/anatomy/mouse.owl.gz", 2_737),
        ("matching/bio-ml/ncit-doid/doid.owl.gz", 8_465),
        ("matching/bio-ml/ncit-doid/ncit.owl.gz", 15_762),
        ("matching/bio-ml/omim-ordo/ordo.owl.gz", 9_275),
        ("matching/conference/ontologies/cmt.owl", 29),
        ("matching/conference/ontologies/conference.owl", 59),
        ("matching/conference/ontologies/confOf.owl", 38),
        ("matching/conference/ontologies/edas.owl", 103),
        ("matching/conference/ontologies/ekaw.owl", 73),
        ("matching/conference/ontologies/iasted.owl", 140),
        ("matching/conference/ontologies/sigkdd.owl", 49),
        ("matching/largebio/fma-small.owl.gz", 3_696),
        ("matching/largebio/nci-small.owl.gz", 6_488),
    ],
)
def test_live_terms(data, file, live):
    assert load(data / file).live.sum() == live


@pytest.mark.parametrize(
    ("file", "id", "label"),
    [
        ("traits/ontology/efo-2.85.owl.gz", "EFO:0000270", "asthma"),
        ("vocab/ontologies/bspo.obo", "BSPO:0000000", "left side"),
        ("vocab/ontologies/cl-edit.ofn.gz", "CL:0000540", "neuron"),
        ("vocab/ontologies/DO_cancer_slim.json.gz", "DOID:1612", "breast cancer"),
        ("vocab/phenoscape", "BSPO:0000000", "left side"),
        ("matching/food/helis.owl.gz", "http://www.fbk.eu/ontologies/virtualcoach#Alanine", "Alanine"),
    ],
)
def test_a_known_term(data, file, id, label):
    term = load(data / file)[id]
    assert term.label == label
    assert term.parents


def test_the_five_formats_of_one_extract_agree(data):
    def view(suffix):
        ontology = load(data / f"vocab/ontologies/go-nucleus/go-nucleus.{suffix}")
        facts = set()
        for id in ontology.terms["id"].filter(ontology.live):
            term = ontology[id]
            facts |= {(id, "label", term.label), (id, "definition", term.definition), (id, "iri", term.iri)}
            facts |= {(id, synonym.scope, synonym.text) for synonym in term.synonyms}
            for key in ("xref", "alt_id", "is_a", "part_of", "regulates", "disjoint_with"):
                facts |= {(id, key, value) for value in (term.links | term.annotations).get(key, ())}
        return facts

    expected = view("obo")
    assert {("GO:0005634", "label", "nucleus"), ("GO:0005634", "is_a", "GO:0043231")} < expected
    assert view("owl") == view("ofn") == view("owl.ttl") == expected
    # OBO Graphs cannot state disjointness or unions.
    assert not (from_json := view("json")) - expected
    assert all(key == "disjoint_with" or "Union" in value for _, key, value in expected - from_json)


def test_anatomy_has_its_synonyms_as_resources(data):
    human = load(data / "matching/anatomy/human.owl.gz")
    assert len(human.names.filter(scope="related")) > 4000
    assert not human.names["text"].str.contains("genid").any()


def test_efo(data):
    efo = load(data / "traits/ontology/efo-3.62.0.obo.gz")
    assert (efo.sources[0].release, efo.live.sum(), len(efo.hierarchy.parents.values)) == (
        "3.62.0",
        45_665,
        59_777,
    )
    assert efo.current(efo.positions(["EFO_0001360"])).tolist() == [efo.position("MONDO:0005148")]

    peer = NXOntology()
    peer.graph.add_nodes_from(range(len(efo)))
    peer.graph.add_edges_from(efo.links.select("object", "subject").rows())
    pairs = np.random.default_rng(0).choice(np.flatnonzero(efo.under("EFO:0000408")), (300, 2))
    expected = [peer.similarity(a, b).batet for a, b in pairs.tolist()]
    assert efo.hierarchy.batet(*pairs.T) == pytest.approx(expected)
