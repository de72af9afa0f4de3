"""How the time and memory of `termkin map` grow with the rows and with the ontology."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, heading, line, read

MEASURE = Path(__file__).parent / "runners" / "measure.py"


def timed(*arguments: str | Path) -> tuple[float, float]:
    """The command's wall time and peak memory."""
    command = [sys.executable, "-S", MEASURE, sys.executable, "-m", "termkin", *arguments]
    seconds, peak = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-2:]
    return float(seconds), float(peak)


def measure(title: str, texts: pl.Series, ontology: Path, work: Path, *options: str) -> None:
    texts.to_frame("trait").with_row_index("code").write_csv(work / "in.csv")
    seconds, peak = timed("map", work / "in.csv", "--to", ontology, "-o", work / "out.csv", *options)
    line(title, f"{len(texts):,}", f"{texts.n_unique():,}", f"{seconds:.1f} s", f"{peak / 2**20:,.0f} MiB")


def start_up(texts: pl.Series) -> None:
    heading("Command", "Runs", "Median", "Quickest", "Slowest")
    commands = {
        "`termkin --help`": [["--help"]] * len(texts),
        "`termkin map --text`, warm": [["map", "--text", text, "--to", EFO] for text in texts],
    }
    for name, runs in commands.items():
        seconds = [timed(*arguments)[0] for arguments in runs]
        line(name, len(runs), *(f"{each(seconds):.2f} s" for each in (np.median, min, max)))


def main(work: Path) -> None:
    traits = read(DATA / "traits/gold/gwas_catalog_2023.tsv.gz")["query"].sample(10_000, shuffle=True, seed=0)
    atoms = pl.read_csv(
        DATA / "vocab/corpus/atoms.tsv.gz", separator="\t", infer_schema=False, quote_char=None
    )
    names = atoms.unique("text", maintain_order=True).sample(1_000_000, shuffle=True, seed=0)
    for count in (1_000, 50_000, 500_000):
        names.head(count).write_parquet(work / f"{count}.parquet")
    heading("Work", "Rows", "Different texts", "Wall time", "Peak memory")
    measure("EFO, first run", traits[:1], EFO, work)
    for count in (1_000, 10_000):
        measure("EFO", traits[:count], EFO, work)
    measure("EFO", traits.gather(np.arange(1_000_000) % len(traits)), EFO, work)
    measure("1,000 names, `--method static`", names["text"], work / "1000.parquet", work, "--method=static")
    for count in (50_000, 500_000):
        measure(f"{count:,} names, first run", traits[:1_000], work / f"{count}.parquet", work)
    start_up(traits[:11])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TERMKIN_CACHE"] = folder
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An install compiles its modules.
        main(Path(folder))
