"""Properties of normalising and of nearest-neighbour search."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import termkin
from termkin import InputError, Mapper
from termkin.engine.methods import Method
from termkin.retrieval import nearest as module
from termkin.retrieval import search as search_module
from termkin.retrieval.search import Search, search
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


def coarse(rng, count, width=6):
    """Few different vectors, some of them empty, so that there are many ties."""
    return Vectors.of(rng.integers(-1, 2, (count, width)).astype(np.float32) * (rng.random((count, 1)) < 0.9))


def sorted_in_full(queries, index, k):
    shortfalls = ((1 - queries.cosines(index).astype(float).clip(-1, 1)) * 2**18).round()
    return np.argsort(shortfalls, axis=1, kind="stable")[:, :k]


@given(st.integers(0, 999), st.integers(0, 9), st.integers(0, 200), st.integers(1, 20), st.integers(1, 300))
def test_shards_and_added_vectors_are_searched_as_one_index(seed, count, size, k, shard):
    rng = np.random.default_rng(seed)
    queries, old, new = coarse(rng, count), coarse(rng, size), coarse(rng, seed % 5)
    allowed = rng.random(size) < 0.7
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search_module, "SHARD", shard)
        found, cosines = Search(old, allowed).extended(new).nearest(queries, k)
    both, rows = Vectors.joined([old, new]), np.flatnonzero(np.append(allowed, np.ones(len(new))))
    assert found.tolist() == rows[sorted_in_full(queries, both[rows], k)].tolist()
    assert cosines == pytest.approx(np.take_along_axis(queries.cosines(both), found, axis=1), abs=1e-5)


@pytest.fixture(scope="module")
def hpo_names():
    names = termkin.load("hpo").names["text"].unique(maintain_order=True).sample(26_300, shuffle=True, seed=0)
    vectors = Vectors.of(Method.choose("static", None, None, "cpu").encoder().encode(names))
    return vectors[:300], vectors[300:]


def test_a_large_index_is_searched_approximately_with_exact_cosines_in_any_batch(hpo_names):
    queries, index = hpo_names
    exact = search(queries, index, 100)[1]
    found, cosines = Search(index).nearest(queries, 100)
    assert 0.97 < (cosines >= exact[:, -1:]).mean() < 1
    assert cosines == pytest.approx(np.take_along_axis(queries.cosines(index), found, axis=1), abs=1e-5)
    assert all(len(set(row)) == 100 for row in found.tolist())
    stored = Search(index)
    alone = [stored.nearest(queries[row : row + 1], 100)[0][0] for row in range(40)]
    assert np.array_equal(alone, found[:40])
    assert stored.nearest(index[:200], 1)[1].min() == 1


@pytest.mark.parametrize("width", [1, 3, 50])
def test_approximate_search_copes_with_narrow_equal_and_empty_vectors(monkeypatch, width):
    monkeypatch.setattr(search_module, "EXACT_UP_TO", 50)
    rng = np.random.default_rng(0)
    for index in (coarse(rng, 200, width), Vectors.of(np.ones((200, width), np.float32))):
        cosines = Search(index).nearest(index[:20], 3)[1]
        assert cosines.tolist() == search(index[:20], index, 3)[1].tolist()


def test_known_mappings_are_added_to_the_approximate_index_without_a_rebuild(monkeypatch, tmp_path):
    monkeypatch.setenv("TERMKIN_CACHE", str(tmp_path))
    monkeypatch.setattr(search_module, "EXACT_UP_TO", 50)
    rows = [(f"X:{number}", "label", f"syndrome number {number}") for number in range(99)]
    ontology = termkin.Ontology.from_frames(pl.DataFrame(rows, ["id", "scope", "text"], orient="row"))
    Mapper(ontology, method="fast")
    (tmp_path / "known.tsv").write_text("text\tid\nsugar trouble of the village\tX:7\n")
    mapper = Mapper(ontology, method="fast", known=tmp_path / "known.tsv")
    assert mapper.map("village sugar troubles")[0].best.id == "X:7"
    assert len(list(tmp_path.glob("indexes/*/codes.faiss"))) == 1


@pytest.fixture(params=["cpu:0", "cuda"])
def device(request):
    """PyTorch runs the same code on "cpu:0" as on a GPU."""
    torch = pytest.importorskip("torch")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


def test_a_gpu_finds_the_same_neighbours_as_exact_search(device, hpo_names):
    rng = np.random.default_rng(0)
    for queries, index in (
        (hpo_names[0][:12], hpo_names[1][:6000]),
        (coarse(rng, 30, 3), coarse(rng, 3000, 3)),
    ):
        assert np.array_equal(search(queries, index, 10, device=device), search(queries, index, 10))


def test_an_index_that_outgrows_the_card_is_searched_in_tiles(device):
    from termkin.retrieval.gpu import Gpu

    vectors = Vectors.of(np.random.default_rng(0).normal(size=(2005, 16)))
    found = Gpu(vectors, device, memory=104_000).nearest(vectors[:50], 8)
    assert np.array_equal(found, search(vectors[:50], vectors, 8))


def test_map_gives_the_same_answers_on_a_gpu_and_names_a_device_that_is_absent(device):
    clinic, texts = Path(__file__).parent / "samples" / "clinic.obo", ["wheezy chest", "heart attacks"]
    assert list(Mapper(clinic, device=device).map(texts, top=3)) == list(Mapper(clinic).map(texts, top=3))
    with pytest.raises(InputError, match="cuda:99: not a device"):
        Mapper(clinic, device="cuda:99")
