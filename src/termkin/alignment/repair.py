"""Dropping the mappings that would make a class unsatisfiable, and finding the cycles that remain."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from termkin.arrays import Floats, Ints
from termkin.ontology import Hierarchy, Ontology
from termkin.text.fragments import fragment_of

Edge = tuple[int, int]
Marks = dict[int, frozenset[int]]
_NOTHING = frozenset[int]()
_ROUNDS = 3


@dataclass(frozen=True)
class Clash:
    """The mapping and its `rivals` would put `witness` under the disjoint classes `one` and `other`."""

    witness: int
    one: int
    other: int
    rivals: frozenset[int]


class Logic:
    """Is-a and disjointness of several ontologies side by side, as a graph.

    A property's node stands for whatever has that property, and the node `count` places later for whatever
    is its value. So domains, ranges and existential restrictions are is-a edges too.
    """

    def __init__(self, ontology: Ontology) -> None:
        self._count = count = len(ontology)
        self._is_property = (ontology.terms["kind"] != "class").to_numpy()
        links = ontology.links.cast({"subject": pl.Int64, "object": pl.Int64})
        self._disjoint = defaultdict[int, set[int]](set)
        for one, _, other in links.filter(relation="disjoint_with").iter_rows():
            self._disjoint[one].add(other)
        self.is_trivial = not self._disjoint
        if self.is_trivial:
            return
        subject, object = pl.col("subject"), pl.col("object")
        is_a = links.filter(pl.col("relation").is_in(["is_a", "equivalent_to"]))
        # Several domains are the members of a union, none of which need hold.
        sole = links.filter(pl.len().over("subject", "relation") == 1)
        inverses, restrictions = links.filter(relation="inverse_of"), _restrictions(ontology, links)
        values = 2 * count + pl.int_range(pl.len())
        edges = [
            is_a.select(subject, object),
            is_a.filter(self._is_property[is_a["subject"].to_numpy()]).select(
                subject + count, object + count
            ),
            sole.filter(relation="domain").select(subject, object),
            sole.filter(relation="range").select(subject + count, object),
            inverses.select(subject, object + count),
            inverses.select(subject + count, object),
            restrictions.select(subject, object="property"),
            restrictions.select(subject=values, object=object),
            restrictions.select(subject=values, object=pl.col("property") + count),
        ]
        self._holders: list[int] = restrictions["subject"].to_list()
        children, parents = pl.concat(edges).to_numpy().T
        closure = Hierarchy.from_edges(children, parents, 2 * count + len(restrictions)).ancestors
        marks = closure.where(np.isin(closure.values, list(self._disjoint)))
        shared: dict[frozenset[int], frozenset[int]] = {}
        self._marks = {
            node: shared.setdefault(own := frozenset(marks[node].tolist()), own)
            for node in np.flatnonzero(marks.lengths).tolist()
        }
        broken = {own for own in shared if self._clash(own, own)}
        self._unsatisfiable = {node for node, own in self._marks.items() if own in broken}
        self._up, self._down = defaultdict[int, list[tuple[int]]](list), defaultdict[int, list[int]](list)
        for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
            self._up[child].append((parent,))
            self._down[parent].append(child)

    def repair(self, lower: Ints, upper: Ints, is_mutual: Ints, weights: Floats) -> dict[int, Clash]:
        """Which mappings to drop, and why. Each puts `lower` under `upper`, and the reverse if it is mutual.

        Mappings are admitted in order of weight. One that then shuts out more weight than its own goes last.
        """
        if self.is_trivial:
            return {}
        edges = [
            self._edges(*mapping)
            for mapping in zip(lower.tolist(), upper.tolist(), is_mutual.tolist(), strict=True)
        ]
        order: list[int] = np.argsort(-weights, kind="stable").tolist()
        dropped = self._admit(order, edges)
        for _ in range(_ROUNDS):
            blame = Counter[int]()
            for mapping, clash in dropped.items():
                blame.update(dict.fromkeys(clash.rivals, weights[mapping]))
            culprits = {mapping for mapping, weight in blame.items() if weight > 1.5 * weights[mapping]}
            worst = {
                max(found, key=lambda each: blame[each] / weights[each])
                for clash in dropped.values()
                if (found := sorted(clash.rivals & culprits))
            }
            if not worst:
                break
            order = sorted(order, key=worst.__contains__)
            other = self._admit(order, edges)
            if weights[list(other)].sum() >= weights[list(dropped)].sum():
                break
            dropped = other
        return dropped

    def _edges(self, lower: int, upper: int, is_mutual: bool) -> list[Edge]:
        shifts = (0, self._count) if self._is_property[lower] else (0,)
        edges = [(lower + shift, upper + shift) for shift in shifts]
        return edges + [edge[::-1] for edge in edges if is_mutual]

    def _admit(self, order: list[int], edges: list[list[Edge]]) -> dict[int, Clash]:
        """A node's marks are the classes above it that are disjoint with any. New marks flow down."""
        marks, dropped = dict(self._marks), {}
        up, down = defaultdict[int, list[Edge]](list), defaultdict[int, list[int]](list)
        for mapping in order:
            for child, parent in edges[mapping]:
                up[child].append((parent, mapping))
                down[parent].append(child)
            waiting = [(child, marks.get(parent, _NOTHING)) for child, parent in edges[mapping]]
            before: Marks = {}
            while waiting and mapping not in dropped:
                node, arriving = waiting.pop()
                own = marks.get(node, _NOTHING)
                if not (new := arriving - own):
                    continue
                before.setdefault(node, own)
                marks[node] = own | new
                if node not in self._unsatisfiable and (pair := self._clash(new, marks[node])):
                    rivals = self._between(node, pair, up, marks) - {mapping}
                    dropped[mapping] = Clash(self._term(node), *pair, rivals)
                waiting += [(child, new) for child in (*self._down.get(node, ()), *down.get(node, ()))]
            if mapping in dropped:
                marks |= before
                for child, parent in edges[mapping]:
                    up[child].pop()
                    down[parent].pop()
        return dropped

    def _clash(self, new: Iterable[int], marks: frozenset[int]) -> Edge | None:
        return next(
            ((one, min(found)) for one in sorted(new) if (found := self._disjoint[one] & marks)), None
        )

    def _between(self, node: int, tops: Edge, mapped: dict[int, list[Edge]], marks: Marks) -> frozenset[int]:
        """The mappings on the shortest ways up from the node to the two classes, which their marks show."""
        found = _NOTHING
        for top in tops:
            used, queue = {node: _NOTHING}, deque([node])
            while top not in used:
                child = queue.popleft()
                for parent, *mapping in (*self._up.get(child, ()), *mapped.get(child, ())):
                    if parent not in used and top in marks.get(parent, _NOTHING):
                        used[parent] = used[child].union(mapping) if mapping else used[child]
                        queue.append(parent)
            found |= used[top]
        return found

    def _term(self, node: int) -> int:
        return node % self._count if node < 2 * self._count else self._holders[node - 2 * self._count]


def _restrictions(ontology: Ontology, links: pl.DataFrame) -> pl.DataFrame:
    """The links that name a `property` of their own ontology, which they do by its label or its fragment."""
    terms = (
        ontology.terms.with_row_index("property").filter(kind="object_property").cast({"property": pl.Int64})
    )
    spellings = (pl.col("label").str.replace_all(" ", "_"), fragment_of(pl.col("id")))
    names = pl.concat(terms.select("property", "source", relation=spelling) for spelling in spellings)
    links = links.with_columns(source=ontology.terms["source"].gather(links["subject"]))
    return links.join(
        names.unique(["source", "relation"], keep="first"), on=["source", "relation"], maintain_order="left"
    )


def cycles(ontology: Ontology, lower: Ints, upper: Ints) -> list[list[int]]:
    """The groups of terms in which the edges make two of one ontology equivalent that were not before."""
    from scipy import sparse
    from scipy.sparse.csgraph import connected_components

    def components(children: Ints, parents: Ints) -> Ints:
        graph = sparse.csr_array((np.ones(len(children)), (children, parents)), (len(ontology),) * 2)
        labels: Ints = connected_components(graph, connection="strong")[1]
        return labels

    own = ontology.links.filter(pl.col("relation").is_in(["is_a", "equivalent_to"]))
    children, parents = own["subject"].to_numpy(), own["object"].to_numpy()
    groups = ontology.terms.select(
        "source",
        term=pl.int_range(pl.len()),
        before=components(children, parents),
        after=components(np.append(children, lower), np.append(parents, upper)),
    )
    groups = groups.filter(pl.len().over("after") > 1)
    merged = groups.filter((pl.col("before").n_unique().over("after", "source") > 1).any().over("after"))
    found: list[list[int]] = merged.group_by("after", maintain_order=True).agg("term")["term"].to_list()
    return found
