"""termkin's tuned transformer, run by ONNX Runtime."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from tokenizers import Tokenizer

from termkin.arrays import Floats, Ints, Ragged
from termkin.encoders.batching import encode_by_length
from termkin.encoders.models import Model
from termkin.encoders.runtime import onnx_runtime
from termkin.text.normalise import normalise

GRAPH = "transformer.onnx"
TOKENIZER = "tokenizer.json"
LONGEST_SEQUENCE = 48
_BATCH_TOKENS = 512


class TransformerEncoder:
    def __init__(self, model: Model, threads: int = 0) -> None:
        """With 0 `threads` it uses every core."""
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        # Other batches need the cores while this one waits.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.fingerprint = model.fingerprint
        self._tokenizer = model.read(TOKENIZER, Tokenizer.from_file)
        self._session = model.read(
            GRAPH, lambda path: runtime.InferenceSession(path, options, ["CPUExecutionProvider"])
        )
        self._width = self._session.get_outputs()[0].shape[-1]

    def encode(self, texts: Iterable[str]) -> Floats:
        return self.run(normalise(texts).to_list())

    def run(self, inputs: Sequence[str | tuple[str, str]]) -> Floats:
        """The mean of the graph's output for each text, or pair of texts, as it is written."""
        ids = [encoded.ids for encoded in self._tokenizer.encode_batch_fast(inputs)]
        tokens = Ragged.from_lengths(np.fromiter(map(len, ids), np.int64), np.fromiter(chain(*ids), np.int64))
        return encode_by_length(tokens, self._run, self._width, _BATCH_TOKENS)

    def _run(self, tokens: Ints) -> Floats:
        means: Floats = self._session.run(None, {"tokens": tokens})[0].mean(axis=1)
        return means
