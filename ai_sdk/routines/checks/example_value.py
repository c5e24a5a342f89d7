"""A write has a value that the confirmed example took from its own task or results.

    create_plot(start="2023-11-21"), the example's date, when this task says "since October 2"

One confirmed run is enough for this doubt: the value is known to belong to another task.
"""

import re
from collections.abc import Iterator
from typing import Any

from ai_sdk.checks import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.routines import FromDate, FromResult, FromSchedule, FromTask, Origin, RoutineStep
from ai_sdk.routines.checks.case import Case
from ai_sdk.routines.history import Call
from ai_sdk.routines.origins import is_named, origins_of
from ai_sdk.routines.text import as_text

_NAME_OR_CODE = re.compile(r"[A-Z].{2,60}|(?=\S*[\d@])\S{4,60}")


def example_value(proposal: Proposal[Any]) -> Iterator[Doubt]:
    case = Case.of(proposal)
    if not (case and case.write):
        return
    for step in case.routine.steps:
        for name, origin in step.arguments.items() if step.tool == case.write.tool else ():
            value = case.write.arguments.get(name)
            is_same = as_text(value) == as_text(step.example[name])
            if is_same and _varies(origin) and (due := _instead(case, case.write, step, name)):
                reason = f"{value!s:.80} is the example's `{name}`, not this task's. {due}"
                yield Doubt("example_value", reason, 0.4)
    for name, value in _in_free_text(case, case.write):
        reason = f"`{name}` speaks of {value}, which is from the example, not from this task."
        yield Doubt("example_value", reason, 0.4)


def _in_free_text(case: Case, write: Call) -> Iterator[tuple[str, str]]:
    """The example's names and codes in a longer text, as in a greeting that was copied."""
    subjects = {
        value
        for step in case.routine.steps
        for name, value in step.example.items()
        if isinstance(value, str) and isinstance(step.arguments[name], FromTask | FromResult)
        if _NAME_OR_CODE.fullmatch(value) and value not in case.tools.options(step.tool, name)
    }
    for name, text in write.arguments.items():
        for value in sorted(subjects) if isinstance(text, str) else ():
            is_within = text != value and re.search(rf"(?<!\w){re.escape(value)}(?!\w)", text)
            if is_within and not (
                case.history.task.quotes(value) or case.origin_in_evidence(value)
            ):
                yield name, value


def _instead(case: Case, write: Call, step: RoutineStep, name: str) -> str | None:
    """What the argument should be, unless this task gives the example's value too."""
    value, origin = write.arguments[name], step.arguments[name]
    due = case.filler.calls(step, {})[0].arguments.get(name)
    if value in case.tools.options(write.tool, name):  # a task may ask for it in other words
        is_given = due is None or is_named(value, case.history.task)
    else:
        is_given = any(map(_varies, origins_of(write, name, case.history)))
        is_given = is_given or case.origin_in_evidence(value) is not None
    if is_given or as_text(due) == as_text(value):
        return None
    return f"It is {origin}." if due is None else f"Here it is {due}."


def _varies(origin: Origin) -> bool:
    """Whether the value depends on the task, and not only on the day."""
    if isinstance(origin, FromDate):
        return (origin.anchor == "date" and origin.days % 7 == 0) or bool(origin.count)
    return isinstance(origin, FromTask | FromResult | FromSchedule)
