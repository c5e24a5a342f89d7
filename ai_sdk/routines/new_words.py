"""The words of a task that its example lacks. One beside a value may change what that means.

"Friday" is a day, but not the day that is meant in "the day before Friday". No list holds all
such phrases in all languages. So a value that has an unknown neighbour is left to the model.
"""

from collections.abc import Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from ai_sdk.core.routines import (
    Condition,
    FromDate,
    FromResult,
    FromSchedule,
    FromTask,
    Origin,
    RowFilter,
)
from ai_sdk.core.vocabulary import fold, has, pattern, places
from ai_sdk.routines import cues
from ai_sdk.routines.rows import can_apply
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import QUOTED, words_in

_TIME, _LENGTH = "<day or time>", "<hours or minutes>"
_QUALIFYING = ("negation", "exception", "day", "week", "month")


class _Token(NamedTuple):
    stem: str
    is_new: bool = False


class NewWords:
    """`known` are further words that are not new, such as the values' and the tools'."""

    def __init__(self, task: Task, example: Task, known: frozenset[str]) -> None:
        known = known.union(example.stems, cues.HARMLESS, cues.CONDITION, cues.EACH, cues.GROWTH)
        if {example.word_before_time, task.word_before_time} <= cues.SIDES:
            known |= {task.word_before_time}
        if not cues.DAYS_IN.keys().isdisjoint(example.stems):
            known = known.union(cues.DAYS_IN)
        self._task, self._example = task, example
        self._tokens = list(_tokens(task, known))

    def leave_plain(self, rule: Origin | Condition) -> bool:
        """Whether the task puts what the rule reads as the example did."""
        match rule:
            case FromSchedule(form="later"):
                return self._moves(cues.LATER, cues.EARLIER)
            case FromSchedule(form="earlier"):
                return self._moves(cues.EARLIER, cues.LATER)
            case FromSchedule():
                return not self._beside({_TIME, _LENGTH})
            case FromDate(anchor="date"):
                return not self._beside({_TIME})
            case FromTask("minutes"):
                unit = _LENGTH if _Token(_LENGTH) in self._tokens else _TIME
                return bool(self._task.minutes) and not self._beside({unit})
            case Condition("outgrows"):
                return not self._beside(cues.ABOVE)
            case Condition("found") if _is_negated(self._task) != _is_negated(self._example):
                return False
            case FromResult(pick="each") if self._task.has(cues.EXCEPT):
                return False
            case FromResult() | Condition():
                return all(map(self._leave_filter, rule.where))
        return True

    def _leave_filter(self, test: RowFilter) -> bool:
        if not can_apply(test, self._task):
            return False
        if test.period == "past":  # as in "not overdue", or "a week overdue"
            return not any(pattern(*_QUALIFYING).fullmatch(w) for w in self._beside(cues.OVERDUE))
        return test.period not in ("at_time", "by_time") or not self._beside({_TIME, _LENGTH})

    def _moves(self, this_way: frozenset[str], other_way: frozenset[str]) -> bool:
        """Unless the task says which way, any new word may turn a move around."""
        if other_way.intersection(self._task.stems) or self._beside({_LENGTH}):
            return False
        is_as_before = this_way.isdisjoint(self._example.stems)
        is_as_before &= not any(token.is_new for token in self._tokens)
        return is_as_before or not this_way.isdisjoint(self._task.stems)

    def _beside(self, stems: Container[str]) -> list[str]:
        """The new words next to these."""
        pairs = (*pairwise(self._tokens), *pairwise(reversed(self._tokens)))
        return [word.stem for word, other in pairs if word.is_new and other.stem in stems]


def _tokens(task: Task, known: Container[str]) -> Iterator[_Token]:
    """Without quotes, fillers and numbers: in "forty-five min", "forty" is a neighbour."""
    text, end = QUOTED.sub(lambda quote: " " * len(quote[0]), task.text), 0
    for word in words_in(text):
        opens_sentence = not end or any(f"{stop} " in text[end : word.start] for stop in ".?!")
        stem, written, end = word.stem, text[word.start : word.end], word.end
        is_known_side = stem in cues.SIDES and stem in known
        if opens_sentence:
            yield _Token(".")
        if task.undated[word.start] == " ":
            yield _Token(_TIME)
        elif pattern("minute", "hour").fullmatch(stem) and stem not in cues.HARMLESS:
            yield _Token(_LENGTH)
        elif not (stem in cues.FILLERS or is_known_side or _is_number(stem)):
            is_name = written.istitle() and not opens_sentence
            yield _Token(stem, not (is_name or stem in known or has("do", stem)))


def _is_negated(task: Task) -> bool:
    return has("negation", fold(QUOTED.sub(" ", task.text)))


def _is_number(stem: str) -> bool:
    return stem[0].isdecimal() or stem in places("numbers") or has("half", stem)
