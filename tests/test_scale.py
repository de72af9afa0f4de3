"""Long runs: resuming after a kill, and a real Dask cluster on loopback."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from termkin import InputError, Mapper
from termkin.parallel import slices
from termkin.retrieval import cluster as cluster_module
from termkin.retrieval import search as search_module
from termkin.retrieval.search import Search, search
from termkin.retrieval.vectors import Vectors

CLINIC = Path(__file__).parent / "samples" / "clinic.obo"
ILLNESSES = ["asthma", "heart attack", "gallstones", "no anaemia", "hepatitis B", "obesity and pneumonia"]
TEXTS = [f"{illness}, visit {number}" for number, illness in itertools.product(range(1100), ILLNESSES)]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def start(stack, *arguments, **options):
    process = stack.enter_context(subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options))
    stack.callback(process.kill)
    return process


def start_map(stack, table, cache, *options):
    arguments = ("map", table, "--to", CLINIC, "--method", "fast", "-o", cache / "out.tsv", *options)
    environment = os.environ | {"TERMKIN_CACHE": str(cache)}
    return start(stack, "termkin", *arguments, env=environment, stderr=subprocess.PIPE, encoding="utf-8")


def finish(process, cache):
    messages = process.communicate()[1]
    assert process.returncode == 0, messages
    return (cache / "out.tsv").read_text(encoding="utf-8"), messages


def finished_chunks(cache):
    return list(cache.glob("runs/*/[0-9]*.arrow"))


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("texts") / "texts.tsv"
    path.write_text("trait\n" + "\n".join(TEXTS))
    return path


@pytest.fixture(scope="module")
def expected(table, tmp_path_factory):
    cache = tmp_path_factory.mktemp("alone")
    with ExitStack() as stack:
        return finish(start_map(stack, table, cache), cache)[0]


class Cluster:
    def __init__(self, stack, folder):
        self._stack, self._folder, self.workers = stack, folder, {}
        self._dask("scheduler", "--port=0", f"--scheduler-file={folder / 'scheduler.json'}")
        wait_for(lambda: any(path.read_text().endswith("}") for path in folder.glob("scheduler.json")))
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]
        self.client, self._names = cluster_module.connect(self.address), itertools.count()
        stack.callback(self.client.close)

    def _dask(self, *arguments):
        local = ("--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0")
        return start(self._stack, "dask", *arguments, *local, cwd=self._folder, stderr=subprocess.DEVNULL)

    def fill(self):
        while len(self.workers) < 2:
            options = ("--nthreads=1", "--no-nanny", f"--local-directory={self._folder}")
            self.workers[next(self._names)] = self._dask("worker", self.address, *options)
        wait_for(lambda: len(self.client.nthreads()) == 2)
        return self

    def kill_a_worker(self):
        self.workers.pop(min(self.workers)).kill()


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    pytest.importorskip("distributed")
    with ExitStack() as stack:
        yield Cluster(stack, tmp_path_factory.mktemp("dask"))


@pytest.fixture
def cluster(scheduler):
    return scheduler.fill()


def test_a_killed_run_resumes_without_redoing_what_was_finished(table, expected, tmp_path):
    with ExitStack() as stack:
        victim = start_map(stack, table, tmp_path)
        wait_for(lambda: len(finished_chunks(tmp_path)) >= 2)
        victim.kill()
        victim.wait()
        kept = finished_chunks(tmp_path)
        assert not any(b"visit" in chunk.read_bytes() for chunk in kept)
        kept[0].write_bytes(kept[0].read_bytes()[:100])
        output, messages = finish(start_map(stack, table, tmp_path), tmp_path)
    assert f"with {640 * (len(kept) - 1):,} of {len(TEXTS):,} texts done" in messages
    assert output == expected
    assert not list(tmp_path.glob("runs/*"))


def test_an_interrupted_search_resumes_only_for_the_same_question(monkeypatch):
    vectors, asked = Vectors.of(np.random.default_rng(0).normal(size=(100, 16))), []
    whole, nearest = search(vectors, vectors, 3), Search.nearest

    def interrupted_once(self, queries, k):
        asked.append(len(queries))
        if len(asked) == 3:
            raise KeyboardInterrupt
        return nearest(self, queries, k)

    monkeypatch.setattr(search_module, "_CHUNK", 30)
    monkeypatch.setattr(Search, "nearest", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        search(vectors, vectors, 3)
    assert search(vectors, vectors, 3, np.arange(100) >= 50)[0].min() == 50
    assert np.array_equal(search(vectors, vectors, 3), whole)
    assert asked == [30, 30, 30, 30, 30, 30, 10, 30, 10]


def test_a_cluster_gives_the_same_answers_with_every_option(cluster, tmp_path):
    known = tmp_path / "known.tsv"
    known.write_text("text\tid\nwheezy chest\tCLINIC:0003\n")
    texts = [*TEXTS[:70], "wheezy chest", "", "MS"]
    for options in ({"known": known}, {"method": "tfidf"}):
        here, there = Mapper(CLINIC, **options), Mapper(CLINIC, cluster=cluster.address, **options)
        assert list(there.map(texts, top=3)) == list(here.map(texts, top=3))
    assert list(there.within("CLINIC:0003").map(texts)) == list(here.within("CLINIC:0003").map(texts))


def test_a_cluster_gives_the_same_file_when_a_worker_is_killed_midway(cluster, table, expected, tmp_path):
    with ExitStack() as stack:
        run = start_map(stack, table, tmp_path, "--cluster", cluster.address)
        wait_for(lambda: finished_chunks(tmp_path) or run.poll() is not None)
        cluster.kill_a_worker()
        assert 0 < len(finished_chunks(tmp_path)) < len(slices(len(TEXTS), 640))
        assert finish(run, tmp_path)[0] == expected


def test_shards_go_to_different_workers_and_outlive_the_death_of_one(cluster, monkeypatch):
    monkeypatch.setattr(search_module, "SHARD", 500)
    vectors = Vectors.of(np.random.default_rng(0).normal(size=(1000, 16)))
    expected, before = Search(vectors).nearest(vectors, 5), set(cluster.client.who_has())
    sharded = Search(vectors, cluster=cluster.address)
    assert np.array_equal(sharded.nearest(vectors, 5), expected)
    held = cluster.client.who_has()
    first, second = (held[key] for key in set(held) - before if key.startswith("_Function"))
    assert len(first) == len(second) == 1 and first != second
    cluster.kill_a_worker()
    assert np.array_equal(sharded.nearest(vectors, 5), expected)


def test_an_address_that_is_no_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="pigeon://loft: no Dask scheduler"):
        Mapper(CLINIC, cluster="pigeon://loft")
