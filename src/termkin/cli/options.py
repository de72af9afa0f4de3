"""Options that are spelled the same in every command."""

from pathlib import Path
from typing import Annotated

from typer import Option

Column = Annotated[str | None, Option(metavar="NAME", help="The column that holds the texts.")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler that shares out the work.")]
Device = Annotated[str, Option(metavar="NAME", help="cpu, or a GPU such as cuda.")]
Known = Annotated[
    list[Path] | None, Option(metavar="MAPPINGS", help="Earlier curated mappings and rejections.")
]
Method = Annotated[
    str, Option(metavar="NAME", help="default, fast, or by similarity alone: static, tfidf, levenshtein.")
]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="Where the suffix cannot say: fhir-r4, fhir-r5, omop, text2term, ..."),
]
MinScore = Annotated[
    float | None, Option(metavar="S", help="The same, for methods that only measure similarity.")
]
Pooling = Annotated[str | None, Option(metavar="NAME", help="For an outside model: mean, cls, ...")]
Prefer = Annotated[
    list[str] | None, Option(metavar="PREFIX", help="Where terms name the same thing, choose these ids.")
]
Model = Annotated[
    str | None, Option(metavar="PATH_OR_HUB_NAME", help="A trained folder, word vectors or an outside model.")
]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
To = Annotated[
    list[str],
    Option(metavar="ONTOLOGY", help="A name such as efo, a file or a URL. Repeat it, preferred first."),
]
Top = Annotated[int, Option(metavar="K", help="How many terms to list for each text.")]
Under = Annotated[list[str] | None, Option(metavar="ID", help="Answer only from this branch.")]
Via = Annotated[str | None, Option(metavar="ONTOLOGY", help="The ontology whose hierarchy is used.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", metavar="FILE", help="The suffix chooses the format. [default: stdout]"),
]
