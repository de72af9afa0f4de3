import json
from pathlib import Path

import polars as pl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from termkin import InputError, Mapper, TermkinWarning, load
from termkin.curation.migration import Outcome, migrate
from termkin.formats.mappings import read_mappings, write_mappings
from termkin.formats.tables import read_table

SAMPLES = Path(__file__).parent / "samples" / "migration"
OLD, NEW, TRAITS = SAMPLES / "old.obo", SAMPLES / "new.obo", SAMPLES / "traits.csv"
OBO = "http://purl.obolibrary.org/obo/"
DIABETES = "MONDO:0005015"


def ward(number):
    return f"WARD:{number:07}"


@pytest.fixture(scope="module")
def new():
    return Mapper(NEW, method="fast")


@pytest.fixture
def saved(tmp_path):
    def save(name, *lines):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return tmp_path / name

    return save


def rewritten(migration, path, **options):
    migration.write(path, **options)
    return path


def test_each_kind_of_change_has_its_outcome(new, saved):
    cases = [
        ("wheezing disorder", ward(2), "unchanged", ward(2), None),
        ("high blood sugar", ward(3), "replaced", DIABETES, None),
        ("coronary thrombosis", ward(4), "merged", ward(5), None),
        ("swollen ankles", ward(6), "obsolete", ward(6), ward(21)),
        ("conduction defect", ward(7), "split", ward(7), ward(22)),
        ("renal calculi", ward(8), "dangling", ward(8), ward(24)),
        ("wrist fracture", ward(9), "better term", ward(9), ward(25)),
        ("learning difficulty", ward(10), "revised", ward(10), None),
        ("tuberculosis of lung", ward(12), "dangling", ward(12), ward(27)),
        ("dead heart muscle", ward(13), "replaced", ward(5), None),
        ("item 7", ward(50), "dangling", ward(50), ward(28)),
        ("insomnia", "none", "better term", None, ward(28)),
        ("favourite colour", "none", "no term", None, None),
        ("tall", "HP:0000098", "other ontology", "HP:0000098", None),
        ("not mapped yet", "", "skipped", None, None),
    ]
    path = saved("in.csv", "trait,term_id", *(f"{text},{id}" for text, id, *_ in cases))
    with pytest.warns(TermkinWarning, match="skipped 1 row"):
        migration = migrate(path, new, old=OLD)
    rows = migration.to_polars().with_columns(pl.col("suggested_ids").str.split("|").list.first())
    assert rows.select("outcome", "ids", "suggested_ids").rows() == [case[2:] for case in cases]
    assert "WARD:0000099" in rows["note"][8]
    assert rows["note"][7] == "WARD:0000010 (mental retardation) is now called intellectual disability"
    assert sum(migration.counts().values()) == len(migration) == len(cases)


def test_the_old_release_tells_revisions_and_which_terms_the_curators_passed_over(new, saved):
    path = saved("in.csv", "trait,term_id", f"podagra,{ward(11)}", f"migraine,{ward(15)}")
    assert migrate(path, new).to_polars()["outcome"].to_list() == ["unchanged", "better term"]
    rows = migrate(path, new, old=load(OLD)).to_polars()
    assert rows["outcome"].to_list() == ["revised", "unchanged"]
    assert rows["note"][0] == "WARD:0000011 (gout) has another definition; it has other parents"


def test_a_more_general_term_is_better_only_if_the_text_is_its_label(new, saved):
    path = saved(
        "in.csv", "trait,term_id", f"other crystal arthropathies,{ward(11)}", f"arthritis,{ward(11)}"
    )
    assert migrate(path, new).to_polars()["suggested_ids"].to_list() == [None, ward(26)]


def test_a_plain_table_keeps_its_columns_its_lists_and_its_spelling_of_ids(new, saved, tmp_path):
    path = saved(
        "in.tsv",
        "Field\tCode\tMapped\tMapped label\tRemark",
        "sugar and wheeze\t007\tWARD_0000003, WARD_0000002\tsugar diabetes || asthma\t=1+1",
        f"coronary\t008\t{OBO}WARD_0000004\theart attack\tNA",
        "slow learner\t009\tWARD_0000010\tour own words\t",
    )
    out = rewritten(migrate(path, new), tmp_path / "out.xlsx")
    table = read_table(out)
    assert table.select("Code", "Remark").rows() == [("007", "=1+1"), ("008", "NA"), ("009", None)]
    assert table["Mapped"].to_list() == ["MONDO_0005015, WARD_0000002", f"{OBO}WARD_0000005", "WARD_0000010"]
    assert table["Mapped label"].to_list() == [
        "diabetes mellitus || asthma",
        "myocardial infarction",
        "our own words",
    ]
    assert table["migration_old_ids"].to_list() == ["WARD_0000003", f"{OBO}WARD_0000004", None]

    again = read_table(rewritten(migrate(out, new), tmp_path / "again.csv"))
    assert again["migration_outcome"].to_list() == ["unchanged", "unchanged", "revised"]
    said = ["migration_outcome", "migration_note"]
    assert again.drop(said).equals(table.drop(said))


SSSOM_HEADER = [
    "# curie_map:",
    f"#   WARD: {OBO}WARD_",
    "#   NO: https://example.org/no/",
    "#   orcid: https://orcid.org/",
    "# mapping_set_id: https://example.org/sets/1",
    "# license: https://creativecommons.org/licenses/by/4.0/",
    "# mapping_set_version: '1.10'",
    "# object_source_version: '2020'",
]
SSSOM_COLUMNS = (
    "subject_id subject_label predicate_id predicate_modifier object_id "
    "mapping_justification author_id comment"
)


def sssom(*mappings):
    lines = (
        f"NO:{text[0]}\t{text}\tskos:broadMatch\t{modifier}\t{id}\t"
        "semapv:ManualMappingCuration\torcid:0000-0000-0000-0001\tseen"
        for text, modifier, id in mappings
    )
    return [SSSOM_COLUMNS.replace(" ", "\t"), *lines]


def header_of(path):
    lines = [line[1:] for line in path.read_text().splitlines() if line.startswith("#")]
    return yaml.load("\n".join(lines), yaml.BaseLoader)


def test_sssom_keeps_its_metadata_provenance_and_rejections(new, saved, tmp_path):
    rows = sssom(("high sugar", "", ward(3)), ("angina", "Not", ward(4)), ("tea", "", "sssom:NoTermFound"))
    path = saved("in.sssom.tsv", *SSSOM_HEADER, *rows)
    out = rewritten(migrate(path, new), tmp_path / "out.sssom.tsv")
    before, after = read_table(path), read_table(out)
    assert after["object_id"].to_list() == [DIABETES, ward(5), "sssom:NoTermFound"]
    assert after.select(before.columns).drop("object_id").equals(before.drop("object_id"))
    assert after["ext_migration_outcome"].to_list() == ["replaced", "merged", "no term"]
    header, earlier = header_of(out), header_of(path)
    assert header.pop("curie_map") == earlier.pop("curie_map") | {
        "MONDO": f"{OBO}MONDO_",
        "termkin": "urn:termkin:",
    }
    assert {each["slot_name"] for each in header.pop("extension_definitions")} == set(after.columns) - set(
        before.columns
    )
    assert header == earlier | {"object_source_version": "2026"}

    again = rewritten(migrate(out, new), tmp_path / "again.sssom.tsv")
    assert header_of(again) == header_of(out)


def test_sssom_py_reads_the_new_prefix(new, saved, tmp_path):
    parsers = pytest.importorskip("sssom.parsers", reason="sssom-py is not installed")
    lines = [line.replace("NO:", "OWN:") for line in (*SSSOM_HEADER, *sssom(("high sugar", "", ward(3))))]
    out = rewritten(migrate(saved("in.sssom.tsv", *lines), new), tmp_path / "out.sssom.tsv")
    assert parsers.parse_sssom_table(out).df["object_id"].tolist() == [DIABETES]


def test_sssom_metadata_may_stand_in_a_file_beside_it(new, saved, tmp_path):
    saved("in.sssom.yml", *(line[2:] for line in SSSOM_HEADER))
    path = saved("in.sssom.tsv", *sssom(("high sugar", "", ward(3))))
    assert (
        header_of(rewritten(migrate(path, new), tmp_path / "out.sssom.tsv"))["mapping_set_version"] == "1.10"
    )


@pytest.mark.parametrize(
    ("chosen", "rejected", "outcomes"), [(4, 5, ["conflict", "unchanged"]), (5, 4, ["unchanged", "conflict"])]
)
def test_a_merge_never_turns_a_decision_into_its_opposite(new, saved, tmp_path, chosen, rejected, outcomes):
    path = saved(
        "in.sssom.tsv",
        *SSSOM_HEADER,
        *sssom(("coronary", "", ward(chosen)), ("coronary", "Not", ward(rejected))),
    )
    table = read_table(rewritten(migrate(path, new), tmp_path / "out.sssom.tsv"))
    assert table["object_id"].to_list() == [ward(chosen), ward(rejected)]
    assert table["ext_migration_outcome"].to_list() == outcomes
    assert not table["ext_migration_suggested_ids"].str.contains(ward(5)).any()


def test_a_rejected_term_is_not_suggested(new, saved):
    rows = sssom(("wrist fracture", "", ward(9)), ("wrist fracture", "Not", ward(25)))
    assert migrate(saved("in.sssom.tsv", *SSSOM_HEADER, *rows), new).counts()[Outcome.UNCHANGED] == 2


def test_termkins_table_keeps_the_statuses_and_the_release_of_a_flagged_row(new, saved, tmp_path):
    path = saved(
        "in.csv",
        "trait,term_id,term_label,status,ontology_release,decided_by,rejected_1_id,candidate_1_id",
        f"high sugar,{ward(3)},sugar diabetes,signed off,2020,AB,{ward(6)},{ward(4)}",
        f"swollen ankles,{ward(6)},dropsy,accept,2020,CD,,",
        f"slow learner,{ward(10)},mental retardation,review,2020,,,",
    )
    table = read_table(rewritten(migrate(path, new), tmp_path / "out.csv"))
    assert table.drop("trait")[:, :8].rows() == [
        (DIABETES, "diabetes mellitus", "signed off", "2026", "AB", ward(6), ward(5), "replaced"),
        (ward(6), "dropsy", "accept", "2020", "CD", None, None, "obsolete"),
        (ward(10), "intellectual disability", "review", "2026", None, None, None, "revised"),
    ]


def test_usagi_keeps_its_columns_and_ignored_rows(saved, tmp_path):
    dates = "19700101\t20991231"
    saved(
        "CONCEPT.csv",
        "concept_id\tconcept_name\tdomain_id\tvocabulary_id\tconcept_class_id\tstandard_concept\tconcept_code\tvalid_start_date\tvalid_end_date\tinvalid_reason",
        f"11\tSugar diabetes\tObservation\tOld\tFinding\t\ta\t{dates}\tU",
        f"12\tDiabetes mellitus\tCondition\tNew\tFinding\tS\tb\t{dates}\t",
    )
    saved(
        "CONCEPT_RELATIONSHIP.csv",
        "concept_id_1\tconcept_id_2\trelationship_id\tvalid_start_date\tvalid_end_date\tinvalid_reason",
        *(f"11\t12\t{kind}\t{dates}\t" for kind in ("Concept replaced by", "Maps to")),
    )
    mapper = Mapper(tmp_path / "CONCEPT.csv", method="fast")
    usagi = saved(
        "usagi.csv",
        "sourceCode,sourceName,mappingStatus,equivalence,conceptId,conceptName,domainId,comment",
        "b,test row,IGNORED,,11,Sugar diabetes,Observation,",
        "a,high sugar,APPROVED,WIDER,11,Sugar diabetes,Observation,seen",
    )
    table = read_table(rewritten(migrate(usagi, mapper), tmp_path / "out.csv"))
    assert table[:, 2:9].rows() == [
        ("IGNORED", None, "11", "Sugar diabetes", "Observation", None, "skipped"),
        ("APPROVED", "WIDER", "12", "Diabetes mellitus", "Condition", "seen", "replaced"),
    ]
    with pytest.warns(TermkinWarning, match="another format"):
        converted = rewritten(migrate(usagi, mapper), tmp_path / "out.csv", format="omop")
    assert read_table(converted).select("target_concept_id", "target_vocabulary_id").rows() == [("12", "New")]
    omop = saved(
        "map.csv",
        "source_code,source_code_description,target_concept_id,target_vocabulary_id",
        "a,high sugar,11,Old",
    )
    assert read_table(rewritten(migrate(omop, mapper), tmp_path / "out.csv")).row(0)[2:4] == ("12", "New")


@pytest.fixture(scope="module")
def mapped_to_old():
    return Mapper(OLD, method="fast").map(
        ["sugar diabetes", "dropsy", "asthma", "insomnia"], min_confidence=0.8
    )


@pytest.mark.parametrize(
    ("suffix", "format"),
    [
        (".parquet", None),
        (".sssom.tsv", None),
        (".rdf", None),
        (".bioml.tsv", None),
        (".csv", "text2term"),
        (".json", "fhir-r4"),
        (".json", "fhir-r5"),
    ],
)
def test_each_format_comes_back_as_itself(new, mapped_to_old, tmp_path, suffix, format):
    path = tmp_path / f"in{suffix}"
    write_mappings(mapped_to_old, path, format=format)
    out = rewritten(migrate(path, new), tmp_path / f"out{suffix}")
    before, after = (read_mappings(each).filter("chosen") for each in (path, out))
    assert new.ontology.terms["id"].gather(new.ontology.positions(after["id"][:3])).to_list() == [
        DIABETES,
        ward(6),
        ward(2),
    ]
    kept = ["subject_id", "text", "status", "relation", "confidence"]
    assert after.select(kept).equals(before.select(kept))
    if suffix != ".parquet":
        assert "WARD:0000003 (sugar diabetes) was replaced by MONDO:0005015" in out.read_text()
    assert migrate(out, new).counts()[Outcome.REPLACED] == 0


def test_a_concept_map_keeps_its_other_fields(new, saved, tmp_path):
    element = {"code": "a", "target": [{"code": ward(4), "equivalence": "wider", "comment": "seen"}]}
    source = {
        "resourceType": "ConceptMap",
        "publisher": "us",
        "group": [{"targetVersion": "2020", "element": [element]}],
    }
    out = json.loads(
        rewritten(migrate(saved("in.json", json.dumps(source)), new), tmp_path / "out.json").read_text()
    )
    assert {"url": "urn:termkin:migration_old_ids", "valueString": ward(4)} in out["group"][0]["element"][0][
        "target"
    ][0].pop("extension")
    element["target"][0]["code"], source["group"][0]["targetVersion"] = ward(5), "2026"
    assert out == source
    element["target"][0]["extension"] = 5
    with pytest.raises(InputError, match="malformed at a"):
        migrate(saved("in.json", json.dumps(source)), new).write(None)


def test_another_suffix_converts_and_sends_flagged_rows_to_review(new, tmp_path):
    with pytest.warns(TermkinWarning, match="another format"):
        out = rewritten(migrate(TRAITS, new), tmp_path / "out.sssom.tsv")
    table = read_table(out)
    assert table.select("object_id", "ext_status", "ext_migration_outcome").rows()[1:4] == [
        (DIABETES, "accept", "replaced"),
        (ward(5), "accept", "merged"),
        (ward(6), "review", "obsolete"),
    ]


@settings(max_examples=6)
@given(st.lists(st.lists(st.integers(1, 15), min_size=1, max_size=3, unique=True), min_size=1, max_size=6))
def test_every_id_is_kept_or_followed_and_recorded(new, tmp_path_factory, rows):
    folder, follows = tmp_path_factory.mktemp("any"), {ward(3): DIABETES, ward(4): ward(5)}
    cells = [[ward(number) for number in row] for row in rows]
    pl.DataFrame({"trait": "something", "term_id": ["; ".join(ids) for ids in cells]}).write_csv(
        folder / "in.csv"
    )
    table = read_table(rewritten(migrate(folder / "in.csv", new), folder / "out.csv"))
    assert table["term_id"].to_list() == ["; ".join(follows.get(id, id) for id in ids) for ids in cells]
    assert table["migration_old_ids"].to_list() == [
        "|".join(id for id in ids if id in follows) or None for ids in cells
    ]


def test_mappings_to_another_ontology_are_refused(new, saved):
    with pytest.raises(InputError, match="such as HP:0000098, are not from ward"):
        migrate(saved("in.csv", "trait,term_id", "tall,HP:0000098"), new)
    with pytest.raises(InputError, match="are not from clinic; check --from"):
        migrate(TRAITS, new, old=SAMPLES.parent / "clinic.obo")


def test_the_command_reports_the_differences(termkin_command, tmp_path):
    done = termkin_command(
        "migrate", TRAITS, "--to", NEW, "--from", OLD, "--report", tmp_path / "report.html"
    )
    assert done.stdout.splitlines()[2].split("\t")[:5] == [
        "high blood sugar",
        "MONDO_0005015",
        "diabetes mellitus",
        "AB",
        "replaced",
    ]
    summary = "6 rows: 1 dangling, 1 obsolete, 1 better term, 1 replaced, 1 merged, 1 unchanged"
    assert done.stderr.splitlines()[-1] == f"Migrated to ward 2026, {summary}"
    assert (
        "WARD:0000006 (dropsy) is obsolete and has no replacement" in (tmp_path / "report.html").read_text()
    )


def test_the_output_never_replaces_the_input(new, saved):
    path = saved("in.csv", TRAITS.read_text())
    with pytest.raises(InputError, match="would replace an input"):
        migrate(path, new).write(path)
