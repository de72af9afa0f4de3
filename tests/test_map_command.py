"""`termkin map`, run as users run it."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import polars as pl
import pytest

ROOT = Path(__file__).parents[1]
CLINIC = ROOT / "tests" / "samples" / "clinic.obo"
TRAITS = ROOT / "examples" / "traits.csv"


def table(text):
    return pl.read_csv(io.StringIO(text), separator="\t", infer_schema=False)


def start(cache, *arguments, **variables):
    command = [sys.executable, "-m", "termkin", "map", *map(str, arguments)]
    environment = os.environ | {"TERMKIN_CACHE": str(cache)} | variables
    return subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8"
    )


def finish(process):
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return output


def test_the_readme_example_maps_to_hpo(termkin_command, tmp_path):
    done = termkin_command("map", TRAITS, "--to", "hpo", "-o", tmp_path / "new" / "mapped.csv")
    given, mapped = pl.read_csv(TRAITS), pl.read_csv(tmp_path / "new" / "mapped.csv")
    assert mapped.select(given.columns).equals(given)
    assert mapped.filter(pl.col("trait").str.contains("heart attack"))["term_id"].item() == "HP:0001658"
    assert mapped["ontology_release"].null_count() == 0
    assert f"Mapped {len(given)} rows" in done.stderr


def test_texts_come_from_options_a_list_or_standard_input(termkin_command, tmp_path):
    texts = ["Illness code, self-reported: heart attack", "NA", "gallstones"]
    listed = tmp_path / "traits.txt"
    listed.write_text("\n".join(texts))
    runs = [
        termkin_command("map", *(f"--text={text}" for text in texts), "--to", CLINIC),
        termkin_command("map", listed, "--to", CLINIC, "-o", "-"),
        termkin_command("map", "--to", CLINIC, stdin="\n".join(texts)),
    ]
    for done in runs:
        assert table(done.stdout)["term_label"].to_list() == ["myocardial infarction", None, "cholelithiasis"]
        assert "1 none fits" in done.stderr


def test_a_workbook_a_report_and_context_together(termkin_command, tmp_path):
    source = tmp_path / "cohort.csv"
    source.write_text("Trait;Notes\nMS;narrowed heart valve\nMS;loss of myelin in the brain\n")
    output, report = tmp_path / "out.xlsx", tmp_path / "run.html"
    termkin_command("map", source, "--context", "notes", "--to", CLINIC, "-o", output, "--report", report)
    header, *rows = openpyxl.load_workbook(output).active.values
    assert [row[header.index("term_label")] for row in rows] == ["mitral stenosis", "multiple sclerosis"]
    assert "mitral stenosis" in report.read_text(encoding="utf-8")


def test_its_output_can_be_scored(termkin_command, tmp_path):
    gold, output = tmp_path / "gold.tsv", tmp_path / "out.sssom.tsv"
    gold.write_text("query\tgold_ids\nbronchial asthma\tCLINIC:0003\nobesity\tCLINIC:0003\n")
    termkin_command("map", gold, "--to", CLINIC, "-o", output)
    assert "50.0%" in termkin_command("evaluate", output, "--gold", gold).stdout


def test_fhir_says_which_way_a_broader_term_lies(termkin_command):
    done = termkin_command(
        "map", "--text", "severe pneumonia of the left lung", "--to", CLINIC, "--format", "fhir-r5"
    )
    (target,) = json.loads(done.stdout)["group"][0]["element"][0]["target"]
    assert (target["display"], target["relationship"]) == ("pneumonia", "source-is-narrower-than-target")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "--to", CLINIC], "absent.csv"),
        ([TRAITS, "--to", "absent.obo"], "absent.obo: no such file"),
        ([TRAITS, "--to", CLINIC, "--column", "nope"], "The columns are"),
        ([TRAITS, "--to", CLINIC, "-o", TRAITS], "would replace an input"),
        ([TRAITS, "--to", CLINIC, "--top", "0"], "top must be"),
        ([TRAITS, "--to", CLINIC, "--text", "asthma"], "not both"),
        (["asthma", "--to", CLINIC], "give them with --text"),
        (["--text", "asthma", "--to", CLINIC, "--column", "trait"], "apply to a file"),
        (["--text", "asthma", "--to", CLINIC, "--device", "gpu"], "cuda"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(termkin_command, arguments, message):
    assert message in termkin_command("map", *arguments, status=2).stderr.splitlines()[-1]


def test_a_run_leaves_no_telemetry_or_other_trace_outside_the_cache(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "TMPDIR"), str(home))
    finish(start(tmp_path / "cache", TRAITS, "--to", CLINIC, **folders))
    assert not list(home.iterdir())


def test_an_interrupted_run_exits_quietly_with_130():
    with subprocess.Popen(
        [sys.executable, "-m", "termkin", "map", "--to", CLINIC],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        process.stdin.write(b"asthma\n" * 100_000)  # More than a pipe holds, so it has begun to read.
        process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"", 130)


def test_help_loads_no_numerical_library():
    check = "import sys, termkin.cli; sys.exit(bool({'numpy', 'polars', 'tqdm'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_the_cache_survives_a_kill_and_two_processes_and_changes_nothing(tmp_path):
    arguments = (TRAITS, "--to", "hpo", "--top", "5")
    expected = finish(start(tmp_path / "alone", *arguments))

    cache = tmp_path / "a [shared] cache"
    victim = start(cache, *arguments)
    while victim.poll() is None and not list(cache.glob("indexes/*.draft")):
        time.sleep(0.002)
    victim.kill()
    victim.communicate()
    assert list(cache.glob("indexes/*.draft"))

    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
    rivals = [start(cache, *arguments), start(cache, *arguments, **one_thread)]
    assert [finish(rival) for rival in rivals] == [expected, expected]
    assert not list(cache.glob("*/*.draft"))
    assert finish(start(cache, *arguments)) == expected
