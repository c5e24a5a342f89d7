"""The embedding models that memory loads by name."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ai_sdk.core.extras import require

EmbedFunction = Callable[[list[str]], Any]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256  # as sentence-transformers has it; the export's tokenizer file says 128
_loading: dict[str, threading.Lock] = {}


def is_english(text: str) -> bool:
    return True


def load(name: str) -> EmbedFunction:
    with _loading.setdefault(name, threading.Lock()):
        return _load(name)


@functools.cache
def _load(name: str) -> EmbedFunction:
    if name in (DEFAULT_MODEL, DEFAULT_MODEL.partition("/")[2]):
        return _MiniLM()
    require("local")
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
