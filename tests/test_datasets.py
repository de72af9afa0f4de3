import ast
from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import termkin
from termkin import InputError, Ontology
from termkin.evaluation import score_alignment, score_ranking
from termkin.evaluation.datasets import build_task
from termkin.ontology.pruning import pruned

WORDS = ["acute", "chronic", "lung", "skin", "bone", "ulcer", "cyst"]


def ontology(prefix, count, edges):
    ids = [f"{prefix}:{number:07}" for number in range(count)]
    texts = [
        " ".join(word for bit, word in enumerate(WORDS) if (number + 1) >> bit & 1) for number in range(count)
    ]
    links = pl.DataFrame(
        [(ids[child], ids[parent]) for child, parent in edges], ["child", "parent"], orient="row"
    )
    return Ontology.from_frames(
        pl.DataFrame({"id": ids, "scope": "label", "text": texts}), links, name=prefix
    )


def subsumptions(ontology):
    ids, ancestors = ontology.terms["id"], ontology.hierarchy.ancestors
    return set(zip(ids.gather(ancestors.rows), ids.gather(ancestors.values), strict=True))


def table(path):
    return pl.read_csv(path, separator="\t")


def short(iri):
    return iri.rpartition("/")[2].replace("_", ":")


EDGES = st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=40)


@given(EDGES, st.lists(st.booleans(), min_size=20, max_size=20).filter(any))
def test_pruning_keeps_every_subsumption_among_the_remaining_classes_and_adds_none(edges, kept):
    whole = ontology("A", 20, edges)
    part = pruned(whole, np.array(kept))
    assert list(part) == [id for id, stays in zip(whole, kept, strict=True) if stays]
    assert subsumptions(part) == {pair for pair in subsumptions(whole) if set(pair) <= set(part)}
    assert all(part[id].label == whole[id].label for id in part)


@settings(max_examples=10)
@given(
    EDGES,
    st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), min_size=1, max_size=25),
    st.integers(0, 9),
)
def test_splits_do_not_overlap_and_no_negative_is_a_true_answer(tmp_path_factory, edges, pairs, seed):
    folder = tmp_path_factory.mktemp("task")
    source, target = ontology("A", 20, []), ontology("B", 20, [(a, b) for a, b in edges if a > b])
    pairs = {(f"A:{a:07}", f"B:{b:07}") for a, b in pairs}
    (folder / "known.tsv").write_text(
        "SrcEntity\tTgtEntity\n" + "".join(f"{a}\t{b}\n" for a, b in sorted(pairs))
    )
    counts = build_task(source, target, folder / "task", known=[folder / "known.tsv"], negatives=6, seed=seed)
    above = {(a, ancestor) for a, b in pairs for below, ancestor in subsumptions(target) if below == b}
    for kind, true, count in (
        ("refs_equiv", pairs, counts["equivalences"]),
        ("refs_subs", above, counts["subsumptions"]),
    ):
        if not count:
            continue
        files = folder / "task" / kind
        for names in (["train", "val", "test"], ["unsupervised/val", "unsupervised/test"]):
            parts = [table(files / f"{name}.tsv") for name in names]
            assert sorted(row for part in parts for row in part.rows()) == sorted(
                table(files / "full.tsv").rows()
            )
            assert not any(
                set(one["SrcEntity"]) & set(other["SrcEntity"]) for one, other in combinations(parts, 2)
            )
        for subject, answer, listed in table(files / "full.cands.tsv").rows():
            candidates = ast.literal_eval(listed)
            assert len(set(candidates)) == len(candidates)
            assert [each for each in candidates if (short(subject), short(each)) in true] == [answer]
    if counts["subsumptions"]:
        left = termkin.load(folder / "task/target.subs.owl")
        asked = {short(iri) for iri in table(folder / "task/refs_subs/full.tsv")["SrcEntity"]}
        assert not [b for a, b in pairs if a in asked and b in left]


HUB = """[Term]
id: HUB:0000001
name: one
xref: A:0000003
xref: B:0000004

[Term]
id: HUB:0000002
name: two
xref: A:0000005
xref: B:0000006

[Term]
id: HUB:0000003
name: retired
is_obsolete: true
xref: A:0000001
xref: B:0000001
"""


@pytest.fixture
def files(tmp_path):
    from termkin.formats.ontologies.writing import write_rdf_xml

    for prefix in "AB":
        tree = ontology(prefix, 40, [(child, (child - 1) // 2) for child in range(1, 40)])
        write_rdf_xml(tree, tmp_path / f"{prefix}.owl")
    (tmp_path / "hub.obo").write_text(HUB)
    return [tmp_path / "A.owl", tmp_path / "B.owl", "--via", tmp_path / "hub.obo"]


def test_a_hub_gives_the_answers_and_the_same_seed_the_same_files(termkin_command, files, tmp_path):
    for name in ("first", "second"):
        termkin_command("dataset", "matching", *files, "--negatives", 10, "-o", tmp_path / name)
    first = {
        path.relative_to(tmp_path / "first"): path.read_bytes() for path in (tmp_path / "first").rglob("*.*")
    }
    assert all((tmp_path / "second" / name).read_bytes() == content for name, content in first.items())

    def answers(kind):
        return [(short(a), short(b)) for a, b, _ in table(tmp_path / "first" / kind / "full.tsv").rows()]

    assert answers("refs_equiv") == [("A:0000003", "B:0000004"), ("A:0000005", "B:0000006")]
    assert answers("refs_subs") == [("A:0000003", "B:0000001"), ("A:0000005", "B:0000002")]
    assert termkin.load(tmp_path / "first/target.subs.owl")["B:0000009"].parents == ("B:0000001",)
    listed = {
        short(each) for each in ast.literal_eval(table(tmp_path / "first/refs_equiv/full.cands.tsv")[0, 2])
    }
    assert len(listed) == 11
    assert {"B:0000001", "B:0000009", "B:0000010"} <= listed


def test_a_branch_keeps_only_its_answers_and_no_folder_is_replaced(termkin_command, files, tmp_path):
    arguments = ["dataset", "matching", *files, "--under", "A:0000001", "-o", tmp_path / "task"]
    termkin_command(*arguments)
    assert [short(iri) for iri in table(tmp_path / "task/refs_equiv/full.tsv")["SrcEntity"]] == ["A:0000003"]
    assert "A:0000002" not in termkin.load(tmp_path / "task/source.owl")
    assert "exists already" in termkin_command(*arguments, status=2).stderr


@pytest.mark.parametrize(
    "listed", ["A:0000005\nA:0000007\n", "label;ID\nacute lung;A:0000005\nskin;A:0000007\n"]
)
def test_a_list_or_a_table_names_the_classes_to_keep(termkin_command, files, tmp_path, listed):
    (tmp_path / "classes.csv").write_text(listed)
    termkin_command(
        "dataset", "matching", *files, "--classes", tmp_path / "classes.csv", "-o", tmp_path / "task"
    )
    source = termkin.load(tmp_path / "task/source.owl")
    assert source.terms["id"].filter(source.live).to_list() == ["A:0000005", "A:0000007"]


def test_a_failed_build_leaves_nothing(files, tmp_path):
    with pytest.raises(InputError, match="neither ontology has"):
        build_task(*files[:2], tmp_path / "out/task", via=files[3], under=["C:1"])
    assert not list((tmp_path / "out").iterdir())


def write(path, *rows, header="SrcEntity\tTgtEntity\tScore"):
    path.write_text("\n".join([header, *("\t".join(map(str, row)) for row in rows)]) + "\n")
    return path


LISTS = "SrcEntity\tTgtEntity\tTgtCandidates"


@given(st.lists(st.integers(0, 2), min_size=2, max_size=6))
def test_tied_candidates_score_what_they_would_in_a_random_order(tmp_path_factory, scores):
    folder, ids = tmp_path_factory.mktemp("ranks"), [f"B:{number}" for number in range(len(scores))]
    gold = write(folder / "gold.tsv", ("A:1", "B:0", ids), header=LISTS)
    system = write(folder / "system.tsv", ("A:1", "B:0", list(zip(ids, scores, strict=True))), header=LISTS)
    ranks = [
        sorted(order, key=lambda at: -scores[at]).index(0) + 1 for order in permutations(range(len(ids)))
    ]
    found = score_ranking(system, gold)
    assert found["MRR"].value == pytest.approx(np.mean([1 / rank for rank in ranks]))
    assert found["Hits@1"].value == pytest.approx(np.mean([rank == 1 for rank in ranks]))


def test_without_candidates_any_parent_is_a_hit_and_a_missing_source_is_wrong(tmp_path):
    gold = write(tmp_path / "gold.tsv", ("A:1", "B:1", 1), ("A:1", "B:2", 1), ("A:2", "B:1", 1))
    system = write(tmp_path / "system.tsv", ("A:1", "B:2", 0.5), ("A:1", "B:3", 0.9), ("A:9", "B:1", 1))
    found = score_ranking(system, gold)
    assert [found[name].value for name in ("MRR", "Hits@1", "Hits@5")] == [0.25, 0, 0.5]


def test_training_pairs_count_neither_way_but_other_pairs_of_their_classes_are_errors(
    termkin_command, tmp_path
):
    gold = write(tmp_path / "test.tsv", ("A:2", "B:2", 1), ("A:3", "B:3", 1))
    train = write(tmp_path / "train.tsv", ("A:1", "B:1", 1))
    system = write(
        tmp_path / "system.tsv", ("A:1", "B:1", 1), ("A:1", "B:9", 1), ("A:2", "B:2", 1), ("A:8", "B:8", 1)
    )
    termkin_command("evaluate", system, "--gold", gold, "--known", train, "-o", tmp_path / "scores.tsv")
    assert table(tmp_path / "scores.tsv")["value"].to_list() == pytest.approx([1 / 3, 1 / 2, 2 / 5])


def test_an_alignment_the_other_way_round_is_refused(tmp_path):
    with pytest.raises(InputError, match="other way round"):
        score_alignment(
            write(tmp_path / "system.tsv", ("B:1", "A:1", 1)), write(tmp_path / "gold.tsv", ("A:1", "B:1", 1))
        )


def test_published_scores_are_reproduced(data):
    anatomy, bioml = data / "matching/anatomy", data / "matching/bio-ml/ncit-doid"
    aml = score_alignment(anatomy / "systems/AML-2018.rdf", anatomy / "reference.rdf")
    assert [round(each.value, 3) for each in aml.values()] == [0.950, 0.936, 0.943]
    bertmap = score_alignment(
        bioml / "systems/bertmap.unsupervised.tsv",
        bioml / "refs_equiv/full.tsv",
        via=[bioml / "ncit.owl.gz", bioml / "doid.owl.gz"],
    )
    assert [round(each.value, 3) for each in bertmap.values()] == [0.888, 0.878, 0.883]
