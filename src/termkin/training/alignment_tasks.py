"""Alignment tasks with known answers, and harder versions of them made by hiding names, links and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from termkin.arrays import Bools, Ints, Ragged, marked
from termkin.kinship.judge import Pairs
from termkin.learning.questions import flattened
from termkin.learning.references import subsumptions
from termkin.ontology import Ontology, Scope
from termkin.ontology.pruning import pruned
from termkin.storage import digest


@dataclass(frozen=True, eq=False)
class Task:
    """The answer for `sources[i]` is `targets[i]`. `judged` marks the classes whose answer is known."""

    source: Ontology
    target: Ontology
    sources: Ints
    targets: Ints
    judged: tuple[Bools, Bools]

    @classmethod
    def identity(cls, ontology: Ontology) -> Self:
        terms = np.flatnonzero(ontology.live)
        return cls(ontology, ontology, terms, terms, (ontology.live, ontology.live))

    @classmethod
    def unrelated(cls, source: Ontology, target: Ontology) -> Self:
        nothing = np.zeros(0, np.int64)
        return cls(source, target, nothing, nothing, (source.live, target.live))

    @property
    def answers(self) -> Pairs:
        """As positions in a pool."""
        return Pairs.of(self.sources, self.targets + len(self.source))

    def flipped(self) -> Self:
        return type(self)(self.target, self.source, self.targets, self.sources, self.judged[::-1])

    def within(self, of_source: Bools, of_target: Bools) -> Self:
        """Only these classes. One that loses its equivalent is then known to have none."""
        both = of_source[self.sources] & of_target[self.targets]
        return type(self)(
            pruned(self.source, of_source),
            pruned(self.target, of_target),
            (np.cumsum(of_source) - 1)[self.sources[both]],
            (np.cumsum(of_target) - 1)[self.targets[both]],
            (self.judged[0][of_source], self.judged[1][of_target]),
        )

    def sample(self, size: int, rng: np.random.Generator) -> Self:
        """Whole branches with about `size` equivalences, and as many classes again from around them."""
        ancestors = self.source.hierarchy.ancestors.take(self.sources)
        held = Ragged.from_pairs(ancestors.values, ancestors.rows, len(self.source))
        branches = rng.permutation(np.flatnonzero((held.lengths > 0) & (held.lengths <= size)))
        # Larger branches first, more often than not.
        branches = branches[
            np.argsort(-held.lengths[branches] * rng.random(len(branches)) ** 2, kind="stable")
        ]
        pairs = pl.Series(held.take(branches).values).unique(maintain_order=True).head(size).to_numpy()
        return self.within(
            *(
                _around(side, terms[pairs], rng)
                for side, terms in ((self.source, self.sources), (self.target, self.targets))
            )
        )

    def thinned(self, rng: np.random.Generator, *, target_links: bool = False) -> Self:
        """With fewer synonyms, definitions and links, as poorer ontologies have."""
        synonyms = rng.choice([0, 0.25, 0.5, 1, 1], 2) * (rng.random() > 0.2)
        source, target = _thinned(self.source, synonyms[0], rng), _thinned(self.target, synonyms[1], rng)
        return replace(
            self, source=source, target=replace(target, links=self.target.links) if target_links else target
        )

    def with_gaps(self, rng: np.random.Generator, shares: Sequence[float] = (0, 0.1, 0.3)) -> Self:
        """Without some classes of each side."""
        return self.within(
            *(rng.random(len(side)) >= rng.choice(shares) for side in (self.source, self.target))
        )

    def without_equivalents(self, share: float, rng: np.random.Generator) -> Self:
        """A task whose answers are parents: the target loses about that share of its equivalents."""
        pairs = pl.DataFrame({"source": self.sources, "target": self.targets})
        pairs, deleted = subsumptions(pairs.filter(rng.random(len(pairs)) < share), self.target, 0)
        sources, targets = pairs["source"].to_numpy(), pairs["target"].to_numpy()
        judged = marked(len(self.source), sources), self.judged[1]
        task = replace(self, sources=sources, targets=targets, judged=judged)
        return task.within(np.ones(len(self.source), bool), ~deleted)

    def flattened(self) -> Self:
        """With only the judged classes in the source, and no links among them."""
        task = self.within(self.judged[0], np.ones(len(self.target), bool))
        return replace(task, source=flattened(task.source))


def _around(ontology: Ontology, terms: Ints, rng: np.random.Generator) -> Bools:
    """The terms, their ancestors, and some of their siblings and children."""
    hierarchy, core = ontology.hierarchy, marked(len(ontology), terms)
    near = core | marked(len(ontology), hierarchy.parents.take(terms).values)
    relatives = np.unique(hierarchy.parents.rows[near[hierarchy.parents.values]])
    others = rng.permutation(relatives[~core[relatives]])[: int(len(terms) * rng.choice([0.1, 0.5, 1, 1.5]))]
    return marked(len(ontology), hierarchy.ancestors.take(np.concatenate([terms, others])).values)


def _thinned(ontology: Ontology, synonyms: float, rng: np.random.Generator) -> Ontology:
    terms, names, links = ontology.terms, ontology.names, ontology.links
    is_placed = rng.random(len(ontology)) < rng.choice([0, 0.5, 1, 1, 1, 1])
    # Some is-a links pose as another relation, so that the judges learn what those are worth.
    is_other = pl.Series(rng.random(len(links)) < rng.choice([0, 0, 0, 0.3]))
    links = links.with_columns(relation=pl.when(is_other).then(pl.lit("related")).otherwise("relation"))
    return replace(
        ontology,
        terms=terms if rng.random() < 0.5 else terms.with_columns(definition=pl.lit(None, pl.String)),
        names=names.filter((pl.col("scope") == Scope.LABEL) | pl.Series(rng.random(len(names)) < synonyms)),
        links=links.filter(is_placed[links["subject"].to_numpy()]),
        fingerprint=digest(ontology.fingerprint, rng.random()),
    )
