"""Tells what a task asks from the values (names, ids, numbers) that it asks about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

SLOT = "X"  # stands for a value; the other words of a pattern are lower-case
Pattern = tuple[str, ...]

_MAX_WORDS = 150
_MAX_VALUE_WORDS = 4
_WORD = re.compile(r"\w+(?:[-.@/:+]\w+)*")
_TOKEN = re.compile(
    rf"""(?P<quoted>"[^"\n]{{1,200}}"|\u201c[^\u201d\n]{{1,200}}\u201d|`[^`\n]{{1,200}}`
        |(?<!\w)'[^'\n]{{1,200}}'(?!\w))
    |(?P<word>{_WORD.pattern})(?:['\u2019]s\b)?
    |(?P<stop>[.!?\n])""",
    re.VERBOSE,
)
_ID_LIKE = re.compile(r"[\d.@/_]")
_FILLERS = frozenset(
    """a about am an and any are as at be been by can could d did do does for from get give had
    has have he her his i in into is it its know let like ll m me my need of on or our please s
    she should show so tell that the their them there these they this those to us ve want was we
    were what which will with would you your""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def leaves(value: Any) -> Iterator[str]:
    """The texts and numbers in a call's arguments."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    elif value is not None:
        yield str(value)


def content(words: Iterable[str]) -> set[str]:
    """The words that carry meaning, singular and plural alike."""
    meaningful = (it for it in words if it != SLOT and it not in _FILLERS)
    return {it.removesuffix("s") if len(it) > 3 else it for it in meaningful}


def pattern_of(task: str, arguments: Iterable[str] = ()) -> Pattern:
    """A task's words, with a slot for what looks like a value or was copied into `arguments`.

    If that leaves nothing that is asked, fewer words are taken for values.
    """
    words, by_shape = _read(task)
    for values in (by_shape | _copied(words, arguments), by_shape):
        if content(pattern := _masked(words, values)):
            return pattern
    return tuple(words)


def aligned(pattern: Pattern, known: Pattern) -> Pattern:
    """`pattern` with a slot for the few words that stand where `known` has one."""
    values: set[int] = set()
    for change, start, end, known_start, known_end in SequenceMatcher(
        None, pattern, known, autojunk=False
    ).get_opcodes():
        is_slot = change == "replace" and known[known_start:known_end] == (SLOT,)
        if is_slot and _may_be_value(pattern[start:end]):
            values.update(range(start, end))
    masked = _masked(pattern, values)
    return masked if content(masked) else pattern


def _read(task: str) -> tuple[list[str], set[int]]:
    """A task's words, and the positions of those whose shape makes them values."""
    words: list[str] = []
    values: set[int] = set()
    opens_sentence = True
    for token in _TOKEN.finditer(task):
        if not token["stop"]:
            word = token["quoted"] or token["word"]
            is_name = (
                word != "I" and not opens_sentence and not word.islower() and word[0].isupper()
            )
            if token["quoted"] or is_name or _ID_LIKE.search(word):
                values.add(len(words))
            words.append(word.casefold())
        opens_sentence = bool(token["stop"])
        if len(words) == _MAX_WORDS:
            break
    return words, values


def _copied(words: list[str], arguments: Iterable[str]) -> set[int]:
    phrases = {tuple(it) for it in map(words_of, arguments) if _may_be_value(it)}
    return {
        position
        for start in range(len(words))
        for end in range(start + 1, min(start + _MAX_VALUE_WORDS, len(words)) + 1)
        if tuple(words[start:end]) in phrases
        for position in range(start, end)
    }


def _may_be_value(words: Sequence[str]) -> bool:
    """Whether this could be a name, rather than a piece of the question."""
    return len(words) <= _MAX_VALUE_WORDS and _FILLERS.isdisjoint(words)


def _masked(words: Sequence[str], values: set[int]) -> Pattern:
    masked = [SLOT if position in values else word for position, word in enumerate(words)]
    return tuple(it for n, it in enumerate(masked) if it != SLOT or masked[n - 1 : n] != [SLOT])
