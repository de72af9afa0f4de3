"""Finding, following and merging terms, and the cache that holds them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from termkin import InputError
from termkin.formats.ontologies import load
from termkin.ontology import Ontology, Scope, Synonym
from termkin.ontology.identifiers import curie, curies, iri_prefix, iris

LUNGS = Path(__file__).parent / "samples" / "ontologies" / "lungs.obo"


@pytest.fixture
def obo(tmp_path):
    """An ontology from stanzas, each written on one line with semicolons."""

    def obo(name, *stanzas):
        path = tmp_path / f"{name}.obo"
        path.write_text("".join(f"[Term]\nid: {stanza}\n" for stanza in stanzas).replace("; ", "\n"))
        return load(path)

    return obo


@pytest.mark.parametrize(
    ("usual", "others"),
    [
        ("EFO:0000270", "EFO_0000270 efo:0000270 efo:EFO_0000270 https://www.ebi.ac.uk/efo/EFO_0000270"),
        ("Orphanet:558", "ORDO:558 orpha:558 Orphanet_558 http://www.orpha.net/ORDO/Orphanet_558"),
        ("HP:0000001", "HPO:0000001 obo:HP_0000001 http://purl.obolibrary.org/obo/HP_0000001"),
        ("NCIT:C3088", "NCIt:C3088 NCIT_C3088 http://ncicb.nci.nih.gov/xml/owl/EVS/Thesaurus.owl#C3088"),
        ("MESH:D001249", "MSH:D001249 MeSH:D001249 http://purl.bioontology.org/ontology/MESH/D001249"),
        ("FMA:7088", "http://purl.org/sig/ont/fma/fma7088 http://purl.obolibrary.org/obo/FMA_7088"),
        ("NCBITaxon_Union:0000004", "http://purl.obolibrary.org/obo/NCBITaxon_Union_0000004"),
    ],
)
def test_spellings_of_one_id(usual, others):
    assert {curie(other) for other in others.split()} == {usual}
    prefix, local = usual.split(":")
    assert curie(iri_prefix(prefix) + local) == usual
    assert iris(pl.Series([usual])).to_list() == [iri_prefix(prefix) + local]


@pytest.mark.parametrize(
    "id", ["007", "item_7", "go_home", "J45.9", "http://cmt#Paper", "UM-BBD_compID:c0050"]
)
def test_an_id_of_no_known_convention_is_left_alone(id):
    assert curie(id) == id


@given(
    st.lists(
        st.lists(st.sampled_from(["EFO", "hp", "obo", ":", "_", "1", "a", " ", iri_prefix("GO")])).map(
            "".join
        )
    )
)
def test_curies_is_curie_of_each(ids):
    assert curies(pl.Series(ids, dtype=pl.String)).to_list() == [curie(id) for id in ids]


def test_positions():
    lungs = load(LUNGS)
    asthma = ["LUNG:0000002", " lung_0000002", "https://purl.obolibrary.org/obo/LUNG_0000002", "LUNG:0000020"]
    assert lungs.positions([*asthma, "LUNG:2", "", None]).tolist() == [1, 1, 1, 1, -1, -1, -1]
    assert lungs.positions([]).tolist() == []
    assert "LUNG_0000020" in lungs
    with pytest.raises(InputError, match="LUNG:9: no such term in lung"):
        lungs.position("LUNG:9")


def test_under_follows_is_a_alone():
    lungs = load(LUNGS)
    assert np.flatnonzero(lungs.under("LUNG:0000001")).tolist() == [0, 1, 2]
    assert np.flatnonzero(lungs.under(["LUNG_0000005", "LUNG:0000002"])).tolist() == [1, 4]


def test_current_survives_chains_cycles_splits_and_dangling_replacements(obo):
    retired = "name: old; is_obsolete: true"
    ontology = obo(
        "releases",
        "X:0; name: kept; alt_id: X:8",
        "X:1; name: also kept; replaced_by: X:0",
        f"X:2; {retired}; replaced_by: X:3",
        f"X:3; {retired}; replaced_by: X:1",
        f"X:4; {retired}; replaced_by: X:5",
        f"X:5; {retired}; replaced_by: X:4",
        f"X:6; {retired}; replaced_by: X:absent",
        f"X:7; {retired}; replaced_by: X:absent; replaced_by: X:2; replaced_by: X:0",
        f"X:8; {retired}",
    )
    assert ontology.current(np.array([*range(9), -1])).tolist() == [0, 1, 1, 1, -1, -1, -1, 0, 0, -1]
    assert ontology.successors[7].tolist() == [0, 1]
    assert ontology["X:6"].replaced_by == ("X:absent",)


def test_merge(obo):
    first = obo(
        "first",
        "A:1; name: pancreatitis; is_a: B:3",
        'B:1; name: renal tubular acidosis; is_obsolete: true; synonym: "RTA" EXACT []; is_a: A:1',
        "B:2; name: fever; is_a: A:1",
    )
    second = obo(
        "second", "B:1; name: acidosis", 'B:2; name: pyrexia; def: "Hot." []; is_a: B:3', "B:3; name: sign"
    )
    merged = Ontology.merge([first, second])
    assert merged.terms.select("id", "label", "source").rows() == [
        ("A:1", "pancreatitis", 0),
        ("B:2", "fever", 0),
        ("B:1", "acidosis", 1),
        ("B:3", "sign", 1),
    ]
    assert merged.live.all()
    assert merged["B:2"].synonyms == (Synonym("pyrexia", Scope.EXACT),)
    assert (merged["B:2"].parents, merged["B:2"].definition) == (("A:1", "B:3"), "Hot.")
    assert (merged["B:1"].synonyms, merged["B:1"].parents, merged["B:1"].source.name) == ((), (), "second")
    assert merged.fingerprint == Ontology.merge([first, second]).fingerprint
    assert merged.fingerprint != Ontology.merge([second, first]).fingerprint


def test_from_frames():
    names = pl.DataFrame(
        {"id": ["b", "b", "a"], "scope": ["exact", "label", "broad"], "text": ["x", "y", "z"]}
    )
    edges = pl.DataFrame({"child": ["b"], "parent": ["a"]})
    ontology = Ontology.from_frames(names, edges, name="tiny")
    assert ontology.names.drop("type").rows() == [(0, "y", "label"), (0, "x", "exact"), (1, "z", "label")]
    assert ontology["b"].parents == ("a",)
    assert ontology.fingerprint == Ontology.from_frames(names, edges).fingerprint
    assert ontology.fingerprint != Ontology.from_frames(names).fingerprint


def test_the_cache_goes_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("TERMKIN_CACHE", str(tmp_path / "cache [*]"))
    path = tmp_path / "copy.obo"
    path.write_bytes(LUNGS.read_bytes())
    assert load(path).fingerprint == load(LUNGS).fingerprint
    saved = path.stat()
    path.write_bytes(LUNGS.read_bytes().replace(b"name: asthma", b"name: ASTHMA"))
    os.utime(path, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    assert load(path)["LUNG:0000002"].label == "ASTHMA"


def test_a_warm_load_imports_no_reader():
    path = LUNGS.with_suffix(".ttl")
    load(path)
    script = (
        "import sys; from termkin.formats.ontologies import load; "
        f"print(load({str(path)!r}).under('LUNG:0000001').sum()); "
        "print({'scipy', 'pyoxigraph'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["3", "set()"]
