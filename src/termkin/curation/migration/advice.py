"""Terms to consider: for a mapping that lost its term, and where the release has a better one."""

import numpy as np
import polars as pl

from termkin.curation.migration.outcomes import IS_FLAGGED, OUTCOMES, Outcome
from termkin.mapping.mapper import LEAST_CONFIDENCE, Mapper
from termkin.ontology import Ontology, Scope
from termkin.ontology.identifiers import curies
from termkin.ontology.schema import IS_FIRM
from termkin.results import Relation, Status
from termkin.retrieval.names import Names
from termkin.text.normalise import normalise

_SUGGESTIONS = 3


def advise(lines: pl.DataFrame, mapper: Mapper, old: Ontology | None) -> pl.DataFrame:
    """The lines with `suggestions`, a list of terms, best first. None is chosen or rejected already."""
    lines = lines.with_row_index("index")
    judged = lines.filter(pl.col("chosen") | pl.col("rejected")).select("subject", suggestion="term")
    chosen = lines.filter("chosen", pl.col("outcome") != Outcome.FOREIGN)
    better = _better(chosen.filter(~IS_FLAGGED.any().over("subject")), mapper, old)
    found = pl.concat([_instead(chosen.filter(IS_FLAGGED), mapper), better], how="diagonal")
    found = found.join(judged, on=["subject", "suggestion"], how="anti", maintain_order="left")
    found = found.group_by("index").agg(
        pl.col("why").first(),
        suggestions=pl.col("suggestion").unique(maintain_order=True).head(_SUGGESTIONS),
    )
    is_better = pl.col("why").is_not_null()
    return (
        lines.join(found, on="index", how="left", maintain_order="left")
        .with_columns(
            outcome=pl.when(is_better).then(pl.lit(Outcome.BETTER, OUTCOMES)).otherwise("outcome"),
            note=pl.concat_str("note", "why", separator=". ", ignore_nulls=True).replace("", None),
        )
        .drop("index", "why")
    )


def _instead(lost: pl.DataFrame, mapper: Mapper) -> pl.DataFrame:
    """The release's own pointers, then the likeliest terms for the old label and the text."""
    own = lost.select("index", "subject", suggestion="heirs").explode("suggestion").drop_nulls("suggestion")
    new = mapper.ontology
    xrefs = new.annotations.filter(key="xref")
    xrefs = xrefs.select(id=curies(xrefs["value"]), suggestion=pl.col("term").cast(pl.Int64)).filter(
        mapper.allowed[xrefs["term"].to_numpy()]
    )
    citing = (
        lost.select("index", "subject", id=curies(lost["id"]))
        .join(xrefs, on="id", maintain_order="left_right")
        .drop("id")
    )
    asked = lost.unpivot(["old_label", "text"], index=["index", "subject"]).drop_nulls("value")
    matches = mapper.map(asked["value"], top=_SUGGESTIONS + 1, min_confidence=0).to_polars().drop_nulls("id")
    matches = matches.sort(pl.coalesce("confidence", "score"), descending=True, maintain_order=True)
    terms = pl.Series(new.positions(matches["id"]), dtype=pl.Int64)
    found = asked.select("index", "subject")[matches["row"]].with_columns(suggestion=terms)
    is_likely = (matches["confidence"] >= LEAST_CONFIDENCE).fill_null(True)
    return pl.concat([own, citing, found.filter(is_likely | found["index"].is_first_distinct())])


def _better(kept: pl.DataFrame, mapper: Mapper, old: Ontology | None) -> pl.DataFrame:
    """A curator may have passed a term over on purpose, so it takes more than the mapper's preference.

    The mapper must accept a term that has the text as its name, or that lies below the chosen one.
    Given the old release, the term or the name that found it must also be new.
    """
    new = mapper.ontology
    kept = kept.drop_nulls("text")
    kept = kept.with_columns(is_named=_has_name(new, kept["term"], kept["text"]))
    kept = kept.filter(~pl.col("is_named").any().over("subject"))
    # Mapping is the slow part, and could find nothing better for a text that is no name and has a leaf.
    has_children = np.append(new.hierarchy.descendant_counts > 1, False)[kept["term"].fill_null(-1)]
    is_a_name = normalise(kept["text"]).is_in(Names.open(new, normalise).strings.implode())
    kept = kept.filter(has_children | is_a_name.to_numpy())
    answers = mapper.map(kept["text"]).to_polars().filter("chosen", status=Status.ACCEPT.value)
    found = kept.select("index", "subject", "row", "term", "text")[answers["row"]]
    terms = pl.Series(new.positions(answers["id"]), dtype=pl.Int64)
    is_named = _has_name(new, terms, found["text"])
    is_below, is_above = _descends(new, terms, found["term"]), _descends(new, found["term"], terms)
    # General terms collect loose synonyms, such as "other disorders of gallbladder".
    is_better = is_named & (~is_above | (answers["matched_scope"] == Scope.LABEL))
    is_better |= is_below & answers["relation"].is_in([Relation.EXACT, Relation.BROADER])
    if old is not None:
        was = pl.Series(old.positions(answers["id"]), dtype=pl.Int64)
        is_better &= ~_has_name(old, was, answers["matched_name"])
    name = answers["id"] + " (" + answers["label"] + ")"
    why = pl.when(is_named).then(pl.lit("has the text as a name")).otherwise(pl.lit("is more specific"))
    found = found.with_columns(suggestion=terms, why=name + " " + why).filter(is_better)
    return found.unique("row", keep="first", maintain_order=True).select(
        "index", "subject", "suggestion", "why"
    )


def _descends(ontology: Ontology, terms: pl.Series, others: pl.Series) -> pl.Series:
    ancestors = ontology.hierarchy.ancestors.take(terms.fill_null(0).to_numpy())
    return terms.is_not_null() & pl.Series(ancestors.holds(others.fill_null(-1).to_numpy()[:, None])[:, 0])


def _has_name(ontology: Ontology, terms: pl.Series, texts: pl.Series) -> pl.Series:
    """Whether each text is a label or exact synonym of its term."""
    names = ontology.names.with_columns(pl.col("term").cast(pl.Int64))
    names = names.filter(IS_FIRM, pl.col("term").is_in(terms.implode()))
    keys = names["term"].cast(pl.String) + " " + normalise(names["text"])
    return (terms.cast(pl.String) + " " + normalise(texts)).is_in(keys.implode()).fill_null(False)
