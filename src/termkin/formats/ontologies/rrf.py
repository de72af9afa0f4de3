"""New atoms in MRCONSO's layout, and a copy of an RRF folder with additions."""

import re
import warnings
from pathlib import Path

import polars as pl
from polars import col

from termkin.errors import InputError, TermkinWarning
from termkin.formats.files import MEGABYTE, open_bytes
from termkin.formats.ontologies import companions
from termkin.formats.ontologies.additions import HAS_PARENT, IS_LABEL
from termkin.formats.ontologies.statements import Problems
from termkin.formats.ontologies.umls import COLUMNS, read_rows
from termkin.ontology import Ontology

_SOURCE = "TERMKIN"
_RRF = re.compile(r"\.rrf(\.\w+)?$", re.IGNORECASE)


def is_rrf(path: Path) -> bool:
    return path.is_dir() or bool(_RRF.search(path.name))


def read_atoms(path: Path) -> pl.DataFrame:
    """Every row of MRCONSO, or of a file like it. New atoms need no CUI."""
    path, problems = companions.main_file(path) if path.is_dir() else path, Problems()
    atoms = read_rows(path, "mrconso", problems, COLUMNS["mrconso"])
    if atoms.is_empty():
        raise InputError(f"{path}: no line has the {atoms.width} fields of MRCONSO.RRF")
    for fault in problems.messages():
        warnings.warn(fault, TermkinWarning, stacklevel=2)
    return atoms.select(pl.all().replace("", None))


def write_rrf_copy(additions: pl.DataFrame, ontology: Ontology, path: Path, folder: Path) -> None:
    """Copy every RRF file beside `path`, unpacked and otherwise to the byte, and add rows at the ends."""
    others = companions.beside(path)
    cui = pl.lit(ontology.terms["id"]).str.strip_prefix("UMLS:")
    additions = additions.with_columns(
        CUI=col("id").str.strip_prefix("UMLS:").str.replace(":", ""), above=cui.gather(col("parent").clip(0))
    )
    added = {
        path: _lines("mrconso", _atoms(additions)),
        others.get("mrrel"): _lines("mrrel", _relations(additions.filter(HAS_PARENT))),
    }
    if "mrsty" in others:
        added[others["mrsty"]] = _lines("mrsty", _types(additions, others["mrsty"]))
    tables = {path, *others.values(), *(file for file in path.parent.iterdir() if _RRF.search(file.name))}
    for file in filter(Path.is_file, tables):
        with open_bytes(file) as original, (folder / f"{companions.stem(file)}.RRF").open("wb") as copy:
            last = b"\n"
            while piece := original.read(MEGABYTE):
                copy.write(last := piece)
            if lines := added.get(file):
                ending = "\r\n" if last.endswith(b"\r\n") else "\n"
                copy.write((ending * (not last.endswith(b"\n")) + ending.join(lines) + ending).encode())


def _atoms(additions: pl.DataFrame) -> pl.DataFrame:
    def by_label(label: str, other: str) -> pl.Expr:
        return pl.when(IS_LABEL).then(pl.lit(label)).otherwise(pl.lit(other))

    usual = {"LAT": "ENG", "SAB": _SOURCE, "CODE": "NOCODE", "SRL": "0", "SUPPRESS": "N"}
    return additions.with_columns(
        *(col(column).fill_null(value) for column, value in usual.items()),
        col("TTY").fill_null(by_label("PT", "SY")),
        TS=by_label("P", "S"),
        STT=pl.lit("PF"),
        ISPREF=pl.lit("Y"),
        STR="text",
    )


def _relations(children: pl.DataFrame) -> pl.DataFrame:
    """Each is stored in both directions."""
    ways = (("above", "CHD", "isa", "CUI"), ("CUI", "PAR", "inverse_isa", "above"))
    rows = pl.concat(
        children.select(CUI1=one, REL=pl.lit(relation), RELA=pl.lit(kind), CUI2=other)
        for one, relation, kind, other in ways
    )
    fixed = {"STYPE1": "CUI", "STYPE2": "CUI", "SAB": _SOURCE, "SL": _SOURCE, "SUPPRESS": "N"}
    return rows.with_columns(pl.lit(value).alias(column) for column, value in fixed.items())


def _types(additions: pl.DataFrame, path: Path) -> pl.DataFrame:
    """The stated types of the new concepts, with the ids that the vocabulary has for them."""
    used = read_rows(path, "mrsty", Problems(), "TUI STN STY").with_columns(key=col("STY").str.to_lowercase())
    stated = additions.filter(col("term") < 0).select("CUI", key=col("STY").str.to_lowercase().str.split("|"))
    stated = stated.explode("key").with_columns(col("key").str.strip_chars()).unique(maintain_order=True)
    return stated.join(used.unique("key", keep="first"), on="key", maintain_order="left")


def _lines(table: str, rows: pl.DataFrame) -> list[str]:
    """RRF has no quoting, so a pipe is written as its character reference, as in the UMLS."""
    fields = (
        col(name).str.replace_all("|", "&#x7C;", literal=True).str.replace_all(r"\s+", " ").fill_null("")
        if name in rows.columns
        else pl.lit("")
        for name in COLUMNS[table].split()
    )
    return rows.select(pl.concat_str(*fields, pl.lit(""), separator="|")).to_series().to_list()
