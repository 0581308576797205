"""DeBERTa-v3 for classification, in NumPy, from the safetensors file that every such model is published with."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

Floats = NDArray[np.float32]

_WORDS = "deberta.embeddings.word_embeddings.weight"


class Deberta:
    def __init__(self, weights: Path, config: dict[str, Any]) -> None:
        if config.get("model_type") != "deberta-v2" or not config.get("share_att_key") or "conv_kernel_size" in config:
            raise ValueError("it is not a DeBERTa-v3 model")
        self._file = weights
        self._heads: int = config["num_attention_heads"]
        self._epsilon: float = config["layer_norm_eps"]
        self._buckets: int = config["position_buckets"]
        self._longest: int = config["max_position_embeddings"]
        with safe_open(weights, "numpy") as file:
            names = set(file.keys()) - {_WORDS}
        self._weights: dict[str, Floats] = {name: _read(weights, name) for name in names}
        self._layers = [f"deberta.encoder.layer.{n}." for n in range(config["num_hidden_layers"])]
        distances = self._weights.pop("deberta.encoder.rel_embeddings.weight").astype(np.float32)
        distances = self._norm(distances, "deberta.encoder.LayerNorm")
        self._distances = {
            layer + part: self._project(distances, layer + part).transpose(0, 2, 1)
            for layer in self._layers
            for part in ("attention.self.query_proj", "attention.self.key_proj")
        }

    def logits(self, tokens: list[int]) -> Floats:
        state = self._norm(self._embed(tokens), "deberta.embeddings.LayerNorm")
        buckets = self._bucket_of_each_pair(len(tokens))
        for layer in self._layers:
            attended = self._linear(self._attend(state, layer, buckets), layer + "attention.output.dense")
            state = self._norm(state + attended, layer + "attention.output.LayerNorm")
            if layer == self._layers[-1]:
                state = state[:1]  # only the first token is classified
            inner = _gelu(self._linear(state, layer + "intermediate.dense"))
            state = self._norm(state + self._linear(inner, layer + "output.dense"), layer + "output.LayerNorm")
        logits: Floats = self._linear(_gelu(self._linear(state, "pooler.dense")), "classifier")[0]
        return logits

    def _attend(self, state: Floats, layer: str, buckets: NDArray[np.int64]) -> Floats:
        """Disentangled attention: content to content, content to distance and distance to content."""
        name = layer + "attention.self."
        query, key, value = (self._project(state, name + part) for part in ("query_proj", "key_proj", "value_proj"))
        low, high = int(buckets.min()), int(buckets.max()) + 1
        rows = np.arange(len(state)) * (high - low)
        scores = query @ key.transpose(0, 2, 1)
        for content, other, offsets in ((query, "key_proj", rows[:, None]), (key, "query_proj", rows[None, :])):
            by_distance = content @ self._distances[name + other][:, :, low:high]
            scores += by_distance.reshape(self._heads, -1).take(buckets - low + offsets, axis=1)
        mixed = softmax(scores / math.sqrt(3 * query.shape[-1])) @ value
        return mixed.transpose(1, 0, 2).reshape(state.shape)

    def _bucket_of_each_pair(self, length: int) -> NDArray[np.int64]:
        """Near distances are exact; far ones share buckets on a logarithmic scale."""
        distance = np.arange(1 - length, length)
        near = self._buckets // 2
        growth = np.log(np.maximum(abs(distance), near) / near) / math.log((self._longest - 1) / near)
        bucket = np.where(abs(distance) <= near, distance, np.sign(distance) * (np.ceil(growth * (near - 1)) + near))
        table = np.clip(bucket + self._buckets, 0, 2 * self._buckets - 1).astype(np.int64)
        places = np.arange(length)
        return np.asarray(table[places[:, None] - places + length - 1], np.int64)

    def _project(self, state: Floats, name: str) -> Floats:
        return self._linear(state, name).reshape(len(state), self._heads, -1).transpose(1, 0, 2)

    def _linear(self, state: Floats, name: str) -> Floats:
        result: Floats = state @ self._weights[name + ".weight"].astype(np.float32, copy=False).T
        result += self._weights[name + ".bias"]
        return result

    def _norm(self, state: Floats, name: str) -> Floats:
        centred: Floats = state - state.mean(axis=-1, keepdims=True)
        centred /= np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + self._epsilon)
        return centred * self._weights[name + ".weight"] + self._weights[name + ".bias"]

    def _embed(self, tokens: list[int]) -> Floats:
        """The vocabulary is two thirds of the model, so its rows are read from the file as they are needed."""
        with safe_open(self._file, "numpy") as file:
            words = file.get_slice(_WORDS)
            return np.concatenate([words[token : token + 1] for token in tokens], dtype=np.float32)


def _read(weights: Path, name: str) -> NDArray[Any]:
    """It stays as published, usually in 16 bits: that saves 43 MB, and widening costs a judgement 70 ms.

    The file is opened for each, since whatever was read from it counts as memory until it is closed.
    """
    with safe_open(weights, "numpy") as file:
        tensor: NDArray[Any] = file.get_tensor(name)
    return tensor


def softmax(scores: Floats) -> Floats:
    weights: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def _gelu(x: Floats) -> Floats:
    """The tanh form, within 0.001 of the exact one, which NumPy lacks. In place, since this is the widest array."""
    gate = x * x
    gate *= 0.0356774
    gate += 0.7978846
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    gate *= x
    gate *= 0.5
    return gate
