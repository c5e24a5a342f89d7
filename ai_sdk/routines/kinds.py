"""Whether two tasks are of one kind: the same work, on other values.

Embeddings alone put "cancel my next meeting" beside "cancel all my meetings". So their
similarity is corrected by the words that the tasks share, and by how the tasks are built.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import log

from ai_sdk.routines import cues
from ai_sdk.routines.binding import QUOTED
from ai_sdk.routines.history import History
from ai_sdk.routines.text import Task, leaves, read_task, words_in
from ai_sdk.routines.toolset import Toolset, stems_of

SAME_KIND = 0.42  # the least likeness at which an example is shown
_SAY_NOTHING = {*cues.FILLERS, *cues.WEEKDAYS, *cues.ABOVE, *cues.BELOW}


@dataclass(frozen=True)
class Profile:
    """A task without what looks like a value, or was used as one.

    Attributes:
        value_words: How many of its values' words did not look like values.
        build: Whether it has a condition, asks for each, the first or the last, and so on.
        before_dates: Such as "since" and "on".
    """

    words: frozenset[str]
    value_words: int
    actions: frozenset[str]
    build: tuple[object, ...]
    before_dates: frozenset[str]
    length: int


def profile_of(history: History) -> Profile:
    values = (leaf for call in history.calls for leaf in leaves(call.arguments))
    used = stems_of(value for value in values if history.task.names(value))
    return _profile(history.task, used, stems_of(call.tool for call in history.writes))


@lru_cache(1_024)
def _profile(task: Task, used: frozenset[str], actions: frozenset[str]) -> Profile:
    text, quotes = QUOTED.subn(" ", task.undated)
    plain = {
        word.stem
        for word in words_in(text)
        if word.stem.isalpha() and word.stem not in _SAY_NOTHING
        if not text[word.start].isupper() or text[: word.start].rstrip()[-1:] in ".?!:"
    }
    pairs = pairwise(words_in(task.text)) if task.dates or task.times else ()
    dated = {a.stem for a, b in pairs if task.undated[b.start] == " " != task.undated[a.start]}
    unquoted = read_task(text, task.today) if quotes else task
    has_condition = unquoted.has(cues.CONDITION)
    build = (
        quotes,
        bool(task.dates or task.weekdays),
        "%" in text,
        bool(task.times),
        has_condition,
        has_condition or unquoted.has(cues.EACH),  # "if any" asks nothing for each
        has_condition and any(map(str.isdigit, text)),
        *map(unquoted.has, (cues.FIRST, cues.LAST | cues.MOST, cues.FEWEST)),
    )
    return Profile(
        frozenset(plain - used),
        len(plain & used),
        actions,
        build,
        frozenset(dated),
        len(task.stems),
    )


def likeness(asked: Profile, known: Profile, similarity: float, tools: Toolset) -> float:
    """`similarity`, from 0 to 1, is that of the two tasks' meanings."""
    words = asked.words - tools.option_words
    new = words - known.words
    missing = known.words - tools.option_words - asked.words
    unexplained = max(len(new) - known.value_words, 0)
    is_other_action = bool(known.actions and (new & tools.action_words) - known.actions)
    built_otherwise = 0.6 * (differences(asked, known) + is_other_action)
    lengths = abs(log((asked.length + 1) / (known.length + 1)))
    if not (unexplained or missing):
        return max(similarity, 0.8) - built_otherwise - 0.15 * lengths
    if known.actions:  # a wrong example of a write does harm, so each word apart counts
        apart = unexplained / max(len(words), 1) + len(missing) / max(len(known.words), 1)
        return similarity - built_otherwise - 0.3 * apart - 0.15 * lengths
    # Common words make two questions seem alike. What is left is what they mean.
    common = len(asked.words & known.words) / max(min(len(asked.words), len(known.words)), 1)
    return similarity - built_otherwise - 0.27 * common - 0.1 * lengths


def differences(one: Profile, other: Profile) -> int:
    """In how many ways two tasks are built differently."""
    have_dates = one.before_dates and other.before_dates
    is_other_period = bool(have_dates) and one.before_dates.isdisjoint(other.before_dates)
    return is_other_period + sum(a != b for a, b in zip(one.build, other.build, strict=True))
