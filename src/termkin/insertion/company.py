"""What the other names of a release say about each, once all have had a first look.

Editors work in series. They reword many names in one way, add several synonyms to one concept, and add a
new concept with its synonyms and its siblings.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from termkin.arrays import Columns, Floats, Ints, Ragged, largest
from termkin.insertion.peers import Peers
from termkin.insertion.shortlist import Shortlist
from termkin.insertion.vocabulary import Vocabulary
from termkin.insertion.wording import Phrases
from termkin.kinship.matrices import listed
from termkin.ranking.network import softmax

USUALLY_JOINING = 0.27  # The share of names that join one of their candidates.


@dataclass(frozen=True, eq=False)
class Company:
    """`words` lists what a text adds to each candidate's name and drops from it. `marks` sums those words.

    `novelty` is how much commoner some word of the text is among the new names than among the old.
    """

    shortlist: Shortlist
    peers: Peers
    words: dict[str, Ragged]
    marks: dict[str, Ints]
    novelty: Floats

    @classmethod
    def of(cls, asked: Phrases, vocabulary: Vocabulary, shortlist: Shortlist, peers: Peers) -> Self:
        own, wording = listed(asked.bags), vocabulary.wording
        ones = asked.bags[np.arange(len(asked)).repeat(shortlist.name.shape[1])]
        others = wording.bags(shortlist.name.ravel())
        extra = {"adds": ones > others, "drops": others > ones}
        marks = {side: words.astype(np.int64) @ wording.word_marks for side, words in extra.items()}
        marks["change"] = marks["adds"] - marks["drops"]
        expected = vocabulary.frequency[own.values] * len(asked) / len(vocabulary.ontology)
        novelty = largest(own.rows, np.log(np.bincount(own.values)[own.values] / (expected + 1)), len(own))
        return cls(shortlist, peers, {side: listed(words) for side, words in extra.items()}, marks, novelty)

    def columns(self, odds: Floats, chances: Floats, alike: Floats) -> Columns:
        """For every candidate of every text. `alike` is the chance that a text's peer is its synonym."""
        # Each text has one vote, which goes mostly to its likeliest candidate however unlikely that is.
        votes, joins = softmax(np.where(self.shortlist.valid, odds, -1e4)), chances.sum(axis=1)
        found = {
            "novelty": self.novelty[:, None],
            **self._of_peers(chances, joins, alike),
            **self._of_concepts(chances, votes * (1 - joins[:, None])),
            **self._of_changes(votes, joins),
        }
        return {f"company_{name}": np.broadcast_to(each, odds.shape) for name, each in found.items()}

    def _of_peers(self, chances: Floats, joins: Floats, alike: Floats) -> Columns:
        peers, cosines = self.peers, self.shortlist.cosine
        theirs, same = peers.opinions(self.shortlist.terms, chances), alike[..., None]
        their_cosines = peers.opinions(self.shortlist.terms, cosines) * peers.cosines[..., None]
        their_joins = joins[peers.others]
        of_text = {
            "alike": alike.max(axis=1),
            "all_alike": alike.sum(axis=1),
            "nearest": peers.cosines.max(axis=1),
            "nearest_new": ((1 - their_joins) * peers.cosines).max(axis=1),
            "peers_join": (their_joins * peers.cosines).mean(axis=1),
            "neighbours_join": joins[peers.neighbours].mean(axis=1),
            "spelled_out": peers.spelled_out,
        }
        return {name: values[:, None] for name, values in of_text.items()} | {
            "support": (theirs * same).max(axis=1),
            "against": ((1 - theirs) * same).max(axis=1),
            "pull": ((theirs - chances[:, None]) * same).sum(axis=1) / (1 + same.sum(axis=1)),
            "elsewhere": ((their_joins[..., None] - theirs) * same).max(axis=1),
            "unlike_support": (theirs * (1 - same)).max(axis=1),
            "nearer_support": their_cosines.max(axis=1) - cosines,
            "nearer": (peers.cosines[..., None] > cosines[:, None]).sum(axis=1),
        }

    def _of_concepts(self, chances: Floats, splits: Floats) -> Columns:
        """How many other texts join the concept or are new beside it, and likewise for its rivals."""
        terms, cosines = self.shortlist.terms, self.shortlist.cosine
        nearest = largest(terms[:, 0], cosines[:, 0], int(terms.max()) + 1)
        columns: Columns = {"behind": (nearest[terms] - cosines).clip(0)}
        for name, values in (("joined", chances), ("split", splits)):
            counts = np.log1p(_of_the_rest(terms.ravel(), values.ravel())).reshape(terms.shape)
            columns |= {name: counts, f"{name}_nearby": counts.sum(axis=1, keepdims=True) - counts}
        return columns

    def _of_changes(self, votes: Floats, joins: Floats) -> Columns:
        """How many other texts differ from their concepts in the same way, and whether those join."""
        columns, weights = Columns(), votes.ravel()
        leanings = (votes * (joins[:, None] - USUALLY_JOINING)).ravel()

        def shared(keys: Ints, cells: Ints | slice) -> tuple[Floats, Floats]:
            count = _of_the_rest(keys, weights[cells])
            return np.log1p(count), _of_the_rest(keys, leanings[cells]) / (count + 1)

        for name, marks in self.marks.items():
            count, leaning = shared(np.unique(marks, return_inverse=True)[1], slice(None))
            columns |= {f"{name}_count": count * (marks != 0), f"{name}_leaning": leaning * (marks != 0)}
        for name, words in self.words.items():
            count, leaning = shared(words.values, words.rows)
            for kind, values in (("rarest", -count), ("least", -leaning), ("most", leaning)):
                columns[f"{name}_{kind}"] = largest(words.rows, values, len(words), -10) * (words.lengths > 0)
        return {name: values.reshape(votes.shape) for name, values in columns.items()}


def _of_the_rest(keys: Ints, values: Floats) -> Floats:
    """For each value, the sum of the others that have its key."""
    found: Floats = np.bincount(keys, values)[keys] - values
    return found
