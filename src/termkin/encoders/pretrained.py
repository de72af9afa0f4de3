"""A Hugging Face, sentence-transformers or ONNX model as an encoder."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from termkin.arrays import Floats, Ints, Ragged
from termkin.encoders.batching import encode_by_length
from termkin.encoders.model_folder import ModelFolder
from termkin.encoders.networks import load_network
from termkin.encoders.pooling import Pooling
from termkin.errors import InputError
from termkin.storage import digest

_TEXTS_AT_ONCE = 8192  # A tokenizer's records take about a kilobyte for each text.


class PretrainedEncoder:
    """A chosen pooling replaces the model's own, and the layers that were trained on top of that."""

    def __init__(self, folder: ModelFolder, pooling: Pooling | None, device: str) -> None:
        self._network = load_network(folder, pooling, device)
        self._prompt, self._lowercases = folder.prompt, folder.lowercases
        sample = self._network.run(np.array(self._network.tokenize(["a sample"])))
        pools_itself = sample.ndim == 2
        if pools_itself and pooling:
            raise InputError("it gives no vectors for tokens, so its pooling cannot be chosen")
        self._poolings = [] if pools_itself else [pooling] if pooling else folder.poolings
        self._head = [] if pools_itself or pooling else folder.head
        self._width = self._pool(sample).shape[1]
        self.fingerprint = digest("pretrained", folder.fingerprint, str(pooling), device)

    def encode(self, texts: Sequence[str]) -> Floats:
        vectors = np.empty((len(texts), self._width), np.float32)
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part = slice(start, start + _TEXTS_AT_ONCE)
            tokens = self._tokenize(texts[part])
            vectors[part] = encode_by_length(tokens, self._run, self._width, self._network.batch_tokens)
        return vectors

    def _tokenize(self, texts: Sequence[str]) -> Ragged:
        prompted = [self._prompt + text.strip() for text in texts]
        ids = self._network.tokenize([text.lower() for text in prompted] if self._lowercases else prompted)
        return Ragged.from_lengths(np.array(list(map(len, ids))), np.fromiter(chain(*ids), np.int64))

    def _run(self, ids: Ints) -> Floats:
        return self._pool(self._network.run(ids))

    def _pool(self, states: Floats) -> Floats:
        vectors = np.hstack([pooling.apply(states) for pooling in self._poolings] or [states])
        for layer in self._head:
            vectors = layer(vectors)
        return vectors
