"""One spelling for texts that differ only in case, accents, punctuation or dialect.

The shipped models were trained on this form, so a change here means training them again.
"""

from collections.abc import Iterable
from functools import cache

import polars as pl

from termkin.arrays import Ragged

_GREEK = dict(
    zip(
        "αβγδεζηθκλμπστω",
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu pi sigma tau omega".split(),  # noqa: SIM905
        strict=True,
    )
)
_SYMBOLS = {
    **{letter: f" {name} " for letter, name in _GREEK.items()},
    **{"+": " plus ", "%": " percent ", "&": " and ", "<": " under ", ">": " over "},
    **{"æ": "ae", "œ": "oe", "ø": "o", "ß": "ss", "ł": "l", "ı": "i"},
}
_BRITISH = {
    **{stem: stem.replace("ae", "e") for stem in ("haem", "aemi", "paed", "faec", "caec", "aesth", "gynaec")},
    **{stem: stem.replace("ae", "e") for stem in ("aetio", "naev", "caesar", "paeni", "kinaes", "chaem")},
    **{stem: stem.replace("oe", "e") for stem in ("oesoph", "oedem", "oestr", "rrhoe", "pnoe", "coeli")},
    **{stem: stem.replace("oe", "e") for stem in ("foet", "amoeb", "homoeo", "ocoele")},
    **{stem + "our": stem + "or" for stem in ("tum", "col", "behavi", "lab", "od", "hum", "vap", "flav")},
    **{"fibre": "fiber", "centre": "center", "litre": "liter", "metre": "meter", "goitre": "goiter"},
    **{"isation": "ization", "alised": "alized", "sulph": "sulf", "leuco": "leuko", "ageing": "aging"},
}
_ROMAN = {"ii": 2, "iii": 3, "iv": 4, "vi": 6, "vii": 7, "viii": 8, "ix": 9, "xi": 11, "xii": 12, "xiii": 13}
# Alone, these letters are numbers only after a word that is usually numbered.
_LETTER_NUMBERS = {
    f" {word} {letter} ": f" {word} {number} "
    for word in ("type", "stage", "grade", "class", "factor", "complex", "phase")
    for letter, number in (("i", 1), ("v", 5), ("x", 10))
}


def as_series(texts: Iterable[str]) -> pl.Series:
    return texts if isinstance(texts, pl.Series) else pl.Series(list(texts), dtype=pl.String)


def normalise(texts: Iterable[str]) -> pl.Series:
    """Lower-case words joined by single spaces: "Crohn's  Disease, Type II" gives "crohn disease type 2"."""
    given = as_series(texts)
    return given.to_frame().select(_normalised()).to_series().alias(given.name)


@cache
def _normalised() -> pl.Expr:
    words = (
        pl.first()
        .fill_null("")
        .str.normalize("NFKD")
        .str.to_lowercase()
        .str.replace_all(r"\p{M}|['’`]s\b", "")
        .str.replace_many(_SYMBOLS)
        .str.replace_many(_BRITISH)
        .str.replace_all(r"[^\p{L}\p{N}]+", " ")
    )
    return (
        (" " + words + " ")
        .str.replace_many({f" {numeral} ": f" {number} " for numeral, number in _ROMAN.items()})
        .str.replace_many(_LETTER_NUMBERS)
        .str.strip_chars()
    )


def distinct(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The different values in order of first appearance, and where in them each value is."""
    unique = values.unique(maintain_order=True)
    numbered = unique.to_frame("value").with_row_index()
    return unique, values.to_frame("value").join(numbered, on="value", maintain_order="left")["index"]


def split_words(normalised: pl.Series) -> tuple[pl.Series, Ragged]:
    """The different words, and each text as a list of positions in them."""
    lists = normalised.str.extract_all(r"[^ ]+")
    words, positions = distinct(lists.explode().drop_nulls())
    return words, Ragged.from_lengths(lists.list.len().to_numpy(), positions.to_numpy())


def word_bag(texts: Iterable[str]) -> pl.Series:
    """A key that is also blind to word order."""
    return normalise(texts).str.split(" ").list.sort().list.join(" ")
