"""`termkin review` as users meet it: the command, its routes, and the page in Chromium."""

import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import httpx
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright

from termkin import Mapper
from termkin.curation.review import Review
from termkin.formats.mappings import read_mappings
from termkin.web.guard import Guard
from termkin.web.review import Desk, review_app

SAMPLES = Path(__file__).parent / "samples"
CLINIC, MAPPED = SAMPLES / "clinic.obo", SAMPLES / "review" / "mapped.csv"
expect.set_options(timeout=30_000)


@pytest.fixture
def serve(tmp_path):
    """Starts the real command in `tmp_path`, and gives its process and its address."""
    servers = []

    def start(*arguments):
        command = [sys.executable, "-m", "termkin", "review", *arguments, "--to", CLINIC, "--port", "0"]
        environment = {name: value for name, value in os.environ.items() if name != "TERMKIN_TOKEN"}
        servers.append(
            subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True)
        )
        return servers[-1], next(
            url[0] for line in servers[-1].stderr if (url := re.search(r"http:\S+", line))
        )

    yield start
    for server in servers:
        server.kill()
        assert "Traceback" not in server.communicate()[1]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens an address as a new visitor. A script's error or a content policy breach fails the test."""
    pages, errors = [], []

    def open_page(url, width=1366):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 768}))
        page.on("pageerror", errors.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not errors


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def type_into(page, key, field, text):
    press(page, key)
    expect(page.locator(field)).to_be_focused()
    page.keyboard.type(text)


def drop(page, name, content):
    script = (
        "([name, text]) => { const d = new DataTransfer(); d.items.add(new File([text], name)); return d }"
    )
    expect(page.locator("#start")).to_be_visible()
    page.dispatch_event("#start", "drop", {"dataTransfer": page.evaluate_handle(script, [name, content])})


def test_upload_review_by_keyboard_bulk_approve_undo_reload_and_export(serve, visit, tmp_path):
    page = visit(serve("--reviewer", "Ann")[1])
    decided, heading, card = page.locator("#decided"), page.locator("#subject h2"), page.locator("#term h2")
    drop(page, "empty.csv", "")
    expect(page.locator("#start-message")).to_have_text("empty.csv: the file is empty")
    page.set_input_files("#file", MAPPED)
    expect(page.locator("#rows .text .clipped").first).to_have_text("cups of tea")

    press(page, "n r")
    expect(page.locator("#candidates .rejected")).to_contain_text("glucose measurement")
    type_into(page, "/", "#search", "type 2 diab")
    expect(card).to_have_text("type 2 diabetes mellitus")
    press(page, "Enter")
    expect(heading).to_have_text("wheezy child")
    press(page, "ArrowLeft")
    expect(card).to_have_text("respiratory disease")
    press(page, "ArrowRight ArrowRight")
    expect(card).to_have_text("childhood onset asthma")
    press(page, "e")
    expect(heading).to_have_text("gallstones and low iron")
    page.get_by_role("option").filter(has_text="CLINIC:0052").click()
    press(page, "+")
    type_into(page, "c", "#comment", "<img src=x> two things")
    press(page, "Enter")
    expect(page.locator("#subject .comment")).to_have_text("<img src=x> two things")
    assert page.locator("main img").count() == 0
    expect(decided).to_have_text("4 of 7 decided")

    press(page, "j Shift+ArrowDown Shift+ArrowDown")
    expect(page.locator("#scope")).to_have_text("3 selected")
    press(page, "a")
    expect(decided).to_have_text("7 of 7 decided")
    press(page, "u")
    expect(decided).to_have_text("4 of 7 decided")
    expect(page.locator("#rows [data-state=open]")).to_have_count(3)

    page.reload()
    expect(decided).to_have_text("4 of 7 decided")
    expect(page.locator("#rows .row")).to_have_count(3)
    type_into(page, "f", "#words", "heart")
    press(page, "Enter Control+a a")
    expect(decided).to_have_text("5 of 7 decided")

    press(page, "s")
    page.select_option("#format", "sssom")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "mapped-reviewed.sssom.tsv"
    lines = read_mappings(download.value.path()).filter(reviewer="Ann")
    assert lines.select("text", "id", "rejected", "comment").rows() == [
        ("heart attack", "CLINIC:0016", False, None),
        ("sugar trouble", "CLINIC:0010", False, None),
        ("sugar trouble", "CLINIC:0058", True, None),
        ("wheezy child", "CLINIC:0004", False, None),
        ("cups of tea", None, False, None),
        ("gallstones and low iron", "CLINIC:0042", False, "<img src=x> two things"),
        ("gallstones and low iron", "CLINIC:0052", False, "<img src=x> two things"),
    ]
    assert lines["relation"][3] == "exact"
    assert [path.name for path in tmp_path.iterdir()] == ["mapped.csv.review"]


def test_two_reviewers_one_on_a_phone_share_a_long_file(serve, visit):
    url = serve("--token", "a-secret-of-some-length")[1]
    ann = visit(url)
    drop(ann, "ward.csv", "Q1,Q2\n" + "".join(f"bed number {n},<b>asthma</b>{'.' * n}\n" for n in range(300)))
    ann.select_option("#column", "Q2")
    ann.get_by_role("button", name="Open", exact=True).click()
    expect(ann.locator("#decided")).to_have_text("0 of 300 decided")
    bo = visit(url, width=390)
    for page, name in ((ann, "Ann"), (bo, "Bo")):
        expect(page.locator("#subject h2")).to_have_text("<b>asthma</b>")
        page.click("#reviewer")
        page.fill("#own-name", name)
        press(page, "Enter")
        expect(page.locator("#reviewer")).to_have_text(name)
    assert bo.evaluate("document.documentElement.scrollWidth") == 390

    bo.get_by_role("button", name="Broader").click()
    expect(ann.locator("#decided")).to_have_text("1 of 300 decided")
    press(ann, "n")
    expect(ann.locator("#conflict")).to_have_text("This row was changed by Bo")
    ann.get_by_role("button", name="Keep theirs").click()
    expect(ann.locator("#subject .decided")).to_contain_text("Approved by Bo")

    press(ann, "End")
    expect(ann.locator("#rows .cursor")).to_contain_text("<b>asthma</b>")
    assert ann.locator("#rows .row").count() < 60
    press(ann, "Control+a a")
    expect(ann.locator("#notice")).to_contain_text("Approved: 299 rows. 1 row stayed as before.")
    expect(bo.locator("#decided")).to_have_text("300 of 300 decided")


@pytest.fixture(scope="module")
def mapper():
    return Mapper(CLINIC, method="fast")


def test_a_kill_during_a_burst_loses_no_acknowledged_decision(serve, tmp_path, mapper):
    (tmp_path / "many.csv").write_text(
        "trait,term_id\n" + "".join(f"text {n},CLINIC:0003\n" for n in range(900))
    )
    server, url = serve("many.csv")
    acknowledged = []

    def burst(start):
        with (
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
            pytest.raises(httpx.TransportError),
        ):
            for first in range(start, start + 300, 3):
                items = [first, first + 1, first + 2]
                decision = {"edit": {"kind": "none"}, "items": items, "reviewer": str(start)}
                client.post("api/decisions", json=decision).raise_for_status()
                acknowledged.extend(items)
                if len(acknowledged) > 60:
                    server.kill()

    with ThreadPoolExecutor() as pool:
        list(pool.map(burst, [0, 300, 600]))
    server.wait()
    with Review(tmp_path / "many.csv", mapper) as review:
        decided = review.board.history.is_decided
    assert decided[acknowledged].all()
    assert (decided.reshape(-1, 3).sum(axis=1) % 3 == 0).all()  # No action is there in part.


@pytest.fixture
def client(tmp_path, mapper):
    with Desk(partial(Review, mapper=mapper), tmp_path) as desk:
        yield TestClient(Guard(review_app(desk, mapper, "Ann")), base_url="http://127.0.0.1")


def test_a_dropped_file_stays_in_the_folder_and_replaces_nothing(client, tmp_path):
    (tmp_path / "_in.csv.review").write_text("mine")
    upload = partial(client.post, "/api/upload", params={"name": "../in.csv"})
    assert "where it lies" in upload(content=(SAMPLES / "review" / "format-1.review").read_bytes()).text
    assert upload(content=MAPPED.read_bytes()).status_code == 200
    assert "is open already" in upload(content=b"trait\nflu").text
    assert sorted(path.name for path in tmp_path.iterdir()) == ["_in.csv.2.review", "_in.csv.review"]
    assert (tmp_path / "_in.csv.review").read_text() == "mine"


def test_only_bad_requests_are_refused_and_they_change_nothing(client):
    client.post("/api/upload?name=mapped.csv", content=MAPPED.read_bytes())
    good = {"edit": {"kind": "approve"}, "items": [0], "reviewer": "Ann"}
    for change, status in [
        ({"items": [7]}, 400),
        ({"seen": [{"item": 10**30, "version": 0, "terms": []}]}, 422),
        ({"reviewer": " "}, 422),
        ({"edit": {"kind": "delete"}}, 422),
        ({"edit": {"kind": "add"}}, 400),
        ({"edit": {"kind": "approve", "term": "NO:1"}}, 400),
        ({"edit": {"kind": "reject", "term": "NO:1"}}, 400),
        ({"edit": {"kind": "comment", "comment": "x" * 5001}}, 400),
    ]:
        assert client.post("/api/decisions", json=good | change).status_code == status, change
    assert (
        client.post("/api/decisions", json=good, headers={"Origin": "http://example.org"}).status_code == 403
    )
    for path in ("rows/7", "rows?item=7", "export?format=../x", "export?format=omop", "term?id=NO:1"):
        assert client.get(f"/api/{path}").status_code == 400, path
    assert client.get("/api/rows").json()["counts"]["open"] == 7
    large = good | {"padding": "x" * 5_000_000}  # As much as the numbers of a million rows.
    assert client.post("/api/decisions", json=large).json()["changed"] == 1


def test_the_command_exports_without_a_server(termkin_command, tmp_path):
    database = shutil.copy(SAMPLES / "review" / "format-1.review", tmp_path)
    done = termkin_command("review", database, "--to", CLINIC, "--format", "sssom", "--code-column", "code")
    assert "code:008\tsugar trouble\tskos:relatedMatch\tNot\tCLINIC:0058" in done.stdout
    assert done.stderr == "Exported 4 approved, 1 none fits and 2 to do\n"
