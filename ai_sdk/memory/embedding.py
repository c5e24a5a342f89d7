"""Turns texts into unit vectors."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.memory.store import batches

Vectors = NDArray[np.float32]
EmbedFunction = Callable[[list[str]], Any]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # as sentence-transformers has it; the export's tokenizer file says 128
_BATCH = 64
# Part of the stored format: their vectors identify an embedder, whatever its name.
_PROBES = ["Which train leaves first tomorrow?", "Purple lichen covers old granite walls."]
_loading = threading.Lock()


class Embedder:
    """A model by name, loaded on first use, or the user's own function."""

    def __init__(self, source: str | EmbedFunction | None) -> None:
        self._source = DEFAULT_MODEL if source is None else source
        self.name = self._source if isinstance(self._source, str) else "a function"

    def __call__(self, texts: Sequence[str]) -> Vectors:
        try:
            with _loading:
                embed = _load(self._source) if isinstance(self._source, str) else self._source
            return unit(np.concatenate([_checked(embed, it) for it in batches(texts, _BATCH)]))
        except Exception as error:
            message = f"Memory's embedder ({self.name}) failed: {describe(error)}"
            raise AgentError(message, code="embedder_failed") from error

    @functools.cached_property
    def fingerprint(self) -> Vectors:
        return self(_PROBES)

    def has_fingerprint(self, other: Sequence[Sequence[float]]) -> bool:
        own = self.fingerprint
        return own.shape == np.shape(other) and bool(np.linalg.norm(own - other) < 0.05)

    def similarity(self, a: Vectors, b: Vectors) -> float:
        """Cosine on a scale where unrelated texts get about 0; some models give those 0.7."""
        unrelated = min(max(float(self.fingerprint[0] @ self.fingerprint[1]), 0.0), 0.8)
        return min(max((float(a @ b) - unrelated) / (1 - unrelated), 0.0), 1.0)


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def _checked(embed: EmbedFunction, texts: list[str]) -> Vectors:
    vectors = np.asarray(embed(texts), dtype=np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError("it must return one vector of finite numbers for each text")
    return vectors


@functools.cache
def _load(name: str) -> EmbedFunction:
    if name in (DEFAULT_MODEL, DEFAULT_MODEL.partition("/")[2]):
        return _MiniLM()
    from sentence_transformers import SentenceTransformer

    return functools.partial(SentenceTransformer(name).encode, show_progress_bar=False)


class _MiniLM:
    """The default model through ONNX: the same vectors without the seconds that torch takes."""

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(_download("tokenizer.json"))
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        self._tokenizer.enable_padding()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its own threads spin while idle, and texts are short
        self._session = onnxruntime.InferenceSession(
            _download("onnx/model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def __call__(self, texts: list[str]) -> Any:
        encoded = self._tokenizer.encode_batch(texts)
        ids = np.array([it.ids for it in encoded], dtype=np.int64)
        mask = np.array([it.attention_mask for it in encoded], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, inputs)[0]
        return (tokens * mask[..., None]).sum(axis=1)  # the mean, but for its length


def _download(file: str) -> str:
    """A file of the export, without a request if it is in the cache."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(_ONNX_EXPORT, file)
    return cached if isinstance(cached, str) else str(hf_hub_download(_ONNX_EXPORT, file))
