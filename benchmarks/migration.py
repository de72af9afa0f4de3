"""Migrates real mappings with the command, and accounts for every row of what it wrote."""

import gzip
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, heading, line, read, shown

from termkin import Mapper, load
from termkin.curation.migration import Outcome, migrate
from termkin.evaluation import Estimate
from termkin.formats.mappings import write_mappings
from termkin.formats.tables import read_table
from termkin.storage import digest

HPO_2020, HPO_2026 = (DATA / f"vocab/ontologies/hp-{day}.obo.gz" for day in ("2020-10-12", "2026-06-06"))
FLAGS = ("dangling", "obsolete", "split", "conflict")


def successors(obo: Path) -> dict[str, str]:
    """The live term for each id that leads to exactly one, read without termkin."""
    live, pointers = set(), {}
    for frame in gzip.decompress(obo.read_bytes()).decode().split("\n\n"):
        if frame.startswith("[Term]"):
            (id,), replacements, absorbed = (
                re.findall(rf"^{tag}: (\S+)", frame, re.M) for tag in ("id", "replaced_by", "alt_id")
            )
            for each in absorbed:
                pointers.setdefault(each, [id])
            if "\nis_obsolete: true" not in frame:
                live.add(id)
            elif replacements:
                pointers[id] = replacements
    ends = {id: id for id in live}
    for _ in range(10):
        ends = {id: ends[to[0]] for id, to in pointers.items() if len(to) == 1 and to[0] in ends} | ends
    return ends


def account(source: Path, ids: str, edited: list[str], release: Path, *options: object) -> dict[str, int]:
    """Counts by outcome, and how many rows differ from what the release's file says they should be."""
    output = source.with_name(f"migrated-{source.name}")
    command = [sys.executable, "-m", "termkin", "migrate", source, "--to", release, "-o", output, *options]
    subprocess.run(command, check=True)
    before, after, ends = read_table(source), read_table(output), successors(release)
    outcomes = after.select("^(ext_)?migration_outcome$").to_series()
    others = [name for name in before.columns if name not in (ids, *edited)]
    faults = 0
    for was, now, outcome in zip(before[ids], after[ids], outcomes, strict=True):
        old = was.split("|")
        is_flagged = outcome in FLAGS or outcome == Outcome.FOREIGN
        needs_flag = any(id not in ends and id != "sssom:NoTermFound" for id in old)
        faults += now.split("|") != [ends.get(id, id) for id in old] or is_flagged != needs_flag
    return {
        "Rows in": len(before),
        "Rows out": len(after),
        **{outcome.value: Counter(outcomes)[outcome] for outcome in Outcome},
        "Rows that disagree with the release's file": faults,
        "Other columns that changed": sum(not before[name].equals(after[name]) for name in others),
    }


def suggestions(source: Path) -> None:
    """With the replacements hidden, how often the suggestions hold the one that HPO's editors chose."""
    new, ends = load(HPO_2026), successors(HPO_2026)
    hidden = new.annotations.filter(~pl.col("key").is_in(["replaced_by", "alt_id", "consider", "xref"]))
    blind = replace(new, annotations=hidden, fingerprint=digest(new.fingerprint, "without pointers"))
    table = read_table(source).filter(pl.col("object_id").replace(ends) != pl.col("object_id"))
    table = table.unique("object_id", maintain_order=True).select(text="subject_label", term_id="object_id")
    table.write_csv(source.with_name("retired.csv"))
    found = migrate(source.with_name("retired.csv"), blind).to_polars()["suggested_ids"].fill_null("")
    heading("With the replacement hidden, it is", "Percent", "Terms")
    for title, count in (("The first suggestion", 1), ("Among the three", 3)):
        hits = [ends[id] in ids.split("|")[:count] for id, ids in zip(table["term_id"], found, strict=True)]
        line(title, shown(Estimate.proportion(np.array(hits))), len(hits))


def main(work: Path) -> None:
    old = Mapper(HPO_2020)
    labels = old.ontology.terms["label"].filter(old.ontology.live)
    traits = read(DATA / "traits/gold/ot_phewas_catalog.tsv")["query"]
    write_mappings(old.map([*labels, *traits]), work / "hpo.sssom.tsv")
    (work / "ukb.tsv").write_bytes((DATA / "traits/gold/ukb_master.tsv").read_bytes())
    edited = ["object_label", "object_source_version"]
    columns = {
        "HPO 2020 to 2026": account(
            work / "hpo.sssom.tsv", "object_id", edited, HPO_2026, "--from", HPO_2020
        ),
        "UK Biobank to EFO 3.62": account(work / "ukb.tsv", "gold_ids", ["gold_labels"], EFO),
    }
    heading("", *columns)
    for title in columns["HPO 2020 to 2026"]:
        line(title, *(f"{counts[title]:,}" for counts in columns.values()))
    suggestions(work / "hpo.sssom.tsv")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
