import csv
import gzip
import shutil
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import termkin
from termkin import InputError, Ontology
from termkin.evaluation.insertion import score_insertion
from termkin.evaluation.releases import new_names
from termkin.formats.mappings import read_mappings
from termkin.formats.ontologies.additions import write_template
from termkin.insertion.applying import Update

SAMPLES = Path(__file__).parent / "samples"
EXAMPLES = Path(__file__).parents[1] / "examples" / "insert"
UMLS, ATOMS = EXAMPLES / "umls", EXAMPLES / "new.RRF"
NAMES = ["Lung tumours", "Pneumonias, Viral", "Viral pneumonia", "asthma"]
OLD = {"X:1": "asthma", "X:2": "lung neoplasm", "X:3": "pneumonia", "X:4": "bacterial pneumonia"}


def obo(path, *frames):
    path.write_text(
        "format-version: 1.2\nontology: x\n" + "".join(f"\n[Term]\n{frame}\n" for frame in frames)
    )
    return path


def names_of(term):
    return [term.label, *(synonym.text for synonym in term.synonyms)]


def applied(into, output, names=NAMES):
    Update(into, output).write(termkin.insert(names, into))
    return output


def test_atoms_go_into_a_copy_of_an_rrf_folder_by_their_source_codes(termkin_command, tmp_path):
    proposal, copy = tmp_path / "proposal.sssom.tsv", tmp_path / "copy"
    termkin_command("insert", ATOMS, "--into", UMLS, "-o", proposal, "--apply", copy)
    first = read_mappings(proposal).unique("text", keep="first")
    answers = dict(first.select("text", "id").rows())
    assert (answers["Tylenol"], answers["Coronary event"]) == ("UMLS:C8000007", "UMLS:C8000012")
    assert answers["Viral pneumonia"] is None

    for file in UMLS.iterdir():
        assert (copy / file.name).read_bytes().startswith(file.read_bytes())
    updated = termkin.load(copy)
    assert names_of(updated["UMLS:C8000007"]) == ["Acetaminophen", "Tylenol"]
    assert names_of(updated["UMLS:NEW0000002"]) == ["Semaglutide", "Ozempic"]
    assert updated["UMLS:NEW0000001"].parents == ("UMLS:C8000003",)
    assert updated["UMLS:NEW0000001"].xrefs == ("BETA:b2",)
    assert termkin.insert("Glaucoma", copy).details["new_concept"][0] == "NEW:0000004"


def test_a_tables_codes_count_only_when_they_are_named(termkin_command, tmp_path):
    (tmp_path / "in.csv").write_text("text,source,source_id\nTylenol,ALPHA,a7\n")
    command = ("insert", tmp_path / "in.csv", "--into", UMLS)
    assert "\tnone fits\t" in termkin_command(*command).stdout
    coded = termkin_command(*command, "--code-column", "source_id", "--source-column", "source")
    assert "a7\tUMLS:C8000007\tAcetaminophen" in coded.stdout


def test_an_atom_table_lends_its_source_codes(tmp_path):
    (tmp_path / "old.csv").write_text("id,text,source,code\nX:1,acetaminophen,ALPHA,7\nX:2,asthma,BETA,7\n")
    assert termkin.insert("Tylenol", tmp_path / "old.csv", codes=["ALPHA:7"])[0].best.id == "X:1"


def test_an_atom_table_gets_rows_and_its_edges_are_copied_too(tmp_path):
    rows = "".join(f"{id}\tlabel\t{text}\tkept\n" for id, text in OLD.items())
    (tmp_path / "old.tsv").write_text(f"id\tkind\ttext\tnote\n{rows}")
    (tmp_path / "old_parents.tsv").write_text("child\tparent\nX:4\tX:3\n")
    copy = applied(tmp_path / "old.tsv", tmp_path / "next.tsv.gz")
    assert gzip.decompress(copy.read_bytes()).decode() == (
        f"id\tkind\ttext\tnote\n{rows}"
        "NEW:0000001\tlabel\tViral pneumonia\t\n"
        "NEW:0000001\texact\tPneumonias, Viral\t\n"
        "X:2\texact\tLung tumours\t\n"
    )
    updated = termkin.load(copy)
    assert updated["NEW:0000001"].parents == updated["X:4"].parents == ("X:3",)


def test_a_term_table_gets_synonyms_in_its_own_column(tmp_path):
    (tmp_path / "old.csv").write_text(
        "ID,Name,Synonyms,Parent\nX_0000002,lung neoplasm,lung tumor,\nX_0000003,pneumonia,,\n"
        "X_0000004,bacterial pneumonia,,X_0000003\n"
    )
    assert applied(tmp_path / "old.csv", tmp_path / "next.csv", NAMES[:3]).read_text().splitlines()[1:] == [
        "X_0000002,lung neoplasm,lung tumor;Lung tumours,",
        "X_0000003,pneumonia,,",
        "X_0000004,bacterial pneumonia,,X_0000003",
        'NEW:0000001,Viral pneumonia,"Pneumonias, Viral",X_0000003',
    ]


def test_an_ontology_gets_a_robot_template(tmp_path):
    frames = (f"id: {id}\nname: {text}" + "\nis_a: X:3" * (id == "X:4") for id, text in OLD.items())
    template = applied(obo(tmp_path / "old.obo", *frames), tmp_path / "template.tsv")
    assert [line.split("\t")[:4] for line in template.read_text().splitlines()[1:]] == [
        ["ID", "LABEL", "A oboInOwl:hasExactSynonym", "SC %"],
        ["NEW:0000001", "Viral pneumonia", "", "http://purl.obolibrary.org/obo/X_3"],
        ["NEW:0000001", "", "Pneumonias, Viral", ""],
        ["http://purl.obolibrary.org/obo/X_2", "", "Lung tumours", ""],
    ]


def test_a_pipe_or_line_break_in_a_name_cannot_break_rrf(tmp_path):
    updated = termkin.load(applied(UMLS, tmp_path / "copy", ["hip | knee\njoint"]))
    assert updated["UMLS:NEW0000001"].label == "hip &#x7C; knee joint"


def test_a_copy_never_replaces_the_vocabulary(tmp_path):
    shutil.copytree(UMLS, tmp_path / "umls")
    (tmp_path / "old.csv").write_text("id,label\nX:1,asthma\n")
    (tmp_path / "next_parents.csv").write_text("child,parent\nX:1,X:2\n")
    refused = [
        (tmp_path / "umls", tmp_path / "umls", None, "exists already"),
        (tmp_path / "old.csv", tmp_path / "old.csv", None, "would replace"),
        (tmp_path / "old.csv", tmp_path / "next.csv", tmp_path / "next_parents.csv", "would replace"),
        (SAMPLES / "clinic.obo", tmp_path / "next.obo", None, "end the name"),
        (SAMPLES / "ontologies" / "omop", tmp_path / "next.csv", None, "OMOP"),
    ]
    for into, output, edges, message in refused:
        with pytest.raises(InputError, match=message):
            Update(into, output, edges=edges)


def test_two_releases_make_a_task_that_is_run_and_scored(termkin_command, tmp_path):
    old = obo(tmp_path / "old.obo", *(f"id: {id}\nname: {text}" for id, text in OLD.items()))
    new = obo(
        tmp_path / "new.obo",
        'id: X:1\nname: ASTHMA\nsynonym: "asthmas" EXACT []\nsynonym: "wheeze" RELATED []',
        "id: X:2\nname: lung neoplasm\nis_obsolete: true\nreplaced_by: X:5",
        "id: X:5\nname: lung tumour",
        'id: X:6\nname: pneumonia\nsynonym: "pneumonias" EXACT []',
        "id: X:4\nname: bacterial pneumonia",
        "id: X:7\nname: glaucoma",
    )
    task = tmp_path / "task"
    termkin_command("dataset", "releases", old, new, "-o", task)
    assert sorted(pl.read_csv(task / "new.tsv", separator="\t").rows()) == [
        ("asthmas", "X:1", "X:1"),
        ("glaucoma", "X:7", "NEW"),
        ("lung tumour", "X:5", "X:2"),
        ("pneumonias", "X:6", "X:3"),
    ]
    termkin_command("insert", task / "new.tsv", "--into", task / "old.tsv", "-o", tmp_path / "out.sssom.tsv")
    scored = termkin_command("evaluate", tmp_path / "out.sssom.tsv", "--gold", task / "new.tsv").stdout
    assert "4 of 4" in next(line for line in scored.splitlines() if "accuracy" in line)


@given(
    st.lists(
        st.tuples(st.integers(1, 5), st.text("abAB", min_size=1, max_size=2), st.booleans()), max_size=20
    )
)
def test_a_task_asks_for_every_unseen_name_and_answers_with_old_concepts(rows):
    def release(is_later):
        own = [("X:0", "root"), *((f"X:{id}", text) for id, text, later in rows if later == is_later)]
        names = pl.DataFrame(own, ["id", "text"], orient="row").with_columns(scope=pl.lit("exact"))
        return names, Ontology.from_frames(names)

    (earlier, old), (later, new) = release(False), release(True)
    task = new_names(old, new)
    seen = set(earlier["text"].str.to_lowercase())
    assert set(task.select("source_id", "text").rows()) == {
        (id, text) for id, text, _ in later.rows() if text.lower() not in seen
    }
    assert all(gold == id if id in old else gold in (*old, "NEW") for _, id, gold in task.rows())


def test_the_measures_of_an_insertion(tmp_path):
    (tmp_path / "gold.csv").write_text("text,gold\na,X:1\nb,X:2\nc,X:3\nd,NEW\ne,NEW\n")
    none = "sssom:NoTermFound"
    lines = [("a", "X:1", "accept"), ("b", "X:1", "review"), ("c", none, "none fits")]
    lines += [
        *(("c", f"X:{n}", "none fits") for n in (9, 8, 7, 6, 3)),
        ("d", none, "none fits"),
        ("e", "X:1", "accept"),
    ]
    (tmp_path / "system.sssom.tsv").write_text(
        "subject_label\tpredicate_id\tobject_id\text_status\n"
        + "".join(f"{text}\tskos:exactMatch\t{id}\t{status}\n" for text, id, status in lines)
    )
    scores = score_insertion(
        read_mappings(tmp_path / "system.sssom.tsv"), read_mappings(tmp_path / "gold.csv")
    )
    assert {name: estimate.value for name, estimate in scores.items()} == pytest.approx(
        {
            "accuracy": 2 / 5,
            "accuracy on joins": 1 / 3,
            "accuracy on new names": 1 / 2,
            "pair precision": 1 / 3,
            "pair recall": 1 / 3,
            "pair F1": 1 / 3,
            "precision of accepted joins": 1 / 2,
            "recall at 1": 1 / 3,
            "recall at 5": 2 / 3,
        }
    )


def test_a_robot_template_doubles_backslashes(tmp_path):
    name = {"text": "x\\y", "scope": "exact", "status": "accept", "id": "TOY:1", "term": 0, "parent": -1}
    terms = Ontology.from_frames(pl.DataFrame({"id": "TOY:1", "text": "a", "scope": "label"}))
    write_template(pl.DataFrame(name), terms, tmp_path / "out.tsv")
    rows = list(csv.DictReader((tmp_path / "out.tsv").read_text("utf-8-sig").splitlines(), delimiter="\t"))
    assert rows[1]["exact_synonym"] == "x\\\\y"
