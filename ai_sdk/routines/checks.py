"""The checks that feedback teaches. They read the routine from the run's log."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import to_jsonable_python

from ai_sdk.checks import Proposal
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.routines import FromDate, FromResult, FromTask, Habit, Origin, Routine
from ai_sdk.routines.filling import Filler
from ai_sdk.routines.history import Call, History, given
from ai_sdk.routines.origins import day_from, origins_of, values_from
from ai_sdk.routines.text import as_text
from ai_sdk.routines.toolset import Toolset

_SHOWN_VALUES = 3


def example_value(proposal: Proposal[Any]) -> Iterator[Doubt]:
    """A write has a value that the example took from its own task or results."""
    routine, call = _routine(proposal), _proposed_write(proposal)
    if not (routine and call):
        return
    history, tools = History.of_run(proposal._run), Toolset.of(proposal._run)
    for step in routine.steps:
        for name, origin in step.arguments.items() if step.tool == call.tool else ():
            value = call.arguments.get(name)
            if as_text(value) != as_text(step.example[name]) or not _varies(origin):
                continue
            due = Filler(routine, history, tools).calls(step, {})[0].arguments.get(name)
            if value in tools.options(call.tool, name):
                is_copied = due not in (None, value)
            else:
                is_copied = not any(map(_varies, origins_of(call, name, history)))
                is_copied &= not Evidence(proposal._run).source_of(str(value)).origin
            if is_copied and as_text(due) != as_text(value):
                here = f"here {due}" if due is not None else "which is to be found for this task"
                reason = f"{value} is the example's `{name}`. It is {origin}, {here}."
                yield Doubt("example_value", reason, 0.4)


def _varies(origin: Origin) -> bool:
    if isinstance(origin, FromDate):
        return (origin.anchor in ("date", "weekday") and not origin.days % 7) or bool(origin.count)
    return isinstance(origin, FromTask | FromResult)


def routine_departure(proposal: Proposal[Any]) -> Iterator[Doubt]:
    """An argument of a write does not come from where it came from in the confirmed runs."""
    routine, call = _routine(proposal), _proposed_write(proposal)
    if not (routine and call):
        return
    history = History.of_run(proposal._run)
    for habit in routine.habits:
        if habit.tool == call.tool and _departs(habit, call, history):
            yield Doubt("routine_departure", _departure(habit, call, history), 0.5)


def _departs(habit: Habit, call: Call, history: History) -> bool:
    if habit.argument not in call.arguments:
        return True
    if any(isinstance(o, FromDate) and day_from(o, history.task) is None for o in habit.origins):
        return False
    return set(habit.origins).isdisjoint(origins_of(call, habit.argument, history))


def _departure(habit: Habit, call: Call, history: History) -> str:
    origin, value = habit.origins[0], call.arguments.get(habit.argument)
    due: list[Any] = []
    if isinstance(origin, FromDate):
        due = [day_from(origin, history.task)]
    elif isinstance(origin, FromResult) and origin.pick != "any":
        sources = [read for read in history.reads if read.tool == origin.tool]
        besides = call.values - {as_text(value)}
        due = [v for read in sources[-1:] for v in values_from(origin, read, history.task, besides)]
    here = f": here {', '.join(map(str, due[:_SHOWN_VALUES]))}" if due else ""
    instead = "This call leaves it out." if value is None else f"This call has {str(value)[:80]}."
    return f"In {habit.confirmed} confirmed runs `{habit.argument}` was {origin}{here}. {instead}"


def _routine(proposal: Proposal[Any]) -> Routine | None:
    recalled = proposal._state.recalled
    return recalled.routine if recalled else None


def _proposed_write(proposal: Proposal[Any]) -> Call | None:
    if proposal.tool is None or not proposal.side_effect:
        return None
    return Call(
        proposal.tool, given(to_jsonable_python(proposal.arguments, fallback=str)), is_write=True
    )


ROUTINE_CHECKS = (example_value,)
