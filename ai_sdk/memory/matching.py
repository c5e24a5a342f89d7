"""Scores episodes by how nearly their tasks ask the same as a new one, whatever it is about."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ai_sdk.memory.embedding import Embedder, Vectors, unit
from ai_sdk.memory.episode import Episode, Match
from ai_sdk.memory.selection import SHOWN
from ai_sdk.memory.storable import storable
from ai_sdk.memory.wording import (
    Pattern,
    Wording,
    aligned,
    content,
    gist,
    leaves,
    same_frame,
    swapped_words,
    without,
    wording_of,
    words_of,
)

_SWAPPED = 0.33  # for "enable ..." beside "disable ...", which embed almost alike
_MEANING, _WORDS, _SAME_PATTERN = 0.74, 0.12, 0.1  # shares of a score
_TERMS, _SUBJECT = 0.03, 0.01  # the rest, which only orders episodes of one kind
_TASK_IN_VECTOR = 0.3  # beside its gist; without it, a kind's vectors would all be equal
_EMBEDDED_AGAIN = 4
_STEM = 5


@dataclass(frozen=True)
class Query:
    wording: Wording
    vectors: list[Vectors]


class Matcher:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._embed_gist = embedder.one

    def vectors(self, episodes: Sequence[Episode]) -> list[list[float]]:
        """What the index stores. Changing this changes the stored format."""
        vectors = self._blend([it.task for it in episodes], [_wording(it) for it in episodes])
        return list(vectors.tolist())

    def query(self, task: str) -> Query:
        task = storable(task)
        wording = wording_of(task)
        return Query(wording, [self._blend([task], [wording])[0]])

    def rank(self, query: Query, found: Sequence[tuple[Episode, Sequence[float]]]) -> list[Match]:
        """Score episodes, given with their stored vectors, and put the best first."""
        wordings = [_wording(episode) for episode, _ in found]
        compared = _comparable(query.wording, set(wordings))
        pairs = [compared[it] for it in wordings]
        nearness = [self._embedder.similarity(query.vectors[0], np.asarray(it)) for _, it in found]
        scores = self._score_pairs(dict(zip(pairs, nearness, strict=True)))
        matches = []
        for (episode, _), known, pair, near in zip(found, wordings, pairs, nearness, strict=True):
            terms = _overlap(query.wording.terms, known.terms, Counter())
            score = scores[pair] + _TERMS * terms + _SUBJECT * near
            if score > SHOWN and _asks_otherwise(episode, *pair):
                score = _SWAPPED + _TERMS * score
            matches.append(Match(episode, score))
        return sorted(matches, key=lambda it: it.similarity, reverse=True)

    def _score_pairs(
        self, nearness: dict[tuple[Pattern, Pattern], float]
    ) -> dict[tuple[Pattern, Pattern], float]:
        """Only the most promising are embedded again, now that their values are known."""
        counts = Counter(stem for it in {known for _, known in nearness} for stem in _stems(it))
        overlap = {pair: _overlap(*pair, counts) for pair in nearness}
        scores = {}
        for rank, pair in enumerate(sorted(nearness, key=lambda it: -nearness[it] - overlap[it])):
            asked, known = pair
            meaning = 1.0 if asked == known else nearness[pair]
            if asked != known and rank < _EMBEDDED_AGAIN:
                meaning = self._embedder.similarity(*(self._embed_gist(gist(it)) for it in pair))
            scores[pair] = (
                _MEANING * meaning + _WORDS * overlap[pair] + _SAME_PATTERN * (asked == known)
            )
        return scores

    def _blend(self, tasks: Sequence[str], wordings: Sequence[Wording]) -> Vectors:
        gists = [gist(it.pattern) or task for task, it in zip(tasks, wordings, strict=True)]
        asked = np.stack([self._embed_gist(it) for it in gists])
        return unit(
            asked
            + _TASK_IN_VECTOR
            * (self._embedder(tasks) if len(tasks) > 1 else self._embedder.one(tasks[0]))
        )


def by_keywords(text: str, match: Match) -> Match:
    """For a person's search, where a name counts: the share of its words that the task has."""
    wanted = content(words_of(text))
    share = len(wanted & content(words_of(match.episode.task))) / max(len(wanted), 1)
    return Match(match.episode, max(match.similarity, (share + match.similarity) / 2))


def _wording(episode: Episode) -> Wording:
    return wording_of(episode.task, _arguments(episode))


def _arguments(episode: Episode) -> list[str]:
    return list(leaves([it.action_input for it in episode.traces]))


def _comparable(asked: Wording, candidates: set[Wording]) -> dict[Wording, tuple[Pattern, Pattern]]:
    """For each candidate, the new task's pattern and its own, with all known values masked."""
    # A word that the candidates only ever use as a value is one in the new task too.
    values = {word for it in candidates for word in it.values}
    pattern = without(asked.pattern, values.difference(*(it.frame for it in candidates)))
    # "ann lee home phone" fits "X phone" too, but "X home phone" says more about it.
    fitting = {it: len(content(it.frame)) for it in candidates if same_frame(asked, it)}
    most = max(fitting.values(), default=0)

    def pair(known: Wording) -> tuple[Pattern, Pattern]:
        if fitting.get(known) == most:
            return known.frame, known.frame
        if known in fitting or not content(known.frame):
            return asked.pattern, known.pattern
        masked = aligned(pattern, known.pattern)
        return masked if content(masked) else pattern, known.pattern

    return {it: pair(it) for it in candidates}


def _asks_otherwise(episode: Episode, asked: Pattern, known: Pattern) -> bool:
    """The same sentence with a word exchanged that is not what the run was about."""
    swapped = swapped_words(asked, known)
    passed_on = content(words_of(" ".join(_arguments(episode))))
    knows_subject = passed_on & content(words_of(episode.task))
    return bool(swapped and knows_subject and not swapped & passed_on)


def _overlap(asked: Pattern, known: Pattern, counts: Counter[str]) -> float:
    """The share of words in common, where a word that few candidates have weighs more."""

    def weight(stems: set[str]) -> float:
        return float(sum(max(counts[it], 1) ** -0.5 for it in stems))

    a, b = _stems(asked), _stems(known)
    return 2 * weight(a & b) / (weight(a) + weight(b)) if a and b else float(asked == known)


def _stems(pattern: Pattern) -> set[str]:
    return {word[:_STEM] for word in content(pattern)}
