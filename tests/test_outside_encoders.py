import gzip
import json
import shutil
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from termkin.arrays import Ragged
from termkin.encoders.batching import encode_by_length
from termkin.encoders.outside import load_outside_encoder
from termkin.errors import InputError, MissingExtraError, TermkinWarning

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_ONNX = "Xenova/all-MiniLM-L6-v2"
WORDS = {
    "heart": [1, 0, 0],
    "cardiac": [0.9, 0.1, 0],
    "attack": [0, 1, 0],
    "arrest": [0, 0.9, 0.2],
    "skin": [0, 0, 1],
    "rash": [-0.5, 0, 1],
    "HIV": [2, -2, 0],
}
GLOVE = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in WORDS.items())
WORD2VEC = f"{len(WORDS)} 3\n" + GLOVE.replace("\n", " \n")
TEXTS = ["heart attack", "cardiac arrest", "skin rash", "heart", "", "Sjögren 症", "skin rash " * 400]


def saved(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@cache
def hub_folder(name):
    hub = pytest.importorskip("huggingface_hub")
    weights = ["onnx/model.onnx", "onnx/model_quantized.onnx"] if name == MINILM_ONNX else ["*.safetensors"]
    try:
        return hub.snapshot_download(name, allow_patterns=["*.json", *weights])
    except OSError as error:
        pytest.skip(f"the Hugging Face hub did not give {name}: {type(error).__name__}")


def hub_name(name, file=""):
    if name == MINILM:
        pytest.importorskip("transformers")
    hub_folder(name)
    return name + file


def spacy_folder(folder, words=WORDS):
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("sentencizer")
    for word, vector in words.items():
        nlp.vocab.set_vector(word, np.array(vector, np.float32))
    nlp.to_disk(folder)
    return folder


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory):
    """A three-layer model with random weights, as `save_pretrained` writes it."""
    transformers = pytest.importorskip("transformers")
    transformers.set_seed(0)
    folder = tmp_path_factory.mktemp("bert")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    saved(folder / "vocab.txt", "\n".join(tokens))
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(tokens), max_position_embeddings=32, initializer_range=0.5, **sizes
    )
    transformers.BertModel(config).save_pretrained(folder)
    return folder


MODELS = {
    "word2vec": lambda folder: saved(folder / "words.vec", WORD2VEC),
    "spacy": spacy_folder,
    "sentence-transformers": lambda _: hub_name(MINILM),
    "onnx": lambda _: hub_name(MINILM_ONNX),
    "quantised onnx": lambda _: hub_name(MINILM_ONNX, "/onnx/model_quantized.onnx"),
}


class TestContract:
    @pytest.fixture(scope="class", params=MODELS)
    @staticmethod
    def model(request, tmp_path_factory):
        return MODELS[request.param](tmp_path_factory.mktemp("model"))

    @pytest.fixture(scope="class")
    @staticmethod
    def encoder(model):
        return load_outside_encoder(model)

    def test_every_text_gets_one_finite_row(self, encoder):
        vectors = encoder.encode(TEXTS)
        assert (len(vectors), vectors.dtype) == (len(TEXTS), np.float32)
        assert np.isfinite(vectors).all()
        assert encoder.encode([]).shape == (0, vectors.shape[1])

    def test_a_vector_does_not_depend_on_its_batch(self, encoder):
        texts = TEXTS[:-1]
        alone = np.vstack([encoder.encode([text]) for text in texts])
        np.testing.assert_allclose(encoder.encode(texts[::-1] * 3)[::-1][: len(texts)], alone, atol=1e-5)

    def test_kindred_texts_are_nearer(self, encoder):
        vectors = encoder.encode(TEXTS[:3])
        attack, arrest, rash = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        assert attack @ arrest > attack @ rash + 0.2

    def test_the_fingerprint_is_stable_and_follows_the_pooling(self, model, encoder):
        assert load_outside_encoder(model).fingerprint == encoder.fingerprint
        assert load_outside_encoder(model, pooling="max").fingerprint != encoder.fingerprint


@given(st.lists(st.lists(st.integers(0, 99), max_size=6), max_size=30), st.integers(1, 12))
def test_batches_are_unpadded_bounded_and_put_back_in_order(lists, limit):
    def run(ids):
        assert ids.size <= limit or len(ids) == 1
        return np.c_[ids.sum(axis=1), ids[:, -1]]

    values = np.array([token for tokens in lists for token in tokens], int)
    tokens = Ragged.from_lengths(np.array([len(tokens) for tokens in lists], int), values)
    expected = [[sum(tokens), tokens[-1]] if tokens else [0, 0] for tokens in lists]
    assert encode_by_length(tokens, run, 2, limit).tolist() == expected


@pytest.mark.parametrize(
    "content",
    [
        WORD2VEC,
        GLOVE,
        gzip.compress(GLOVE.encode()),
        "\ufeff" + WORD2VEC.replace("\n", "\r\n\r\n"),
        "\n" + GLOVE.replace(" ", "\t") + "heart 7 7 7",
    ],
    ids=["word2vec", "glove", "gzip", "windows", "tabs and a repeated word"],
)
def test_word_vector_files_give_the_mean_of_the_known_words(tmp_path, content):
    encoder = load_outside_encoder(saved(tmp_path / "words", content))
    vectors = encoder.encode(["Heart attack, unspecified", "HIV", "unheard"])
    assert vectors.tolist() == [[0.5, 0.5, 0], [2, -2, 0], [0, 0, 0]]


@given(
    st.dictionaries(
        st.text("abcé7", min_size=1),
        st.lists(st.floats(-1024, 1024, width=32), min_size=3, max_size=3),
        min_size=1,
    )
)
def test_word_vectors_come_back_as_written(tmp_path_factory, words):
    lines = "\n".join(" ".join([word, *map(repr, vector)]) for word, vector in words.items())
    encoder = load_outside_encoder(saved(tmp_path_factory.mktemp("words") / "words.txt", lines))
    assert encoder.encode(list(words)).tolist() == list(words.values())


@pytest.mark.parametrize(("pooling", "expected"), [("max", [1, 1, 0]), ("Weighted mean", [1 / 3, 2 / 3, 0])])
@pytest.mark.parametrize("kind", ["word2vec", "spacy"])
def test_words_can_be_pooled_in_other_ways(tmp_path, kind, pooling, expected):
    encoder = load_outside_encoder(MODELS[kind](tmp_path), pooling=pooling)
    assert encoder.encode(["Heart attack"])[0] == pytest.approx(expected)


def test_a_bad_line_costs_that_word_and_the_file_is_parsed_once(tmp_path, recwarn):
    path = saved(tmp_path / "words.txt", GLOVE + "short 1 2\nodd 1 x 2\nendless 1 nan 2\nlast 1 2 3\n")
    with pytest.warns(TermkinWarning, match="3 words are left out"):
        load_outside_encoder(path)
    assert load_outside_encoder(path).encode(["odd endless last"]).tolist() == [[1, 2, 3]]
    assert not recwarn.list


def test_a_changed_file_is_read_again(tmp_path):
    before = load_outside_encoder(saved(tmp_path / "words.txt", "heart 1 2"))
    after = load_outside_encoder(saved(tmp_path / "words.txt", "heart 30 4"))
    assert after.encode(["heart"]).tolist() == [[30, 4]]
    assert after.fingerprint != before.fingerprint


@pytest.mark.parametrize(
    ("content", "pooling", "cause"),
    [
        (b"", None, "a word and its numbers"),
        (b"1 3\nheart " + np.ones(3, np.float32).tobytes(), None, "binary word vectors"),
        ("<html><body>Page not found</body></html>", None, "a word and its numbers"),
        (gzip.compress(GLOVE.encode())[:-20], None, "cut short"),
        (GLOVE, "cls", "mean, max or weighted-mean"),
        (GLOVE, "median", "choose from mean, cls"),
    ],
)
def test_unusable_word_vectors_are_refused(tmp_path, content, pooling, cause):
    with pytest.raises(InputError, match=cause):
        load_outside_encoder(saved(tmp_path / "words", content), pooling=pooling)


@pytest.mark.parametrize("name", ["absent.vec.gz", "./absent", "/absent/model", "a/b/c"])
def test_an_absent_path_is_not_asked_of_the_hub(name):
    with pytest.raises(InputError, match=f"^{name}: no such file or folder$"):
        load_outside_encoder(name)


def test_an_installed_spacy_pipeline_is_found_by_name(tmp_path, monkeypatch):
    package, record = tmp_path / "en_pipeline", tmp_path / "en_pipeline-0.0.0.dist-info"
    package.mkdir()
    record.mkdir()
    shutil.copy(spacy_folder(package / "en_pipeline-0.0.0") / "meta.json", package)
    loader = "import spacy\nload = lambda **options: spacy.util.load_model_from_init_py(__file__, **options)"
    saved(package / "__init__.py", loader)
    saved(record / "METADATA", "Metadata-Version: 2.1\nName: en_pipeline\nVersion: 0.0.0\n")
    saved(record / "entry_points.txt", "[spacy_models]\nen_pipeline = en_pipeline\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load_outside_encoder("en_pipeline").encode(["heart attack"]).tolist() == [[0.5, 0.5, 0]]


def test_a_spacy_pipeline_without_vectors_is_refused(tmp_path):
    with pytest.raises(InputError, match="no word vectors"):
        load_outside_encoder(spacy_folder(tmp_path, {}))


def test_a_missing_extra_names_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    saved(tmp_path / "config.cfg", "")
    with pytest.raises(MissingExtraError, match=r"spacy is not installed.* install .spacy[<>]"):
        load_outside_encoder(tmp_path)


def test_each_pooling_reduces_the_right_layer(tiny_bert):
    import torch
    import transformers

    model = transformers.AutoModel.from_pretrained(tiny_bert)
    with torch.inference_mode():
        *_, inner, last = model(torch.tensor([[2, 5, 7, 3]]), output_hidden_states=True).hidden_states
    inner, last = inner[0].numpy(), last[0].numpy()
    expected = {
        None: last.mean(axis=0),
        "cls": last[0],
        "max": last.max(axis=0),
        "weighted-mean": [0.1, 0.2, 0.3, 0.4] @ last,
        "last-token": last[-1],
        "next-to-last": inner.mean(axis=0),
    }
    for pooling, vector in expected.items():
        found = load_outside_encoder(tiny_bert, pooling=pooling).encode(["heart attack", TEXTS[-1]])
        assert found[0] == pytest.approx(vector, abs=1e-5), pooling


@pytest.mark.parametrize("kind", ["dense", "static"])
def test_a_model_runs_as_sentence_transformers_runs_it(tiny_bert, tmp_path, kind):
    library = pytest.importorskip("sentence_transformers")
    modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")
    body = modules.Transformer(str(tiny_bert), max_seq_length=16)
    layers = {
        "dense": [body, modules.Pooling(8, ("cls", "max")), modules.Dense(16, 4), modules.Normalize()],
        "static": [modules.StaticEmbedding(body.tokenizer, embedding_dim=4)],
    }
    model = library.SentenceTransformer(
        modules=layers[kind], prompts={"term": "skin "}, default_prompt_name="term", device="cpu"
    )
    model.save(str(tmp_path), create_model_card=False)
    texts = TEXTS[:4]
    np.testing.assert_allclose(load_outside_encoder(tmp_path).encode(texts), model.encode(texts), atol=1e-5)


def test_onnx_gives_the_vectors_of_torch_without_importing_it():
    script = f"""
import json, sys
from termkin.encoders.outside import load_outside_encoder
print(json.dumps(load_outside_encoder(sys.argv[1]).encode({TEXTS[:3]}).tolist()))
assert "torch" not in sys.modules
"""
    command = [sys.executable, "-c", script, f"{hub_folder(MINILM_ONNX)}/onnx/model.onnx"]
    vectors = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    expected = load_outside_encoder(hub_name(MINILM), pooling="mean").encode(TEXTS[:3])
    np.testing.assert_allclose(vectors, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"pooling": "next-to-last"}, "needs a transformer with safetensors"),
        ({"device": "tpu"}, "run on tpu"),
    ],
)
def test_onnx_refuses_what_it_cannot_do(options, cause):
    with pytest.raises(InputError, match=cause):
        load_outside_encoder(hub_folder(MINILM_ONNX), **options)


def test_pickled_weights_are_not_loaded(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="pickled weights"):
        load_outside_encoder(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}, "code"),
        ({"num_hidden_layers": 4}, "weights lack encoder.layer.3"),
    ],
)
def test_a_model_that_needs_its_own_code_or_lacks_weights_is_refused(tiny_bert, tmp_path, change, cause):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    saved(folder / "own.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    saved(folder / "config.json", json.dumps(json.loads((folder / "config.json").read_text()) | change))
    with pytest.raises(InputError, match=cause):
        load_outside_encoder(folder)
    assert not (tmp_path / "ran").exists()
