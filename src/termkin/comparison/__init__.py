"""Traits against traits: matches between lists, neighbours, duplicates and similarities."""

from termkin.comparison.comparer import Comparer, compare
from termkin.comparison.traits import Traits

__all__ = ["Comparer", "Traits", "compare"]
