"""Ranks episodes by how nearly their tasks ask the same as a new one."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ai_sdk.memory.embedding import Embedder, Vectors, unit
from ai_sdk.memory.episode import MAX_TEXT, Episode, Match
from ai_sdk.memory.wording import Pattern, aligned, content, leaves, pattern_of

RELEVANT = 0.35
_SUBJECT_WEIGHT = 0.3  # the task as written, beside its pattern, in a stored vector
_RERANKED = 4
_MEANING, _OVERLAP = 0.65, 0.25


@dataclass(frozen=True)
class Query:
    pattern: Pattern
    vector: Any


class Matcher:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._embed_pattern = functools.lru_cache(2_048)(lambda it: embedder([" ".join(it)])[0])

    def vectors(self, episodes: Sequence[Episode]) -> list[list[float]]:
        patterns = np.stack([self._embed_pattern(_pattern(it)) for it in episodes])
        tasks = self._embedder([it.task for it in episodes])
        return unit(patterns + _SUBJECT_WEIGHT * tasks).tolist()

    def query(self, task: str) -> Query:
        task = task[:MAX_TEXT]
        pattern = pattern_of(task)
        vector = unit(self._embed_pattern(pattern) + _SUBJECT_WEIGHT * self._embedder([task])[0])
        return Query(pattern, vector.tolist())

    def rank(self, query: Query, found: Sequence[tuple[Episode, Sequence[float]]]) -> list[Match]:
        patterns = [_pattern(episode) for episode, _ in found]
        weights = Counter(word for it in set(patterns) for word in content(it))
        matches = []
        for (episode, vector), known in zip(found, patterns):
            asked = aligned(query.pattern, known)
            near = self._embedder.similarity(np.asarray(query.vector), np.asarray(vector))
            meaning = self._embedder.similarity(
                self._embed_pattern(asked), self._embed_pattern(known)
            )
            a, b = content(asked), content(known)
            w = lambda s: sum(1 / math.sqrt(weights.get(x, 1)) for x in s)
            overlap = 2 * w(a & b) / (w(a) + w(b) or 1)
            matches.append(Match(episode, _MEANING * meaning + _OVERLAP * overlap + 0.1 * near))
        return sorted(matches, key=lambda it: -it.similarity)


def _pattern(episode: Episode) -> Pattern:
    return pattern_of(episode.task, leaves([it.action_input for it in episode.traces]))
