from itertools import product
from math import log

import networkx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nxontology import NXOntology

from termkin import InputError
from termkin.ontology import Hierarchy

COUNT = 9
EDGES = st.lists(st.tuples(st.integers(0, COUNT - 1), st.integers(0, COUNT - 1)), max_size=20)


def hierarchy_of(edges, count=COUNT):
    return Hierarchy.from_edges(*np.array(edges, dtype=np.uint32).reshape(-1, 2).T, count)


def test_measures_on_a_small_tree():
    root, a, b, c, d = range(5)
    tree = hierarchy_of([(a, root), (b, a), (c, a), (d, root)], 5)
    similarity = tree.batet(np.array([b, a, b, b, b]), np.array([c, b, d, b, -1]))
    assert similarity == pytest.approx([1 / 2, 2 / 3, 1 / 4, 1, 0])
    assert tree.information_content == pytest.approx([0, log(5 / 3), log(5), log(5), log(5)])


@given(EDGES)
def test_ancestors_agree_with_networkx_even_in_cycles(edges):
    hierarchy, graph = hierarchy_of(edges), networkx.DiGraph(edges)
    graph.add_nodes_from(range(COUNT))
    for term in range(COUNT):
        assert hierarchy.parents[term].tolist() == sorted(graph[term])
        assert hierarchy.ancestors[term].tolist() == sorted(networkx.descendants(graph, term) | {term})
        assert hierarchy.descendant_counts[term] == len(networkx.ancestors(graph, term) | {term})


@given(EDGES)
def test_batet_agrees_with_nxontology(drawn):
    edges = [(max(pair), min(pair)) for pair in drawn if pair[0] != pair[1]]
    peer = NXOntology()
    peer.graph.add_nodes_from(range(COUNT))
    peer.graph.add_edges_from((parent, child) for child, parent in edges)
    pairs = list(product(range(COUNT), repeat=2))
    expected = [peer.similarity(a, b).batet for a, b in pairs]
    assert hierarchy_of(edges).batet(*np.array(pairs).T) == pytest.approx(expected)


def test_a_large_binary_tree():
    children = np.arange(1, 2**13 - 1)
    tree = Hierarchy.from_edges(children, (children - 1) // 2, 2**13 - 1)
    depths = np.log2(children + 1).astype(int)
    assert tree.batet(children, (children - 1) // 2) == pytest.approx(depths / (depths + 1))


def test_no_terms():
    assert len(hierarchy_of([], 0).ancestors) == 0


def test_a_tangle_is_refused():
    edges = np.random.default_rng(0).integers(20_000, size=(2, 100_000))
    with pytest.raises(InputError, match="tangled"):
        Hierarchy.from_edges(*edges, 20_000)


def test_an_endless_chain_is_refused():
    with pytest.raises(InputError, match="levels deep"):
        hierarchy_of([(term + 1, term) for term in range(999)], 1000)
