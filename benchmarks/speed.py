"""Time the whole `termkin map` command beside text2term, on real traits against EFO 3.62.

Cold runs start with no cache. Warm runs start from a cache that one unrelated text has filled, so nothing
is remembered about the timed texts. The systems take turns, and each figure is the median of the runs.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, EFO, EXACT

from termkin.evaluation import evaluate
from termkin.formats.ontologies import load
from termkin.formats.ontologies.writing import write_rdf_xml

RUNNERS = Path(__file__).parent / "runners"
PEER = "text2term==4.6.0"
METHODS: dict[str, list[str]] = {
    "termkin": [],
    "termkin --method fast": ["fast"],
    "termkin --method static": ["static"],
}
SETTINGS = {
    "PYTHONDONTWRITEBYTECODE": "",  # The warm-up compiles both sides' modules, as an install would.
    "PYTHONHASHSEED": "0",  # Otherwise text2term's top-1 moves by a point between runs.
}

Command = list[str | Path]


@dataclass(frozen=True)
class Bench:
    work: Path
    peer_python: Path
    owl: Path
    runs: int

    def measure(self, command: Command, cache: Path) -> list[float]:
        """The numbers that the command prints, then its wall time and peak memory."""
        done = subprocess.run(
            [sys.executable, "-S", RUNNERS / "measure.py", *command],
            env=os.environ | SETTINGS | {"TERMKIN_CACHE": str(cache)},
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        return [float(number) for number in done.stdout.split()]

    def peer(self, table: Path, output: Path, *, warm: bool) -> Command:
        cache = [self.owl.with_name("text2term-cache")] if warm else []
        return [self.peer_python, RUNNERS / "text2term_map.py", table, output, self.owl, *cache]

    def warm_up(self) -> None:
        table, output = self.work / "warm-up.tsv", self.work / "warm-up-answers.tsv"
        table.write_text("query\nsore left thumb after gardening\n")
        for method in METHODS.values():
            self.measure(termkin(table, output, EFO, method), self.work / "warm")
        self.measure(self.peer(table, output, warm=True), self.work / "warm")

    def medians(self, commands: dict[str, Command], *, warm: bool) -> dict[str, list[float]]:
        runs: dict[str, list[list[float]]] = {name: [] for name in commands}
        for _ in range(self.runs):
            for name, command in commands.items():
                with tempfile.TemporaryDirectory(dir=self.work) as cache:
                    if warm:
                        shutil.copytree(self.work / "warm", cache, dirs_exist_ok=True)
                    runs[name].append(self.measure(command, Path(cache)))
        return {name: np.median(figures, axis=0).tolist() for name, figures in runs.items()}

    def compare(self, title: str, table: Path, gold: Path, *, warm: bool) -> None:
        """Print a row of the table for each system."""
        outputs = {"text2term": self.work / "text2term.csv"}
        commands = {"text2term": self.peer(table, outputs["text2term"], warm=warm)}
        ontologies = {"": EFO} if warm else {"": EFO, ", from the OWL file": self.owl}
        for remark, ontology in ontologies.items():
            for name, method in METHODS.items():
                outputs[name + remark] = output = self.work / f"termkin-{len(outputs)}.tsv"
                commands[name + remark] = termkin(table, output, ontology, method)
        medians = self.medians(commands, warm=warm)
        scores = evaluate(outputs, gold, via=EFO)
        peer_seconds, peer_peak = medians["text2term"]
        for name, (seconds, peak) in medians.items():
            top = scores[name].top[1]
            print(
                f"| {title} | {name} | {seconds:.2f} s | {peer_seconds / seconds:.1f}x "
                f"| {peak / 2**20:,.0f} MiB | {peak / peer_peak:.2f}x "
                f"| {top.value:.1%} ({top.low:.1%} to {top.high:.1%}) of {top.rows:,} |",
                flush=True,
            )

    def time_api(self, table: Path) -> dict[str, list[float]]:
        script: Command = [sys.executable, RUNNERS / "mapper_map.py", table, EFO]
        return self.medians({name: [*script, *method] for name, method in METHODS.items()}, warm=True)


def termkin(table: Path, output: Path, ontology: Path, method: list[str]) -> Command:
    options: Command = ["--column", "query", "--to", ontology, "-o", output]
    return [sys.executable, "-m", "termkin", "map", table, *options, *(f"--method={name}" for name in method)]


def task(source: Path, work: Path, *, whole: bool = False) -> tuple[Path, Path]:
    """A table of texts, and one with their gold ids. Only the `whole` has rows without a live one."""
    rows = pl.read_csv(source, separator="\t", infer_schema=False)
    scored = rows.drop_nulls("gold_ids_efo362")
    texts, gold = work / "texts.tsv", work / "gold.tsv"
    (rows if whole else scored).select("query").write_csv(texts, separator="\t")
    scored.select("query", "gold_ids").write_csv(gold, separator="\t")
    return texts, gold


def peer_python(environment: Path) -> Path:
    python = environment.absolute() / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["ukb", "gwas"], help="ukb (883 traits), gwas (63,241)")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--keep", type=Path, default=Path("build/speed"), help="folder for text2term's files")
    parser.add_argument("--text2term", type=Path, help=f"an environment with {PEER}; made if not given")
    arguments = parser.parse_args()
    if not EFO.is_file():
        parser.error(f"{EFO} is absent; set TERMKIN_DATA to the folder of the reference data")

    owl = arguments.keep.absolute() / "efo.owl"
    if not owl.exists():
        write_rdf_xml(load(EFO), owl)
    python = peer_python(arguments.text2term or arguments.keep / "text2term")
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), python, owl, arguments.runs)
        bench.warm_up()
        print(f"Median of {bench.runs} runs on {os.cpu_count()} cores. Ratios are to text2term.\n")
        print("| Work | System | Wall time | Speed | Peak memory | Memory | Top-1 |\n" + "| --- " * 7 + "|")
        if "gwas" in arguments.parts:
            texts, gold = task(DATA / "traits/gold/gwas_catalog_2023.tsv.gz", bench.work, whole=True)
            bench.compare("GWAS Catalog, warm", texts, gold, warm=True)
        if "ukb" in arguments.parts:
            texts, gold = task(EXACT, bench.work)
            bench.compare("UK Biobank, cold", texts, gold, warm=False)
            bench.compare("UK Biobank, warm", texts, gold, warm=True)
            print("\n| Python API, UK Biobank, warm | `Mapper(...)` | `map(texts)` |\n" + "| --- " * 3 + "|")
            for name, (start, mapping, *_) in bench.time_api(texts).items():
                print(f"| {name} | {start:.2f} s | {mapping:.2f} s |")


if __name__ == "__main__":
    main()
