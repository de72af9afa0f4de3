"""Acronyms that a list explains itself, as in "Leg BMD (bone mineral density)"."""

import re

import polars as pl

_ACRONYM = r"\b[A-Z]{3,6}\b"
_WORDS = r"(?:[A-Za-z]+[ -]){2,5}[A-Za-z]+"
_GLOSS = rf"{_ACRONYM} \({_WORDS}\)|{_WORDS} \({_ACRONYM}\)"


def with_glosses(texts: pl.Series) -> pl.Series:
    """The texts with each acronym written out, if they explain it and in only one way."""
    meanings: dict[str, set[str]] = {}
    doubled = {}
    for gloss in texts.str.extract_all(_GLOSS).explode().drop_nulls().unique():
        outside, inside = gloss[:-1].split(" (")
        acronym, phrase = (outside, inside) if re.fullmatch(_ACRONYM, outside) else (inside, outside)
        words = re.split("[ -]", phrase.lower())[-len(acronym) :]
        if "".join(word[0] for word in words) == acronym.lower():
            meanings.setdefault(acronym, set()).add(" ".join(words))
            doubled[gloss] = phrase
    known = {f"\0{acronym}\0": words.pop() for acronym, words in meanings.items() if len(words) == 1}
    if not known:
        return texts
    marked = texts.str.replace_many(doubled).str.replace_all(_ACRONYM, "\0$0\0")
    return marked.str.replace_many(known).str.replace_all("\0", "")
