"""`termkin insert` on three pairs of real releases. Prints the tables of docs/benchmarks.md.

Usage: python benchmarks/insertion.py [accuracy] [via] [speed] [--tasks hpo mondo mesh] [--misses FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl
from accuracy import DATA, heading, line, shown
from polars import col
from scale import MEASURE

import termkin
from termkin.evaluation.evaluating import text_lines
from termkin.evaluation.insertion import NEW, score_insertion
from termkin.evaluation.statistics import Estimate
from termkin.text.normalise import normalise, word_bag

DEPTH = 100
COMMON_SHARE = 0.005
RUN = 4
PEER = Path(__file__).parent / "runners" / "nearest_trigrams.py"
TOO_LARGE_FOR_THE_PEER = ("mesh",)


def folder(task: str) -> Path:
    return next(DATA.glob(f"vocab/releases/{task}-*"))


def unquoted(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", infer_schema=False, quote_char=None)


def table(task: str, name: str) -> pl.DataFrame:
    return unquoted(folder(task) / f"{name}.tsv.gz")


def shares_text(joins: pl.DataFrame, old: pl.DataFrame) -> pl.Series:
    """Whether a name has a word or a run of letters in common with any name of its concept.

    Words that many concepts have, such as "protein" and "human", do not count.
    """

    def words(names: pl.DataFrame) -> pl.DataFrame:
        return names.with_columns(word=normalise(names["text"]).str.split(" ")).explode("word")

    known = words(old).select("word", gold="id").unique()
    common = known.filter(pl.len().over("word") > COMMON_SHARE * old["id"].n_unique())

    def runs(rows: pl.DataFrame) -> pl.DataFrame:
        starts = pl.int_ranges((col("word").str.len_chars().cast(pl.Int64) - RUN + 1).clip(1))
        rows = rows.join(common, on="word", how="anti").with_columns(start=starts).explode("start")
        return rows.with_columns(run=col("word").str.slice(col("start"), RUN))

    theirs = runs(known.join(joins, on="gold", how="semi"))
    sharing = runs(words(joins)).join(theirs, on=["gold", "run"], how="semi")
    return joins["row"].is_in(sharing["row"].implode())


def grouping(rows: pl.DataFrame) -> dict[str, Estimate]:
    """B-cubed, over the names that were rightly called new."""
    rows = rows.filter(col("new_concept").is_not_null(), gold=NEW)
    both = pl.len().over("new_concept", "source_id")
    return {
        f"grouping {name}": Estimate.mean(rows.select(both / pl.len().over(side)).to_series().to_numpy())
        for name, side in (("precision", "new_concept"), ("recall", "source_id"))
    }


def measured(task: str, proposal: termkin.Mappings) -> dict[str, Estimate]:
    truth = text_lines(folder(task) / "new.tsv.gz", "text", "gold")
    return score_insertion(text_lines(proposal, None, None), truth)


def scores(task: str, misses: Path | None) -> dict[str, Estimate]:
    gold = table(task, "new").sample(fraction=1, shuffle=True, seed=0).with_row_index("row")
    proposal = termkin.insert(gold["text"], folder(task) / "old.tsv.gz", top=DEPTH)
    found = {"always new": Estimate.proportion((gold["gold"] == NEW).to_numpy())}
    found |= measured(task, proposal)

    joins, lines = gold.filter(col("gold") != NEW), proposal.to_polars()
    listed = joins.join(lines, left_on=["row", "gold"], right_on=["row", "id"], how="semi")
    joins = joins.with_columns(shares_text=shares_text(joins, table(task, "old")))
    joins = joins.with_columns(found=col("row").is_in(listed["row"].implode()))
    found["joins that share no text with their concept"] = Estimate.proportion(
        ~joins["shares_text"].to_numpy()
    )
    found[f"recall at {DEPTH} on the others"] = Estimate.proportion(
        joins.filter("shares_text")["found"].to_numpy()
    )
    if misses:
        misses.mkdir(parents=True, exist_ok=True)
        missed = joins.filter(~col("found")).select("text", "gold", "shares_text")
        missed.write_csv(misses / f"{task}.tsv", separator="\t")
    return found | grouping(gold.join(lines.select("row", "new_concept").unique(), on="row"))


def accuracy(tasks: list[str], misses: Path | None) -> None:
    found = [scores(task, misses) for task in tasks]
    heading("Percent", *tasks)
    for measure in found[0]:
        line(measure, *(f"{shown(each[measure])} of {each[measure].rows:,}" for each in found))


def with_genes() -> None:
    """HGNC as the background, less every name that is asked."""
    asked, genes = (
        table("mesh", "new")["text"],
        unquoted(DATA / "vocab/corpus/atoms.tsv.gz").filter(source="HGNC"),
    )
    genes = genes.filter(~word_bag(genes["text"]).is_in(word_bag(asked).implode()))
    background = termkin.Ontology.from_frames(genes.select("id", "text", scope="kind"))
    proposal = termkin.insert(asked, folder("mesh") / "old.tsv.gz", via=background)
    heading("Percent", "mesh via HGNC")
    for measure, estimate in measured("mesh", proposal).items():
        line(measure, f"{shown(estimate)} of {estimate.rows:,}")


def cold(*command: object) -> tuple[float, float]:
    """Seconds and MiB. The command's last argument, its output, is left out."""
    with tempfile.TemporaryDirectory() as work:
        whole = [sys.executable, "-S", MEASURE, sys.executable, *command, f"{work}/out.sssom.tsv"]
        printed = subprocess.check_output(whole, env=os.environ | {"TERMKIN_CACHE": f"{work}/cache"})
    seconds, peak = map(float, printed.split())
    return seconds, peak / 2**20


def speed(tasks: list[str]) -> None:
    heading("Task", "Old names", "New names", "Wall time, cold", "Peak memory", "Times TF-IDF's time")
    for task in tasks:
        new, old = (folder(task) / f"{name}.tsv.gz" for name in ("new", "old"))
        seconds, peak = cold("-m", "termkin", "insert", new, "--column", "text", "--into", old, "-o")
        ratio = "" if task in TOO_LARGE_FOR_THE_PEER else f"{seconds / cold(PEER, new, old)[0]:.1f}"
        sizes = (f"{len(table(task, name)):,}" for name in ("old", "new"))
        line(task, *sizes, f"{seconds:.0f} s", f"{peak:,.0f} MiB", ratio)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["accuracy", "via", "speed"])
    parser.add_argument("--tasks", nargs="+", default=["hpo", "mondo", "mesh"])
    parser.add_argument("--misses", type=Path, help=f"List here the joins that are not in the first {DEPTH}")
    given = parser.parse_args()
    if "accuracy" in given.parts:
        accuracy(given.tasks, given.misses)
    if "via" in given.parts:
        with_genes()
    if "speed" in given.parts:
        speed(given.tasks)
