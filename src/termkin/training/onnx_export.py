"""Writing a BERT encoder as an 8-bit ONNX graph.

Stock dynamic quantisation shares one activation scale across a batch, so a text's vector would depend on
its neighbours. Here every token has its own scale.
"""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from termkin.arrays import quantise

_OPSET = 20
# Processors without VNNI overflow when they multiply two full bytes, so weights keep one bit spare.
_LARGEST_WEIGHT = 63


def export(network: Any, path: Path) -> None:
    """The graph takes `tokens` of equal length, without padding, and gives the last layer."""
    graph = _Graph()
    graph.save(graph.encoder(network, np.array(0)), ["texts", "length", network.config.hidden_size], path)


def export_cross_encoder(network: Any, separator: int, path: Path) -> None:
    """The graph takes the `tokens` of two texts, and gives one number for them."""
    graph = _Graph()
    ends = graph.op("Cast", graph.op("Equal", "tokens", np.array(separator)), to=onnx.TensorProto.INT64)
    types = graph.op("Min", graph.op("CumSum", ends, np.array(1), exclusive=1), np.array(1))
    first = graph.op("Gather", graph.encoder(network.bert, types), np.array([0]), axis=1)
    pooled = graph.op("Tanh", graph.linear(first, network.bert.pooler.dense))
    graph.save(graph.linear(pooled, network.classifier), ["texts", 1, 1], path)


def _array(tensor: torch.Tensor) -> Any:
    return tensor.detach().cpu().numpy()


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._names = (f"t{number}" for number in count())

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. Inputs are the names of earlier outputs, or constants."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = next(self._names)
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def save(self, output: str, shape: list[str | int], path: Path) -> None:
        tokens = helper.make_tensor_value_info("tokens", onnx.TensorProto.INT64, ["texts", "length"])
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, shape)
        graph = helper.make_graph(self.nodes, "encoder", [tokens], [result], self.constants)
        opsets = [helper.make_opsetid("", _OPSET)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)

    def encoder(self, network: Any, types: Any) -> str:
        """`types` tells which of two texts each token is from."""
        hidden = self.embeddings(network.embeddings, types)
        for layer in network.encoder.layer:
            attended = self.linear(self.attention(hidden, layer.attention.self), layer.attention.output.dense)
            hidden = self.normalised(self.op("Add", attended, hidden), layer.attention.output.LayerNorm)
            widened = self.op("Gelu", self.linear(hidden, layer.intermediate.dense))
            narrowed = self.linear(widened, layer.output.dense)
            hidden = self.normalised(self.op("Add", narrowed, hidden), layer.output.LayerNorm)
        return hidden

    def embeddings(self, module: Any, types: Any) -> str:
        table, scales = quantise(_array(module.word_embeddings.weight))
        words = self.op("Cast", self.op("Gather", table, "tokens"), to=onnx.TensorProto.FLOAT)
        words = self.op("Mul", words, self.op("Gather", scales[:, None], "tokens"))
        words = self.op("Add", words, self.op("Gather", _array(module.token_type_embeddings.weight), types))
        places = _array(module.position_embeddings.weight)
        first_places = self.op("Slice", places, np.array([0]), self.op("Shape", "tokens", start=1))
        return self.normalised(self.op("Add", words, first_places), module.LayerNorm)

    def attention(self, hidden: str, module: Any) -> str:
        size = module.attention_head_size

        def heads(projection: Any, order: list[int]) -> str:
            split = self.op("Reshape", self.linear(hidden, projection), np.array([0, 0, -1, size]))
            return self.op("Transpose", split, perm=order)

        scores = self.op("MatMul", heads(module.query, [0, 2, 1, 3]), heads(module.key, [0, 2, 3, 1]))
        shares = self.op("Softmax", self.op("Mul", scores, np.float32(size**-0.5)))
        mixed = self.op("MatMul", shares, heads(module.value, [0, 2, 1, 3]))
        return self.op("Reshape", self.op("Transpose", mixed, perm=[0, 2, 1, 3]), np.array([0, 0, -1]))

    def linear(self, hidden: str, module: Any) -> str:
        weights, weight_scales = quantise(_array(module.weight), _LARGEST_WEIGHT)
        # The runtime merges these nodes where several layers read the same input.
        largest = self.op("ReduceMax", self.op("Abs", hidden), np.array([-1]))
        rounded = self.op(
            "QuantizeLinear", self.op("Div", hidden, largest), np.float32(1 / 127), np.uint8(128)
        )
        product = self.op("MatMulInteger", rounded, weights.T.copy(), np.uint8(128))
        scaled = self.op("Mul", self.op("Cast", product, to=onnx.TensorProto.FLOAT), weight_scales / 127)
        return self.op("Add", self.op("Mul", scaled, largest), _array(module.bias))

    def normalised(self, hidden: str, module: Any) -> str:
        return self.op(
            "LayerNormalization", hidden, _array(module.weight), _array(module.bias), epsilon=module.eps
        )

    def _constant(self, value: Any) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
