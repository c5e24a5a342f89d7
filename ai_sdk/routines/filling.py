"""Gives a routine's steps the values of the present task and its results."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ai_sdk.core.routines import (
    Composed,
    Condition,
    Constant,
    FromDate,
    FromResult,
    FromSchedule,
    FromTask,
    Origin,
    Routine,
    RoutineStep,
)
from ai_sdk.routines.binding import as_written, bind
from ai_sdk.routines.filled_call import FilledCall
from ai_sdk.routines.filled_times import day_like, share_a_zone
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.new_words import NewWords
from ai_sdk.routines.origins import named_in, overlap
from ai_sdk.routines.rows import passing, picked
from ai_sdk.routines.schedule import written_like
from ai_sdk.routines.schedule_origins import time_from
from ai_sdk.routines.task import read_task
from ai_sdk.routines.text import as_number, as_text, stems
from ai_sdk.routines.toolset import Toolset, stems_of

_CASES = (str, str.lower, str.title, str.capitalize, str.upper)


class Filler:
    def __init__(self, routine: Routine, history: History, tools: Toolset) -> None:
        self._history = history
        self._task = history.task
        self._example = read_task(routine.example, history.task.today)
        self._tools = tools
        self._condition = routine.condition
        slots = [
            slot
            for step in routine.steps
            for name, origin in step.arguments.items()
            for slot in self._slots(origin, step.example[name])
        ]
        self.bound = dict(bind(routine.example, tuple(dict.fromkeys(slots)), self._task.text))

    @cached_property
    def condition(self) -> Condition | None:
        """The routine's, unless this task puts it in another way, which is the model's to read."""
        return self._condition if self._condition and self.is_plain(self._condition) else None

    def is_plain(self, rule: Origin | Condition) -> bool:
        known = stems_of(self.bound.values()) | self._tools.words | self._tools.option_words
        return NewWords(self._task, self._example, known).leave_plain(rule)

    def calls(self, step: RoutineStep, sources: Mapping[int, Call]) -> list[FilledCall]:
        """One call, or one for each row. No call if no row fits."""
        tool = self._tool_for(step)
        known = {
            name: value
            for name, origin in step.arguments.items()
            if (value := self._value(origin, step.example[name], tool, name)) is not None
        }
        variants = [known]
        for position, source in sources.items():
            if (rows := self._rows(step, position, source, known)) is not None:
                variants = [variant | row for variant in variants for row in rows]
        variants = [variant | self._times(step, sources, variant) for variant in variants]
        return [
            FilledCall(
                tool,
                {name: variant[name] for name in step.arguments if name in variant},
                {
                    name: _open(origin)
                    for name, origin in step.arguments.items()
                    if name not in variant
                },
                step.example,
            )
            for variant in variants
        ]

    def _rows(
        self, step: RoutineStep, position: int, source: Call, known: dict[str, Any]
    ) -> list[dict[str, Any]] | None:
        """The arguments that each chosen row of a result gives. `None` leaves that to the model."""
        origins = {
            name: origin
            for name, origin in step.arguments.items()
            if isinstance(origin, FromResult) and origin.step == position
            if origin.field is not None
        }
        if not origins:
            return None
        # The most distinctive value tells the rows apart, and the others come from the same row.
        rule = max(origins.values(), key=lambda origin: _rank(origin, source))
        if not self.is_plain(rule):
            return None
        besides = set(map(as_text, known.values()))
        rows = picked(rule, passing(source.rows, rule.where, self._task, besides))
        if rule.pick != "each" and len(rows) != 1 and source.rows:
            return None
        cells = {(origin.field, as_text(step.example[name])) for name, origin in origins.items()}
        if len({field for field, _ in cells}) < len(cells):
            return None  # one field of several rows, as the two ends of a transfer
        return [
            {name: row[origin.field] for name, origin in origins.items() if origin.field in row}
            for row in rows
        ]

    def _times(
        self, step: RoutineStep, sources: Mapping[int, Call], known: dict[str, Any]
    ) -> dict[str, str]:
        return {
            name: written_like(step.example[name], moment)
            for name, origin in step.arguments.items()
            if isinstance(origin, FromSchedule) and origin.step in sources and self.is_plain(origin)
            if share_a_zone(step.example[name], sources[origin.step], origin.field)
            if (moment := time_from(origin, sources[origin.step], self._task, known))
        }

    def look_up_for(self, call: FilledCall) -> FilledCall | None:
        """A call that finds the full form of a name, where the example's model just knew it."""
        for name, origin in call.open.items():
            if origin == FromTask("completed"):
                slots = self._slots(origin, call.example[name])
                tool = self._tools.finder(call.tool, name)
                if tool and slots and (words := self.bound.get(slots[0])):
                    return FilledCall(tool, dict.fromkeys(self._tools.parameters(tool), words))
        return None

    def learn_from(self, step: RoutineStep, call: Call) -> None:
        """Where the model chose the task's words itself, later steps use the same."""
        for name, origin in step.arguments.items():
            value = str(call.arguments.get(name, ""))
            slot = str(step.example[name])
            if origin == FromTask() and slot not in self.bound and self._task.quotes(value):
                # They can then no longer stand for another of the example's values.
                rivals = [
                    other for other, words in self.bound.items() if stems(words) == stems(value)
                ]
                for other in rivals:
                    del self.bound[other]
                self.bound[slot] = value

    def _tool_for(self, step: RoutineStep) -> str:
        """A look-up that the example's task named gives way to the one that this task names."""
        named_then, named_now = (overlap(step.tool, task) for task in (self._example, self._task))
        if step.side_effect or named_now >= named_then:
            return step.tool
        siblings = self._tools.siblings(step.tool)
        then, now = (named_in(task, siblings, share=0.5) for task in (self._example, self._task))
        if step.tool in then and len(then) == len(now):
            return _counterpart(step.tool, then, now)
        best = max(siblings, key=lambda name: overlap(name, self._task), default=step.tool)
        return best if overlap(best, self._task) > named_now else step.tool

    def _slots(self, origin: Origin, value: Any) -> list[str]:
        """The words of the example's task that a value was made from."""
        match origin:
            case FromTask("quoted") if not isinstance(value, dict | list):
                return [str(value)]
            case FromTask("mixed"):
                return self._example.pieces_of(value)
            case FromTask("completed") if isinstance(value, str):
                return [stems(value)[0]]
            case FromTask("scaled", scale):
                return [f"{float(value) / scale:g}"]
        return []

    def _value(self, origin: Origin, example: Any, tool: str, argument: str) -> Any:
        match origin:
            case FromDate() | FromTask("minutes") if not self.is_plain(origin):
                return None
            case Constant():
                options = self._tools.options(tool, argument)
                is_overruled = example in options and any(
                    self._task.quotes(option) and not self._example.quotes(option)
                    for option in options
                    if option != example
                )
                return None if is_overruled else json.loads(origin.json)
            case FromDate():
                return day_like(example, origin, self._example, self._task)
            case FromTask("minutes"):
                return _typed_like(example, self._task.minutes)
            case FromTask():
                options = self._tools.options(tool, argument)
                if example in options or origin.form == "reworded":
                    return self._option(origin, example, options)
                return self._from_words(origin, example)
        return None

    def _option(self, origin: FromTask, example: str, options: list[str]) -> str | None:
        """The option that the task names best; the example's, unless it names another."""
        then, now = (named_in(task, options) for task in (self._example, self._task))
        if example in then and len(then) == len(now) > 1:
            if origin.form == "reworded":
                return _counterpart(example, then, now)
            # After "from open to paid", "from paid to closed" gives "paid" another part.
            if set(then) != set(now) or example not in self.bound:
                return now[then.index(example)]
        counterpart = stems(self.bound.get(example, ""))
        scores = {
            option: overlap(option, self._task) + (stems(option) == counterpart)
            for option in (example, *options)
        }
        best = max(scores, key=scores.__getitem__)
        is_tied = list(scores.values()).count(scores[best]) > 1
        if best == example and 0 < scores[example] < overlap(example, self._example):
            return None  # "back in service" has only a part of `out_of_service`
        if best == example or scores[best] < 0.6:
            return example
        return None if is_tied else best

    def _from_words(self, origin: FromTask, example: Any) -> Any:
        slots = self._slots(origin, example)
        if not slots or any(slot not in self.bound for slot in slots):
            return None
        words = self.bound[slots[0]]
        if origin.form == "completed":
            return self._completed(words, example)
        if origin.form == "scaled" or not isinstance(example, str):
            number = as_number(words)
            return _typed_like(example, number and number * origin.scale)
        pattern = "|".join(map(re.escape, slots))
        return re.sub(pattern, lambda match: self._in_same_case(match[0]), example)

    def _in_same_case(self, slot: str) -> str:
        """Its counterpart, changed as the example's value was changed from the task's words."""
        words = self.bound[slot]
        if stems(words) == stems(slot):
            return slot
        written = as_written(self._example.text, slot)
        return next((case(words) for case in _CASES if case(written) == slot), words)

    def _completed(self, name: str, example: str) -> str | None:
        """The one value in the results that begins with this name, and looks like the example."""
        found = {
            row[field]
            for call in self._history.reads
            for text, cells in call.cells.items()
            if self._task.completes(text) and stems(text)[0] == stems(name)[0]
            if ("@" in text) == ("@" in example)
            for row, field in cells
        }
        return found.pop() if len(found) == 1 else None


def _typed_like(example: Any, number: float | None) -> Any:
    text = None if number is None else as_text(round(float(number), 6))
    return text if text is None or isinstance(example, str) else json.loads(text)


def _counterpart(name: str, then: list[str], now: list[str]) -> str:
    """What both tasks name stays, and the others change places in the tasks' order."""
    if name in now:
        return name
    gone = [each for each in then if each not in now]
    return [each for each in now if each not in then][gone.index(name)]


def _rank(origin: FromResult, source: Call) -> tuple[bool, int]:
    return origin.pick == "each", len({as_text(row.get(origin.field or "")) for row in source.rows})


def _open(origin: Origin) -> Origin:
    """A constant is only left open where the task names another value."""
    return Composed() if isinstance(origin, Constant) else origin
