"""Options that are spelled the same in every command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from click import IntRange, option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

cluster = option("--cluster", metavar="ADDRESS", help="A Dask scheduler that shares out the work.")
column = option("--column", metavar="NAME", help="The column that holds the texts.")
device = option("--device", default="cpu", metavar="NAME", help="cpu, or a GPU such as cuda.")
format = option(
    "--format", metavar="NAME", help="Where the suffix cannot say: fhir-r4, fhir-r5, omop, text2term, ..."
)
host = option(
    "--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen. Any but loopback needs --token."
)
known = option(
    "--known", multiple=True, type=Path, metavar="MAPPINGS", help="Earlier curated mappings and rejections."
)
method = option(
    "--method",
    default="default",
    metavar="NAME",
    help="default, fast, or by similarity alone: static, tfidf, levenshtein.",
)
min_score = option(
    "--min-score", type=float, metavar="S", help="The same, for methods that only measure similarity."
)
model = option(
    "--model", metavar="PATH_OR_HUB_NAME", help="A trained folder, word vectors or an outside model."
)
output = option(
    "--output",
    "-o",
    type=Path,
    callback=lambda _context, _option, path: None if path == Path("-") else path,
    metavar="FILE",
    help="The suffix chooses the format. [default: stdout]",
)
pooling = option("--pooling", metavar="NAME", help="For an outside model: mean, cls, ...")
prefer = option(
    "--prefer", multiple=True, metavar="PREFIX", help="Where terms name the same thing, choose these ids."
)
seed = option("--seed", default=0, type=IntRange(0), metavar="N", help="The same seed gives the same result.")
sheet = option("--sheet", metavar="NAME", help="The sheet of a workbook.")
source_vocabulary = option(
    "--source-vocabulary", default="termkin", metavar="NAME", help="Your vocabulary's id, for OMOP output."
)
to = option(
    "--to",
    multiple=True,
    required=True,
    metavar="ONTOLOGY",
    help="A name such as efo, a file or a URL. Repeat it, preferred first.",
)
token = option(
    "--token",
    metavar="SECRET",
    envvar="TERMKIN_TOKEN",
    show_envvar=True,
    help="What every request must carry.",
)
top = option("--top", default=1, metavar="K", help="How many terms to list for each text.")
under = option("--under", multiple=True, metavar="ID", help="Answer only from this branch.")
via = option("--via", metavar="ONTOLOGY", help="The ontology whose hierarchy is used.")


def min_confidence(help: str) -> Decorator:
    return option("--min-confidence", type=float, metavar="P", help=help)


def port(default: int) -> Decorator:
    return option(
        "--port", default=default, type=IntRange(0, 65535), metavar="N", help="0 takes any free port."
    )
