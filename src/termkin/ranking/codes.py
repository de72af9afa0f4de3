"""Terms that a text points to by an id or an ICD-10 code, rather than by name."""

import re
from functools import lru_cache

import numpy as np
import polars as pl

from termkin.ontology import Ontology

_ICD = r"[A-Z]\d\d(?:\.?\d{1,2})?"
# "B12" is a vitamin as often as a code, so a code must lead its segment or follow the word "ICD".
_ICD_IN_TEXT = rf"(?i)(?:^|[#|:(\[]\s*|\bicd[- ]?10(?:[- ]?cm)?\s+){_ICD}\b"
_ID = re.compile(
    rf"(?i)(https?://\S+|[a-z][\w.]*:[a-z]{{0,3}}\d[\d.\-]+|[a-z]+_[a-z]?\d{{3,}}|[a-z]\d{{4,}}|{_ICD})$"
)
_ICD_ID = rf"(?i)^icd[-_ ]?10\w*:({_ICD})$"
_MAY_HAVE_CODE = re.compile(_ICD, re.IGNORECASE)

ID = "the text is the term's id"
REPLACEMENT = "the text is the id of an obsolete term, which this one replaces"
XREF = "the text is a cross-reference of the term"


def coded_terms(texts: pl.Series, ontology: Ontology) -> pl.DataFrame:
    """The `text` (its row) and each live `term` that has its ICD-10 code as id or cross-reference."""
    if not any(map(_MAY_HAVE_CODE.search, texts)):
        return pl.DataFrame(schema={"text": pl.Int64, "term": pl.Int64})
    codes = (
        texts.str.extract_all(_ICD_IN_TEXT)
        .to_frame("code")
        .with_row_index("text")
        .explode("code")
        .drop_nulls()
    )
    codes = codes.with_columns(_plain(pl.col("code").str.extract(rf"(?i)({_ICD})$")))
    found = codes.join(_icd_terms(ontology), on="code", maintain_order="left_right")
    return found.select("text", "term").unique(maintain_order=True).cast(pl.Int64)


def identified_terms(texts: pl.Series, ontology: Ontology) -> pl.DataFrame:
    """For each `text` that is nothing but an id or a code: each `term` it leads to (or null), and `how`."""
    schema = pl.Schema({"text": pl.Int64(), "term": pl.Int64(), "how": pl.String()})
    if not any(is_id := [bool(_ID.match(text.strip())) for text in texts]):
        return pl.DataFrame(schema=schema)
    given = texts.str.strip_chars().to_frame("value").with_row_index("text").filter(pl.Series(is_id))
    positions = ontology.positions(given["value"])
    successors = ontology.successors.take(positions[positions >= 0])
    own = given.filter(positions >= 0)["text"].to_numpy()[successors.rows]
    how = np.where(positions[positions >= 0][successors.rows] == successors.values, ID, REPLACEMENT)
    rest = given.filter(positions < 0)
    xrefs = ontology.annotations.filter(key="xref")
    xrefs = xrefs.filter(ontology.live[xrefs["term"].to_numpy()])
    by_xref = rest.with_columns(pl.col("value").str.to_lowercase()).join(
        xrefs.with_columns(pl.col("value").str.to_lowercase()), on="value", maintain_order="left_right"
    )
    by_code = coded_terms(rest["value"], ontology)
    by_code = by_code.with_columns(text=rest["text"].gather(by_code["text"]))
    # A bare code that leads nowhere may be a name, such as B12. An id can only be an id.
    unknown = given.filter(pl.col("value").str.contains(":") | pl.Series(positions >= 0))
    found = pl.concat(
        [
            pl.DataFrame({"text": own, "term": successors.values, "how": how}, schema=schema),
            *(part.select("text", "term", how=pl.lit(XREF)).cast(schema) for part in (by_xref, by_code)),
        ]
    ).unique(["text", "term"], keep="first", maintain_order=True)
    return pl.concat(
        [found, unknown.select("text").cast(pl.Int64).join(found, on="text", how="anti")], how="diagonal"
    )


@lru_cache(maxsize=2)
def _icd_terms(ontology: Ontology) -> pl.DataFrame:
    own = ontology.terms.select(value="id").with_row_index("term")
    ids = pl.concat([own, ontology.annotations.filter(key="xref").select("term", "value")])
    coded = ids.select("term", code=_plain(pl.col("value").str.extract(_ICD_ID))).drop_nulls()
    # Rare diseases share catch-all codes by the dozen, and such a code points nowhere.
    return (
        coded.filter(ontology.live[coded["term"].to_numpy()])
        .unique(maintain_order=True)
        .filter(pl.len().over("code") <= 4)
    )


def _plain(code: pl.Expr) -> pl.Expr:
    return code.str.to_uppercase().str.replace(".", "", literal=True)
