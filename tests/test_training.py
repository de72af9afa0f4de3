"""Training, and what it must never see."""

import importlib.util
import json
import logging
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tiny_bert import tiny_bert

import termkin
from termkin import Mapper, Status
from termkin.encoders.models import SHIPPED, Model
from termkin.encoders.static import StaticEncoder
from termkin.learning.held_out import Exclusions
from termkin.learning.triples import Triples
from termkin.retrieval.vectors import Vectors
from termkin.text.normalise import word_bag
from termkin.training.examples import all_questions
from termkin.training.material import Material

ROOT = Path(__file__).parents[1]
CLINIC = ROOT / "tests" / "samples" / "clinic.obo"


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_bert(tmp_path_factory.mktemp("base"))


@pytest.fixture(scope="module")
def slang(tmp_path_factory):
    """Curated mappings that no spelling could suggest."""
    path = tmp_path_factory.mktemp("known") / "slang.tsv"
    path.write_text("text\tid\nzorblat\tCLINIC:0003\nquimzy fudd\tCLINIC:0011\n")
    return path


def labels(model, texts):
    return [answer.best.label for answer in Mapper(CLINIC, model=model).map(texts)]


@pytest.mark.parametrize("kind", ["static", "transformer"])
def test_an_interrupted_run_resumes_to_the_same_model(kind, base, slang, tmp_path, caplog):
    from termkin.training.encoders import train_encoder

    options = ["--kind", kind, "--known", slang, "--base", base, "--steps", 150, "--batch-size", 32]
    command = [
        sys.executable,
        "-m",
        "termkin",
        "train",
        "encoder",
        CLINIC,
        *options,
        "-o",
        tmp_path / "resumed",
    ]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (tmp_path / "resumed" / "checkpoint.safetensors").exists():
            time.sleep(0.005)
        process.kill()

    def train(name, seed=0):
        material = Material.load([CLINIC], [slang])
        return train_encoder(
            material, tmp_path / name, kind=kind, base=str(base), steps=150, batch_size=32, seed=seed
        )

    with pytest.raises(termkin.InputError, match="other data or settings"):
        train("resumed", seed=1)
    with caplog.at_level(logging.INFO, "termkin"):
        resumed = train("resumed")
    assert "resuming after step" in caplog.text
    assert resumed.fingerprint == train("straight").fingerprint
    assert "slang.tsv" in (resumed.folder / "README.md").read_text()
    texts, expected = ["Pneumonia", "zorblat", "quimzy fudd"], ["pneumonia", "asthma", "obesity"]
    learned = 3 if kind == "static" else 1  # One random layer learns little in so few steps.
    assert labels(resumed.folder, texts[:learned]) == expected[:learned]


def test_a_saved_transformer_agrees_with_torch_and_loads_in_sentence_transformers(base, tmp_path):
    from termkin.encoders.transformer import TransformerEncoder
    from termkin.training.base_model import BaseModel
    from termkin.training.transformer import TransformerLearner

    learner = TransformerLearner(BaseModel(str(base), "cpu"))
    learner.save(tmp_path)
    texts = ["asthma", "type 2 diabetes", "gout", "acne"]
    exported = TransformerEncoder(Model.seal(tmp_path, "transformer", {})).encode(texts)
    expected = learner.embed(texts).detach().numpy()
    assert Vectors.of(exported).paired_cosines(Vectors.of(expected)).min() > 0.999
    loaded = pytest.importorskip("sentence_transformers").SentenceTransformer(str(tmp_path))
    assert loaded.encode(texts) == pytest.approx(expected, abs=1e-5)


def test_a_trained_ranker_is_a_folder_that_works_as_the_model(termkin_command, data, slang, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    ontologies = CLINIC, data / "vocab/ontologies/bspo.obo"
    termkin_command("train", "ranker", *ontologies, "--uncurated", slang, "-o", tmp_path / "model")
    settings = Model.open(tmp_path / "model").settings
    assert (settings["curated_pairs"], settings["uncurated"]) == ({"slang.tsv": 2}, ["slang.tsv"])
    answer = Mapper(CLINIC, model=tmp_path / "model").map("doctor diagnosed pneumonia", min_confidence=0)[0]
    assert answer.best.label == "pneumonia"
    assert answer.status != Status.NONE
    assert 0 < answer.best.confidence < 1


def test_excluded_texts_reach_no_batch():
    clinic = termkin.load(CLINIC)
    curated = pl.DataFrame({"text": ["Attack, heart", "wheeze"], "term": [3, 3]}).cast({"term": pl.UInt32})
    exclusions = Exclusions(queries=pl.Series(["heart attack", "asthma"]), strings=pl.Series(["Obesity"]))
    triples = Triples(clinic, curated, exclusions, {}, longest=32)
    shares = dict.fromkeys(("synonym", "loose", "parent", "definition", "curated"), 1)
    batch = triples.batch(2000, shares, np.random.default_rng(0))
    seen = set(word_bag(batch.texts + batch.targets))
    assert {"asthma", "wheeze", "infarction myocardial"} <= seen
    assert not {"attack heart", "obesity"} & seen


def test_the_shipped_models_were_trained_without_the_test_sets(data):
    spec = importlib.util.spec_from_file_location("prepare", ROOT / "recipes" / "prepare.py")
    prepare = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(prepare)
    queries, strings = prepare.held_out_queries(data), prepare.new_side_strings(data)
    for folder in (SHIPPED, SHIPPED / "static", SHIPPED / "transformer"):
        settings = json.loads((folder / "termkin.json").read_text())["settings"]
        assert settings["excluded_queries"] == len(queries)
        assert settings["excluded_strings"] == len(strings)

    # Test strings also hide behind the prefixes and codes of other gold files.
    master = prepare.read_gold(data, "ukb_master").filter(pl.col("ukb_code").str.contains(r"^[A-Z]\d\d$"))
    hidden = set("Union#" + master["ukb_code"] + "#" + master["ukb_code"] + " " + master["query"])
    source = "ot_astrazeneca_phewas"
    assert len(hidden & set(prepare.read_gold(data, source)["query"])) > 100
    kept = prepare.curated(data, source)["query"]
    assert len(kept) > 3000
    assert not hidden & set(kept)
    assert not word_bag(kept.str.replace(r".*#(\w\d\d\S* )?", "")).is_in(word_bag(queries).implode()).any()
    labelled = prepare.model_labelled(data)["query"]
    assert len(labelled) > 6000
    assert not prepare.holds_any(labelled, word_bag(pl.concat([queries, strings]))).any()
    encode = StaticEncoder(Model.open(SHIPPED / "static")).encode
    assert Vectors.of(encode(labelled)).cosines(Vectors.of(encode(queries))).max() < 0.901


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_ranker_opens_with_its_relations(version, tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "samples" / f"ranker-format-{version}.zip", tmp_path)
    for encoder in ("static", "transformer"):
        shutil.copytree(SHIPPED / encoder, tmp_path / encoder)
    texts = ["doctor diagnosed pneumonia", "fracture of forearm"]
    assert [(one.best.label, one.best.relation) for one in Mapper(CLINIC, model=tmp_path).map(texts)] == [
        ("pneumonia", "exact"),
        ("bone fracture", "broader"),
    ]


def test_the_ranker_is_asked_about_texts_that_none_fits_and_about_hidden_terms(tmp_path):
    known = tmp_path / "known.tsv"
    rows = ["text\tid\trelation", "freezer shelf\tnone\t", "sugar, adult kind\tCLINIC:0007\texact"]
    known.write_text("\n".join(rows))
    material = Material.load([CLINIC], [known])
    ids = material.ontology.terms["id"]
    asked = {
        (questions.kind, text): ids.gather(questions.gold[row]).to_list()
        for questions in all_questions(material, seed=0)
        for row, text in enumerate(questions.texts)
    }
    assert asked["known.tsv", "freezer shelf"] == []
    assert asked["known.tsv", "sugar, adult kind"] == ["CLINIC:0007"]
    assert asked["missing term", "sugar, adult kind"] == list(material.ontology["CLINIC:0007"].parents)
