"""A BERT sentence encoder in numpy. Through torch it would take ten seconds and 700 MB to start."""

import json
import os
import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

_turns = defaultdict[int, threading.Lock](threading.Lock)  # by process, for the sake of a fork


class Bert:
    """Token vectors from a `model.safetensors` of 32-bit floats, which is mapped and not read."""

    def __init__(self, weights: str, config: str) -> None:
        settings = json.loads(Path(config).read_text())
        self._layers, self._heads = settings["num_hidden_layers"], settings["num_attention_heads"]
        self._epsilon = settings["layer_norm_eps"]
        self._pools = ThreadpoolController()
        file = np.asarray(np.memmap(weights, np.uint8, mode="r"))
        start = 8 + int(file[:8].view("<u8")[0])
        self._weights = {
            name: file[start:][slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
            for name, tensor in json.loads(file[8:start].tobytes()).items()
            if tensor.get("dtype") == "F32"
        }

    def __call__(self, ids: Any, mask: Any) -> Any:
        # On a busy machine, BLAS's threads spin while they wait for each other: 25 times slower.
        with _turns[os.getpid()], self._pools.limit(limits=1, user_api="blas"):
            return self._encode(ids, mask)

    def _encode(self, ids: Any, mask: Any) -> Any:
        x = (
            self._weights["embeddings.word_embeddings.weight"][ids]
            + self._weights["embeddings.position_embeddings.weight"][: ids.shape[1]]
            + self._weights["embeddings.token_type_embeddings.weight"][0]
        )
        x = self._normed("embeddings", x)
        for number in range(self._layers):
            layer = f"encoder.layer.{number}"
            attended = self._attend(f"{layer}.attention.self", x, mask)
            x = self._added(f"{layer}.attention.output", attended, x)
            wide = self._linear(f"{layer}.intermediate.dense", x)
            gelu = 0.5 * wide * (1 + np.tanh(0.7978846 * wide * (1 + 0.044715 * wide * wide)))
            x = self._added(f"{layer}.output", gelu, x)
        return x

    def _attend(self, name: str, x: Any, mask: Any) -> Any:
        query, key, value = (
            self._linear(f"{name}.{part}", x).reshape(*mask.shape, self._heads, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        scores = query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5
        scores = np.where(mask[:, None, None, :], scores, np.float32(-1e9))
        shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return (shares / shares.sum(axis=-1, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)

    def _added(self, name: str, x: Any, residual: Any) -> Any:
        return self._normed(name, self._linear(f"{name}.dense", x) + residual)

    def _linear(self, name: str, x: Any) -> Any:
        # For a short text, BLAS is quicker with the weights on the left.
        rows = (self._weights[f"{name}.weight"] @ x.reshape(-1, x.shape[-1]).T).T
        return rows.reshape(*x.shape[:-1], -1) + self._weights[f"{name}.bias"]

    def _normed(self, name: str, x: Any) -> Any:
        x = x - x.mean(axis=-1, keepdims=True)
        x = x / np.sqrt((x * x).mean(axis=-1, keepdims=True) + self._epsilon)
        return (
            x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]
        )
