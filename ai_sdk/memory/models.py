"""The embedding models that memory loads by name.

The two defaults give the vectors of sentence-transformers, without the seconds that torch takes.
"""

import functools
import json
import os
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ai_sdk.core.extras import require

EmbedFunction = Callable[[list[str]], Any]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = {_ONNX_EXPORT: 256, MULTILINGUAL_MODEL: 128}  # as sentence-transformers has them
# By process, as a forked child would wait for a thread that it does not have.
_locks = defaultdict[tuple[int, str], threading.Lock](threading.Lock)


def load(name: str) -> EmbedFunction:
    with _locks[os.getpid(), name]:
        return _load(name)


def windows(name: str, text: str) -> list[str]:
    """The text in parts that the model reads whole, if it is one whose limit is known here."""
    model = f"sentence-transformers/{name.removeprefix('sentence-transformers/')}"
    if model not in (DEFAULT_MODEL, MULTILINGUAL_MODEL):
        return [text]
    first = _tokenizer(_ONNX_EXPORT if model == DEFAULT_MODEL else model).encode(text)
    tokens = [
        offset
        for part in (first, *first.overflowing)
        for offset, is_special in zip(part.offsets, part.special_tokens_mask, strict=True)
        if not is_special
    ]
    count = len(first.overflowing) + 1
    cuts = [tokens[len(tokens) * number // count][0] for number in range(1, count)]
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]


def is_english_word(word: str) -> bool:
    """Whether the default model knows it whole, or with a common ending."""
    stems = (word.removesuffix(ending) for ending in ("", "s", "ed", "ing"))
    return any(_tokenizer(_ONNX_EXPORT).token_to_id(stem) is not None for stem in stems)


@functools.cache
def _load(name: str) -> EmbedFunction:
    if DEFAULT_MODEL in (name, f"sentence-transformers/{name}"):
        return functools.partial(_embed, _tokenizer(_ONNX_EXPORT), _onnx_encoder())
    if MULTILINGUAL_MODEL in (name, f"sentence-transformers/{name}"):
        files = (
            _download(MULTILINGUAL_MODEL, file) for file in ("model.safetensors", "config.json")
        )
        return functools.partial(_embed, _tokenizer(MULTILINGUAL_MODEL), Bert(*files))
    require("local")
    import torch
    from sentence_transformers import SentenceTransformer

    if hasattr(os, "register_at_fork"):  # a child would wait for torch's threads, which it lacks
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
    return functools.partial(SentenceTransformer(name).encode, show_progress_bar=False)


def _embed(tokenizer: Any, encoder: Callable[[Any, Any], Any], texts: list[str]) -> Any:
    encoded = tokenizer.encode_batch(texts)
    ids = np.array([text.ids for text in encoded], dtype=np.int64)
    mask = np.array([text.attention_mask for text in encoded], dtype=np.int64)
    return (encoder(ids, mask) * mask[..., None]).sum(axis=1)  # the mean, but for its length


def _onnx_encoder() -> Callable[[Any, Any], Any]:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # its own threads spin while idle, and texts are short
    # The further passes lengthen the start by a third, and do not make this model quicker.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    session = onnxruntime.InferenceSession(
        _download(_ONNX_EXPORT, "onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
    )
    return lambda ids, mask: session.run(
        None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    )[0]


@functools.cache
def _tokenizer(repository: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(_download(repository, "tokenizer.json"))
    tokenizer.enable_truncation(_MAX_TOKENS[repository])
    tokenizer.enable_padding()
    return tokenizer


def _download(repository: str, file: str) -> str:
    """A model's file. The hub's client is slow to import, so its cache is looked at first."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    with suppress(OSError):
        revision = (folder / "refs/main").read_text()
        if (cached := folder / "snapshots" / revision / file).is_file():
            return str(cached)
    from huggingface_hub import hf_hub_download

    return str(hf_hub_download(repository, file))


class Bert:
    """A BERT encoder in numpy. Through torch it would take ten seconds and 700 MB to start.

    Its `model.safetensors` has 32-bit floats, and is mapped and not read.
    """

    def __init__(self, weights: str, config: str) -> None:
        settings = json.loads(Path(config).read_text())
        self._layers, self._heads = settings["num_hidden_layers"], settings["num_attention_heads"]
        self._epsilon = settings["layer_norm_eps"]
        from threadpoolctl import ThreadpoolController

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
        with _locks[os.getpid(), "BLAS"], self._pools.limit(limits=1, user_api="blas"):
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
