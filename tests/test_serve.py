import json
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import httpx
import pytest

from termkin import Mapper
from termkin.comparison import Comparer
from termkin.curation.terms import TermSearch, term_details

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"
TOKEN = "0123456789abcdef"
MARKUP = "<img src=x onerror=alert(1)>"


def clinic(number):
    return f"CLINIC:{number:04}"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    odd = f'\n[Term]\nid: CLINIC:0800\nname: {MARKUP}\ndef: "{MARKUP}" []\n'
    (folder / "clinic.obo").write_text(CLINIC.read_text() + odd)
    (folder / "known.csv").write_text(f"trait,term_id,relation\nstudy code Q17,{clinic(3)},broader\n")
    return folder / "clinic.obo", folder / "known.csv"


@pytest.fixture(scope="module")
def mapper(files):
    return Mapper(files[0], known=files[1])


@pytest.fixture(scope="module")
def client(files):
    """The real command, which must stop cleanly and log no traceback."""
    command = [sys.executable, "-m", "termkin", "serve", "--to", files[0], "--known", files[1]]
    with subprocess.Popen(
        [*command, "--port", "0", "--token", TOKEN], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://\S+", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
                yield client
        finally:
            server.send_signal(signal.SIGINT)
            assert server.stderr.read() == ""
    assert server.returncode == 0


def plain(answers):
    return json.loads(json.dumps([asdict(answer) for answer in answers]))


def reconciled(client, **query):
    return client.post("reconcile", data={"queries": json.dumps({"q": query})}).json()["q"]["result"]


def test_map_answers_as_python_does(client, mapper):
    texts = ["underactive thyroid", "asthma and gallstones", "", "NA", "underactive thyroid"]
    body = client.post("map", json={"texts": texts, "top": 3}).json()
    assert body["answers"] == plain(mapper.map(texts, top=3))
    assert body["answers"][0]["terms"][0]["id"] == clinic(14)
    assert body["sources"][0]["release"] == "2027-01-01"
    assert client.post("map", json={"texts": []}).json()["answers"] == []


@pytest.mark.parametrize(
    ("options", "term"),
    [({"under": clinic(15)}, 20), ({"under": clinic(21)}, 22), ({"context": "myelin of the brain"}, 22)],
)
def test_one_text_takes_a_branch_or_a_context(client, options, term):
    assert client.get("map", params={"text": "MS", **options}).json()["terms"][0]["id"] == clinic(term)


def test_clients_at_once_each_get_their_own_answer(client, mapper):
    texts = [f"{label} attack" for label in mapper.ontology.terms["label"][:24]]
    expected = {top: plain(mapper.map(texts, top=top)) for top in (1, 2)}

    def ask(row):
        return client.get("map", params={"text": texts[row], "top": 1 + row % 2}).json()

    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(ask, range(24))) == [expected[1 + row % 2][row] for row in range(24)]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("map", '{"texts": "asthma"}', 422, "texts"),
        ("map", '{"texts": ["a"], "top": 41}', 422, "top"),
        ("map", '{"texts": ["a"], "min_confidense": 0}', 422, "min_confidense"),
        ("map", '{"texts": ["a"], "min_confidence": NaN}', 422, "min_confidence"),
        ("map", '{"texts": ["a"], "min_score": 0.5}', 400, "decides by confidence"),
        ("map", '{"texts": ["a"], "context": ["b", "c"]}', 400, "2 contexts"),
        ("map", '{"texts": ["a"], "under": ["X:1"]}', 400, "X:1: no such term"),
        ("map", '{"texts": ["\\ud800"]}', 422, "texts.0"),
        ("map", '{"texts": [', 422, "JSON"),
        pytest.param("map", "[" * 100_000, 400, "parsing", id="nesting"),
        pytest.param("map", json.dumps({"texts": ["a" * 20_001]}), 422, "20000", id="long text"),
        pytest.param("compare", json.dumps({"a": [""] * 10_001, "b": []}), 422, "10000", id="many texts"),
    ],
)
def test_a_bad_request_gets_one_line_that_names_the_cause(client, path, body, status, cause):
    response = client.post(path, content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("text", "term", "found_by"),
    [
        ("diab", 8, "name"),
        ("mell 2 diab", 10, "name"),
        ("Heart att", 16, "name"),
        ("broken wrist", 49, "meaning"),
        ("clinic:0003", 3, "id"),
        ("CLINIC:0901", 10, "id"),
    ],
)
def test_search_goes_by_spelling_meaning_and_id(client, text, term, found_by):
    first = client.get("search", params={"text": text}).json()[0]
    assert (first["id"], first["found_by"]) == (clinic(term), found_by)


def test_search_keeps_to_the_mappers_branch():
    search = TermSearch(Mapper(CLINIC, under=clinic(21), method="fast"))
    assert {hit.id for hit in search.search("m", 100)} == {clinic(22), clinic(26)}
    assert search.search(clinic(3)) == search.search("") == []


def test_a_term_has_its_place_and_none_of_the_known_texts(client, mapper):
    term = client.get(f"terms/{clinic(3)}").json()
    assert [each["label"] for each in term["path"]] == ["disease", "respiratory disease"]
    assert term["children"] == [{"id": clinic(4), "label": "childhood onset asthma", "descendants": 0}]
    assert [synonym["text"] for synonym in term["synonyms"]] == ["bronchial asthma"]
    assert term_details(mapper.ontology, clinic(901)).replaced_by[0].id == clinic(10)
    assert client.get("terms/X:1").status_code == 404


@pytest.mark.parametrize("via", [False, True])
def test_compare_answers_as_python_does(client, mapper, via):
    a, b = ["heart attack", str(CLINIC)], ["body mass index", "myocardial infarction"]
    comparer = Comparer(via=mapper if via else None)
    answers = client.post("compare", json={"a": a, "b": b, "via": via}).json()["answers"]
    assert answers == plain(comparer.match(a, b))
    assert answers[0]["terms"][0]["label"] == "myocardial infarction"
    pairs = [(a[0], b[1]), (a[0], b[0]), ("", "asthma")]
    same, other, blank = client.post("compare/pairs", json={"pairs": pairs, "via": via}).json()[
        "similarities"
    ]
    assert same > other
    assert blank is None


def test_the_documentation_lists_every_route_and_fetches_nothing_from_elsewhere(client):
    page, paths = client.get("docs").text, client.get("openapi.json").json()["paths"]
    assert {"/map", "/search", "/compare", "/reconcile"} <= set(paths)
    assert all(f" {path}</code>" in page for path in paths)
    links = re.findall(r'(?:href|src)="([^"]+)"', page)
    assert [client.get(link).status_code for link in links if "//" not in link] == [200] * len(links)


def test_the_manifest_leads_to_suggest_and_preview(client):
    manifest = client.get("reconcile").json()
    assert manifest["versions"] == ["0.2"]
    for kind, first in {"entity": clinic(8), "type": clinic(8), "property": "context"}.items():
        service = manifest["suggest"][kind]
        response = client.get(
            service["service_url"] + service["service_path"], params={"prefix": "diab", "spell": "always"}
        )
        assert response.json()["result"][0]["id"] == first
    for id in (clinic(20), clinic(20).replace(":", "%3A")):
        assert "A narrowing of the valve" in client.get(manifest["preview"]["url"].replace("{{id}}", id)).text


def test_pages_of_suggestions_follow_on(client):
    pages = [
        client.get("reconcile/suggest/entity", params={"prefix": "dis", "cursor": skip}).json()
        for skip in (0, 10)
    ]
    whole = client.get("search", params={"text": "dis", "limit": 20}).json()
    assert [hit["id"] for page in pages for hit in page["result"]] == [hit["id"] for hit in whole]
    assert len(whole) == 20


def test_a_preview_shows_markup_as_text(client):
    page = client.get("reconcile/preview", params={"id": clinic(800)}).text
    assert "<img" not in page
    assert page.count("&lt;img") == 3


def test_every_query_of_a_batch_is_answered_by_get_or_post(client):
    queries = {
        "a": {"query": "heart attack", "limit": 3, "type": "term", "type_strict": "should"},
        "b": {"query": "NA"},
        "c": {"properties": [{"pid": "other", "v": 1}]},
        "d": {"query": 42},
        "e": {"query": clinic(901)},
        "f": {"query": "asthma", "type": "Q5"},
    }
    body = client.post("reconcile", data={"queries": json.dumps(queries)}).json()
    assert body == client.get("reconcile", params={"queries": json.dumps(queries)}).json()
    firsts = {key: [each["id"] for each in answer["result"][:1]] for key, answer in body.items()}
    assert firsts == {"a": [clinic(16)], "b": [], "c": [], "d": [], "e": [clinic(10)], "f": []}
    candidates = body["a"]["result"]
    assert [each["match"] for each in candidates] == [True, False, False]
    assert candidates[0]["score"] > 80 > candidates[1]["score"]
    assert all(each["type"] == [{"id": "term", "name": "Any term"}] for each in candidates)


@pytest.mark.parametrize(
    ("text", "match"),
    [("no asthma", False), ("MS", False), ("severe asthma", False), ("study code Q17", True)],
)
def test_only_the_same_thing_or_a_known_mapping_is_a_match(client, text, match):
    assert reconciled(client, query=text)[0]["match"] is match


def test_types_are_branches_and_the_property_is_a_context(client):
    first = reconciled(client, query="MS", type=clinic(15))[0]
    assert first["id"] == clinic(20)
    assert {"id": clinic(15), "name": "cardiovascular disease"} in first["type"]
    both = [clinic(15), clinic(21)]
    assert {each["id"] for each in reconciled(client, query="MS", type=both, limit=2)} == {
        clinic(20),
        clinic(22),
    }
    assert reconciled(client, query="MS", type=both, type_strict="all") == []
    for context, term in (("myelin of the brain", 22), ([{"id": "x", "name": "valve of the heart"}], 20)):
        assert reconciled(client, query="MS", properties=[{"pid": "context", "v": context}])[0][
            "id"
        ] == clinic(term)


@pytest.mark.parametrize(
    ("queries", "status"),
    [
        ("{", 422),
        ("[]", 422),
        ('{"q": {"limit": -1}}', 422),
        pytest.param(json.dumps({key: {} for key in range(10_001)}), 413, id="many"),
    ],
)
def test_a_bad_batch_is_refused(client, queries, status):
    assert client.post("reconcile", data={"queries": queries}).status_code == status
