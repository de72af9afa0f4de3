"""How much work goes into each text."""

from dataclasses import dataclass, field

import numpy as np

from termkin.arrays import Floats
from termkin.ranking.candidates import Candidates
from termkin.ranking.features import VOCABULARIES, vocabularies
from termkin.ranking.popularity import Popularity
from termkin.ranking.queries import Queries
from termkin.ranking.retrieving import CANDIDATES, Reach
from termkin.retrieval.index import StaticIndex


@dataclass(frozen=True)
class Effort:
    """Only the most promising `candidates` are described, and then ranked by so many of the `networks`.

    The first `places` of that ranking are good. A longer list needs the `widened` effort.
    """

    reach: Reach = field(default_factory=Reach)
    candidates: int = CANDIDATES
    places: int = CANDIDATES
    networks: int | None = None
    second_opinion: bool = False

    def widened(self) -> "Effort":
        return Effort(networks=self.networks)


EFFORTS = {
    "default": Effort(
        Reach(strings=48, surely=5, nearly_whole=0.84), candidates=20, places=10, second_opinion=True
    ),
    "fast": Effort(Reach(strings=32, surely=2, nearly_whole=0.8), candidates=12, places=5, networks=2),
}
OF_A_PART = Effort(candidates=8)


def promise(queries: Queries, candidates: Candidates, index: StaticIndex, popularity: Popularity) -> Floats:
    """A cheap guess at the ranker's logits. The weights are from a regression on the shipped ranker's."""
    terms, relevance = candidates.terms, np.asfortranarray(queries.views.relevance)[:, None]
    is_name, vocabulary = candidates.identical != candidates.NO_SCOPE, index.derived(vocabularies)[terms]
    merits: Floats = (
        1.8 * candidates.cosines[..., 0]
        + 2.3 * candidates.label_cosines[..., 0]
        + 1.6 * candidates.cosines.max(axis=2)
        + ((4.9 * relevance) * candidates.cosines).max(axis=2)
        + ((4.9 * relevance) * candidates.label_cosines).max(axis=2)
        + 1.1 * (is_name * relevance).max(axis=2)
        + 0.5 * popularity.columns(terms, index)["chosen_by_label"]
        + 0.18 * np.log(index.names.ontology.hierarchy.descendant_counts[terms])
        + 0.6 * (vocabulary == VOCABULARIES.index("EFO"))
        - 1.7 * (vocabulary == len(VOCABULARIES))
        + 0.9 * candidates.hinted
    )
    # The rules must see every term that has the text as a name.
    merits[is_name[..., 0]] += 20
    return merits
