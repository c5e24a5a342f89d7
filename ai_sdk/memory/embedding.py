"""Turns texts into unit vectors."""

from __future__ import annotations

import base64
import inspect
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.memory.language import is_english
from ai_sdk.memory.models import DEFAULT_MODEL, MULTILINGUAL_MODEL, EmbedFunction, load, windows
from ai_sdk.memory.store import batches

Vectors = NDArray[np.float32]

_BATCH = 64
_CACHED = 4_096
_ONE_LANGUAGE = {MULTILINGUAL_MODEL: 0.2}  # what two requests share by being in one language
# Part of the stored format: their vectors identify an embedder, whatever its name.
_PROBES = ["Which train leaves first tomorrow?", "Purple lichen covers old granite walls."]


class Embedder:
    """A model by name, loaded on first use, or the user's own function."""

    def __init__(self, source: str | EmbedFunction | None) -> None:
        self._source = DEFAULT_MODEL if source is None else source
        self.name = self._source if isinstance(self._source, str) else "a function"
        self._multilingual = Embedder(MULTILINGUAL_MODEL) if source is None else None
        self._fingerprint: Vectors | None = None
        self._cache: dict[str, Vectors] = {}

    def __call__(self, texts: Sequence[str]) -> Vectors:
        try:
            embed = load(self._source) if isinstance(self._source, str) else self._source
            parts = [_checked(embed, batch) for batch in batches(texts, _BATCH)]
            return unit(np.concatenate(parts))
        except Exception as error:
            message = f"Memory's embedder ({self.name}) failed: {describe(error)}"
            raise AgentError(message, code="embedder_failed") from error

    def cached(self, texts: Sequence[str]) -> Vectors:
        """Like a call, for the texts that recall, notes and storing all ask for."""
        cache = self._cache = self._cache if len(self._cache) < _CACHED else {}
        if missing := [text for text in dict.fromkeys(texts) if text not in cache]:
            cache.update(zip(missing, self(missing), strict=True))
        return np.array([cache[text] for text in texts])

    def in_parts(self, texts: Sequence[str]) -> list[Vectors]:
        """For each text, a vector for each part of it that the model can read at once."""
        parts = [windows(self.name, text) for text in texts]
        vectors = self([part for each in parts for part in each])
        return np.split(vectors, np.cumsum(list(map(len, parts[:-1])), dtype=int))

    def suited_to(self, text: str) -> Embedder:
        """This one, unless it is the default and the text is not English."""
        return self if self._multilingual is None or is_english(text) else self._multilingual

    @property
    def fingerprint(self) -> Vectors:
        # Not a `cached_property`: before Python 3.12 that holds one lock for all instances.
        if self._fingerprint is None:
            self._fingerprint = self(_PROBES)
        return self._fingerprint

    def has_fingerprint(self, other: ArrayLike) -> bool:
        own = self.fingerprint
        return own.shape == np.shape(other) and bool(np.linalg.norm(own - np.asarray(other)) < 0.05)

    @property
    def unrelated(self) -> float:
        """The cosine of texts that have nothing in common; some models give those 0.7."""
        return min(max(float(self.fingerprint[0] @ self.fingerprint[1]), 0.0), 0.8)

    def similarities(self, vectors: Vectors, to: Vectors) -> Vectors:
        """Cosines on a scale where texts that say different things get about 0."""
        zero = max(self.unrelated, _ONE_LANGUAGE.get(self.name, 0.0))
        return np.asarray((cosines(vectors, to) - zero) / (1 - zero), np.float32).clip(0, 1)


def unit(vectors: Vectors) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def cosines(vectors: ArrayLike, to: ArrayLike) -> Vectors:
    """Of unit vectors. Not with `@`, whose threads cost more than they save on a busy machine."""
    return np.asarray(np.einsum("...i,i", np.asarray(vectors), np.asarray(to)), np.float32)


def packed(vector: ArrayLike) -> str:
    """A unit vector as the text of a field."""
    return base64.b64encode(np.asarray(vector, "<f2").tobytes()).decode()


def unpacked(text: str) -> Vectors:
    return np.frombuffer(base64.b64decode(text), "<f2").astype(np.float32)


def _checked(embed: EmbedFunction, texts: list[str]) -> Vectors:
    result = embed(texts)
    vectors = np.asarray(wait(result) if inspect.isawaitable(result) else result, np.float32)
    if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
        raise ValueError("it must return one vector of finite numbers for each text")
    return vectors
