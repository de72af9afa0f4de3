"""Every way of writing mappings, and reading them back."""

import csv
import json
import os
import shutil
import subprocess
import sysconfig
from dataclasses import replace

import openpyxl
import polars as pl
import pyoxigraph
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termkin.errors import InputError
from termkin.formats.mappings import FORMATS, check_output, read_mapping_file, read_mappings, write_mappings
from termkin.formats.tables import read_table
from termkin.ontology import Ontology, Source
from termkin.results import ANSWER_SCHEMA, DECISION_SCHEMA, MATCH_SCHEMA, Mappings

TABLES = ["csv", "tsv", "xlsx", "parquet", "jsonl"]
OBO = "http://purl.obolibrary.org/obo/"
TOY = Source("toy", "2026-03-01", f"{OBO}toy.owl")


def match(answer, number, label, relation, confidence, *, chosen=True, span=(None, None)):
    return {
        "answer": answer,
        "chosen": chosen,
        "id": f"TOY:{number}",
        "label": label,
        "iri": f"{OBO}TOY_{number}",
        "ontology": "toy",
        "matched_name": label,
        "matched_scope": "label",
        "score": 0.75,
        "relation": relation,
        "confidence": confidence,
        "span_start": span[0],
        "span_end": span[1],
    }


def build(answers, matches, rows=None):
    return Mappings(
        pl.Series(range(len(answers)) if rows is None else rows, dtype=pl.UInt32),
        pl.DataFrame(answers, ANSWER_SCHEMA, orient="row"),
        pl.DataFrame(matches, MATCH_SCHEMA),
        (TOY,),
        "default",
    )


MAPPINGS = build(
    [
        ("early syphilis", "accept", "close to a name"),
        ("asthma & gout", "accept", "two things"),
        ("tea intake", "none fits", "nothing is close"),
        ("chest infection", "review", "two terms are close"),
        ("", "none fits", "empty"),
    ],
    [
        match(0, 1, "syphilis", "broader", 0.9),
        match(0, 2, "yaws", "related", 0.05, chosen=False),
        match(1, 3, "asthma", "exact", 0.99, span=(0, 6)),
        match(1, 4, "gout", "exact", 0.98, span=(9, 13)),
        match(2, 5, "tear", "related", 0.01, chosen=False),
        match(3, 6, "pneumonia", "narrower", 0.5),
    ],
    rows=[0, 1, 2, 0, 4, 3],
)
TABLE = pl.DataFrame(
    {"code": ["007", "A 1", "NA", "007", None, "B/2"], "trait": [answer.text or None for answer in MAPPINGS]}
)


WHEN = "2026-03-02T09:30:00Z"
ORCID = "orcid:0000-0000-0000-0000"
REVIEWED = replace(
    MAPPINGS,
    decisions=pl.DataFrame(
        [("Ann", WHEN, "=checked; twice"), (ORCID, WHEN, None), ("Bo", WHEN, None), *[(None,) * 3] * 2],
        DECISION_SCHEMA,
        orient="row",
    ),
    rejections=pl.DataFrame(
        [match(3, 7, "pleurisy", "exact", None), match(2, 8, "teeth", "exact", None)], MATCH_SCHEMA
    ).with_columns(reviewer=pl.lit("Cy"), date=pl.lit(WHEN), comment=pl.lit(None, pl.String)),
)


def with_matches(**columns):
    return replace(MAPPINGS, matches=MAPPINGS.matches.with_columns(**columns))


def written(folder, name, mappings=MAPPINGS, **options):
    write_mappings(mappings, folder / name, **({"table": TABLE} | options))
    return folder / name


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader((line for line in file if line[0] != "#"), delimiter=delimiter))


@pytest.mark.parametrize("kind", TABLES)
def test_the_table_keeps_its_rows_and_gains_the_answer(tmp_path, kind):
    path = written(tmp_path, f"out.{kind}")
    frame = read_table(path)
    assert frame.select("code", "trait").equals(TABLE)
    assert frame["term_id"].to_list() == ["TOY:1", "TOY:3", None, "TOY:1", None, "TOY:6"]
    assert frame["candidate_1_id"].to_list() == ["TOY:2", None, "TOY:5", "TOY:2", None, None]
    assert frame.select("term_part", "term_2_id", "term_2_part").row(1) == ("asthma", "TOY:4", "gout")
    assert frame.select("relation", "confidence", "score").row(0) == ("broader", "0.9", "0.75")
    assert set(frame["ontology_release"]) == {"2026-03-01"}
    assert read_mappings(path).select("row", "id", "chosen", "rank", "status").rows()[:6] == [
        (0, "TOY:1", True, 1, "accept"),
        (0, "TOY:2", False, 2, "accept"),
        (1, "TOY:3", True, 1, "accept"),
        (1, "TOY:4", True, 2, "accept"),
        (2, None, True, 1, "none fits"),
        (2, "TOY:5", False, 2, "none fits"),
    ]


def test_standard_output_is_tsv(capsys):
    write_mappings(MAPPINGS, None)
    lines = [line.split("\t")[:3] for line in capsys.readouterr().out.splitlines()]
    assert lines[:2] == [["text", "term_id", "term_label"], ["early syphilis", "TOY:1", "syphilis"]]


def test_no_column_is_overwritten_and_the_latest_answer_is_read(tmp_path):
    table = TABLE.with_columns(STATUS=pl.lit("mine"))
    once = read_table(written(tmp_path, "once.csv", table=table))
    assert once.select(table.columns).equals(table)
    assert once["termkin_status"][0] == "accept"
    twice = written(tmp_path, "twice.csv", with_matches(id=pl.lit("TOY:9")), table=once)
    assert read_table(twice).select(once.columns).equals(once)
    assert set(read_mappings(twice)["id"]) == {"TOY:9", None}


def test_the_column_of_texts_is_named_only_where_a_reader_would_miss_it(tmp_path):
    assert "mapped_column" not in read_table(written(tmp_path, "out.csv")).columns
    table = TABLE.rename({"trait": "Q2"}).with_columns(trait=pl.lit("a misleading column"))
    file = read_mapping_file(written(tmp_path, "out.csv", table=table))
    assert (file.column, file.lines["text"][0]) == ("Q2", "early syphilis")
    assert file.table.equals(table)


def test_rows_keep_their_order_across_batches(tmp_path):
    many = replace(MAPPINGS, rows=pl.Series([3, 0, 2] * 7_000, dtype=pl.UInt32))
    for kind in ("tsv.gz", "parquet", "xlsx"):
        frame = read_table(written(tmp_path, f"out.{kind}", many, table=None))
        assert frame["term_id"].to_list() == ["TOY:6", "TOY:1", None] * 7_000


def test_text_never_becomes_a_formula(tmp_path):
    cells = ["=1+1", "@SUM(A1)", "-1", "+ve test", "'=kept", "<r>&</r>"]
    table = TABLE.with_columns(pl.Series("=head", cells))
    escaped = [row["'=head"] for row in rows_of(written(tmp_path, "out.csv", table=table))]
    assert escaped == ["'=1+1", "'@SUM(A1)", "-1", "'+ve test", "''=kept", "<r>&</r>"]
    assert read_table(tmp_path / "out.csv")["=head"].to_list() == cells
    column = openpyxl.load_workbook(written(tmp_path, "out.xlsx", table=table)).active["C"]
    assert [(cell.value, cell.data_type) for cell in column] == [(cell, "s") for cell in ["=head", *cells]]


def test_a_workbook_has_numbers_as_numbers_and_a_fixed_header(tmp_path):
    table = TABLE.with_columns(note=pl.lit(" _x0041_\x01 "), flag=True, ratio=float("nan"))
    sheet = openpyxl.load_workbook(written(tmp_path, "out.xlsx", table=table)).active
    first = {title.value: cell.value for title, cell in zip(sheet[1], sheet[2], strict=True)}
    assert [first[name] for name in ("code", "flag", "ratio", "confidence")] == ["007", True, None, 0.9]
    assert (sheet.freeze_panes, sheet["B1"].font.bold, sheet["B2"].font.bold) == ("A2", True, False)
    assert read_table(tmp_path / "out.xlsx")["note"][0] == " _x0041_  "
    empty = written(tmp_path, "out.xlsx", build([], []), table=table.clear().with_columns(void=None))
    assert read_table(empty).shape == (0, 16)


def test_sssom_has_each_text_once_best_first(tmp_path):
    rows = rows_of(written(tmp_path, "out.sssom.tsv"), "\t")
    assert [(row["subject_label"], row["predicate_id"], row["object_id"]) for row in rows] == [
        ("early syphilis", "skos:broadMatch", "TOY:1"),
        ("early syphilis", "skos:relatedMatch", "TOY:2"),
        ("asthma & gout", "skos:exactMatch", "TOY:3"),
        ("asthma & gout", "skos:exactMatch", "TOY:4"),
        ("tea intake", "skos:exactMatch", "sssom:NoTermFound"),
        ("tea intake", "skos:relatedMatch", "TOY:5"),
        ("chest infection", "skos:narrowMatch", "TOY:6"),
    ]
    assert {(row["object_source"], row["object_source_version"]) for row in rows} == {
        ("obo:toy.owl", TOY.release)
    }
    alone = replace(MAPPINGS, rows=MAPPINGS.rows[-1:])
    assert rows_of(written(tmp_path, "b.sssom.tsv", alone, table=None), "\t")[0] == rows[-1]


ODD_IDS = ["http://mouse.owl#MA_1", "K55.1", "my code", "NO:4", "urn:x:5", "EFO:0000006"]


def test_sssom_makes_a_curie_of_any_id_and_gives_it_back(tmp_path):
    path = written(
        tmp_path, "out.sssom.tsv", with_matches(id=pl.Series(ODD_IDS), iri=pl.lit(None, pl.String))
    )
    assert read_mappings(path)["id"].drop_nulls().to_list() == ODD_IDS


SSSOM = shutil.which("sssom", path=sysconfig.get_path("scripts")) or shutil.which("sssom")


@pytest.mark.skipif(not SSSOM, reason="sssom-py is not installed")
def test_sssom_py_validates_and_keeps_every_row(tmp_path):
    odd = with_matches(id=pl.Series(ODD_IDS), iri=pl.lit(None, pl.String))
    path = written(tmp_path, "out.sssom.tsv", replace(REVIEWED, matches=odd.matches), code_column="code")
    subprocess.run([SSSOM, "validate", path], check=True)
    subprocess.run([SSSOM, "parse", path, "-o", tmp_path / "parsed.tsv"], check=True)
    assert len(rows_of(tmp_path / "parsed.tsv", "\t")) == 9


def test_oaei_is_rdf_with_only_the_chosen_terms(tmp_path):
    path = written(tmp_path, "out.rdf", code_column="CODE")
    triples = list(pyoxigraph.parse(path=path, format=pyoxigraph.RdfFormat.RDF_XML))
    assert [t.object.value for t in triples if t.predicate.value.endswith("#relation")] == [
        "<",
        "=",
        "=",
        ">",
    ]
    assert read_mappings(path).select("subject_id", "text", "id", "relation", "status", "confidence").row(
        -1
    ) == (
        "urn:termkin:code:B%2F2",
        "chest infection",
        f"{OBO}TOY_6",
        "narrower",
        "review",
        0.5,
    )


@pytest.mark.parametrize(
    ("format", "key", "broader", "narrower"),
    [
        ("fhir-r4", "equivalence", "wider", "narrower"),
        ("fhir-r5", "relationship", "source-is-narrower-than-target", "source-is-broader-than-target"),
    ],
)
def test_fhir_directions(tmp_path, format, key, broader, narrower):
    (group,) = json.loads(written(tmp_path, "out.json", format=format, code_column="code").read_text())[
        "group"
    ]
    syphilis, both, tea, infection = group["element"]
    assert (syphilis["code"], syphilis["display"]) == ("007", "early syphilis")
    assert [(target["code"], target[key]) for target in syphilis["target"]] == [("TOY:1", broader)]
    assert [target[key] for target in both["target"]] == ["equivalent", "equivalent"]
    assert infection["target"][0][key] == narrower
    assert "status: review" in infection["target"][0]["comment"]
    assert tea["target"][0][key] == "unmatched" if format == "fhir-r4" else tea["noMap"]


def test_fhir_has_a_group_for_each_ontology(tmp_path):
    mappings = with_matches(ontology=pl.Series(["toy"] * 5 + ["other"]))
    mappings = replace(mappings, sources=(TOY, Source("unused", "1"), Source("other", "7")))
    groups = json.loads(written(tmp_path, "out.json", mappings, format="fhir-r4").read_text())["group"]
    assert [(group["targetVersion"], len(group["element"])) for group in groups] == [
        ("2026-03-01", 3),
        ("7", 1),
    ]


def test_omop(tmp_path):
    concepts = with_matches(id=pl.col("id").str.replace("TOY", "OMOP"))
    path = written(
        tmp_path, "out.csv", concepts, format="omop", code_column="code", vocabularies={"OMOP:1": "SNOMED"}
    )
    assert path.read_text().splitlines()[1:] == [
        "007,0,termkin,early syphilis,1,SNOMED,1970-01-01,2099-12-31,",
        "A 1,0,termkin,asthma & gout,3,toy,1970-01-01,2099-12-31,",
        "A 1,0,termkin,asthma & gout,4,toy,1970-01-01,2099-12-31,",
        "NA,0,termkin,tea intake,0,None,1970-01-01,2099-12-31,",
        "B/2,0,termkin,chest infection,0,None,1970-01-01,2099-12-31,",
    ]
    assert read_mappings(path)["id"].to_list() == ["1", "3", "4", None, None]
    with pytest.raises(InputError, match="TOY:1 is not one"):
        written(tmp_path, "out.csv", format="omop")


@pytest.mark.parametrize(
    "format", [format for format in FORMATS if format not in ("bioml", "omop", "xlsx", "parquet")]
)
def test_the_release_is_recorded(tmp_path, format):
    assert TOY.release in written(tmp_path, "out", format=format).read_text()


@pytest.mark.parametrize("format", FORMATS)
def test_texts_without_any_match_are_written(tmp_path, format):
    path = written(tmp_path, "out", build([("tea", "none fits", "")], []), table=None, format=format)
    assert read_mappings(path).select("text", "id").rows() == (
        [] if format in ("oaei", "bioml") else [("tea", None)]
    )


@pytest.mark.parametrize("format", ["csv", "sssom", "oaei", "fhir-r4", "fhir-r5"])
def test_a_raw_score_is_no_confidence_and_an_unknown_relation_is_not_exact(tmp_path, format):
    raw = with_matches(relation=pl.lit(None, pl.String), confidence=pl.lit(None, pl.Float64))
    path = written(tmp_path, "out", raw, format=format)
    if format.startswith("fhir"):
        assert not any(word in path.read_text() for word in ("equivalent", "confidence"))
    else:
        lines = read_mappings(path).drop_nulls("id")
        assert set(lines.select("relation", "confidence", "score").rows()) == {(None, None, 0.75)}


TERMS = Ontology.from_frames(
    pl.DataFrame({"id": [f"TOY:{n}" for n in range(1, 8)], "text": list("abcdefg"), "scope": "label"})
)


@pytest.mark.parametrize("format", [format for format in FORMATS if format not in ("bioml", "omop")])
def test_decisions_and_rejections_come_back(tmp_path, format):
    back = read_mapping_file(written(tmp_path, "out", REVIEWED, format=format)).mappings(TERMS)
    texts = back.answers["text"]
    assert {
        answer.text: (answer.status, [term.id for term in answer.terms]) for answer in back if answer.text
    } == {
        "early syphilis": ("accept", ["TOY:1"]),
        "asthma & gout": ("accept", ["TOY:3", "TOY:4"]),
        "tea intake": ("none fits", []),
        "chest infection": ("review", ["TOY:6"]),
    }
    rejected = dict(zip(texts.gather(back.rejections["answer"]), back.rejections["id"], strict=True))
    assert rejected == {"tea intake": "TOY:8", "chest infection": "TOY:7"}
    if format != "text2term":
        decisions = dict(zip(texts, back.decisions.rows(), strict=True))
        date = WHEN[:10] if format == "sssom" else WHEN
        assert decisions["early syphilis"] == ("Ann", date, "=checked; twice")
        assert decisions["asthma & gout"] == (ORCID, date, None)
        assert decisions["chest infection"] == (None, None, None)
        assert set(back.rejections["reviewer"]) == {"Cy"}
        assert [term.span for term in back[texts.index_of("asthma & gout")].terms] == [(0, 6), (9, 13)]


def test_sssom_marks_what_people_decided(tmp_path):
    rows = rows_of(written(tmp_path, "out.sssom.tsv", REVIEWED), "\t")
    columns = ("object_id", "predicate_modifier", "mapping_justification", "reviewer_label", "mapping_date")
    manual, machine = "semapv:ManualMappingCuration", "semapv:CompositeMatching"
    assert [tuple(row[column] for column in columns) for row in rows[4:]] == [
        ("sssom:NoTermFound", "", manual, "Bo", WHEN[:10]),
        ("TOY:8", "Not", manual, "Cy", WHEN[:10]),
        ("TOY:5", "", machine, "", ""),
        ("TOY:6", "", machine, "", ""),
        ("TOY:7", "Not", manual, "Cy", WHEN[:10]),
    ]


@pytest.mark.parametrize("format", ["bioml", "omop"])
def test_a_format_that_cannot_say_no_leaves_rejected_terms_out(tmp_path, format):
    concept = pl.col("id").str.replace("TOY", "OMOP")
    mappings = replace(
        REVIEWED,
        matches=REVIEWED.matches.with_columns(concept, relation=pl.lit("exact")),
        rejections=REVIEWED.rejections.with_columns(concept),
    )
    ids = read_mappings(written(tmp_path, "out", mappings, format=format))["id"].drop_nulls()
    assert [each[-1] for each in ids] == ["1", "3", "4", "6"]


def test_the_users_own_columns_come_back_even_if_named_like_a_decisions(tmp_path):
    table = TABLE.with_columns(decided_by=pl.lit("the board"))
    file = read_mapping_file(written(tmp_path, "out.csv", table=table))
    assert file.table.equals(table)
    assert (file.column, file.lines["reviewer"].count()) == ("trait", 0)
    file = read_mapping_file(written(tmp_path, "out.csv", REVIEWED, table=table))
    assert file.table.equals(table)
    assert file.mappings(TERMS).rows.to_list() == [0, 1, 2, 0, 3, 4]


@pytest.mark.parametrize("name", ["out.sssom.tsv", "out.rdf"])
def test_the_users_own_codes_come_back(tmp_path, name):
    file = read_mapping_file(written(tmp_path, name, code_column="code"))
    assert file.table[file.code_column].gather([0, 1, -1]).to_list() == ["007", "A 1", "B/2"]


def test_what_only_some_jobs_say_is_written(tmp_path):
    mappings = with_matches(differences=pl.lit("unit: kg, lb"))
    mappings = replace(mappings, details=pl.DataFrame({"parent_labels": ["a", "b", "drinking", "d", None]}))
    frame = read_table(written(tmp_path, "out.csv", mappings))
    assert frame.select("parent_labels", "candidate_1_differences").row(2) == ("drinking", "unit: kg, lb")
    assert read_mappings(tmp_path / "out.csv").select("text", "differences").row(0) == (
        "early syphilis",
        "unit: kg, lb",
    )
    rows = rows_of(written(tmp_path, "out.sssom.tsv", mappings), "\t")
    assert [row["ext_parent_labels"] for row in rows] == ["a", "", "b", "", "drinking", "", "d"]


TEXTS = st.text(
    st.sampled_from("ab 1,;|\t\n\"'\\=+-@#<>&é中😀")
    | st.characters(codec="utf-8", exclude_categories=["Cc", "Cn"]),
    min_size=1,
    max_size=12,
).filter(str.strip)


@pytest.mark.parametrize(
    "name", [*(f"out.{kind}" for kind in TABLES), "out.sssom.tsv", "out.rdf", "text2term", "fhir-r4"]
)
@settings(max_examples=12)
@given(texts=st.lists(TEXTS, min_size=1, max_size=5, unique=True), label=TEXTS)
def test_round_trip(tmp_path_factory, name, texts, label):
    matches = [match(answer, answer, label, "exact", 0.5) for answer in range(len(texts))]
    mappings = build([(text, "review", "why") for text in texts], matches)
    format = None if "." in name else name
    path = written(tmp_path_factory.mktemp("trip"), name, mappings, table=None, format=format)
    assert read_mappings(path).select("text", "label", "status").rows() == [
        (text, label, "review") for text in texts
    ]


def test_a_failed_write_leaves_the_earlier_output_whole(tmp_path):
    before = written(tmp_path, "out.xlsx").read_bytes()
    with pytest.raises(InputError, match="32,767 characters"):
        written(tmp_path, "out.xlsx", table=TABLE.with_columns(note=pl.lit("x" * 40_000)))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_an_output_never_replaces_an_input(tmp_path):
    source = written(tmp_path, "in.csv")
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="would replace an input"):
            check_output(tmp_path / name, ["efo", None, source])
    with pytest.raises(InputError, match="would replace an input"):  # It is read with the table of terms.
        check_output(written(tmp_path, "in_edges.csv"), [source])
    check_output(written(tmp_path, "earlier.csv"), ["efo", source])
    check_output(tmp_path / "new" / "folder" / "OUT.CSV", [source])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.docx", {}, "end the name with"),
        ("out.json", {}, "fhir-r4"),
        ("out.csv", {"format": "word"}, "no format 'word'"),
        ("out.xlsx", {"format": "fhir-r4"}, "the name says xlsx"),
        ("out.xlsx", {"rows": 2_000_000}, "1,048,575 rows"),
        ("", {"format": "csv"}, "folder"),
    ],
)
def test_outputs_refused_before_the_work(tmp_path, name, options, message):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [], **options)
