"""Whether two tasks are of one kind: the same work, on other values.

Embeddings alone put "cancel my next meeting" beside "cancel all my meetings". A rewording changes
a task's words, but seldom how it is built. So the similarity is corrected by that.
"""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log

from ai_sdk.routines import cues
from ai_sdk.routines.binding import bind
from ai_sdk.routines.history import History
from ai_sdk.routines.origins import is_named
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import QUOTED, as_day, as_number, leaves, stems, words_in
from ai_sdk.routines.toolset import Toolset, stems_of

SAME_KIND = 0.42  # the least likeness at which an example is shown
_SAY_NOTHING = {*cues.FILLERS, *cues.ABOVE, *cues.BELOW, *cues.LENGTHS}
_COUNT_OR_CODE = re.compile(r"(?a)[^\s\d]*+\d\S*+(?!(?<=minute)|(?<=hour)| min| hour)")


@dataclass(frozen=True)
class Profile:
    """A task without what looks like a value, or was used as one.

    Attributes:
        value_words: How many of its values' words did not look like values.
        values: What its run passed on from the task, as (tool, argument, text).
        build: What a rewording keeps: how many quotes, days and numbers, a condition, and so on.
        manner: What most rewordings keep.
    """

    task: Task
    words: frozenset[str]
    value_words: int
    values: tuple[tuple[str, str, str], ...]
    actions: frozenset[str]
    build: tuple[object, ...]
    manner: tuple[object, ...]


def profile_of(history: History) -> Profile:
    values = dict.fromkeys(
        (call.tool, name, text)
        for call in history.calls
        for name, value in call.arguments.items()
        for text in leaves(value)
        if history.task.names(text) or (text.isidentifier() and is_named(text, history.task))
    )
    return _profile(history.task, tuple(values), stems_of(call.tool for call in history.writes))


@lru_cache(1_024)
def _profile(
    task: Task, values: tuple[tuple[str, str, str], ...], actions: frozenset[str]
) -> Profile:
    text, quotes = QUOTED.subn(" ", task.undated)
    plain = {
        word.stem
        for word in words_in(text)
        if word.stem.isalpha() and word.stem not in _SAY_NOTHING
        if not text[word.start : word.end].istitle() or text[: word.start].rstrip()[-1:] in ".?!:"
    }
    used = stems_of(text for _, _, text in values if task.names(text))
    unquoted = replace(task, stems=stems(text))
    has_condition = unquoted.has(cues.CONDITION)
    build = (
        quotes,
        len(task.dates(ahead=True)),
        len(task.times),
        len(_COUNT_OR_CODE.findall(text)),
        "%" in text,
        task.looks_ahead,
        has_condition,
        *map(unquoted.has, (cues.FIRST, cues.LAST | cues.MOST, cues.FEWEST, cues.OVERDUE)),
    )
    is_for_each = has_condition or unquoted.has(cues.EACH)  # "if any" asks nothing for each
    manner = (is_for_each, task.minutes is None, unquoted.has(cues.SINCE))
    words = frozenset(plain - used)
    return Profile(task, words, len(plain & used), values, actions, build, manner)


def likeness(asked: Profile, known: Profile, similarity: float, tools: Toolset) -> float:
    """`similarity`, from 0 to 1, is that of the two tasks' meanings."""
    words = asked.words - tools.option_words
    new = words - known.words
    missing = known.words - tools.option_words - asked.words
    has_same_words = not missing and len(new) <= known.value_words
    if not known.actions:
        return _of_questions(asked, known, similarity, has_same_words)
    is_other_action = bool((new & tools.action_words) - known.actions)
    apart = 0.6 * (_unequal(asked.build, known.build) + is_other_action)
    if apart > similarity:
        return similarity - apart  # finding the values' counterparts takes time
    unbound, unlike = _values_apart(asked, known, tools)
    apart += 0.5 * unlike + 0.2 * _unequal(asked.manner, known.manner)
    return similarity - apart - 0.15 * unbound + 0.2 * (has_same_words and not apart)


def differences(one: Profile, other: Profile) -> int:
    """In how many ways two tasks are built differently."""
    return _unequal(one.build + one.manner, other.build + other.manner)


def _of_questions(asked: Profile, known: Profile, similarity: float, has_same_words: bool) -> float:
    built_otherwise = 0.6 * differences(asked, known)
    lengths = abs(log((len(asked.task.stems) + 1) / (len(known.task.stems) + 1)))
    if has_same_words:
        return max(similarity, 0.8) - built_otherwise - 0.15 * lengths
    # Common words make two questions seem alike. What is left is what they mean.
    common = len(asked.words & known.words) / max(min(len(asked.words), len(known.words)), 1)
    return similarity - built_otherwise - 0.27 * common - 0.1 * lengths


def _values_apart(asked: Profile, known: Profile, tools: Toolset) -> tuple[float, int]:
    """The share of the known values that have no counterpart, and how many have an unlike one."""
    texts, unlike = {}, 0
    for tool, argument, text in known.values:
        if text in (options := tools.options(tool, argument)):
            unlike += not any(is_named(option, asked.task) for option in options)
        elif known.task.quotes(text) and not as_day(text) and as_number(text) is None:
            texts[text] = len(stems(text))
    bound = bind(known.task.text, tuple(texts), asked.task.text)
    sizes = (sorted((texts[text], len(stems(words)))) for text, words in bound.items())
    unlike += sum(fewer == 1 and more > 2 for fewer, more in sizes)  # a name, and a title
    frame = known.words | tools.option_words | tools.words | _SAY_NOTHING
    unlike += _joins_values(asked.task, frame) != _joins_values(known.task, frame)
    return 1 - len(bound) / len(texts) if texts else 0, unlike


def _joins_values(task: Task, frame: frozenset[str]) -> bool:
    """As "to Ann and Bo" does."""
    words = (*stems(QUOTED.sub(" ", task.undated)), "the")
    return any(
        words[at] in cues.AND and frame.isdisjoint(words[at - 1 : at + 2 : 2])
        for at in range(1, len(words) - 2)
        if words[at + 2] in cues.FILLERS
    )


def _unequal(one: tuple[object, ...], other: tuple[object, ...]) -> int:
    return sum(a != b for a, b in zip(one, other, strict=True))
