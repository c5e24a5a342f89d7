"""Scores episodes by how nearly their tasks ask the same as a new one, whatever it is about."""

import functools
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ai_sdk.memory.embedding import Embedder, Vectors, cosines, unit
from ai_sdk.memory.episode import Episode, Match
from ai_sdk.memory.language import is_barely_read
from ai_sdk.memory.models import MULTILINGUAL_MODEL
from ai_sdk.memory.selection import SHOWN
from ai_sdk.memory.storable import storable
from ai_sdk.memory.wording import (
    Pattern,
    Wording,
    aligned,
    content,
    gist,
    same_frame,
    swapped_words,
    without,
    without_ids,
    wording_of,
    words_of,
)
from ai_sdk.routines.text import leaves

_SWAPPED = 0.33  # for "enable ..." beside "disable ...", which embed almost alike
_MEANING, _WORDS, _SAME_PATTERN = 0.74, 0.12, 0.1  # shares of a score
_TERMS, _SUBJECT = 0.03, 0.01  # the rest, which only orders episodes of one kind
_TASK_IN_VECTOR = 0.3  # beside its gist; without it, a kind's vectors would all be equal
_IDS_IN_VECTOR = 0.15
_EMBEDDED_AGAIN = 4
_STEM = 5

_Pair = tuple[Pattern, Pattern]  # the new task's and a known one's
_cached_wording = functools.lru_cache(512)(wording_of)


@dataclass(frozen=True)
class Query:
    """A task to match. Its first vector is that of its own `embedder`."""

    wording: Wording
    embedder: Embedder
    vectors: Vectors


class Matcher:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    def vectors(self, episodes: Sequence[Episode]) -> list[list[float]]:
        """What the index stores. Changing this changes the stored format."""
        groups: dict[Embedder, dict[int, Episode]] = defaultdict(dict)
        for position, episode in enumerate(episodes):
            groups[self._embedder.suited_to(episode.task)][position] = episode
        vectors: dict[int, list[float]] = {}
        for embedder, group in groups.items():
            tasks = [(episode.task, _wording(episode)) for episode in group.values()]
            vectors.update(zip(group, _blend(embedder, tasks).tolist(), strict=True))
        return [vectors[position] for position in range(len(episodes))]

    def query(self, task: str) -> Query:
        task = storable(task)
        wording, embedder = wording_of(task), self._embedder.suited_to(task)
        # ai_sdk 0.1 stored every language with the English model, so that one searches too.
        searching = dict.fromkeys((embedder, self._embedder))
        return Query(
            wording,
            embedder,
            np.concatenate([_blend(each, [(task, wording)]) for each in searching]),
        )

    def rank(self, query: Query, found: Sequence[tuple[Episode, Sequence[float]]]) -> list[Match]:
        """Score episodes, given with their stored vectors, and put the best first."""
        if not found:
            return []
        episodes = [episode for episode, _ in found]
        stored = np.array([vector for _, vector in found], np.float32)
        wordings = list(map(_wording, episodes))
        compared = _comparable(query.wording, set(wordings))
        pairs = [compared[wording] for wording in wordings]
        nearness = query.embedder.similarities(stored, query.vectors[0]).tolist()
        promise = np.max([cosines(stored, vector) for vector in query.vectors], axis=0).tolist()
        # The English model sees a likeness in any two texts that it cannot read.
        readable = {
            pair: hope
            for pair, episode, hope in zip(pairs, episodes, promise, strict=True)
            if self._embedder.suited_to(episode.task) is query.embedder
        }
        scores = _score_pairs(query.embedder, dict(zip(pairs, nearness, strict=True)), readable)
        matches = []
        for episode, known, pair, near in zip(episodes, wordings, pairs, nearness, strict=True):
            terms = _overlap(query.wording.terms, known.terms, Counter())
            score = scores[pair] + _TERMS * terms + _SUBJECT * near
            if score > SHOWN and _asks_otherwise(episode, *pair):
                score = _SWAPPED + _TERMS * score
            matches.append(Match(episode, score))
        return sorted(matches, key=lambda match: match.similarity, reverse=True)


def _score_pairs(
    embedder: Embedder, nearness: dict[_Pair, float], promise: dict[_Pair, float]
) -> dict[_Pair, float]:
    """Only the most promising are embedded again, now that their values are known."""
    patterns = {known for _, known in nearness}
    counts = Counter(stem for pattern in patterns for stem in _stems(pattern))
    overlap = {pair: _overlap(*pair, counts) for pair in nearness}
    best = sorted(promise, key=lambda pair: -promise[pair] - overlap[pair])[:_EMBEDDED_AGAIN]
    scores = {}
    for pair, meaning in nearness.items():
        asked, known = pair
        if asked == known:
            meaning = 1.0
        elif pair in best:
            meaning = embedder.similarity(embedder.one(gist(asked)), embedder.one(gist(known)))
        if embedder.name == MULTILINGUAL_MODEL and is_barely_read(gist(asked)):
            meaning *= _shared_letters(asked, known)
        scores[pair] = (
            _MEANING * meaning + _WORDS * overlap[pair] + _SAME_PATTERN * (asked == known)
        )
    return scores


def _blend(embedder: Embedder, tasks: Sequence[tuple[str, Wording]]) -> Vectors:
    """Mostly what a task asks, and a little of what it is about.

    An id means nothing to a model, so it is hashed, and a task is not embedded anew for each.
    """
    asked = np.stack([embedder.one(gist(wording.pattern) or task) for task, wording in tasks])
    texts, ids = zip(*(without_ids(task) for task, _ in tasks), strict=True)
    about = embedder(texts) if len(texts) > 1 else embedder.one(texts[0])
    hashed = unit(np.stack([_hashed(some, asked.shape[1]) for some in ids]))
    return unit(asked + _TASK_IN_VECTOR * about + _IDS_IN_VECTOR * hashed)


def _hashed(ids: Sequence[str], size: int) -> Vectors:
    digests = b"".join(hashlib.shake_128(id.encode()).digest(size) for id in ids)
    return np.asarray(np.frombuffer(digests, np.int8).reshape(-1, size).sum(axis=0), np.float32)


def by_keywords(text: str, match: Match) -> Match:
    """For a person's search, where a name counts: the share of its words that the task has."""
    wanted = content(words_of(text))
    share = len(wanted & content(words_of(match.episode.task))) / max(len(wanted), 1)
    return Match(match.episode, max(match.similarity, (share + match.similarity) / 2))


def _wording(episode: Episode) -> Wording:
    return _cached_wording(episode.task, tuple(_arguments(episode)))


def _arguments(episode: Episode) -> list[str]:
    return list(leaves([trace.action_input for trace in episode.traces]))


def _comparable(asked: Wording, candidates: set[Wording]) -> dict[Wording, _Pair]:
    """For each candidate, the new task's pattern and its own, with all known values masked."""
    # A word that the candidates only ever use as a value is one in the new task too.
    values = {word for known in candidates for word in known.values}
    pattern = without(asked.pattern, values.difference(*(known.frame for known in candidates)))
    # "ann lee home phone" fits "X phone" too, but "X home phone" says more about it.
    fitting = {known: len(content(known.frame)) for known in candidates if same_frame(asked, known)}
    most = max(fitting.values(), default=0)

    def pair(known: Wording) -> _Pair:
        if fitting.get(known) == most:
            return known.frame, known.frame
        if known in fitting or not content(known.frame):
            return asked.pattern, known.pattern
        masked = aligned(pattern, known.pattern)
        return masked if content(masked) else pattern, known.pattern

    return {known: pair(known) for known in candidates}


def _asks_otherwise(episode: Episode, asked: Pattern, known: Pattern) -> bool:
    """The same sentence with a word exchanged that is not what the run was about."""
    swapped = swapped_words(asked, known)
    if not swapped:
        return False
    passed_on = content(words_of(" ".join(_arguments(episode))))
    knows_subject = passed_on & content(words_of(episode.task))
    return bool(knows_subject and not swapped & passed_on)


def _overlap(asked: Pattern, known: Pattern, counts: Counter[str]) -> float:
    """The share of words in common, where a word that few candidates have weighs more."""

    def weight(stems: frozenset[str]) -> float:
        return float(sum(max(counts[stem], 1) ** -0.5 for stem in stems))

    a, b = _stems(asked), _stems(known)
    return 2 * weight(a & b) / (weight(a) + weight(b)) if a and b else float(asked == known)


def _shared_letters(asked: Pattern, known: Pattern) -> float:
    """The share of letter pairs in common, which needs no knowledge of the language."""
    a, b = (set(pairwise(f" {gist(pattern)} ")) for pattern in (asked, known))
    return 2 * len(a & b) / (len(a) + len(b))


@functools.lru_cache(256)
def _stems(pattern: Pattern) -> frozenset[str]:
    return frozenset(word[:_STEM] for word in content(pattern))
