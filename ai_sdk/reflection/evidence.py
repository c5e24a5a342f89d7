"""What a run has been told: its prompt, the user's words and its observations."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import pairwise

from ai_sdk.core.messages import ToolCall
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.reflection.borrowing import names_and_codes, past_subjects
from ai_sdk.reflection.setbacks import setback_in
from ai_sdk.reflection.values import Value, key_of, values_in
from ai_sdk.runtime.run import Run

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {word: n for n, word in enumerate(_SMALL.split())}
_SPELT |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_FACTORS = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_NUMBER_WORD = "|".join([*_SPELT, *_FACTORS])
_SPELT_NUMBER = re.compile(rf"\b(?:{_NUMBER_WORD})\b(?:[ -](?:and )?(?:{_NUMBER_WORD})\b){{0,9}}")
_BEFORE_A_UNIT_OR_PATCH = re.compile(r"(?<![\w.])v?(\d{1,30}(?:\.\d{1,30})?)(?=[a-z]{2,5}\b|\.\d)")


class Source:
    """One piece of evidence. Most are never read: values are looked for in the newest first."""

    def __init__(self, text: str, echoed: str = "") -> None:
        self.text = text
        self._echoed = echoed  # a failed call's arguments, which its error may only repeat

    @cached_property
    def values(self) -> list[Value]:
        echoes = {it.text.lower() for it in values_in(self._echoed)}
        text = re.sub(r"\\[nrt]", " ", self.text)  # as JSON and repr write a line break
        return [it for it in values_in(text) if it.text.lower() not in echoes]

    @cached_property
    def keys(self) -> set[str]:
        return {key for value in self.values for key in _keys(value)}

    @cached_property
    def numbers(self) -> list[float]:
        """The quantities in order, each in its likeliest reading, and then those spelt out."""
        return [it.numbers[0] for it in self.values if it.numbers] + self._spelt_numbers

    @cached_property
    def counts(self) -> set[int]:
        """How many things it may list, by lines, commas or objects."""
        text = self.text.strip()
        counts = {text.count("\n") + 1, text.count(",") + 1, text.count("{")}
        return counts | {it - 1 for it in counts if it > 1}  # less a header or an outer object

    @cached_property
    def spans(self) -> set[int]:
        """The days from each date to the next."""
        days = [day for it in self.values if it.kind == "date" and (day := _day_number(it))]
        return {abs(later - earlier) for earlier, later in pairwise(days)}

    @cached_property
    def _words(self) -> set[str]:
        return {it.strip("\"'.,;:()[]{}") for it in self.text.split()}

    @cached_property
    def _spelt_numbers(self) -> list[float]:
        return [_spelt(it) for it in _SPELT_NUMBER.findall(self.text.lower())]

    @cached_property
    def _every_reading(self) -> list[float]:
        found = {number for value in self.values for number in value.numbers}
        found.update(self._spelt_numbers, map(float, _BEFORE_A_UNIT_OR_PATCH.findall(self.text)))
        for value in self.values:
            if "," in value.text or " " in value.text:  # perhaps cells of a table, side by side
                found.update(map(float, re.findall(r"\d+(?:\.\d+)?", value.text)))
        return sorted(found)

    @cached_property
    def code_lengths(self) -> set[int]:
        return {len(it.text) for it in self.values if it.kind == "code" and it.text.isupper()}

    def has(self, value: Value) -> bool:
        if value.kind == "code" and not self._echoed and value.text in self._words:
            return True  # the usual case, at a fraction of the cost of `keys`
        if value.kind != "amount" and not self.keys.isdisjoint(value.keys):
            return True
        # Percentages and cents are often stored as fractions and whole numbers.
        return any(
            self._has_near(number, value.tolerance)
            or (number < 100 and self._has_near(number / 100, value.tolerance / 100))
            or (value.tolerance < 0.01 and self._has_near(number * 100, 1e-6))
            for number in value.numbers
        )

    def _has_near(self, number: float, tolerance: float) -> bool:
        known = self._every_reading
        position = bisect_left(known, number - tolerance)
        return position < len(known) and known[position] <= number + tolerance


class Evidence:
    """A run's sources, oldest first. Recalled episodes, advice and refused answers are none."""

    def __init__(self, run: Run) -> None:
        self.sources = [Source(run.prompt.system), *(Source(repr(it)) for it in run.prompt.tools)]
        self._prompt_size = len(self.sources)
        self.system = self.sources[0]
        self.has_attachments = False
        self.observations = 0  # tool results, setbacks too
        self._past_subjects = past_subjects(run.state)
        earlier = []
        state: RunState | None = run.state
        while state := state and state.previous:
            earlier.append(state)
        for state in reversed(earlier):
            self._add_task(state)
            for step in state.steps:
                self._add_step(state, step)
            self.sources.append(_completed_answer(state))
        self._add_task(run.state)
        self.task = self.sources[-1]
        self._steps_read = 0

    @classmethod
    def before(cls, run: Run, step: Step) -> "Evidence":
        """What the model knew when it wrote this step."""
        evidence: Evidence = run.derived.get(cls) or run.derived.setdefault(cls, cls(run))
        for earlier in run.state.steps[evidence._steps_read : step.number - 1]:
            evidence._add_step(run.state, earlier)
        evidence._steps_read = step.number - 1
        return evidence

    def has(self, value: Value) -> bool:
        return any(source.has(value) for source in reversed(self.sources))

    def latest(self, count: int) -> list[Source]:
        """The newest sources other than the prompt and the task."""
        start = max(len(self.sources) - count, self._prompt_size)
        return [it for it in self.sources[start:] if it is not self.task]

    def has_code_like(self, word: str) -> bool:
        """Whether codes of this length in capitals and digits occur, as booking codes do."""
        return any(len(word) in source.code_lengths for source in reversed(self.sources))

    def is_borrowed(self, call: ToolCall) -> bool:
        """Whether it asks about the recalled example's subject. Its result is then no evidence."""
        return bool(self._past_subjects) and any(
            all(value not in it.text.casefold() for it in reversed(self.sources))
            for value in self._past_subjects.intersection(names_and_codes(call.arguments))
        )

    def _add_task(self, state: RunState) -> None:
        started = state.started
        self.sources += (Source(it.content) for it in started.history)
        self.sources.append(Source(started.task))
        self.observations += sum(it.role == "tool" for it in started.history)
        self.has_attachments |= bool(started.attachments)
        self.has_attachments |= any(it.attachments for it in started.history)

    def _add_step(self, state: RunState, step: Step) -> None:
        for call in step.reply.message.tool_calls:
            result = step.results.get(call.id)
            if result and result.is_error and (children := _children_of(state, call.id)):
                # Their error may quote the very values for which they did not complete.
                self.sources += map(_completed_answer, children)
            elif result and not self.is_borrowed(call):
                has_failed = setback_in(result) is not None
                self.sources.append(Source(result.observation, call.arguments * has_failed))
                self.observations += 1
                self.has_attachments |= bool(result.attachments)


def _children_of(state: RunState, call_id: str) -> list[RunState]:
    return [child for child in state.children if child.started.call_id == call_id]


def _completed_answer(state: RunState) -> Source:
    ended = state.ended
    return Source(ended.output or "" if ended and ended.status == "completed" else "")


def _keys(value: Value) -> Iterator[str]:
    """Its own keys, and those of the parts that people quote, such as a card's last digits."""
    yield from value.keys
    if value.kind == "date":
        for key in value.keys:
            day, _, year = key.rpartition("/")
            yield from (f"{day}/", year, day.partition("/")[2])
    elif value.kind == "code":
        yield from map(key_of, re.split(r"[\W_]+", value.text))
        for digits in re.findall(r"\d+", value.text):
            yield from (digits, digits[-4:])
    elif value.keys and value.kind == "number":
        yield value.keys[0][-4:]


def _day_number(value: Value) -> int | None:
    month, day, year = value.keys[0].split("/")
    try:
        return date(int(year or 2000), int(month), int(day)).toordinal()
    except ValueError:
        return None


def _spelt(words: str) -> float:
    total = group = 0
    for word in re.split(r"[ -]", words):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _FACTORS:
            total, group = total + (group or 1) * _FACTORS[word], 0
        else:
            group += _SPELT.get(word, 0)
    return total + group
