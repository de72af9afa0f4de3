"""A vocabulary, or what is left of it when some names are held out."""

import numpy as np

from termkin.arrays import Bools, Ragged
from termkin.insertion.edits import Edits
from termkin.insertion.retriever import Retriever
from termkin.insertion.wording import Wording, counted
from termkin.retrieval.search import Search


class Vocabulary:
    """`rows` are the kept rows of the ontology's names.

    For each word there is the `frequency` of concepts that have it, and its `rarity` from 0 to 1. For each
    term, `term_words` counts its names with each word, and `types` marks its semantic types.
    """

    def __init__(self, wording: Wording, search: Search, kept: Bools | bool = True) -> None:
        names, ontology = wording.index.names, wording.index.names.ontology
        self.wording, self.names, self.ontology = wording, names, ontology
        self.rows = np.flatnonzero((names.string_of >= 0) & kept)
        terms, count = names.term_of[self.rows], len(ontology)
        self.by_term = Ragged.from_pairs(terms, self.rows, count)
        self.retriever, self.edits = Retriever(wording, search, self.by_term), Edits(wording, self.rows)

        self.term_words = counted(terms, np.arange(len(terms)), (count, len(terms))) @ wording.bags(self.rows)
        self.term_words.sort_indices()
        self.frequency = np.bincount(self.term_words.indices, minlength=len(wording.words))
        present, ancestors = self.by_term.lengths > 0, ontology.hierarchy.ancestors
        self.rarity = (1 - np.log1p(self.frequency) / np.log(present.sum() + 50)).astype(np.float32)
        self.descendants = np.bincount(ancestors.values[present[ancestors.rows]], minlength=count)
        self.symbol_counts = np.bincount(terms, wording.symbols[self.rows].is_not_null().to_numpy(), count)

        stated = ontology.annotations.filter(key="semantic_type")
        types = stated["value"].rank("dense").to_numpy()
        self.types = counted(stated["term"].to_numpy(), types, (count, types.max(initial=0) + 1))
