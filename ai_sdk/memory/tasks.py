"""Compares tasks by the meaning of what they ask, whichever person or record they are about.

An embedding is drawn to names, so "Ann's salary" would lie nearer to "Ann's office" than to "Bo's
salary". A task's vector is therefore mostly that of its text without the values.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from ai_sdk.core.text import shorten, stem
from ai_sdk.memory.embedding import Embedder, Vectors, cosines, is_barely_read, unit
from ai_sdk.memory.episode import Episode, Match
from ai_sdk.memory.models import MULTILINGUAL_MODEL
from ai_sdk.routines.transcript import leaves
from ai_sdk.tools.search import words_of

_WITH_ARGUMENTS = 0.2  # one may also be what is asked for, such as a field's name
_WITH_WORDS = 0.15  # which orders the tasks of one kind by whom they are about
_MAX_CHARACTERS = 800  # in a long task the question comes first or last
_KEYWORDS = 0.4
_SAME_MODEL = 0.3  # vectors of two models are never this near
_QUOTED_OR_ID = re.compile(
    r"""["“„«「][^"“”»」\n]{1,200}["“”»」]|(?<!\w)'[^'\n]{1,200}'(?!\w)"""
    r"|(?a:(?<![\w#$@.-])[\w#$.:/-]*[\d@][\w@.:/-]*(?<![.:]))"
)
_NAME = re.compile(r"(?<=[\w,] )(?!I\b)[A-Z][\w-]*")
_LETTER = "[a-z0-9_]"


def task_vectors(embedder: Embedder, episodes: Sequence[Episode]) -> list[Vectors]:
    """What the index stores. A value is also whatever the run copied from its task to a tool."""
    suited = [embedder.suited_to(episode.task) for episode in episodes]
    pairs = zip(suited, episodes, strict=True)
    tasks = [(own, it.task, _forms(own, it.task, _copied(it.task, [it]))) for own, it in pairs]
    for each in set(suited):  # in batches, as a request may cost money
        each.cached([text for own, _, forms in tasks if own is each for text in forms])
    return [_blend(*task) for task in tasks]


class Query:
    """A task to compare others with. The index is searched with each of its `vectors`."""

    def __init__(self, embedder: Embedder, task: str) -> None:
        self._task, self._given, self._embedder = task, embedder, embedder.suited_to(task)
        self._own = [_vector(self._embedder, task)]
        # The first release stored every language with the English model, so that searches too.
        self._english = [] if self._embedder is embedder else [_vector(embedder, task)]
        self.vectors = [*self._own, *self._english]

    def matches(self, found: Sequence[tuple[Episode, Sequence[float]]]) -> list[Match]:
        """Score episodes, each given with the vector that it was stored with, the best first."""
        # A name in lower case shows only by having been some run's argument.
        known = _copied(self._task, [episode for episode, _ in found])
        self._own += [_vector(self._embedder, self._task, known)] if known else []
        matches = []
        for episode, stored in found:
            vector = np.asarray(stored, np.float32)
            by_english = any(cosines(vector, each) > _SAME_MODEL for each in self._english)
            if by_english and self._given.suited_to(episode.task) is self._embedder:
                [vector] = task_vectors(self._given, [episode])
            matches.append(Match(episode, self._similarity(episode.task, vector)))
        return sorted(matches, key=lambda it: (it.similarity, it.episode.created_at), reverse=True)

    def to_text(self, text: str) -> float:
        """The same for any text. Unless both are English, both are read multilingually."""
        embedder = self._given.suited_to(text)
        if embedder is self._embedder or embedder is self._given:
            return self._similarity(text, _vector(self._embedder, text))
        return float(embedder.similarities(_vector(embedder, text), _vector(embedder, self._task)))

    def _similarity(self, text: str, vector: Vectors) -> float:
        if text == self._task:
            return 1.0
        similarity = max(float(self._embedder.similarities(vector, own)) for own in self._own)
        if self._embedder.name == MULTILINGUAL_MODEL and is_barely_read(self._task):
            a, b = set(pairwise(text)), set(pairwise(self._task))
            return similarity * 2 * len(a & b) / max(len(a) + len(b), 1)  # letter pairs in common
        return similarity


def by_keywords(text: str, match: Match) -> Match:
    """For a person's search, where a name counts: the share of its words that the task has."""
    wanted, known = (set(map(stem, words_of(each))) for each in (text, match.episode.task))
    share = len(wanted & known) / max(len(wanted), 1)
    similarity = match.similarity + (1 - match.similarity) * share * _KEYWORDS
    return Match(match.episode.model_copy(deep=True), similarity)


def _vector(embedder: Embedder, task: str, values: Iterable[str] = ()) -> Vectors:
    return _blend(embedder, task, _forms(embedder, task, values))


def _blend(embedder: Embedder, task: str, forms: Sequence[str]) -> Vectors:
    """The words are hashed, so that a known wording with new values need not be embedded anew."""
    asked, with_arguments = embedder.cached(forms)
    words = {*words_of(shorten(task, _MAX_CHARACTERS))}
    hashes = b"".join(hashlib.shake_128(word.encode()).digest(len(asked)) for word in words)
    hashed = unit(np.frombuffer(hashes, np.int8).reshape(-1, len(asked)).sum(axis=0))
    return unit(asked + _WITH_ARGUMENTS * with_arguments + _WITH_WORDS * hashed)


def _forms(embedder: Embedder, task: str, values: Iterable[str]) -> tuple[str, str]:
    """The task without any values, and without only those that show by their shape."""
    asked = task = shorten(task, _MAX_CHARACTERS)
    for value in sorted(values, key=lambda it: (-len(it), it)):
        # A script without spaces has no word boundary to look for.
        edge = _LETTER if value.isascii() else "(?!)"
        asked = re.sub(f"(?i)(?<!{edge}){re.escape(value)}(?!{edge})", "", asked)
    return _by_shape(embedder, asked) or task, _by_shape(embedder, task) or task


def _by_shape(embedder: Embedder, text: str) -> str:
    """The text without what looks like a value. In German or a headline, capitals show no name."""
    text = _QUOTED_OR_ID.sub("", text)
    if embedder.name != MULTILINGUAL_MODEL and len(_NAME.findall(text)) < len(text.split()) - 1:
        text = _NAME.sub("", text)
    return " ".join(text.lower().split()) if re.search(r"\w", text) else ""


def _copied(task: str, runs: Iterable[Episode]) -> set[str]:
    """Arguments that stand in the task. One that repeats most of it is the question itself."""
    arguments = leaves([trace.action_input for run in runs for trace in run.traces])
    folded, longest = task.casefold(), len(task) * 2 / 3
    return {it for _, it in arguments if 1 < len(it) <= longest and it.casefold() in folded}
