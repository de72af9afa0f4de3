"""What termkin needs from anything that turns text into vectors."""

from collections.abc import Sequence
from typing import Protocol

from termkin.arrays import Floats


class Encoder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Changes whenever the vectors would, since indexes are cached under it."""

    def encode(self, texts: Sequence[str]) -> Floats:
        """One float32 row for each text, of any length, whatever else is in the batch."""
