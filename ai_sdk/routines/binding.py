"""Finds the words of a new task that stand where an example's task had its values."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from ai_sdk.routines import cues
from ai_sdk.routines.text import QUOTED, Word, stems, words_in

_STOP = re.compile(r"[.,;:!?](?=\s|$)|[\n。、,!?]")
_CODE = re.compile(r"[^\s\d]+\d\S*")
_EDGE = "."  # the stem of a stop, and of the text's two ends
_NO_VALUES = cues.FILLERS | cues.EACH | cues.CONDITION | cues.WEEKDAYS
_MAX_WORDS = 120
_ENOUGH, _MARGIN = 1.0, 0.7  # a blank, which the model fills, is better than a guess


class _Span(NamedTuple):
    start: int
    end: int

    def overlaps(self, other: "_Span") -> bool:
        return self.start < other.end and other.start < self.end


_Choice = tuple[float, str, _Span]  # how well these words would stand for that value


class _Shape(NamedTuple):
    is_quoted: bool
    is_within_quotes: bool
    has_digits: bool
    has_capital: bool


class _Text:
    """A task's words, with a stop at each end and between its clauses."""

    def __init__(self, text: str) -> None:
        self.text = text
        quotes = [_Span(*match.span()) for match in QUOTED.finditer(text)]
        stops = [Word(_EDGE, *match.span()) for match in _STOP.finditer(text)]
        stops = [stop for stop in stops if not any(_Span(*stop[1:]).overlaps(q) for q in quotes)]
        inner = sorted([*words_in(text)[:_MAX_WORDS], *stops], key=lambda word: word.start)
        self.words = [Word(_EDGE, 0, 0), *inner, Word(_EDGE, len(text), len(text))]
        self.stems = [word.stem for word in self.words]
        self.quoted: dict[_Span, str] = {}
        for quote in quotes:
            inside = [at for at, word in enumerate(self.words) if _Span(*word[1:]).overlaps(quote)]
            if inside:
                self.quoted[_Span(inside[0], inside[-1] + 1)] = text[
                    quote.start + 1 : quote.end - 1
                ]

    def find(self, value: str) -> list[_Span]:
        wanted = stems(value)
        at = [position for position, stem in enumerate(self.stems) if stem != _EDGE]
        runs = (at[start : start + len(wanted)] for start, _ in enumerate(at) if wanted)
        return [_Span(r[0], r[-1] + 1) for r in runs if tuple(self.stems[n] for n in r) == wanted]

    def __getitem__(self, span: _Span) -> str:
        written = self.text[self.words[span.start].start : self.words[span.end - 1].end]
        return self.quoted.get(span, written)

    def shape(self, span: _Span) -> _Shape:
        text, is_quoted = self[span], span in self.quoted
        is_within_quotes = not is_quoted and any(map(span.overlaps, self.quoted))
        return _Shape(is_quoted, is_within_quotes, any(map(str.isdigit, text)), text[:1].isupper())


@lru_cache(256)
def bind(example: str, values: tuple[str, ...], task: str) -> dict[str, str]:
    """For each of the example's `values`, its counterpart in `task`, unless that is unclear."""
    old, new = _Text(example), _Text(task)
    slots = {value: spans for value in values if (spans := old.find(value))}
    changed = [span for value, spans in slots.items() if not new.find(value) for span in spans]
    taken = {at for span in changed for at in range(*span)}
    frame = ["" if at in taken else stem for at, stem in enumerate(old.stems)]
    familiar = {*frame, *_NO_VALUES, _EDGE}
    shared = {*_unfamiliar(new, familiar), *_gaps(new, frame), *new.quoted}
    scored = [
        (max(_score(old, slot, new, span, familiar) for slot in spans), value, span)
        for value, spans in slots.items()
        for span in shared.union(new.find(value))
    ]
    scored.sort(reverse=True)
    bound: dict[str, str] = {}
    # What is clear goes first, and its words are then no rival for the other values.
    while clear := next((each for each in scored if _is_clear(each, scored, new)), None):
        _, value, span = clear
        bound[value] = new.quoted.get(span) or _trimmed(new[span], like=value)
        scored = [
            (score, other, at)
            for score, other, at in scored
            if other != value
            and (not at.overlaps(span) or _any_overlap(slots[value], slots[other]))
        ]
    return bound


def _trimmed(words: str, like: str) -> str:
    """A code takes no neighbour along, as in "put L-11 back". A number may: "2 million"."""
    codes = [word for word in words.split() if _CODE.fullmatch(word)]
    return codes[0] if len(codes) == 1 and _CODE.fullmatch(like) else words


def _is_clear(choice: _Choice, choices: Sequence[_Choice], new: _Text) -> bool:
    """Whether no other words fit its value nearly as well, and its words fit no other better."""
    score, value, span = choice
    return score >= _ENOUGH and not any(
        other_score > score - _MARGIN and stems(new[at]) != stems(new[span])
        if other == value and not at.overlaps(span)
        else other_score > score and at.overlaps(span)
        for other_score, other, at in choices
    )


def as_written(example: str, value: str) -> str:
    """How a task spells a value that it quotes."""
    text = _Text(example)
    return next((text[span] for span in text.find(value)), value)


def _any_overlap(spans: Sequence[_Span], others: Sequence[_Span]) -> bool:
    return any(span.overlaps(other) for span in spans for other in others)


def _unfamiliar(new: _Text, familiar: set[str]) -> Iterator[_Span]:
    """Runs of words that the example lacks, also without their first or last; and of capitals."""
    is_new = [stem not in familiar for stem in new.stems]
    is_capital = [new.text[word.start : word.end][:1].isupper() for word in new.words]
    for run in (*_runs(is_new), *_runs(a and b for a, b in zip(is_new, is_capital, strict=True))):
        yield run
        if run.end - run.start > 1:
            yield from (_Span(run.start + 1, run.end), _Span(run.start, run.end - 1))


def _runs(flags: Iterable[bool]) -> Iterator[_Span]:
    start = 0
    for flag, run in groupby(flags):
        end = start + len(list(run))
        if flag:
            yield _Span(start, end)
        start = end


def _gaps(new: _Text, frame: Sequence[str]) -> Iterator[_Span]:
    """What stands in a value's place when the two tasks are laid side by side."""
    matcher = SequenceMatcher(None, frame, new.stems, autojunk=False)
    for change, old_start, old_end, start, end in matcher.get_opcodes():
        if change == "replace" and "" in frame[old_start:old_end]:
            end = start + [*new.stems[start:end], _EDGE].index(_EDGE)
            if not _NO_VALUES.issuperset(new.stems[start:end]):
                yield _Span(start, end)


def _score(old: _Text, slot: _Span, new: _Text, span: _Span, familiar: set[str]) -> float:
    """How well `span` would fill `slot`: by its neighbours, its shape, and its own words."""
    before = _agreement(old.stems[: slot.start][::-1], new.stems[: span.start][::-1])
    after = _agreement(old.stems[slot.end :], new.stems[span.end :])
    was, now = old.shape(slot), new.shape(span)
    words = new.stems[span.start : span.end]
    if words == old.stems[slot.start : slot.end]:
        return before + after + 2.5
    is_enclosed = now.is_quoted or min(before, after) > 0
    opens_sentence = new.stems[span.start - 1] == _EDGE
    is_loose = not is_enclosed and not familiar.isdisjoint(words)
    ends_a_name = now.has_capital and new[span].istitle() and new.stems[span.end] in familiar
    following = new.stems[span.end + (not after and new.stems[span.end] in cues.FILLERS)]
    cuts_a_run = (following not in familiar and not ends_a_name) or (
        new.stems[span.start - 1] not in familiar and new.stems[span.start - 2] != _EDGE
    )
    return (
        before
        + after
        + 0.6 * (slot.end - slot.start == len(words))
        + 1.5 * (was.is_quoted and now.is_quoted)
        + 0.5 * (was.has_capital and now.has_capital)
        + 0.5 * (was.has_digits and now.has_digits)
        + 0.9 * (opens_sentence and not now.has_capital)  # only a name keeps its small letter
        - 0.8 * (was.has_capital != now.has_capital and not is_enclosed)
        - 0.7 * (cuts_a_run and not now.is_quoted)
        - 1.5 * is_loose
        - 1.5 * (words[0] in _NO_VALUES and old.stems[slot.start] not in _NO_VALUES)
        - 2.0 * (was.has_digits != now.has_digits and not is_enclosed)
        - 2.0 * (was.is_within_quotes != now.is_within_quotes)
    )


def _agreement(old: Sequence[str], new: Sequence[str]) -> float:
    """For the same neighbours, read outward. A stop says less than a word."""
    score = 0.0
    for weight, a, b in zip((1.0, 0.5, 0.25), old, new, strict=False):
        if a != b:
            break
        if a == _EDGE:
            return score + 0.4 * weight
        score += weight
    return score
