"""How quickly `termkin serve` answers on EFO, alone and under load, and whether a client can use it.

Usage: python benchmarks/serving.py [latency] [load] [client]. The last needs `pip install reconciler`.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from urllib.parse import urlencode

import numpy as np
from accuracy import DATA, EFO, heading, line, read
from scipy.stats import binom

CLIENTS, SECONDS, WARM_UP, QUERIES = 20, 60, 30, 200
TRAITS = read(DATA / "traits/gold/gwas_catalog_2020.tsv")["query"].shuffle(seed=0).to_list()


@contextmanager
def served(*options: str) -> Iterator[str]:
    command = [sys.executable, "-m", "termkin", "serve", "--to", EFO, "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[1] for said in server.stderr if (found := re.search(r"http://([^/]+)", said)))
        finally:
            server.terminate()
            sys.stderr.write(server.stderr.read())


def ask(connection: HTTPConnection, route: str, text: str) -> tuple[float, bool]:
    """The milliseconds taken, and whether the answer was sound."""
    query = {
        "/map": {"text": text},
        "/search": {"text": text[:12]},
        "/reconcile": {"queries": json.dumps({text: {"query": text, "limit": 3}})},
    }[route]
    start = time.perf_counter()
    connection.request("GET", f"{route}?{urlencode(query)}")
    response = connection.getresponse()
    body = json.load(response)
    is_own = route == "/search" or text in (body.get("text"), *body)
    return 1000 * (time.perf_counter() - start), response.status == 200 and is_own


def spread(times: list[float]) -> tuple[str, str]:
    """The median with its 95% interval from the order statistics, and the 95th percentile."""
    low, high = np.sort(times)[np.array(binom.interval(0.95, len(times), 0.5), int)]
    return f"{np.median(times):.1f} ({low:.1f} to {high:.1f})", f"{np.percentile(times, 95):.0f}"


def latency() -> None:
    heading("Method", "Route", "Requests", "Median ms", "95th percentile")
    for method, routes in (("default", ("/map", "/reconcile", "/search")), ("fast", ("/map",))):
        with served("--method", method) as address:
            connection, unseen = HTTPConnection(address), iter(TRAITS)
            for route in routes:
                results = [ask(connection, route, next(unseen)) for _ in range(WARM_UP + QUERIES)]
                times, sound = zip(*results[WARM_UP:], strict=True)
                assert all(sound)
                line(method, f"`{route}`", len(times), *spread(list(times)))


def load() -> None:
    routes, numbers = ("/map", "/reconcile", "/map", "/search"), count()

    def client(address: str, end: float) -> list[tuple[float, bool]]:
        connection, results = HTTPConnection(address, timeout=SECONDS), []
        while time.monotonic() < end:
            number = next(numbers)
            results.append(ask(connection, routes[number % len(routes)], TRAITS[number % len(TRAITS)]))
        return results

    with served() as address, ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, address, time.monotonic() + SECONDS) for _ in range(CLIENTS)]
        times, sound = zip(*(result for each in clients for result in each.result()), strict=True)
    heading("Clients", "Seconds", "Requests", "Errors", "Median ms", "95th percentile")
    line(CLIENTS, SECONDS, f"{len(times):,}", sound.count(False), *spread(list(times)))


def client() -> None:
    import pandas as pd
    import reconciler

    from termkin import Mapper

    answers = [answer for answer in Mapper(EFO).map(TRAITS[:100]) if len(answer.terms) == 1]
    with served() as address:
        texts = pd.Series([answer.text for answer in answers])
        found = reconciler.reconcile(texts, reconciliation_endpoint=f"http://{address}/reconcile")
    terms = dict(zip(found["input_value"], found["id"], strict=True))
    heading("Client", "Texts with one term", "Same term as `Mapper`")
    line("reconciler", len(answers), sum(terms[answer.text] == answer.best.id for answer in answers))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (latency, load, client)}
    for name in sys.argv[1:] or parts:
        parts[name]()
