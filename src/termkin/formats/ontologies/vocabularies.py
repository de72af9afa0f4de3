"""UMLS and OMOP, which are too large to read whole: each piece is filtered as it arrives."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError
from termkin.formats.files import MEGABYTE, open_bytes
from termkin.formats.ontologies.statements import Document, Filters, Problems, header, only, state
from termkin.formats.tables import read_table

_RRF_COLUMNS = {
    "mrconso": "CUI LAT TS LUI STT SUI ISPREF AUI SAUI SCUI SDUI SAB TTY CODE STR SRL SUPPRESS CVF",
    "mrsty": "CUI TUI STN STY ATUI CVF",
    "mrrel": "CUI1 AUI1 STYPE1 REL CUI2 AUI2 STYPE2 RELA RUI SRUI SAB SL RG DIR SUPPRESS CVF",
    "mrdef": "CUI AUI ATUI SATUI SAB DEF SUPPRESS CVF",
    "mrdoc": "DOCKEY VALUE TYPE EXPL",
}
# The other languages of UMLS go by their own three letters.
_UMLS_LANGUAGES = {"en": "eng", "es": "spa", "fr": "fre", "de": "ger", "it": "ita", "nl": "dut", "pt": "por"}
_OMOP_ENGLISH = "4180186"
_OMOP_KEPT = ["vocabulary_id", "concept_class_id", "standard_concept"]
_PIECE_BYTES = 8 * MEGABYTE


def read_umls(path: Path, others: dict[str, Path], filters: Filters) -> Document:
    problems, files = Problems(), {"mrconso": path, **others}

    def rows(table: str, columns: str, *conditions: pl.Expr) -> pl.DataFrame:
        names = _RRF_COLUMNS[table].split()
        pieces = _pieces(files[table], "|", names, problems) if table in files else []
        empty = pl.DataFrame(schema=dict.fromkeys(columns.split(), pl.String))
        kept = (piece.filter(True, *conditions).select(columns.split()).collect() for piece in pieces)
        return pl.concat([empty, *(piece.unique(maintain_order=True) for piece in kept)])

    def id(column: str = "CUI") -> pl.Expr:
        return "UMLS:" + col(column)

    if filters.types and "mrsty" not in files:
        raise InputError(f"{path}: to filter by type, put MRSTY.RRF beside it")
    language = filters.language or "en"
    wanted = (col("SUPPRESS") == "N") & (only(col("SAB"), filters.sources) if filters.sources else True)
    types = rows("mrsty", "CUI TUI STY")
    typed = types.filter(only(col("TUI"), filters.types) | only(col("STY"), filters.types))["CUI"].implode()
    atoms = rows(
        "mrconso",
        "CUI TS STT ISPREF SAB TTY CODE STR",
        wanted & only(col("LAT"), [_UMLS_LANGUAGES.get(language, language)]),
        col("CUI").is_in(typed) if filters.types else pl.lit(True),
    )
    concepts = atoms.select("CUI").unique(maintain_order=True)
    kept = concepts["CUI"].implode()
    # REL says what the second concept is to the first. Both directions are stored, so one is enough.
    below = (col("REL") == "CHD") | (col("RELA") == "part_of")
    edges = rows("mrrel", "CUI1 CUI2 RELA", wanted, below).filter(
        col("CUI1").is_in(kept), col("CUI2").is_in(kept)
    )
    relation = pl.when(col("RELA").is_in(["", "isa"])).then(pl.lit("is_a")).otherwise("RELA")
    preferred = (col("TS") == "P") & (col("STT") == "PF") & (col("ISPREF") == "Y")
    scope = pl.when(preferred).then(pl.lit("label")).otherwise(pl.lit("exact"))
    abbreviation = pl.when(col("TTY").is_in(["AB", "ACR"])).then(pl.lit("abbreviation"))
    codes = atoms.select("CUI", "SAB", "CODE").filter(col("CODE") != "NOCODE").unique(maintain_order=True)
    release = rows("mrdoc", "EXPL", col("VALUE") == "umls.release.name")["EXPL"].str.join(" ").item()
    statements = [
        header("umls", release),
        state(concepts, id(), "kind", pl.lit("class")),
        state(atoms, id(), scope, col("STR"), abbreviation),
        state(codes, id(), "xref", col("SAB") + ":" + col("CODE")),
        state(types.filter(col("CUI").is_in(kept)), id(), "semantic_type", col("STY")),
        state(
            rows("mrdef", "CUI DEF", wanted).filter(col("CUI").is_in(kept)), id(), "definition", col("DEF")
        ),
        state(edges, id("CUI2"), "link", id("CUI1"), relation),
    ]
    return Document(pl.concat(statements), problems)


def read_omop(path: Path, others: dict[str, Path], filters: Filters) -> Document:
    problems, files = Problems(), {"concept": path, **others}

    def rows(table: str, columns: str, *conditions: pl.Expr) -> pl.DataFrame:
        frames = [pl.DataFrame(schema=dict.fromkeys(columns.split(), pl.String))]
        for piece in _headed_pieces(files[table], problems) if table in files else []:
            if missing := set(columns.split()) - set(piece.collect_schema()):
                raise InputError(f"{files[table]}: the OMOP column {min(missing)} is missing")
            frames.append(piece.select(columns.split()).filter(True, *conditions).collect())
        return pl.concat(frames)

    def id(column: str = "concept_id") -> pl.Expr:
        return "OMOP:" + col(column)

    language = _OMOP_ENGLISH if filters.language in (None, "en") else filters.language
    if not str(language).isdigit():
        raise InputError(f"{path}: give the language of an OMOP vocabulary as its concept id")
    typed = only(col("domain_id"), filters.types) | only(col("concept_class_id"), filters.types)
    concepts = rows(
        "concept",
        f"concept_id concept_name domain_id concept_code invalid_reason {' '.join(_OMOP_KEPT)}",
        only(col("vocabulary_id"), filters.sources) if filters.sources else pl.lit(True),
        typed if filters.types else pl.lit(True),
    )
    retired = col("invalid_reason") != ""
    if "S" in concepts["standard_concept"]:  # Only a standard concept is a valid target, if any are.
        retired |= col("standard_concept") != "S"
    kept = concepts["concept_id"].implode()
    synonyms = rows(
        "concept_synonym",
        "concept_id concept_synonym_name language_concept_id",
        col("language_concept_id") == language,
    ).filter(col("concept_id").is_in(kept))
    edges = rows(
        "concept_relationship",
        "concept_id_1 concept_id_2 relationship_id invalid_reason",
        col("relationship_id").is_in(["Is a", "Maps to", "Concept replaced by"]),
        col("invalid_reason") == "",
        col("concept_id_1") != col("concept_id_2"),
    ).filter(col("concept_id_1").is_in(kept))
    is_a = edges.filter(col("concept_id_2").is_in(kept), relationship_id="Is a")
    onward = edges.filter(col("relationship_id") != "Is a")
    versions = rows("vocabulary", "vocabulary_id vocabulary_version", col("vocabulary_id") == "None")
    release = versions["vocabulary_version"].str.join(" ").item()
    statements = [
        header("omop", release),
        state(concepts, id(), "kind", pl.lit("class")),
        state(concepts, id(), "label", col("concept_name")),
        state(synonyms, id(), "synonym", col("concept_synonym_name")),
        state(concepts.filter(retired), id(), "obsolete", pl.lit("true")),
        state(concepts, id(), "semantic_type", col("domain_id")),
        state(concepts, id(), "xref", col("vocabulary_id") + ":" + col("concept_code")),
        *(state(concepts, id(), key, col(key)) for key in _OMOP_KEPT),
        state(is_a, id("concept_id_1"), "link", id("concept_id_2"), "is_a"),
        state(onward, id("concept_id_1"), "replaced_by", id("concept_id_2")),
    ]
    return Document(pl.concat(statements), problems)


def _headed_pieces(path: Path, problems: Problems) -> Iterator[pl.LazyFrame]:
    """A download is tab-separated and unquoted. A table saved in any other way is read whole."""
    with open_bytes(path) as stream:
        first = stream.readline(10_000).decode("utf-8-sig", "replace").rstrip("\r\n").lower()
    names = first.split("\t")
    if len(names) > 1 and all(name.isidentifier() for name in names) and len(set(names)) == len(names):
        yield from _pieces(path, "\t", names, problems, skip=1)
    else:
        table = read_table(path, expected=["concept_id", "concept_id_1", "vocabulary_id"])
        yield table.rename(str.lower).fill_null("").lazy()


def _pieces(
    path: Path, separator: str, names: list[str], problems: Problems, skip: int = 0
) -> Iterator[pl.LazyFrame]:
    line, cells = 1 + skip, col("cells").list
    with open_bytes(path) as stream:
        for _ in range(skip):
            stream.readline()
        while piece := stream.read(_PIECE_BYTES) + stream.readline(_PIECE_BYTES):
            text = piece.decode("utf-8-sig", "replace").removesuffix("\n")
            lines = pl.Series("text", [text]).str.split("\n").explode().str.strip_suffix("\r").to_frame()
            rows = lines.with_row_index("line", line).filter(col("text").str.contains(r"\S"))
            rows = rows.select(
                "line",
                cells=col("text").str.strip_suffix("|" if separator == "|" else "").str.split(separator),
            )
            sound = cells.len() == len(names)
            problems.add(
                rows.filter(~sound)["line"],
                f"skipped, as it has not {len(names)} fields",
                f"{path.name} line",
            )
            yield (
                rows.filter(sound)
                .lazy()
                .select(cells.get(place).alias(name) for place, name in enumerate(names))
            )
            line += len(lines)
