"""A write or an answer leaves the way that the confirmed runs of its kind all went.

    In 5 confirmed runs `time_max` was the day before today: here 2023-11-29.

Two confirmed runs are enough if a run that departed likewise was marked wrong; else it takes three.
"""

from collections.abc import Iterator
from typing import Any

from ai_sdk.checks import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.routines import FromDate, FromResult, Habit
from ai_sdk.routines import cues, traits
from ai_sdk.routines.checks.case import Case
from ai_sdk.routines.history import Call
from ai_sdk.routines.origins import day_from, origins_of, values_from
from ai_sdk.routines.progress import next_move
from ai_sdk.routines.text import as_day, as_text

_ENOUGH = 3
_SHOWN_VALUES = 5


def routine_departure(proposal: Proposal[Any]) -> Iterator[Doubt]:
    case = Case.of(proposal)
    if case is None or case.routine.confirmed < 2:
        return
    reasons = [*_other_arguments(case, case.write)] if case.write else []
    if case.stands_alone:
        reasons += _other_ways(case)
    if reasons:
        yield Doubt("routine_departure", " ".join(reasons), 0.5)


def _is_telling(confirmed: int, failed: int) -> bool:
    return confirmed + bool(failed) >= _ENOUGH


def _other_arguments(case: Case, write: Call) -> Iterator[str]:
    for habit in case.routine.habits:
        is_telling = habit.tool == write.tool and _is_telling(habit.confirmed, habit.failed)
        if is_telling and _departs(case, write, habit):
            value, due = write.arguments.get(habit.argument), _due(case, write, habit)
            here = f": here {', '.join(map(str, due[:_SHOWN_VALUES]))}" if due else ""
            given = "leaves it out" if value is None else f"has {value!s:.80}"
            was = f"`{habit.argument}` was {habit.origins[0]}{here}"
            yield f"In {habit.confirmed} confirmed runs {was}. This call {given}."


def _departs(case: Case, write: Call, habit: Habit) -> bool:
    if habit.argument not in write.arguments:
        return True
    task, usual = case.history.task, habit.origins
    if any(isinstance(origin, FromDate) and not day_from(origin, task) for origin in usual):
        return False  # the task says its day in some other way
    if not all(map(case.filler.is_plain, usual)):
        return False
    day = as_day(write.arguments[habit.argument])
    if day and day >= task.today and any(each.earlier == day != each.later for each in task.days):
        return False  # "next Friday" may also mean the nearer one
    origins = origins_of(write, habit.argument, case.history)
    if not set(usual).isdisjoint(origins):
        return False
    tools = [{o.tool for o in each if isinstance(o, FromResult)} for each in (usual, origins)]
    if all(tools) and tools[0].isdisjoint(tools[1]):
        return False  # another look-up gave it
    # What the user said earlier, or a note, is as good as the task.
    source = case.origin_in_evidence(write.arguments[habit.argument])
    return source != "note" and (case.stands_alone or source is None)


def _due(case: Case, write: Call, habit: Habit) -> list[Any]:
    """What the habit gives for this task, if that can be worked out."""
    origin, task = habit.origins[0], case.history.task
    if isinstance(origin, FromDate):
        return [day_from(origin, task)]
    if not isinstance(origin, FromResult) or origin.pick == "any":
        return []
    besides = write.values - {as_text(write.arguments.get(habit.argument))}
    sources = [read for read in case.history.reads if read.tool == origin.tool]
    return values_from(origin, sources[-1], task, besides) if sources else []


def _other_ways(case: Case) -> Iterator[str]:
    routine, history = case.routine, case.history
    never = {traits.NOT_DUE, traits.LEFT_UNDONE, traits.ROWS_LEFT}
    is_conditional = history.task.has(cues.CONDITION)
    has_writes = any(step.side_effect for step in routine.steps)
    if case.write and (has_writes or not (is_conditional or history.task.has(cues.EACH))):
        never.add(traits.called(case.write.tool))
    if not (case.write or is_conditional or _has_cause_to_change_nothing(case)):
        never.add(traits.NO_CHANGE)
    for tally in case.traits():
        is_telling = _is_telling(routine.confirmed, tally.failed)
        if tally.trait in never and is_telling and not tally.confirmed:
            yield f"This run {tally.trait}, which none of {routine.confirmed} confirmed runs did."
    if case.write is None and not has_writes:
        made = {call.tool for call in history.calls}
        for tool in dict.fromkeys(step.tool for step in routine.steps if step.tool not in made):
            if case.tally(traits.called(tool)).confirmed == routine.confirmed >= _ENOUGH:
                yield f"All {routine.confirmed} confirmed runs called {tool}, and this one has not."


def _has_cause_to_change_nothing(case: Case) -> bool:
    """A write failed or is not on offer, or there was no row to write for."""
    history = case.history
    found_none = [read.outcome for read in history.reads[-1:]] == ["empty"]
    return (
        any(call.is_write for call in history.calls)
        or any(habit.tool not in case.tools.specs for habit in case.routine.habits)
        or (found_none and history.task.has(cues.EACH))
        or next_move(case.routine, history, case.tools).move == "nothing"
    )
