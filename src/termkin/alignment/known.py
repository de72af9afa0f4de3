"""Files that name terms of the ontologies, as positions: curated mappings, and lists of candidates."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from termkin.arrays import Ints
from termkin.errors import InputError, TermkinWarning
from termkin.formats.candidates import read_candidates
from termkin.formats.files import File
from termkin.formats.mappings import read_mappings
from termkin.formats.naming import located
from termkin.ontology import Ontology
from termkin.results import Relation

KNOWN_SCHEMA = pl.Schema(
    {"a": pl.Int64(), "b": pl.Int64(), "relation": pl.String(), "rejected": pl.Boolean()}
)
_TURNED = {Relation.BROADER.value: Relation.NARROWER.value, Relation.NARROWER.value: Relation.BROADER.value}


def read_known(files: Iterable[File], parts: Sequence[Ontology]) -> pl.DataFrame:
    """Positions in the parts side by side, with `a` in the earlier. A `b` of -1 says that none fits.

    A file may map either way round. Lines that are still to be reviewed are no decisions.
    """
    found = [pl.DataFrame(schema=KNOWN_SCHEMA)]
    starts = np.cumsum([0, *map(len, parts)])
    for file in files:
        lines = read_mappings(Path(file)).filter(
            pl.col("rejected") | (pl.col("chosen") & pl.col("status").ne_missing("review"))
        )
        ones, others = (
            np.array([_located(part, lines[id], lines[iri]) for part in parts])
            for id, iri in (("subject_id", "subject_iri"), ("id", "iri"))
        )
        a, b = np.full((2, len(lines)), -1)
        # Two releases share their ids, so the order in which they were given is tried last, and wins.
        for first, second in sorted(
            np.ndindex(len(parts), len(parts)), key=lambda pair: (pair[0] < pair[1], -pair[0])
        ):
            fits = (ones[first] >= 0) & (others[second] >= 0) & (first != second)
            a[fits], b[fits] = starts[first] + ones[first, fits], starts[second] + others[second, fits]
        is_none = lines["id"].is_null().to_numpy() & (ones[0] >= 0) & (len(parts) == 2)
        a[is_none] = ones[0, is_none]
        if len(lines) and (a < 0).all():
            raise InputError(f"{file}: none of its mappings joins terms of these ontologies")
        if skipped := int((a < 0).sum()):
            warnings.warn(
                f"{file}: skipped {skipped:,} mappings of other terms", TermkinWarning, stacklevel=3
            )
        is_turned, relation = (a > b) & (b >= 0), lines["relation"].fill_null(Relation.EXACT.value)
        frame = {"a": np.where(is_turned, b, a), "b": np.where(is_turned, a, b)}
        relation = relation.replace(_TURNED).zip_with(pl.Series(is_turned), relation)
        found.append(
            pl.DataFrame(frame | {"relation": relation, "rejected": lines["rejected"]}).filter(a >= 0)
        )
    return pl.concat(found).unique(["a", "b"], keep="last", maintain_order=True)


def _located(ontology: Ontology, ids: pl.Series, iris: pl.Series | None = None) -> Ints:
    """The position of each term, or -1. Replacements are followed."""
    places = located(ontology, ids, iris)
    is_property = (ontology.terms["kind"] != "class").to_numpy()[places]
    return np.where(is_property, places, ontology.current(places))


def locate_candidates(file: File, source: Ontology, target: Ontology) -> pl.DataFrame:
    """The file's lines with their positions `a` and `b`, which are -1 for an unknown id."""
    lines = read_candidates(file)
    a, b = _located(source, lines["subject_id"]), _located(target, lines["id"])
    is_unknown = (a < 0) | (b < 0)
    if is_unknown.all():
        raise InputError(f"{file}: none of its sources and candidates are in the first and second ontology")
    if count := int(is_unknown.sum()):
        message = f"{file}: {count:,} candidates or their sources are not in the ontologies, and come last"
        warnings.warn(message, TermkinWarning, stacklevel=3)
    return lines.with_columns(a=a, b=np.where(b < 0, b, b + len(source)))
