"""Keeps the attention keys and values of recent requests, so that a step reads only what is new."""

import copy
from typing import Any

from transformers import DynamicCache
from transformers.cache_utils import DynamicLayer

_MAX_KEPT = 8  # an agent, its judge and a few other runs
_MAX_KEPT_BYTES = 2 * 1024**3


class Caches:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._kept: list[tuple[list[int], Any]] = []  # the most recent last
        layers = DynamicCache(config=config).layers
        # Sliding windows and recurrent states forget, so they cannot go back to an earlier token.
        self._can_rewind = all(type(it) is DynamicLayer for it in layers)

    def begin(self, tokens: list[int]) -> Any:
        """A cache that holds the longest known beginning of `tokens`, short of the last one."""
        shared = [_shared_length(known, tokens[:-1]) for known, _ in self._kept]
        if not any(shared):
            return DynamicCache(config=self._config)
        known, original = self._kept[shared.index(max(shared))]
        cache = copy.copy(original)
        cache.layers = [copy.copy(it) for it in original.layers]  # tensors are never overwritten
        cache.crop(max(shared) - len(known))
        return cache

    def keep(self, tokens: list[int], cache: Any) -> None:
        if not self._can_rewind or not (held := tokens[: cache.get_seq_length()]):
            return
        cache.crop(len(held) - cache.get_seq_length())
        self._kept = [it for it in self._kept if it[0] != held[: len(it[0])]]
        self._kept = [*self._kept, (held, cache)][-_MAX_KEPT:]
        while len(self._kept) > 1 and sum(_size(it) for _, it in self._kept) > _MAX_KEPT_BYTES:
            del self._kept[0]


def _shared_length(one: list[int], other: list[int]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differences, min(len(one), len(other)))


def _size(cache: Any) -> int:
    return sum(it.keys.nbytes + it.values.nbytes for it in cache.layers if it.is_initialized)
