"""`termkin train similarity`, and the models that it makes."""

import io
import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tiny_bert import tiny_bert

import termkin
from termkin import Mapper
from termkin.engine.methods import Method
from termkin.retrieval.vectors import Vectors
from termkin.training.corpus import Corpus
from termkin.training.material import Material

SAMPLES = Path(__file__).parent / "samples"
CLINIC, FISH = SAMPLES / "clinic.obo", SAMPLES / "similarity/fish.obo"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def static(base, tmp_path_factory):
    """A narrow table, which is quick to save."""
    from termkin.training.encoders import train_encoder

    folder = tmp_path_factory.mktemp("static")
    return train_encoder(Material.load([CLINIC]), folder, base=str(base), steps=1).folder


@pytest.fixture(scope="module")
def tuned(static, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    train(folder, bases=[str(static)], hold_out="none", steps=150, batch_size=64)
    return folder


def train(folder, **options):
    pytest.importorskip("torch", reason="needs the train extra")
    from termkin.training.similarity import train_similarity

    return train_similarity(Corpus.of_terms(Material.load([CLINIC])), folder, **options)


def encode(model, texts):
    return Method.choose("default", model, None, "cpu").encoder().encode(texts)


def cosines(model, texts):
    vectors = Vectors.of(encode(model, texts))
    return vectors.cosines(vectors)


def test_cosine_follows_batet_after_tuning_on_an_ontology_alone(static, tuned):
    clinic = termkin.load(CLINIC)
    terms = np.flatnonzero(clinic.live)
    pairs, labels = np.triu_indices(len(terms), 1), clinic.terms["label"].gather(terms).to_list()
    batet = clinic.hierarchy.batet(terms[:, None], terms)[pairs]
    before, after = (np.corrcoef(cosines(model, labels)[pairs], batet)[0, 1] for model in (static, tuned))
    assert before < 0.5
    assert after > 0.9


def test_the_folder_works_as_the_model_whatever_the_batch(tuned):
    texts = ["Heart attack", "", "type 2 diabetes mellitus", "pneumonia", "?"]
    together = encode(tuned, texts)
    assert all((encode(tuned, [text])[0] == row).all() for text, row in zip(texts, together, strict=True))
    assert not together[[1, 4]].any()
    assert Mapper(CLINIC, model=tuned).map(texts)[0].best.label == "myocardial infarction"
    assert '| measure | `"batet"` |' in (tuned / "README.md").read_text()


def test_a_tuned_model_is_tuned_further_from_where_it_stands(tuned, tmp_path):
    assert train(tmp_path, bases=[str(tuned)], hold_out="pairs", steps=1)["pearson_before"][0] > 0.9


def test_the_command_learns_simgic_from_annotations_and_scores_unseen_studies(
    termkin_command, static, tmp_path
):
    parts = {"sail": 3, "keel": 4, "spine": 5, "beak": 6, "rim": 7, "fang": 8}
    states = {"bowed": 406, "hooked": 406, "gone": 462, "lost": 462}
    rows = [
        (
            f"study {study}",
            f"{part} {place}{study}",
            state,
            f"FISH:{parts[part]:07}",
            f"PATO:{states[state]:07}",
        )
        for (study, place), part, state in product(enumerate("abcdefghij"), parts, states)
    ]
    pl.DataFrame(rows, ["study", "character", "state", "entity", "quality"], orient="row").write_csv(
        tmp_path / "states.csv"
    )
    options = ["--annotations", tmp_path / "states.csv", "--base", static, "--steps", 100, "--batch-size", 64]
    done = termkin_command("train", "similarity", FISH, *options, "-o", tmp_path / "model")
    (scores,) = pl.read_csv(io.StringIO(done.stdout), separator="\t").rows(named=True)
    assert scores["pairs"] == 24 * 23 / 2
    assert scores["pearson_before"] < 0.6
    assert scores["pearson"] > 0.8
    assert '| hold_out | `"studies"` |' in (tmp_path / "model/README.md").read_text()


def test_bases_poolings_and_lengths_are_compared_and_the_best_is_kept(base, static, tuned, tmp_path):
    shutil.copytree(tuned, tmp_path, dirs_exist_ok=True)
    grid = {"poolings": ["CLS", "mean"], "lengths": [4, 24]}
    scores = train(tmp_path, bases=[str(base)], **grid, hold_out="pairs", steps=8, batch_size=16)
    assert scores.select("pooling", "max_length").rows() == list(product(["cls", "mean"], [4, 24]))
    (kept,) = scores.filter("kept").rows(named=True)
    assert kept["pearson"] == scores["pearson"].max() > scores["pearson"].min()
    loaded = pytest.importorskip("sentence_transformers").SentenceTransformer(str(tmp_path))
    assert loaded.max_seq_length == kept["max_length"]
    texts = ["Asthma", "chronic obstructive pulmonary disease"]
    assert loaded.encode(texts) == pytest.approx(encode(tmp_path, texts), abs=1e-5)
    assert not {".training", "static", "head.safetensors"} & {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize("pooling", ["mean", "cls", "weighted-mean"])
def test_a_transformer_is_used_with_the_pooling_that_it_was_trained_with(pooling, base, tmp_path):
    from termkin.training.similarity import Trial

    (trial,) = Trial.every([str(base)], [pooling], [12])
    learner, texts = trial.learner("cpu", 0), ["gout", "chronic obstructive pulmonary disease", "Asthma"]
    learner.save(tmp_path)
    assert encode(tmp_path, texts) == pytest.approx(learner.embed(texts).detach().numpy(), abs=1e-5)


def test_an_interrupted_run_resumes_to_the_same_model(static, tmp_path, monkeypatch):
    from termkin.learning.pairs import Pairs

    options, draw, drawn = {"bases": [str(static)], "steps": 6, "batch_size": 16}, Pairs.batch, []

    def interrupted(*arguments):
        drawn.append(draw(*arguments))
        if len(drawn) == 3:
            raise KeyboardInterrupt
        return drawn[-1]

    monkeypatch.setattr(Pairs, "batch", interrupted)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", **options)
    train(tmp_path / "resumed", **options)
    assert len(drawn) == 3 + 5
    train(tmp_path / "straight", **options)
    assert len({(tmp_path / name / "head.safetensors").read_bytes() for name in ("resumed", "straight")}) == 1


def test_what_cannot_work_is_refused_before_training(base, static, tuned, tmp_path):
    (tmp_path / "README.md").write_text("My project")
    new = tmp_path / "new"
    for folder, options, cause in (
        (tmp_path, {}, "holds a README.md"),
        (tmp_path / "README.md", {}, "cannot write"),
        (static, {}, "not of a similarity model"),
        (tuned, {"bases": [str(tuned)]}, "replace an input"),
        (new, {"poolings": ["cls"]}, "only to a transformer"),
        (new, {"bases": [str(base)], "poolings": ["mean", "max"]}, "max pooling cannot be trained"),
        (new, {"bases": [str(base)], "lengths": [513]}, "at most 512 tokens"),
        (new, {"bases": [str(base), str(static)], "hold_out": "none"}, "only if something is held out"),
        (new, {"hold_out": "studies"}, "needs annotated texts"),
    ):
        with pytest.raises(termkin.InputError, match=cause):
            train(folder, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["My project"]


def test_models_of_format_1_still_give_their_scores(tmp_path):
    shutil.unpack_archive(SAMPLES / "similarity/models-format-1.zip", tmp_path)
    texts, expected_cosines, expected_steps = json.loads((tmp_path / "expected.json").read_text()).values()
    assert cosines(tmp_path / "similarity", texts)[0] == pytest.approx(expected_cosines, abs=0.003)
    second = Method.choose("default", tmp_path / "distance", None, "cpu").second_stage()
    assert second.steps(pl.Series(texts[:1] * 4), pl.Series(texts)) == pytest.approx(expected_steps, abs=0.05)
    for kind in ("similarity", "distance"):
        assert Mapper(CLINIC, model=tmp_path / kind).map("Viral hepatitis")[0].best.label == "viral hepatitis"
