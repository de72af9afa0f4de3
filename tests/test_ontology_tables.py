"""Term and edge tables, UMLS and OMOP."""

import gzip
import logging
import shutil
from itertools import pairwise
from pathlib import Path

import polars as pl
import pytest

from termkin import InputError, TermkinWarning
from termkin.formats.ontologies import load
from termkin.ontology import Scope, Source, Synonym

SAMPLES = Path(__file__).parent / "samples" / "ontologies"
pytestmark = pytest.mark.filterwarnings("error::termkin.TermkinWarning")


def labels(ontology):
    return ontology.terms["label"].filter(ontology.live).to_list()


def write(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.parametrize("form", ["csv", "semicolons", "parquet", "jsonl"])
def test_a_term_table(tmp_path, form):
    table, path = pl.read_csv(SAMPLES / "lungs.csv", infer_schema=False), tmp_path / f"lungs.{form}"
    if form == "semicolons":
        path.write_text("Our lung terms\n\n" + table.write_csv(separator=";"), "utf-16")
    else:
        getattr(table, f"write_{form.replace('jsonl', 'ndjson')}")(path)
    ontology = load(path)
    assert ontology.terms["id"].to_list() == ["L1", "L2", "L3", "007"]
    assert ontology["007"].parents == ("L2", "L3")
    assert ontology["L2"].definition == "Airways that narrow, in attacks."
    assert [name.text for name in ontology["L2"].synonyms] == ["bronchial asthma", "wheezy chest"]
    assert ontology["L3"].synonyms == (Synonym("NA", Scope.SYNONYM),)
    assert ontology.sources[0].name == "lungs"
    assert ontology.sources[0].release.startswith("sha256:")


def test_lists_and_parents_as_people_type_them(tmp_path):
    text = 'Code,Name,Synonyms,Parent\nA,"Fever, any",hot; pyrexia,\nB,Rash,,\n'
    text += 'C,Measles,,"A, B"\nD,Ague,,"Fever, any"\n'
    ontology = load(write(tmp_path / "mine.csv", text))
    assert [name.text for name in ontology["A"].synonyms] == ["hot", "pyrexia"]
    assert (ontology["C"].parents, ontology["D"].parents) == (("A", "B"), ("A",))


def test_atom_rows_and_a_filter_by_source(tmp_path):
    rows = 'source\tid\tkind\ttext\nA\tA:1\texact\t"hot\nA\tA:1\tlabel\tfever\nB\tB:1\tlabel\t5" rash\n'
    write(tmp_path / "parents.tsv", "child\tparent\nA:1\tB:1\n")
    path = write(tmp_path / "atoms.tsv", rows)
    assert labels(load(path)) == ["fever", '5" rash']
    assert load(path)["A:1"].synonyms == (Synonym('"hot', Scope.EXACT),)
    assert load(path, sources="a").terms["id"].to_list() == ["A:1"]
    with pytest.raises(InputError, match="no term"):
        load(path, sources="C")


@pytest.mark.parametrize(
    ("terms", "edges"),
    [
        ("efo_nodes.tsv.gz", "efo_edges.tsv.gz"),
        ("old.tsv.gz", "old_parents.tsv.gz"),
        ("Terms.tsv", "Edges.txt"),
    ],
)
def test_edges_are_found_beside_their_terms(tmp_path, caplog, terms, edges):
    write(tmp_path / terms, "id\tlabel\nEFO_1\tlung\nEFO_2\talveolus\nEFO_3\tleft lung\n")
    write(tmp_path / edges, "child\trelation\tparent\nEFO:2\tpart_of\tEFO:1\nEFO:3\tIs a\tEFO:1\n")
    write(tmp_path / "new.tsv", "text\tgold\nlobe\tNEW\n")
    with caplog.at_level(logging.INFO, "termkin"):
        for ontology in (load(tmp_path / terms), load(tmp_path)):
            assert ontology.links.rows() == [(1, "part_of", 0), (2, "is_a", 0)]
    assert edges in caplog.text


def test_edges_that_are_named_take_part_in_the_fingerprint(tmp_path):
    terms, edges = write(tmp_path / "a.csv", "id,label\n1,lung\n2,organ\n"), tmp_path / "b.csv"
    first = load(terms, edges=write(edges, "child,parent\n1,2\n"))
    second = load(terms, edges=write(edges, "child,parent\n2,1\n"))
    assert (first["1"].parents, second["1"].parents) == (("2",), ())
    assert len({first.fingerprint, second.fingerprint, load(terms).fingerprint}) == 3


def test_a_row_without_an_id_is_reported(tmp_path):
    with pytest.warns(TermkinWarning, match="row 2: "):
        assert labels(load(write(tmp_path / "a.csv", "id,label\n1,lung\n,liver\n"))) == ["lung"]


def test_a_table_of_something_else_has_its_columns_listed(tmp_path):
    with pytest.raises(InputError, match=r"a\.csv: .*'trait', 'cases'"):
        load(write(tmp_path / "a.csv", "trait,cases\nasthma,12\n"))


def test_umls():
    umls = load(SAMPLES / "umls")
    assert umls.sources == (Source("umls", "2026AA"),)
    assert labels(umls) == ["Lung disease", "Asthma", 'Spacer, 4" tube']
    asthma = umls["C9000002"]
    assert asthma.id == "UMLS:C9000002"
    assert set(asthma.synonyms) == {
        Synonym("Bronchial asthma", Scope.EXACT),
        Synonym("BA", Scope.EXACT, "abbreviation"),
    }
    assert asthma.definition == "Airways that narrow in attacks."
    assert asthma.annotations == {"xref": ("BETA:b2", "ALPHA:a2"), "semantic_type": ("Disease or Syndrome",)}
    assert umls.links.rows() == [(1, "is_a", 0)]


def test_omop():
    omop = load(SAMPLES / "omop" / "CONCEPT.csv")
    assert omop.sources == (Source("omop", "v5.0 15-JAN-26"),)
    assert labels(omop) == ["Lung disease", "Asthma", '"Volume" spacer']
    assert omop["902"].synonyms == (Synonym("Bronchial asthma", Scope.SYNONYM),)
    assert omop["902"].annotations["vocabulary_id"] == ("Alpha",)
    assert omop.links.rows() == [(1, "is_a", 0)]
    assert omop.current(omop.positions(["OMOP:903", "OMOP:904"])).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("folder", "filters", "expected"),
    [
        ("umls", {"sources": ["beta"]}, ["Bronchial asthma", 'Spacer, 4" tube']),
        ("umls", {"types": "T074"}, ['Spacer, 4" tube']),
        ("umls", {"types": "Disease or Syndrome", "sources": "BETA"}, ["Bronchial asthma"]),
        ("umls", {"language": "fr"}, ["Asthme"]),
        ("umls", {"language": "FRE"}, ["Asthme"]),
        ("omop", {"types": ["Device"]}, ['"Volume" spacer']),
        ("omop", {"types": ["Disorder"]}, ["Lung disease", "Asthma"]),
        ("omop", {"sources": "Beta"}, ["Asthma, unspecified"]),
    ],
)
def test_filters(folder, filters, expected):
    assert labels(load(SAMPLES / folder, **filters)) == expected


def test_a_filter_that_cannot_apply_is_refused():
    with pytest.raises(InputError, match="no term passes"):
        load(SAMPLES / "umls", sources="DELTA")
    with pytest.raises(InputError, match="filtered by source"):
        load(SAMPLES / "lungs.obo", sources="LUNG")


def test_a_short_rrf_line_costs_itself(tmp_path):
    rows = (SAMPLES / "umls" / "MRCONSO.RRF").read_text().splitlines()
    path = write(tmp_path / "MRCONSO.RRF.gz", "\r\n".join([rows[0], rows[1][:20], *rows[2:]]))
    with pytest.warns(TermkinWarning, match="line 2: "):
        assert load(path)["C9000002"].synonyms == (Synonym("BA", Scope.EXACT, "abbreviation"),)


def test_umls_loads_without_a_hierarchy_that_is_past_the_limits(tmp_path):
    ids = [f"C{number:07}" for number in range(300)]
    write(tmp_path / "MRCONSO.RRF", "".join(f"{id}|ENG|P||PF||Y|||||A|PT|1|name|0|N||\n" for id in ids))
    write(tmp_path / "MRREL.RRF", "".join(f"{a}|||CHD|{b}||||||A||||N||\n" for a, b in pairwise(ids)))
    with pytest.warns(TermkinWarning, match="without is-a links"):
        umls = load(tmp_path)
    assert (umls.live.sum(), len(umls.links)) == (300, 0)


def test_omop_as_a_database_exports_it(tmp_path):
    folder = shutil.copytree(SAMPLES / "omop", tmp_path / "export")
    for path in folder.iterdir():
        table = pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False)
        table.rename(str.upper).write_csv(path)
    exported, downloaded = load(folder), load(SAMPLES / "omop")
    assert exported.terms.equals(downloaded.terms)
    assert exported.names.equals(downloaded.names)
