"""`termkin compare`, from files to files."""

import base64
import json
import re
from io import StringIO
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from termkin import InputError
from termkin.cli import app
from termkin.comparison import Comparer, Traits
from termkin.formats.mappings import read_mappings
from termkin.formats.tables import read_table

NORTH, SOUTH = (Path(__file__).parents[1] / "examples" / f"cohort_{name}.csv" for name in ("north", "south"))
MIXED = [
    "waist circumference",
    "epilepsy",
    "grip strength",
    "psoriasis",
    "multiple sclerosis",
    "platelet count",
]
HOSTILE = ["</script><script>alert(1)</script>", r"cost in $\frac$ & <b", "=SUM(A1)", "asthma"]


def run(*arguments):
    """In this process, which spares loading the libraries again."""
    done = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout and pl.read_csv(StringIO(done.stdout), separator="\t", infer_schema=False)


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_two_dictionaries_keep_their_columns_and_gain_matches_with_differences(termkin_command):
    done = termkin_command("compare", NORTH, SOUTH)
    table = pl.read_csv(StringIO(done.stdout), separator="\t")
    assert table.columns[:4] == ["variable", "label", "units", "choices"]
    assert table.select("term_id", "status", "term_differences").rows() == [
        ("V1", "review", "coding: the same answers under other codes"),
        ("V2", "review", "unit: kg vs lb"),
        ("V3", "accept", None),
        ("V4", "review", "person: mother vs self"),
        ("V5", "accept", None),
        (None, "none fits", None),
    ]
    assert "Compared 6 rows with cohort_south: 2 accept, 3 review, 1 none fits" in done.stderr


@pytest.mark.parametrize("format", ["sssom", "fhir-r4"])
def test_matches_read_back_as_mappings_to_the_second_list(tmp_path, format):
    run(NORTH, SOUTH, "-o", tmp_path / "out", "--format", format, "--top", 2)
    chosen = read_mappings(tmp_path / "out").filter("chosen")
    assert chosen["id"].to_list() == ["V1", "V2", "V3", "V4", "V5", None]
    assert Traits.read(SOUTH).as_ontology()[chosen["id"][2]].label == chosen["label"][2] == "Hypertension"


def test_each_file_takes_the_named_columns_that_it_has(tmp_path):
    ours = written(tmp_path / "a.csv", "A title\n\nitem;about;measured in\nq7;Body weight;stone\n")
    theirs = written(tmp_path / "b.tsv", "key\twording\titem\nk1\tHeight (cm)\tx\nk2\tBody weight (kg)\ty\n")
    options = ["--column", "Item", "--column", "wording", "--context", "about", "--code-column", "key"]
    table = run(ours, theirs, *options, "--unit-column", "measured in")
    assert table.select("term_id", "term_differences").rows() == [("k2", "unit: st vs kg")]


def test_three_files_give_a_concept_by_cohort_table(tmp_path):
    table = run(NORTH, SOUTH, written(tmp_path / "west.txt", "hypertension\ndiabetes\n"))
    assert table.select("cohort_north_id", "cohort_south_id", "west").rows()[0] == (
        "htn",
        "V3",
        "hypertension",
    )
    assert table.filter(west="diabetes").select("cohort_north", "cohort_south").rows() == [(None, "Diabetes")]


def test_one_list_gives_neighbours_recommendations_and_groups(tmp_path):
    traits = written(tmp_path / "traits.txt", "asthma\nheart attack\nwheeze\nmyocardial infarction\n")
    assert run(traits)["term_id"].to_list() == ["3", "4", "1", "2"]
    found = run(traits, "--text", "coronary thrombosis", "--top", 2)
    assert {found["term_id"][0], found["candidate_1_id"][0]} == {"2", "4"}
    assert run(traits, "--groups")["group"].to_list() == ["1", "2", "3", "2"]


def test_pairs_gain_a_similarity_and_lose_nothing(tmp_path):
    pairs = written(tmp_path / "p.csv", "x,y,similarity\nkitten,sitting,a\ngout,,b\ngout,Gout,c\n")
    table = run("--pairs", pairs, "--method", "levenshtein")
    assert table[:, 2:].rows() == [("a", "0.6154"), ("b", None), ("c", "1.0")]
    assert table.columns[-1] == "termkin_similarity"


@pytest.mark.parametrize("text", ["kitten,sitting,3\ngout,Gout,9\n", "kitten,sitting\nkitten,Kitten\n"])
def test_pairs_without_a_header_keep_their_first_row(tmp_path, text):
    table = run(written(tmp_path / "p.csv", text), "--pairs", "--method", "levenshtein")
    assert table["similarity"].to_list() == ["0.6154", "1.0"]


def test_a_matrix_keeps_repeated_and_formula_like_texts(tmp_path):
    traits = written(tmp_path / "t.csv", "trait\n=SUM(A1)\ngout\nGout\n")
    run(traits, "--matrix", "--method", "fast", "-o", tmp_path / "m.csv")
    table = read_table(tmp_path / "m.csv")
    assert table.columns == ["trait", "=SUM(A1)", "gout", "Gout_2"] and table.row(1)[2:] == ("1.0", "1.0")
    assert not re.search("(^|,)=", (tmp_path / "m.csv").read_text(), re.MULTILINE)


def test_a_heat_map_parts_measurements_from_diseases():
    comparer = Comparer()
    heat_map = comparer.heat_map([*MIXED, "epilepsy", ""])
    order = heat_map.down.labels
    assert set(MIXED[::2][:2] + MIXED[-1:]) in (set(order[:3]), set(order[3:]))
    assert abs(order.index("epilepsy") - order.index("multiple sclerosis")) == 1
    np.testing.assert_allclose(heat_map.cells, comparer.matrix(order), atol=1e-6)


def test_plots_show_any_label_as_text(tmp_path):
    pytest.importorskip("matplotlib")
    heat_map = Comparer(method="levenshtein").heat_map(HOSTILE, ["gout", "Asthma"])
    for suffix in ("svg", "html"):
        heat_map.write(tmp_path / f"map.{suffix}")
    assert set(HOSTILE) <= set(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert page.count("</script>") == 2 and "://" not in page
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    percents = np.frombuffer(base64.b64decode(data["percents"]), np.int8).reshape(4, 2)
    assert sorted(data["down"]["labels"]) == sorted(HOSTILE)
    assert percents[data["down"]["labels"].index("asthma"), data["across"]["labels"].index("Asthma")] == 100


def test_the_command_draws_a_picture(tmp_path):
    pytest.importorskip("matplotlib")
    run(NORTH, "--plot", tmp_path / "map.png", "--method", "static")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([NORTH, SOUTH, "-o", SOUTH], "would replace an input"),
        ([NORTH, "--matrix", "-o", "out.rdf"], "this result is a table"),
        ([NORTH, "--groups", "-o", "out.sssom.tsv"], "the name says sssom"),
        ([NORTH, "--plot", "map.gif"], "end the name of a plot"),
        ([NORTH, "--pairs", "--matrix"], "either --pairs or --matrix"),
        ([NORTH, SOUTH, "--pairs"], "takes one file, not 2"),
        ([NORTH, "--one-to-one"], "does not apply to a single list"),
        ([NORTH, SOUTH, "--context", "notes"], "there is no column 'notes'"),
        (["numbered.csv", "--pairs"], "'id' holds no texts"),
        (["long.txt", "--pairs"], "two columns of texts"),
        (["long.txt", "--plot", "map.png"], "limit of 300; end its name with .html"),
    ],
)
def test_bad_requests_are_refused_before_any_work(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "long.txt", "".join(f"trait {number}\n" for number in range(302)))
    written(tmp_path / "numbered.csv", "id,first,second\n1,gout,acne\n")
    with pytest.raises(InputError, match=message):
        run(*arguments)
    assert {path.name for path in tmp_path.iterdir()} == {"long.txt", "numbered.csv"}
