"""What single words say, beyond their vectors. The judges of `align` and `insert` were trained on this."""

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints
from termkin.text.cues import contrasts
from termkin.text.normalise import distinct

_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_ENDINGS = (
    (r"^(\d+)(st|nd|rd|th)$", "$1"),
    (r"(\w{3})ies$", "${1}y"),
    (r"(\w(x|ch|sh|ss))es$", "$1"),
    (r"(\w{2}[^\dsui])s$", "$1"),
    (r"(\w{3})ae$", "${1}a"),
)
_NEGATING = r"^(no|not|non\w*|without|absent|absence|negative|free|other|except)$"


def stemmed(words: pl.Series) -> pl.Series:
    """Normalised words in the singular, and ordinals as numbers."""
    stems = words.replace({word: str(number) for number, word in enumerate(_ORDINALS.split(), 1)})
    for ending, replacement in _ENDINGS:
        stems = stems.str.replace(ending, replacement)
    return stems


class Senses:
    """Flags for each of some normalised words. "Left" and "hypertension" have opposites."""

    def __init__(self, words: pl.Series) -> None:
        self.is_number: Bools = words.str.contains(r"\d").to_numpy()
        self.is_letter: Bools = words.str.contains(r"^\D$").to_numpy()
        self.negates: Bools = words.str.contains(_NEGATING).to_numpy()
        stated = contrasts(words).unique("row", keep="first")
        self._properties, self._values = np.full((2, len(words)), -1)
        for numbers, column in ((self._properties, "property"), (self._values, "value")):
            numbers[stated["row"]] = distinct(stated[column])[1]
        self.has_opposite: Bools = self._properties >= 0

    def opposed(self, ones: Ints, others: Ints) -> Bools:
        """Which pairs of words give one property two values."""
        properties, values = self._properties, self._values
        found: Bools = (properties[ones] == properties[others]) & (values[ones] != values[others])
        return found
