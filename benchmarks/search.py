"""Top-100 search at the published size of UMLS, and its cost and recall against the size of the index.

Usage: python benchmarks/search.py WORK_FOLDER [grow] [sizes] [build] [search] [gpu] [--queries N]
Each step runs in a process of its own, so that its peak memory is its own. `gpu` runs only if it is named.
"""

import argparse
import logging
import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from accuracy import DATA, heading, line

from termkin.engine.methods import Method
from termkin.parallel import slices
from termkin.retrieval.search import Search, search
from termkin.retrieval.vectors import Vectors
from termkin.storage import scratch_cache
from termkin.text.normalise import normalise

NAMES, QUERIES, K, SAMPLE = 8_521_220, 430_135, 100, 500
QUALIFIERS = (
    "nos, disorder, finding, unspecified, product, substance, measurement, procedure, left, right, acute, "
    "chronic, history of, human, mouse, gene, protein, oral tablet, injection, 10 mg, 50 mg, serum, structure"
)


def encoded(texts: pl.Series) -> Vectors:
    encoder = Method.choose("static", None, None, "cpu").encoder()
    return Vectors.joined([Vectors.of(encoder.encode(texts[rows])) for rows in slices(len(texts), 500_000)])


def varied(names: pl.Series, rng: np.random.Generator) -> pl.Series:
    """Each name as another source might have it: qualified, shortened, inflected or with a word changed.

    A new word order would give the same vector, which would make the search easier than it is.
    """
    frame = pl.DataFrame(
        {
            "name": names,
            "how": rng.integers(5, size=len(names)),
            "qualifier": pl.Series(QUALIFIERS.split(", ")).sample(
                len(names), with_replacement=True, seed=int(rng.integers(1 << 30))
            ),
            "other": names.gather(rng.permutation(len(names))).str.extract(r"(\S+)$"),
        }
    )
    name, how = pl.col("name"), pl.col("how")
    return frame.select(
        pl.when(how <= 1)
        .then(name + " " + pl.col("qualifier"))
        .when(how == 2)
        .then(name.str.replace(r"^\S+ ", ""))
        .when(how == 3)
        .then(name.str.replace(r"([a-z]{4})( |$)", "${1}s${2}"))
        .otherwise(name.str.replace(r" \S+$", "") + " " + pl.col("other"))
    ).to_series()


def grow(work: Path) -> None:
    """The queries are real names. The index has the other real names first, and then variations of all."""
    atoms = DATA / "vocab/corpus/atoms.tsv.gz"
    texts = pl.read_csv(atoms, separator="\t", infer_schema=False, quote_char=None)["text"]
    real, rng = normalise(texts).unique(maintain_order=True), np.random.default_rng(0)
    real = real.filter(real != "").sample(fraction=1, shuffle=True, seed=0)
    names = real
    while len(names) < QUERIES + NAMES:
        names = pl.concat([names, varied(names, rng)]).unique(maintain_order=True)
    # The sample comes last, so that the rest of the real names can be searched for it.
    order = np.r_[SAMPLE : QUERIES + NAMES, :SAMPLE]
    (work / "real.txt").write_text(str(len(real) - SAMPLE))
    real[:QUERIES].to_frame().write_parquet(work / "queries.parquet")
    with timed(f"Encode {QUERIES + NAMES:,} names"):
        encoded(names.gather(order)).write(work, "names")


def index(work: Path) -> Vectors:
    return Vectors.open(work, "names")[QUERIES - SAMPLE : -SAMPLE]


@contextmanager
def timed(title: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    line(title, f"{wall:.1f} s wall", f"{cpu:.1f} s CPU", f"{peak / 1e9:.1f} GB")


def recall(found: np.ndarray, exact: np.ndarray) -> str:
    """By cosine, so that either of two tied names counts. The interval is 95%, over the queries."""
    shares = (found >= exact[:, -1:]).mean(axis=1)
    return f"{shares.mean():.3f} ± {1.96 * shares.std() / len(shares) ** 0.5:.3f}"


def sizes(work: Path) -> None:
    names, real = Vectors.open(work, "names"), int((work / "real.txt").read_text())
    heading("Real names", "Build, CPU", "Exact, a text", "Approximate, a text", "Recall of 100", "Of 1")
    for count in (50_000, 200_000, real):
        clock, found = [time.process_time()], []
        with scratch_cache():
            within = Search(names[:count])
        for each in (Search(names[:count], queries=SAMPLE), within):
            clock.append(time.process_time())
            found.append(each.nearest(names[-SAMPLE:], K)[1])
        build, *searches = np.diff([*clock, time.process_time()])
        times = (f"{1000 * seconds / SAMPLE:.2f} ms" for seconds in searches)
        recalls = (recall(found[1][:, :k], found[0][:, :k]) for k in (K, 1))
        line(f"{count:,}", f"{build:.1f} s", *times, *recalls)


def build(work: Path) -> None:
    with timed(f"Build the index of {NAMES:,} names"):
        Search(index(work))


def full_search(work: Path, count: int) -> None:
    with timed(f"Encode and search {count:,} texts"):
        queries = encoded(pl.read_parquet(work / "queries.parquet").to_series()[:count])
        _, cosines = search(queries, index(work), K)
    line(f"Recall of {SAMPLE} texts", recall(cosines[:SAMPLE], search(queries[:SAMPLE], index(work), K)[1]))


def gpu(work: Path, count: int, device: str, names: int) -> None:
    import torch

    vectors = index(work)[:names]
    queries = encoded(pl.read_parquet(work / "queries.parquet").to_series()[:count])
    Search(vectors[:10_000], device=device).nearest(queries[:100], K)
    with timed("termkin, with the upload"):
        positions, cosines = Search(vectors, device=device).nearest(queries, K)
    torch.cuda.empty_cache()

    def halves(some: Vectors) -> torch.Tensor:
        codes, scales = (torch.tensor(part, device=device) for part in (some.codes, some.scales))
        return (codes * scales[:, None]).half()

    with timed("Tiled matmul and `topk`, with the upload"):
        table = halves(vectors).T
        tiles = [(tile @ table).topk(K).indices for tile in halves(queries).split(1024)]
        plain = torch.cat(tiles).cpu().numpy()
    exact = Search(vectors, queries=SAMPLE).nearest(queries[:SAMPLE], K)[0]
    line("Same as exact search on the CPU", np.array_equal(positions[:SAMPLE], exact))
    theirs = queries[:SAMPLE].cosines_among(vectors, plain[:SAMPLE])
    line("Recall of `topk`, within its rounding", recall(theirs + 0.002, cosines[:SAMPLE]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder with room for 4 GB")
    parser.add_argument("steps", nargs="*", default=["grow", "sizes", "build", "search"])
    parser.add_argument("--queries", type=int, default=QUERIES)
    parser.add_argument("--device", default="cuda", help="for `gpu`; cpu:0 tries the same code without one")
    parser.add_argument("--names", type=int, default=NAMES, help="for `gpu`")
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("termkin").setLevel(logging.INFO)
    given.work.mkdir(parents=True, exist_ok=True)
    os.environ["TERMKIN_CACHE"] = str(given.work / "cache")
    if len(given.steps) > 1:
        options = [f"--{name}={getattr(given, name)}" for name in ("queries", "device", "names")]
        for step in given.steps:
            subprocess.run([sys.executable, __file__, given.work, step, *options], check=True)
    elif given.steps == ["search"]:
        full_search(given.work, given.queries)
    elif given.steps == ["gpu"]:
        gpu(given.work, given.queries, given.device, given.names)
    else:
        {"grow": grow, "sizes": sizes, "build": build}[given.steps[0]](given.work)
