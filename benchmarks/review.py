"""How much work review saves, and how quick the page is. Prints the tables of docs/benchmarks.md.

Usage: python benchmarks/review.py [reviewer] [page] [--rows N]
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, PAPER, PAPER_EFO, heading, line, read, shown

from termkin import Mapper, load
from termkin.curation.review import Edit, Listing, Review
from termkin.evaluation import Estimate
from termkin.formats.mappings import write_mappings

TARGET = 0.95
ON_SCREEN = 10  # The page never reorders the rows that the reviewer can already see.


def rows_touched(review: Review, gold: list[str], order: str, *, learns: bool) -> int:
    """The reviewer gives each row its gold term, until `TARGET` of all rows, decided or not, are right."""
    touched = 0
    while True:
        if learns:
            review.learn()
        answers = review.board.shown().unique("item", keep="first").sort("item")["id"]
        is_right = (answers == pl.Series(gold)).to_numpy().copy()
        for item in Listing(order=order).items(review.board).head(ON_SCREEN if learns else len(gold)):
            if is_right.mean() >= TARGET:
                return touched
            if learns:
                review.decide(Edit("approve", gold[item]), [item], "simulated")
            is_right[item], touched = True, touched + 1


def reviewer(folder: Path) -> None:
    table, mapper = read(PAPER).with_row_index("number"), Mapper(PAPER_EFO)
    mapped, gold = folder / "mapped.tsv", table["efo_id"].to_list()
    write_mappings(mapper.map(table["query"]), mapped, table=table.select("number", "query"))
    with Review(mapped, mapper, code_column="number") as first:
        while first.search_ahead():
            pass
    heading("Order", "Learns from decisions", "Rows touched", "Percent of rows", "Fewer than the first")
    counts = []
    for order, learns in (("file", False), ("file", True), ("doubt", False), ("doubt", True)):
        with Review(shutil.copy(first.path, folder / f"{order}-{learns}"), mapper) as review:
            counts.append(rows_touched(review, gold, order, learns=learns))
        share = Estimate.proportion(np.arange(len(gold)) < counts[-1])
        line(order, "yes" if learns else "no", counts[-1], shown(share), f"{1 - counts[-1] / counts[0]:.1%}")


def large_file(path: Path, count: int) -> None:
    """Different texts, from the GWAS Catalog. To save mapping them, each has its curated term and a
    random confidence."""
    gold = read(DATA / "traits/gold/gwas_catalog_2023.tsv.gz").drop_nulls("gold_ids_efo362")
    again = gold.with_columns(pl.col("query") + " (second visit)")
    pl.concat([gold, again]).head(count).select(
        trait="query",
        term_id=pl.col("gold_ids_efo362").str.split("|").list.first(),
        relation=pl.lit("exact"),
        confidence=np.random.default_rng(0).uniform(0.05, 0.99, count).round(3),
        status=pl.lit("review"),
        ontology_release=pl.lit(load(EFO).sources[0].release),
    ).write_csv(path, separator="\t")


# Milliseconds from the key to the first frame in which the element has another text.
_UNTIL_CHANGED = """([key, selector]) => new Promise((resolve, reject) => {
  setTimeout(() => reject(new Error(`${key} did not change ${selector}`)), 10000);
  const text = () => document.querySelector(selector)?.textContent;
  const [before, start] = [text(), performance.now()];
  const notice = document.getElementById("notice");
  notice.replaceChildren();
  const check = () => {
    if (notice.textContent.includes("just changed")) resolve(null);
    else if (text() && text() !== before) resolve(performance.now() - start);
    else requestAnimationFrame(check);
  };
  document.getElementById("grid").dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  requestAnimationFrame(check);
})"""
_UNTIL_DRAWN = """new Promise((resolve) => {
  const check = () =>
    document.querySelector("#row-0[data-state]") ? resolve(performance.now()) : requestAnimationFrame(check);
  check();
})"""


def page(folder: Path, count: int, repeats: int = 10) -> None:
    from playwright.sync_api import sync_playwright

    large_file(source := folder / "large.tsv", count)
    command = [sys.executable, "-m", "termkin", "review", source, "--to", EFO, "--port", "0"]
    started, times = time.monotonic(), {}
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            url = next(found[0] for said in server.stderr if (found := re.search(r"http://\S+", said)))
            print(f"\nThe command read {count:,} rows and was ready in {time.monotonic() - started:.1f} s.")
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

            def press(name: str, key: str, changes: str) -> None:
                # The page turns a key down if the row's suggestion changed a moment ago.
                while (taken := tab.evaluate(_UNTIL_CHANGED, [key, changes])) is None:
                    tab.wait_for_timeout(800)
                times.setdefault(name, []).append(taken)
                tab.wait_for_timeout(400)

            for _ in range(5):
                tab.goto("about:blank")
                tab.goto(url, wait_until="commit")
                times.setdefault("Open the page", []).append(tab.evaluate(_UNTIL_DRAWN))
                tab.wait_for_timeout(400)
            for _ in range(repeats):
                press("Next row, with its candidates", "j", "#candidates:has(li + li)")
                press("Reject", "r", "#candidates")  # The counts need not change.
                press("None fits", "n", "#states")
                press("Undo", "u", "#states")
                tab.keyboard.press("j")
                tab.wait_for_timeout(800)
                press("Approve", "a", "#states")
            for name, keys in (("about 1,000", ["Shift+PageDown"] * 60), ("all", ["Control+a"])):
                for _ in range(3):
                    for key in keys:
                        tab.keyboard.press(key)
                    tab.wait_for_timeout(400)
                    press(f"Approve {name} rows", "a", "#states")
                    press(f"Undo of {name} rows", "u", "#states")
        finally:
            server.kill()
    heading("Action", "Times", "Median", "Slowest")
    for name, each in times.items():
        line(name, len(each), f"{np.median(each):.0f} ms", f"{max(each):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["reviewer", "page"])
    parser.add_argument("--rows", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "reviewer" in options.parts:
            reviewer(Path(scratch))
        if "page" in options.parts:
            page(Path(scratch), options.rows)
