"""Annotations, the measures on them, and the pairs that are drawn for training."""

import gzip
from itertools import product
from math import log
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import termkin
from termkin.arrays import Ragged
from termkin.errors import TermkinWarning
from termkin.formats.annotations import Expression, read_annotations
from termkin.learning.annotated import gathered, profiles_of
from termkin.learning.pairs import Pairs
from termkin.ontology import Hierarchy
from termkin.ontology.measures import Measure, Profiles, steps_between
from termkin.training.corpus import Corpus
from termkin.training.material import Material

SAMPLES = Path(__file__).parent / "samples"
FISH, FINS = SAMPLES / "similarity/fish.obo", SAMPLES / "similarity/fins.tsv"


def table(tmp_path, *rows):
    path = tmp_path / "states.csv"
    path.write_text("\n".join(["Study,Text,Entity ID,Quality ID,Related Entity ID", *rows]), encoding="utf-8")
    return path


def similarities(path, measure):
    texts = gathered(read_annotations(path), filtered=False)
    return profiles_of(texts, termkin.load(FISH), measure).among(np.arange(len(texts)))


def test_the_measures_match_the_worked_example_of_the_docs():
    fin, half = log(4 / 3), log(2)
    simgic = similarities(FINS, Measure.SIMGIC)
    first_row = [1, (fin + 2 * half) / (fin + 9 * half), (fin + half) / (fin + 12 * half), 0]
    assert simgic[0] == pytest.approx(first_row, abs=1e-6)
    assert simgic[2, 3] == pytest.approx(half / (fin + 12 * half))
    assert similarities(FINS, Measure.JACCARD)[0, 1] == pytest.approx(5 / 9)
    assert similarities(FINS, Measure.MAXIC)[1] == pytest.approx([0.5, 1, fin / log(4), 0])


@given(st.lists(st.sets(st.integers(0, 12), min_size=1), min_size=2, max_size=9))
def test_the_measures_match_their_definitions_on_sets(sets):
    def content(subsumer):
        return -log(sum(subsumer in each for each in sets) / len(sets))

    definitions = {
        Measure.SIMGIC: lambda a, b: sum(map(content, a & b)) / sum(map(content, a | b)) if a != b else 1,
        Measure.JACCARD: lambda a, b: len(a & b) / len(a | b),
        Measure.MAXIC: lambda a, b: max(map(content, a & b), default=0) / log(len(sets)),
    }
    lists = Ragged.from_lengths(np.array(list(map(len, sets))), np.concatenate(list(map(list, sets))))
    for measure, definition in definitions.items():
        found = Profiles(lists, measure).among(np.arange(len(sets))).ravel()
        assert found == pytest.approx([definition(a, b) for a, b in product(sets, sets)], abs=1e-5)


def test_batet_follows_is_a_alone_and_jaccard_also_part_of():
    fish = termkin.load(FISH)
    terms = fish.positions(["FISH:0000005", "FISH:0000003", "FISH:0000008", "FISH:0000006"])
    batet, jaccard = (
        Profiles(each.ancestors(fish), each).among(terms) for each in (Measure.BATET, Measure.JACCARD)
    )
    assert batet == pytest.approx(fish.hierarchy.batet(terms[:, None], terms))
    assert (batet[0, 1], jaccard[0, 1]) == (1 / 4, 2 / 4)
    assert jaccard[2, 3] == pytest.approx(1 / 3)  # A tooth is only next to the jaw.


@given(st.lists(st.tuples(st.integers(0, 7), st.integers(0, 7)), max_size=14))
def test_steps_go_up_to_a_shared_ancestor_and_down_again(edges):
    up = np.where(np.eye(8), 0, 99)
    for child, parent in edges:
        up[child, parent] = child != parent
    for middle in range(8):
        up = np.minimum(up, up[:, [middle]] + up[middle])
    hierarchy = Hierarchy.from_edges(*np.array(edges, int).reshape(-1, 2).T, 8)
    found = steps_between(hierarchy, *np.divmod(np.arange(64), 8), 4)
    assert found.tolist() == (up[:, None] + up).min(axis=2).clip(max=4).ravel().tolist()


def test_nexml_gives_the_same_as_a_table(tmp_path):
    (tmp_path / "fins.xml.gz").write_bytes(gzip.compress(FINS.with_suffix(".xml").read_bytes()))
    expected = read_annotations(FINS)
    assert expected.row(0) == ("fins", "Dorsal fin: arched", "FISH:0000003", "PATO:0000406", None)
    for path in (FINS.with_suffix(".xml"), tmp_path / "fins.xml.gz", tmp_path):
        assert_frame_equal(read_annotations(path), expected)


def test_phenoscapes_nexml_agrees_with_its_table(data):
    read = read_annotations(data / "vocab/phenoscape/nexml").drop("study")
    whole = read_annotations(data / "vocab/phenoscape/states.tsv.gz")
    assert len(read) == 130
    assert read["related"].str.contains("some .* some").any()
    assert read.join(whole, on=read.columns, how="anti", nulls_equal=True).is_empty()


names = st.from_regex(r"[A-C]:[0-9]", fullmatch=True)
expressions = st.recursive(
    st.builds(Expression, names),
    lambda fillers: st.builds(
        Expression, names, st.sets(st.tuples(names, fillers), max_size=3).map(sorted).map(tuple)
    ),
    max_leaves=6,
)


@given(expressions)
def test_an_expression_is_read_as_it_is_written(expression):
    assert Expression.parse(str(expression)) == expression


@pytest.mark.parametrize(
    "written",
    [
        "A:1^part_of(B:2^part_of(UBERON_0000003))^overlaps(D:4)",
        "(A:1 AND (overlaps some D:4)) and (part_of SOME (B:2 and part_of some uberon:0000003))",
        "A:1 and overlaps some D:4 and part_of some (B:2^part_of(<http://purl.obolibrary.org/obo/UBERON_0000003>))",
    ],
)
def test_an_expression_has_one_spelling(written):
    expected = "A:1 and overlaps some (D:4) and part_of some (B:2 and part_of some (UBERON:0000003))"
    assert str(Expression.parse(written)) == expected


@pytest.mark.parametrize("written", ["dorsal fin", "A:1 and B:2", "A:1 and r some (B:2", "()", "(" * 5000])
def test_a_term_that_cannot_be_read_is_named_with_its_file(written, tmp_path):
    with pytest.raises(termkin.InputError, match=r"states\.csv: .*(neither a term's id|nested past)"):
        read_annotations(table(tmp_path, f"a,Fin,{written},,"))


def test_only_fillers_that_subsume_count(tmp_path):
    rows = [
        "a,Edge of jaw,FISH:0000007^part_of(FISH:0000006),,",
        "a,Edge by jaw,FISH:0000007^adjacent_to(FISH:0000006),,",
        "a,Edge off jaw,FISH:0000007^PHENOSCAPE:complement_of(FISH:0000006),,",
        "a,Jaw,FISH:0000006,,",
    ]
    assert similarities(table(tmp_path, *rows), Measure.JACCARD)[3] == pytest.approx([2 / 4, 1 / 4, 1 / 4, 1])


def test_repeated_foreign_and_coarse_texts_are_filtered(tmp_path):
    rows = [
        "a,Dorsal fin: curved,FISH:0000003,PATO:0000406,",
        "a,Dorsal fin: curved,FISH:0000005,PATO:0000052,",
        "a,Jaw: like a beak,FISH:0000006,PATO:0000052,",
        "a,Müllerian ramus sensu de Pinna: absent,FISH:0000006,PATO:0000462,",
        "a,Forme de la nageoire: sans rayons,FISH:0000005,PATO:0000462,",
        "a,Jaw toothless,FISH:0000008,,",
        "b,curved dorsal FIN,FISH:0000002,PATO:0000406,",
        "c,Raios da nadadeira: ausentes,FISH:0000005,PATO:0000462,",
        "c,Dentes do vômer: ausentes,FISH:0000008,PATO:0000462,",
        "c,Maxila: curva,FISH:0000006,PATO:0000406,",
        "d,背鳍弯曲,FISH:0000003,PATO:0000406,",
    ]
    annotations = read_annotations(table(tmp_path, *rows))
    kept = gathered(annotations, filtered=True)
    assert kept["text"].str.slice(0, 9).to_list() == ["Dorsal fi", "Müllerian", "Jaw tooth"]
    assert kept["entity"][0].to_list() == ["FISH:0000003", "FISH:0000005"]
    assert len(gathered(annotations, filtered=False)) == 9


def test_a_few_unknown_terms_are_a_warning_and_a_missing_ontology_is_refused(tmp_path):
    rows = [f"a,Part {number},FISH:000000{number},," for number in range(1, 10)]
    with pytest.warns(TermkinWarning, match="1 of the 9 annotated terms, such as FISH:0000009"):
        assert similarities(table(tmp_path, *rows), Measure.SIMGIC)[8].tolist() == [0] * 8 + [1]
    with pytest.raises(termkin.InputError, match="name every ontology"):
        Corpus.of_annotations(Material.load([SAMPLES / "clinic.obo"]), [FINS])


def test_batches_cover_the_range_and_never_teach_what_is_held_out():
    corpus = Corpus.of_terms(Material.load([SAMPLES / "clinic.obo"]))
    items = corpus.items
    term_of = dict(zip(items.texts.gather(items.wordings.values), items.wordings.rows, strict=True))
    del term_of["MS"]  # The name of two terms.

    def pairs_in(batch):
        terms = np.array([term_of.get(text, -1) for text in batch.texts])
        return {frozenset(pair) for pair in terms[np.argwhere(batch.used)].tolist() if min(pair) >= 0}

    for hold_out in ("texts", "pairs"):
        pairs = Pairs.split(items, hold_out, 0)
        batch, check = pairs.batch(400, np.random.default_rng(0)), pairs.check()
        assert np.histogram(batch.targets[batch.used], 5, (0, 1))[0].min() > 100
        assert len(pairs_in(check)) > 5
        assert not pairs_in(check) & pairs_in(batch)


def test_studies_are_held_out_whole(tmp_path):
    rows = [f"s{number % 20},Part {number},FISH:000000{1 + number % 8},," for number in range(100)]
    items = Corpus.of_annotations(Material.load([FISH]), [table(tmp_path, *rows)]).items
    pairs = Pairs.split(items, None, 0)
    learned, checked = (set(items.studies.gather(side)) for side in (pairs.learned, pairs.checked))
    assert (len(learned), len(checked), len(learned | checked)) == (18, 2, 20)


def test_excluded_texts_stay_out_of_the_corpus(tmp_path):
    pl.DataFrame({"text": ["Attack, heart", "asthma"]}).write_csv(tmp_path / "queries.csv")
    material = Material.load([SAMPLES / "clinic.obo"], exclude=[tmp_path / "queries.csv"])
    texts = set(Corpus.of_terms(material, under=["CLINIC:0001"]).items.texts)
    assert {"asthma", "myocardial infarction", "gallstones"} <= texts
    assert not {"heart attack", "body mass index", "road traffic accident"} & texts
