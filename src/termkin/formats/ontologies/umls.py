"""The UMLS Metathesaurus, as RRF files."""

from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.ontologies.statements import Document, Filters, Problems, header, only, state
from termkin.formats.ontologies.streaming import kept_rows, pieces

NAME = "umls"

COLUMNS = {
    "mrconso": "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF",
    "mrsty": "CUI TUI STN STY ATUI CVF",
    "mrrel": "CUI1 AUI1 STYPE1 REL CUI2 AUI2 STYPE2 RELA RUI SRUI SAB SL RG DIR SUPPRESS CVF",
    "mrdef": "CUI AUI ATUI SATUI SAB DEF SUPPRESS CVF",
    "mrdoc": "DOCKEY VALUE TYPE EXPL",
}
# Any other language goes by its own three letters in UMLS.
_LANGUAGES = {"en": "eng", "es": "spa", "fr": "fre", "de": "ger", "it": "ita", "nl": "dut", "pt": "por"}


def read_rows(path: Path, table: str, problems: Problems, columns: str, *conditions: pl.Expr) -> pl.DataFrame:
    parts = pieces(path, COLUMNS[table].split(), problems, separator="|", ending="|")
    return kept_rows(parts, columns, *conditions)


def read(path: Path, others: dict[str, Path], filters: Filters) -> Document:
    problems, files = Problems(), {"mrconso": path, **others}

    def rows(table: str, columns: str, *conditions: pl.Expr) -> pl.DataFrame:
        if table not in files:
            return kept_rows([], columns)
        return read_rows(files[table], table, problems, columns, *conditions)

    if filters.types and "mrsty" not in files:
        raise InputError("to filter by type, put MRSTY.RRF beside it")
    wanted = (col("SUPPRESS") == "N") & only(col("SAB"), filters.sources)
    language = only(col("LAT"), [_LANGUAGES.get(filters.language, filters.language)])
    atoms = rows("mrconso", "CUI TS STT ISPREF SAB TTY CODE SCUI STR", wanted, language)
    types = rows("mrsty", "CUI TUI STY")
    if filters.types:
        typed = types.filter(only(col("TUI"), filters.types) | only(col("STY"), filters.types))
        atoms = atoms.filter(col("CUI").is_in(typed["CUI"].implode()))
    concepts = atoms.select("CUI").unique(maintain_order=True)
    kept = concepts["CUI"].implode()

    # REL says what the second concept is to the first. Both directions are stored, so one is enough.
    edges = rows("mrrel", "CUI1 CUI2 RELA", wanted, (col("REL") == "CHD") | (col("RELA") == "part_of"))
    edges = edges.filter(col("CUI1").is_in(kept), col("CUI2").is_in(kept))
    relation = pl.when(col("RELA").is_in(["", "isa"])).then(pl.lit("is_a")).otherwise("RELA")
    preferred = (col("TS") == "P") & (col("STT") == "PF") & (col("ISPREF") == "Y")
    scope = pl.when(preferred).then(pl.lit("label")).otherwise(pl.lit("exact"))
    abbreviation = pl.when(col("TTY").is_in(["AB", "ACR"])).then(pl.lit("abbreviation"))
    codes = pl.concat(atoms.select("CUI", "SAB", CODE=column) for column in ("CODE", "SCUI"))
    codes = codes.filter(~col("CODE").is_in(["", "NOCODE"])).unique(maintain_order=True)
    definitions = rows("mrdef", "CUI DEF", wanted).filter(col("CUI").is_in(kept))
    release = rows("mrdoc", "EXPL", col("VALUE") == "umls.release.name")["EXPL"]
    statements = [
        header(NAME, next(iter(release), None)),
        state(concepts, _id(), "kind", pl.lit("class")),
        state(atoms, _id(), scope, col("STR"), abbreviation),
        state(codes, _id(), "xref", col("SAB") + ":" + col("CODE")),
        state(types.filter(col("CUI").is_in(kept)), _id(), "semantic_type", col("STY")),
        state(definitions, _id(), "definition", col("DEF")),
        state(edges, _id("CUI2"), "link", _id("CUI1"), relation),
    ]
    return Document(pl.concat(statements), problems)


def _id(column: str = "CUI") -> pl.Expr:
    return "UMLS:" + col(column)
