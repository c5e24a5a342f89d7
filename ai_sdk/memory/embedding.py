"""Turns texts into unit vectors, with a larger model for those that are not English."""

from __future__ import annotations

import base64
import functools
import inspect
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.memory.models import (
    DEFAULT_MODEL,
    MULTILINGUAL_MODEL,
    EmbedFunction,
    is_english_word,
    load,
    windows,
)
from ai_sdk.memory.store import batches

Vectors = NDArray[np.float32]

_BATCH = 64
_CACHED = 4_096
_ONE_LANGUAGE = {MULTILINGUAL_MODEL: 0.2}  # what two requests share by being in one language
# Part of the stored format: their vectors identify an embedder, whatever its name.
_PROBES = ["Which train leaves first tomorrow?", "Purple lichen covers old granite walls."]
# Frequent words that the other list's languages lack.
_ENGLISH = frozenset(
    """the of to and is are what which who how when where why with for from my your this that it
    please i you can does have has at by about all if be not should would""".split()  # noqa: SIM905
)
_OTHER = frozenset(
    """der die das den dem ein eine einen und ist wie wer von mit für bitte ich mein meine nach
    el la los las un una del de que en es por para con mi al le les des du une est et je pour avec
    il di che della per sono da um uma em qual com meu het een van wat voor och att är på til jeg
    jest nie dla na się jak ve bir için ne yang dan ke saya apa untuk ja ya wa ng ang""".split()  # noqa: SIM905
)
_TOKEN = re.compile(r"(?P<word>(?<![\w@./-])[^\W\d_]++(?![\w@/]|[.-]\w))|(?P<stop>[.!?:\n])")
_OTHER_SCRIPT = re.compile(r"[^\W\d\x00-\u02ff\u1e00-\u1eff]")
# All but Latin, Greek, Cyrillic, Armenian, Hebrew, Arabic, Devanagari, Thai, Chinese and Japanese.
_BARELY_READ = re.compile(r"[\u0700-\u08ff\u0980-\u0dff\u0e80-\u1cff\u2d30-\u2ddf\ua000-\ud7ff]")
_LETTERS_A_WORD = 3
_SAMPLE = 400  # characters from each end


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


@functools.lru_cache(8_192)
def is_english(text: str) -> bool:
    """Tell English from other languages, which need a larger model. In doubt, it is English."""
    if len(text) > 2 * _SAMPLE:
        text = f"{text[:_SAMPLE]} {text[-_SAMPLE:]}"
    words = _common_words(_OTHER_SCRIPT.sub(" ", text))
    signs = Counter(map(_sign, words))
    other = signs["other"] + len(_OTHER_SCRIPT.findall(text)) / _LETTERS_A_WORD
    if signs["english"] and signs["english"] * 2 >= other:
        return True
    if not other and len(words) < 3:
        return True
    unknown = sum(not is_english_word(word) for word in words if _sign(word) is None)
    known = signs[None] - unknown + signs["english"]
    return 2 * other + unknown <= known if other else unknown < max(3, 2 * known)


def is_barely_read(text: str) -> bool:
    """Whether the multilingual model finds any two such texts alike, as in Korean or Tamil."""
    return _BARELY_READ.search(text) is not None


def _common_words(text: str) -> list[str]:
    """Without names, ids and addresses, which belong to no language."""
    words, opens_sentence = [], True
    for token in _TOKEN.finditer(text):
        if (word := token["word"]) and (opens_sentence or word.islower() or word == "I"):
            words.append(word.casefold())
        opens_sentence = bool(token["stop"])
    return words


def _sign(word: str) -> str | None:
    if word in _ENGLISH:
        return "english"
    return "other" if word in _OTHER or not word.isascii() else None
