"""The three ways to run a pretrained model: with PyTorch, with ONNX Runtime, or as a table of tokens."""

import mmap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from termkin.arrays import Floats, Ints
from termkin.encoders.batching import BATCH_TOKENS
from termkin.encoders.model_folder import ModelFolder
from termkin.encoders.pooling import Pooling
from termkin.encoders.runtime import onnx_runtime
from termkin.errors import InputError, needs_extra

Tokenize = Callable[[list[str]], list[list[int]]]


@dataclass(frozen=True)
class Network:
    """`run` takes unpadded ids. It gives a vector for each token or, if it pools by itself, each text."""

    tokenize: Tokenize
    run: Callable[[Ints], Floats]
    batch_tokens: int = BATCH_TOKENS


def load_network(folder: ModelFolder, pooling: Pooling | None, device: str) -> Network:
    is_static = folder.modules[0][0] == "StaticEmbedding"
    if pooling is Pooling.NEXT_TO_LAST and (folder.is_onnx or is_static):
        raise InputError(f"{pooling} pooling needs a transformer with safetensors weights")
    if folder.is_onnx:
        return _onnx(folder, pooling, device)
    return _static(folder) if is_static else _torch(folder, pooling, device)


def _torch(folder: ModelFolder, pooling: Pooling | None, device: str) -> Network:
    with needs_extra("hub"):
        import torch
        from transformers import AutoModel, AutoTokenizer

    model, loading = AutoModel.from_pretrained(
        folder.body, trust_remote_code=False, use_safetensors=True, output_loading_info=True
    )
    # Weights that a file lacks are drawn at random. The pooler and the decoder are never run.
    if missing := [key for key in loading["missing_keys"] if not key.startswith(("pooler.", "decoder."))]:
        raise InputError(f"its weights lack {min(missing)}")
    model = model.get_encoder() if hasattr(model, "decoder") else model
    model.to(device, torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder.body, trust_remote_code=False)
    max_tokens = folder.max_tokens
    inner = pooling is Pooling.NEXT_TO_LAST

    def run(ids: Ints) -> Floats:
        with torch.inference_mode():
            batch = torch.from_numpy(ids).to(device)
            output = model(batch, attention_mask=torch.ones_like(batch), output_hidden_states=inner)
            return np.asarray((output.hidden_states[-2] if inner else output.last_hidden_state).cpu())

    return Network(lambda texts: tokenizer(texts, truncation=True, max_length=max_tokens)["input_ids"], run)


def _onnx(folder: ModelFolder, pooling: Pooling | None, device: str) -> Network:
    onnxruntime = onnx_runtime()
    tokenize = _tokenizer(folder, special_tokens=True)
    kind, _, number = device.partition(":")
    provider = f"{kind.upper()}ExecutionProvider"
    if provider not in onnxruntime.get_available_providers():
        raise InputError(f"the installed ONNX Runtime cannot run on {device}")
    session = onnxruntime.InferenceSession(
        folder.weights, providers=[(provider, {"device_id": number} if number else {})]
    )
    outputs = [output.name for output in session.get_outputs()]
    output = "sentence_embedding" if "sentence_embedding" in outputs and not pooling else outputs[0]
    types = {wanted.name: np.int32 if "32" in wanted.type else np.int64 for wanted in session.get_inputs()}

    def run(ids: Ints) -> Floats:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape)[1],
        }
        feed = {name: values.astype(types[name]) for name, values in inputs.items() if name in types}
        return np.asarray(session.run([output], feed)[0], np.float32)

    # Dynamic quantisation takes its scales from the whole batch, so each text must be alone.
    with folder.weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        alone = graph.find(b"DynamicQuantize") >= 0
    return Network(tokenize, run, 1 if alone else BATCH_TOKENS)


def _static(folder: ModelFolder) -> Network:
    from safetensors.numpy import load_file

    tables = load_file(folder.weights)
    if len(tables) != 1:
        raise InputError("a static model must hold one table of token vectors")
    (table,) = tables.values()
    return Network(_tokenizer(folder, special_tokens=False), lambda ids: table[ids])


def _tokenizer(folder: ModelFolder, *, special_tokens: bool) -> Tokenize:
    from tokenizers import Tokenizer

    path = folder.body / "tokenizer.json"
    if not path.is_file():
        raise InputError("it has no tokenizer.json")
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.enable_truncation(folder.max_tokens)
    return lambda texts: [
        encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=special_tokens)
    ]
