"""Reading other systems' mappings and curators' tables."""

import polars as pl
import pytest

from termkin.errors import InputError, TermkinWarning
from termkin.formats.mappings import MAPPING_SCHEMA, read_mapping_file, read_mappings, write_mappings
from termkin.ontology import Ontology


@pytest.fixture
def read(tmp_path):
    def save_and_read(name, content, columns="", **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        lines = read_mappings(tmp_path / name, **options)
        assert lines.schema == MAPPING_SCHEMA
        return lines.select(columns.split()).rows()

    return save_and_read


def test_sssom(read):
    content = """# curie_map:
#   X: "http://example.org/X_"
subject_id\tsubject_label\tpredicate_id\tpredicate_modifier\tobject_id\tmapping_justification\tconfidence
\tNA\tskos:exactMatch\tNot\tX:1\tsemapv:ManualMappingCuration\t1
\tNA\tskos:narrowMatch\t\tX:2\tsemapv:LexicalMatching\t0.4
a:2\ttea\tskos:exactMatch\t\tsssom:NoTermFound\tsemapv:ManualMappingCuration\t
\tNA\tskos:broadMatch\t\tX:3\tsemapv:LexicalMatching\t0.6
"""
    assert read("a.sssom.tsv", content, "row text id relation rejected chosen status rank") == [
        (0, "NA", "X:1", "exact", True, False, "accept", 3),
        (0, "NA", "X:2", "narrower", False, True, None, 2),
        (1, "tea", None, None, False, True, "none fits", 1),
        (0, "NA", "X:3", "broader", False, True, None, 1),
    ]
    assert read("a.sssom.tsv", content, "iri subject_iri reviewer")[:2] == [
        ("http://example.org/X_1", None, "unnamed"),
        ("http://example.org/X_2", None, None),
    ]


def test_an_alignment_in_sssom_resolves_by_its_own_prefixes(tmp_path):
    (tmp_path / "a.sssom.tsv").write_text("""#curie_map:
#  mouse: http://mouse.owl#
#  'human': 'http://human.owl#'
subject_id\tpredicate_id\tobject_id
mouse:MA_1\tskos:exactMatch\thuman:NCI_C1
""")
    human = Ontology.from_frames(
        pl.DataFrame({"id": "http://human.owl#NCI_C1", "text": "Ear", "scope": "label"})
    )
    mappings = read_mapping_file(tmp_path / "a.sssom.tsv").mappings(human)
    assert (mappings[0].subject_id, mappings[0].text, mappings[0].best.label) == (
        "mouse:MA_1",
        "mouse:MA_1",
        "Ear",
    )
    assert mappings.subjects["subject_iri"].to_list() == ["http://mouse.owl#MA_1"]


@pytest.mark.parametrize("rest", ['"group": [{"element": [', '"group": [{}]}', '"group": 7}'])
def test_a_malformed_concept_map(read, rest):
    with pytest.raises(InputError, match="ConceptMap is cut short or malformed"):
        read("a.json", '{"resourceType": "ConceptMap", ' + rest)


def test_a_bundle_of_concept_maps_is_not_read_as_empty(read):
    with pytest.raises(InputError, match="this is a Bundle; save the ConceptMap"):
        read("a.json", '{"resourceType": "Bundle", "entry": [{"resource": {"resourceType": "ConceptMap"}}]}')


def test_an_alignment_within_one_ontology_is_written_as_oaei(tmp_path):
    (tmp_path / "a.tsv").write_text("subject_id\tpredicate_id\tobject_id\nX:1\tskos:exactMatch\tX:2\n")
    terms = Ontology.from_frames(
        pl.DataFrame({"id": ["X:1", "X:2"], "text": "ear", "scope": "label"}), name="X"
    )
    write_mappings(read_mapping_file(tmp_path / "a.tsv").mappings(terms), str(tmp_path / "a.rdf"))
    assert [id[-3:] for id in read_mappings(tmp_path / "a.rdf").select("subject_id", "id").row(0)] == [
        "X_1",
        "X_2",
    ]


ALIGNMENT = """<?xml version="1.0"?><!DOCTYPE rdf:RDF [<!ENTITY b "http://b#">]>
<rdf:RDF xmlns="http://knowledgeweb.semanticweb.org/heterogeneity/alignment"
  xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Alignment>
<map><Cell><measure rdf:datatype="xsd:float">0.5</measure><relation>&lt;</relation>
  <entity2 rdf:resource="&b;1"/><entity1 rdf:resource="http://a#1"/></Cell></map>
<map><Cell><entity1 rdf:resource="http://a#2"/><entity2 rdf:resource="&b;2"/>
  <relation>%</relation></Cell></map>
</Alignment></rdf:RDF>"""


def test_oaei(read):
    assert read("a.rdf", ALIGNMENT, "subject_id text id relation rejected confidence") == [
        ("http://a#1", None, "http://b#1", "broader", False, 0.5),
        ("http://a#2", None, "http://b#2", None, True, None),
    ]


def test_bio_ml(read):
    content = "SrcEntity\tTgtEntity\tScore\nhttp://a#1\thttp://b#1\t1.0\nhttp://a#1\thttp://b#2\t1.0\n"
    assert read("a.tsv", content, "row id rank score") == [
        (0, "http://b#1", 1, 1.0),
        (0, "http://b#2", 1, 1.0),
    ]


def test_usagi(read):
    content = """sourceCode,sourceName,matchScore,mappingStatus,equivalence,conceptId,conceptName
1,gout,0.9,APPROVED,EQUAL,11,Gout
2,acne,0.5,UNCHECKED,NARROWER,12,Acne vulgaris
3,tea,0,APPROVED,UNMATCHED,0,Unmapped
4,skip,0.1,IGNORED,UNREVIEWED,13,Skin
"""
    assert read("a.csv", content, "subject_id text id label relation status") == [
        ("1", "gout", "11", "Gout", "exact", "accept"),
        ("2", "acne", "12", "Acne vulgaris", None, "review"),
        ("3", "tea", None, None, None, "none fits"),
    ]


def test_usagis_decisions_and_further_columns_are_kept(tmp_path):
    (
        tmp_path / "a.csv"
    ).write_text("""sourceCode,sourceName,ADD_INFO:ward,mappingStatus,statusSetBy,statusSetOn,conceptId
0,skip,A,IGNORED,Ann,1700000000000,13
1,gout,B,APPROVED,Ann,1700000000000,11
2,acne,C,FLAGGED,Ann,0,12
""")
    file = read_mapping_file(tmp_path / "a.csv")
    assert file.table.rows() == [("1", "gout", "B"), ("2", "acne", "C")]
    assert file.lines.select("reviewer", "date").rows() == [("Ann", "2023-11-14T22:13:20Z"), (None, None)]


def test_text2term(read):
    content = """# Target Ontology: efo.owl
# Of 2 entries, 1 were mapped
Source Term ID,Source Term,Mapped Term Label,Mapped Term CURIE,Mapped Term IRI,Mapping Score,Tags
r1,gout,gout,X:1,http://x/1,0.9,None
r1,gout,goitre,,http://y/2,0.4,None
r2,tea,,,,0,['unmapped']
"""
    assert read("a.csv", content, "row id chosen rank status score confidence") == [
        (0, "X:1", True, 1, "review", 0.9, None),
        (0, "http://y/2", False, 2, "review", 0.4, None),
        (1, None, True, 1, "review", None, None),
    ]


def test_a_curators_table(read):
    content = """Trait;EFO id;EFO label;Mapping type
gout and acne;EFO_0000001, HP:0000002;gout|acne;Broad
not done yet;;;
knee pain;EFO:0000003||EFO:0000003;pain, knee;? Broad
tea;none;;
"""
    with pytest.warns(TermkinWarning, match="skipped 1 row"):
        assert read("a.csv", content, "row text id label relation rank") == [
            (0, "gout and acne", "EFO_0000001", "gout", "broader", 1),
            (0, "gout and acne", "HP:0000002", "acne", "broader", 1),
            (2, "knee pain", "EFO:0000003", None, None, 1),
            (3, "tea", None, None, None, 1),
        ]


def test_two_columns_of_ids_need_a_choice(read):
    content = "trait,old,new\ngout,X:1,X:2\n"
    with pytest.raises(InputError, match="which column holds the term ids"):
        read("a.csv", content)
    assert read("a.csv", content, "id", id_column="NEW") == [("X:2",)]


LAUGHS = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ALIGNMENT[:-30], "cannot be read as XML"),
        ("<html><body>404</body></html>", "not an OAEI alignment"),
        ("<a>" * 1000, "nested"),
        (f'<!DOCTYPE a [<!ENTITY e0 "ha">{LAUGHS}]><Alignment>&e10;</Alignment>', "amplification"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "a.rdf">]><Alignment>&e;</Alignment>', "undefined entity"),
    ],
    ids=["cut", "page", "deep", "expansion", "outside"],
)
def test_bad_xml(read, content, message):
    with pytest.raises(InputError, match=message):
        read("a.rdf", content)


def test_real_gold(data):
    paper = read_mappings(data / "traits/paper/ukb_1191.tsv")
    assert dict(paper["relation"].value_counts().rows()) == {
        "exact": 603,
        "broader": 527,
        "narrower": 47,
        None: 14,
    }
    with pytest.warns(TermkinWarning, match="skipped 1 row"):
        master = read_mappings(data / "traits/paper/UK_Biobank_master_file.tsv")
    assert master.select("row", "id").rows()[:2] == [(0, "EFO_0004264"), (0, "EFO_0009431")]
    assert master["row"].n_unique() == 1564
