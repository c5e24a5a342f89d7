"""Finds the direct path through a run: the calls that its answer needed."""

import re
from collections.abc import Container, Sequence

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.memory.episode import Episode
from ai_sdk.memory.storable import MAX_TEXT
from ai_sdk.memory.wording import content, leaves, words_of

_DEAD_END = re.compile(r"\W{0,3}(error|exception|failed|invalid|not found)\b(\W|$)", re.I)


def is_error(call: ReasoningTrace) -> bool:
    """Many tools report an error as their result."""
    return call.is_error or bool(_DEAD_END.match(call.observation or ""))


def calls_of(episode: Episode) -> list[ReasoningTrace]:
    return [trace for trace in episode.traces if trace.action]


def direct_path(episode: Episode, read_only: Container[str]) -> list[ReasoningTrace]:
    """The calls without errors, repeats, and look-ups whose results fed nothing."""
    calls = calls_of(episode)
    distinct: dict[str, ReasoningTrace] = {}
    for call in calls:
        if not is_error(call):
            distinct.setdefault(repr((call.action, call.action_input, call.observation)), call)
    path = list(distinct.values())
    needed = _feeding(episode, path, read_only)
    if _explains(episode, needed, path):
        return needed
    # That the last call found nothing may be what the answer rests on.
    return path + [it for it in calls[-1:] if is_error(it)]


def used_words(episode: Episode, calls: Sequence[ReasoningTrace]) -> set[str]:
    """What the answer and these calls' arguments hold that the task did not give."""
    return (_words(episode.answer).union(*map(_arguments, calls))) - _words(episode.task)


def _feeding(
    episode: Episode, path: Sequence[ReasoningTrace], read_only: Container[str]
) -> list[ReasoningTrace]:
    """Each word that was used is credited to the first result that held it."""
    seen: set[str] = set()
    news = []
    for call in path:
        seen |= _arguments(call)
        news.append(_words(call.observation) - seen)
        seen |= news[-1]
    kept: list[ReasoningTrace] = []
    used = used_words(episode, ())
    for call, new in zip(reversed(path), reversed(news), strict=True):
        was_cut = len(call.observation or "") >= MAX_TEXT
        if new & used or was_cut or call.action not in read_only:
            kept.append(call)
            used |= _arguments(call) - _words(episode.task)
    return kept[::-1]


def _explains(
    episode: Episode, kept: Sequence[ReasoningTrace], path: Sequence[ReasoningTrace]
) -> bool:
    """Whether `kept` accounts for the answer. A sum, a comparison or a yes copies no word."""
    results = set().union(*(_words(it.observation) for it in kept))
    stated = used_words(episode, ())
    numbers = {word for word in stated if any(map(str.isdigit, word))}
    subjects = _words(episode.task) & set().union(*map(_arguments, path))
    still_covered = subjects <= set().union(*map(_arguments, kept))
    return bool(stated & results) and numbers <= results and still_covered


def _arguments(call: ReasoningTrace) -> set[str]:
    return _words(" ".join(leaves(call.action_input)))


def _words(text: str | None) -> set[str]:
    return content(words_of(text or ""))
