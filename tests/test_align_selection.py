"""Properties of one-to-one selection and of repair, on random graphs."""

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from termkin import Ontology
from termkin.alignment.repair import Logic
from termkin.engine.selection import stable_marriage

NODES = st.integers(0, 7)


@given(st.lists(st.tuples(NODES, NODES, st.integers(0, 3)), unique_by=lambda pair: pair[:2]))
def test_no_pair_would_rather_leave_a_stable_marriage(pairs):
    left, right, scores = np.array(pairs, np.int64).reshape(-1, 3).T
    kept = stable_marriage(left, right, scores.astype(float))
    assert len(set(left[kept])) == len(set(right[kept])) == kept.sum()
    for one, other, score in pairs:
        assert (kept & ((left == one) | (right == other)) & (scores >= score)).any()


def unsatisfiable(edges, disjoint):
    above = np.eye(16, dtype=bool)
    for child, parent in edges:
        above[child, parent] = True
    for middle in range(16):
        above |= above[:, [middle]] & above[middle]
    return {node for node in range(16) for one, other in disjoint if above[node, one] and above[node, other]}


@given(
    *[st.lists(st.tuples(NODES, NODES, st.sampled_from([0, 8])), max_size=size) for size in (12, 5)],
    st.lists(st.tuples(NODES, NODES, st.booleans(), st.floats(0.1, 1)), max_size=8),
)
def test_repair_leaves_nothing_unsatisfiable_and_drops_no_more_than_it_must(is_a, disjoint, mappings):
    is_a, disjoint = ([(a + side, b + side) for a, b, side in links if a != b] for links in (is_a, disjoint))
    links = [(a, "is_a", b) for a, b in is_a] + [
        (a, "disjoint_with", b) for pair in disjoint for a, b in (pair, pair[::-1])
    ]
    whole = Ontology.from_frames(
        pl.DataFrame(
            {"id": [f"A:{n}" for n in range(16)], "scope": "label", "text": list(map(str, range(16)))}
        )
    )
    whole = Ontology(
        whole.terms,
        whole.names,
        pl.DataFrame(links, whole.links.schema, orient="row"),
        whole.annotations,
        whole.sources,
        "",
    )
    lower, upper, mutual, weights = np.array(mappings).reshape(-1, 4).T
    dropped = Logic(whole).repair(lower.astype(int), upper.astype(int) + 8, mutual > 0, weights)
    edges = [[(a, b + 8), *([(b + 8, a)] if both else [])] for a, b, both, _ in mappings]
    kept = is_a + [edge for number, own in enumerate(edges) if number not in dropped for edge in own]
    assert unsatisfiable(kept, disjoint) == unsatisfiable(is_a, disjoint)
    for number, clash in dropped.items():
        assert clash.witness in unsatisfiable(kept + edges[number], [(clash.one, clash.other)])
