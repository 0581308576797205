"""Runs BERT models that are published as safetensors alone, by writing them out once as an 8-bit ONNX graph.

The graph reads one unpadded sequence. It returns the logit of a classifier, or else the vector of each token.
"""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from agent.core.errors import UsageError

FUSED = "com.microsoft"
WEIGHT_RANGE = 63
"""Seven bits: with all eight, the products overflow on processors that lack VNNI."""


def convert(weights: Path, config: Path, target: Path) -> None:
    shape = json.loads(config.read_bytes())
    if shape.get("model_type") != "bert" or shape.get("hidden_act", "gelu") != "gelu":
        raise UsageError(
            f"{weights.parent} holds a {shape.get('model_type')} model and no ONNX file. "
            "Choose a BERT model, or one that is published with onnx/model.onnx."
        )
    model = _Graph({name.removeprefix("bert."): value for name, value in load_file(weights).items()}, shape).build()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_suffix(f".{os.getpid()}")
    onnx.save_model(model, partial, format="protobuf")
    partial.replace(target)


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]], shape: dict[str, Any]) -> None:
        self._weights = weights
        self._shape = shape
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def build(self) -> onnx.ModelProto:
        classifies = "classifier.weight" in self._weights
        layers = self._shape["num_hidden_layers"]
        hidden = self._embeddings()
        for number in range(layers):
            hidden = self._layer(hidden, f"encoder.layer.{number}", first_only=classifies and number == layers - 1)
        if classifies:
            pooled = self._node("Tanh", self._exact_linear(hidden, "pooler.dense"))
            hidden = self._exact_linear(pooled, "classifier")
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "bert", inputs, [output], self._constants)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=8)

    def _embeddings(self) -> str:
        table = self._constant(self._weights["embeddings.word_embeddings.weight"].astype(np.float16))
        words = self._node("Cast", self._node("Gather", table, "input_ids"), to=TensorProto.FLOAT)
        kinds = self._node("Gather", self._weight("embeddings.token_type_embeddings.weight"), "token_type_ids")
        length = self._node("Shape", "input_ids", start=1)
        places = self._node("Slice", self._weight("embeddings.position_embeddings.weight"), self._index(0), length)
        return self._normalised(self._node("Add", words, places), kinds, "embeddings.LayerNorm")

    def _layer(self, hidden: str, name: str, *, first_only: bool) -> str:
        """A classifier reads the first token alone, so its last layer need not work out the others."""
        key, value = (self._linear(hidden, f"{name}.attention.self.{part}") for part in ("key", "value"))
        if first_only:
            hidden = self._node("Slice", hidden, self._index(0), self._index(1), self._index(1))
        query = self._linear(hidden, f"{name}.attention.self.query")
        heads = self._shape["num_attention_heads"]
        attended = self._node("MultiHeadAttention", query, key, value, domain=FUSED, num_heads=heads)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        hidden = self._normalised(attended, hidden, f"{name}.attention.output.LayerNorm")
        wide = self._node("Gelu", self._linear(hidden, f"{name}.intermediate.dense"), domain=FUSED)
        return self._normalised(self._linear(wide, f"{name}.output.dense"), hidden, f"{name}.output.LayerNorm")

    def _linear(self, values: str, name: str) -> str:
        matrix = self._weights[f"{name}.weight"].astype(np.float32).T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / WEIGHT_RANGE
        rounded = self._constant(np.round(matrix / scale).astype(np.int8))
        bias = self._weight(f"{name}.bias")
        return self._node("DynamicQuantizeMatMul", values, rounded, self._constant(scale), "", bias, domain=FUSED)

    def _exact_linear(self, values: str, name: str) -> str:
        matrix = self._constant(self._weights[f"{name}.weight"].astype(np.float32).T)
        return self._node("Add", self._node("MatMul", values, matrix), self._weight(f"{name}.bias"))

    def _normalised(self, values: str, residual: str, name: str) -> str:
        scale, bias = self._weight(f"{name}.weight"), self._weight(f"{name}.bias")
        total = self._node("Add", values, residual)
        return self._node("LayerNormalization", total, scale, bias, epsilon=self._shape["layer_norm_eps"])

    def _weight(self, name: str) -> str:
        return self._constant(self._weights[name].astype(np.float32))

    def _index(self, value: int) -> str:
        return self._constant(np.array([value], np.int64))

    def _constant(self, value: NDArray[Any]) -> str:
        self._constants.append(numpy_helper.from_array(value, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
