"""A run's task and calls, in the shape in which routines are learnt from them."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from ai_sdk.core.execution import ReasoningTrace
from ai_sdk.core.outcomes import Outcome, outcome_of
from ai_sdk.core.text import json_or_text


@dataclass(frozen=True, eq=False)
class Call:
    """A finished call."""

    tool: str
    arguments: dict[str, Any]
    result: str = ""
    outcome: Outcome = "ok"
    is_write: bool = False
    step: int = 0
    is_error: bool = False

    @property
    def worked(self) -> bool:
        return self.outcome == "ok" or (self.outcome == "empty" and not self.is_write)

    @cached_property
    def data(self) -> Any:
        """The result as JSON data, or else its text."""
        return json_or_text(self.result)

    @cached_property
    def fields(self) -> dict[str, list[str]]:
        """For each value in the result, in lower case, the name of each field that holds it."""
        fields: dict[str, list[str]] = {}
        for name, value in leaves(self.data):
            fields.setdefault(value.casefold(), []).append(name)
        return fields

    @cached_property
    def key(self) -> str:
        """A text that is equal for two calls that ask the same."""
        return repr((self.tool, sorted(leaves(self.arguments), key=lambda leaf: leaf[0])))

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.tool}({arguments})"


@dataclass(frozen=True, eq=False)
class Transcript:
    """What a run was asked and did. `clock` is when, and `today` the day it was told it is."""

    task: str
    calls: Sequence[Call]
    answer: str
    clock: datetime
    today: date | None = None

    @property
    def writes(self) -> list[Call]:
        return [call for call in self.calls if call.is_write and call.worked]

    @cached_property
    def route(self) -> tuple[str, ...]:
        return tuple(call.tool for call in self.calls if call.worked)

    @cached_property
    def path(self) -> list[Call]:
        """The calls without failures, repeats, and empty look-ups that were then done over."""
        worked = [call for call in self.calls if call.worked]
        distinct: dict[str, Call] = {}
        for position, call in enumerate(worked, 1):
            is_done_over = any(later.tool == call.tool for later in worked[position:])
            if call.outcome == "ok" or not is_done_over:
                distinct.setdefault(call.key, call)
        return list(distinct.values())

    def before(self, call: Call) -> Sequence[Call]:
        return self.calls[: self.calls.index(call)]


def calls_in(traces: Iterable[ReasoningTrace], writing: Container[str]) -> list[Call]:
    """Return the finished calls among `traces`. `writing` names the tools that change something."""
    calls = []
    for trace in traces:
        if trace.action and trace.observation is not None:
            is_write, result = trace.action in writing, trace.observation
            outcome = trace.outcome or (  # the first release stored none
                "failed" if trace.is_error else outcome_of(result, "write" if is_write else "read")
            )
            asked = trace.action, trace.action_input or {}
            calls.append(Call(*asked, result, outcome, is_write, trace.step, trace.is_error))
    return calls


def leaves(data: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """Yield each field that is not empty, with its value as text: 30 and 30.0 are both "30"."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from leaves(value, str(key))
    elif isinstance(data, list | tuple):
        for value in data:
            yield from leaves(value, name)
    elif isinstance(data, float) and data.is_integer():
        yield name, str(int(data))
    elif data not in (None, ""):
        yield name, str(data).strip()


def whole(value: str) -> str:
    """Return a pattern for `value` where it is not part of a longer word or number.

    Only ASCII counts as a neighbour, since Chinese and Japanese set no spaces around a name.
    """
    return rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"


def stands_in(value: str, text: str) -> bool:
    """Whether `text` has `value` whole, letter case aside."""
    value, text = value.casefold(), text.casefold()
    return bool(value) and value in text and re.search(whole(value), text) is not None
