"""Properties of normalising and of nearest-neighbour search."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from termkin.retrieval import nearest as module
from termkin.retrieval.vectors import Vectors
from termkin.text.cues import negated_spans
from termkin.text.normalise import normalise, split_words
from termkin.text.segments import clauses, segments

TRAIT_LIKE = st.lists(
    st.sampled_from(
        ["no", "non-", "and", "asthma", "K80.1", ":", "(", ")", " - ", ",", "é", "#", "type", "II", " "]
    )
).map(" ".join)


@given(st.lists(st.text() | TRAIT_LIKE))
def test_words_join_back_into_the_normalised_text(texts):
    normalised = normalise(texts)
    words, lists = split_words(normalised)
    assert [" ".join(words.gather(lists[row])) for row in range(len(texts))] == normalised.to_list()


@given(st.text() | TRAIT_LIKE)
def test_spans_lie_in_the_text_in_order(text):
    parts = [clause for segment in segments(text) for clause in clauses(text, segment)]
    for spans in (segments(text), parts, negated_spans(text)):
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        assert edges == sorted(edges)


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 300), st.integers(1, 20), st.integers(2, 2000))
def test_tiled_search_equals_a_full_sort(seed, count, size, k, tile):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(-16, 17, (count, size)) / 16).astype(np.float32)  # Few values, so many ties.
    allowed = np.union1d(np.flatnonzero(rng.random(size) < 0.7), [0])
    found, values = module.nearest(lambda columns: scores[:, columns], count, allowed, k, scores_at_once=tile)
    expected = allowed[np.argsort(-scores[:, allowed], axis=1, kind="stable")[:, :k]]
    assert found.tolist() == expected.tolist()
    assert values.tolist() == np.take_along_axis(scores, expected, axis=1).tolist()


def test_cosines_are_close_to_true_ones_and_the_same_in_any_batch():
    floats = np.random.default_rng(0).normal(size=(300, 256)).astype(np.float32)
    units, vectors = floats / np.linalg.norm(floats, axis=1, keepdims=True), Vectors.of(floats)
    together = vectors.cosines(vectors)
    assert np.abs(together - units @ units.T).max() < 0.005
    assert np.array_equal(Vectors.of(floats[7:8]).cosines(vectors), together[7:8])
