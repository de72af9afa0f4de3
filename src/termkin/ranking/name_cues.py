"""The cues in every name of an index, worked out once. Words and claims are held as hashes."""

import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from termkin.arrays import Ints, Ragged
from termkin.parallel import slices
from termkin.retrieval.index import StaticIndex
from termkin.retrieval.stored import mapped, stored_folder
from termkin.text.cues import about_relatives, about_treatment, contrasts

NON_WORD = r"\bnon ?(\w{3,})"
_NEGATION = r"\b(no|not|non\w*|without|never|absent|absence|except|excluding|negative|free)\b"
_AT_ONCE = 500_000


class NameCues:
    """Arrays by string, apart from `words` and `has_digit`. A claim is `property << 32 | value`."""

    def __init__(self, index: StaticIndex) -> None:
        folder = stored_folder(lambda into: _build(index, into), index.names.key, "cues")
        self.denies, self.about_relatives, self.about_treatment, self.has_non_word, self.short = mapped(
            folder, "flags"
        )
        self.initials, self.words, self.has_digit = (
            mapped(folder, name) for name in ("initials", "words", "has_digit")
        )
        self.claims = Ragged(mapped(folder, "offsets"), mapped(folder, "claims"))


def hashed(strings: Iterable[str]) -> Ints:
    """In 30 bits, so that a few can be added up in 32."""
    return np.fromiter(map(zlib.crc32, map(str.encode, strings)), np.int64) >> 2


def _build(index: StaticIndex, folder: Path) -> None:
    strings = index.names.strings
    flags = [
        strings.str.contains(_NEGATION),
        about_relatives(strings),
        about_treatment(strings),
        strings.str.contains(NON_WORD),
        strings.str.len_chars() <= 5,
    ]
    counts, claims = [], []
    for rows in slices(len(strings), _AT_ONCE):
        stated = contrasts(strings[rows])
        counts.append(np.bincount(stated["row"], minlength=rows.stop - rows.start))
        claims.append(hashed(stated["property"]) << 32 | hashed(stated["value"]))
    arrays = {
        "flags": np.stack([flag.to_numpy() for flag in flags]),
        "initials": hashed(strings.str.replace_all(r"\B\S+| ", "")),
        "words": hashed(index.words),
        "has_digit": index.words.str.contains(r"\d").to_numpy(),
        "offsets": np.append(0, np.cumsum(np.concatenate(counts))),
        "claims": np.concatenate(claims),
    }
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
