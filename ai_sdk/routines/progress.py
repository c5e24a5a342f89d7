"""How far a run has come along its routine, and what is to be done next."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ai_sdk.core.routines import Condition, FromResult, Routine, RoutineStep
from ai_sdk.routines import cues
from ai_sdk.routines.conditions import test
from ai_sdk.routines.filling import FilledCall, Filler
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.text import Task
from ai_sdk.routines.toolset import Toolset

_NO_ROW = "No row of the result fits the task."


@dataclass(frozen=True)
class Next:
    """What the routine has the run do.

    Attributes:
        move: `call`; `answer`, as all is done; `nothing`, as the condition fails or no row fits;
            `unknown`, as the run has left the routine, or is in a case that it does not cover.
        facts: How the condition came out, in a sentence.
        is_conditional: The calls write, and the model must see for itself whether they are due.
    """

    move: Literal["call", "answer", "nothing", "unknown"]
    calls: Sequence[FilledCall] = ()
    facts: str = ""
    is_conditional: bool = False


def next_move(routine: Routine, history: History, tools: Toolset) -> Next:
    if {call.tool for call in history.writes} - {step.tool for step in routine.steps}:
        return Next("unknown")
    filler = Filler(routine, history, tools)
    sources: dict[int, Call] = {}
    unmatched = [call for call in history.calls if call.worked]
    facts, tested = "", _tested_look_ups(routine)
    for position, step in enumerate(routine.steps):
        is_settled = step.side_effect or (tested and position > max(tested))
        if routine.condition and is_settled and not history.writes:
            seen = History(history.task, list(sources.values()))
            if finding := test(routine.condition, seen):
                facts = finding.facts
                if finding.outcome != routine.condition.writes_if:
                    return _other_case(routine.condition, history.task, facts)
        wanted = filler.calls(step, sources)
        if not wanted and not step.for_each:
            return Next("unknown") if history.writes else Next("nothing", facts=_NO_ROW)
        missing = []
        for call in wanted:
            if made := _take(call, step, history.task, unmatched, is_one=len(wanted) == 1):
                sources[position] = made
                filler.learn_from(step, made)
            else:
                missing.append(call)
        if missing:
            was_refused = any(
                missing[0].is_made_by(call, history.task)
                for call in history.calls
                if not call.worked
            )
            may_depend = step.side_effect and (tested or history.task.has(cues.CONDITION))
            is_due = facts or history.writes or not may_depend
            return Next("unknown") if was_refused else Next("call", missing, facts, not is_due)
        if step.for_each and (more := _further_page(step, sources, history, filler, tools)):
            return more
    return _ending(routine, history)


def _tested_look_ups(routine: Routine) -> set[int]:
    """The steps that feed no other. In any language, they hint at a condition."""
    origins = (origin for step in routine.steps for origin in step.arguments.values())
    feeding = {origin.step for origin in origins if isinstance(origin, FromResult)}
    return {at for at, step in enumerate(routine.steps) if not step.side_effect} - feeding


def _other_case(condition: Condition, task: Task, facts: str) -> Next:
    """After a search, "if not" only says which outcome calls for the writes."""
    said = [cue for cue in cues.OTHERWISE if task.quotes(cue)]
    has_branches = said and (condition.test != "found" or task.quotes(cues.THEN))
    return Next("unknown" if has_branches else "nothing", facts=facts)


def _ending(routine: Routine, history: History) -> Next:
    if any(step.side_effect for step in routine.steps):
        return Next("answer") if history.writes else Next("nothing", facts=_NO_ROW)
    finding = test(routine.condition, history) if routine.condition else None
    if finding and routine.condition and finding.outcome != routine.condition.writes_if:
        return _other_case(routine.condition, history.task, finding.facts)
    return Next("unknown", facts=finding.facts if finding else "")


def _take(
    wanted: FilledCall, step: RoutineStep, task: Task, calls: list[Call], is_one: bool
) -> Call | None:
    """Removes and gives the call that made this step.

    A write counts however it was made, since to make it again would do harm. A look-up that
    differs counts once the model has insisted on it.
    """
    same_tool = [call for call in calls if call.tool == wanted.tool]
    made = next((call for call in same_tool if wanted.is_made_by(call, task)), None)
    if made is None and step.for_each:
        rows = [name for name, origin in step.arguments.items() if isinstance(origin, FromResult)]
        row = {name: wanted.arguments.get(name) for name in rows}.items()
        made = next((call for call in same_tool if row <= call.arguments.items()), None)
    elif made is None and is_one and len(same_tool) > (not step.side_effect):
        made = same_tool[0] if step.side_effect else same_tool[-1]
    if made:
        calls.remove(made)
    return made


def _further_page(
    step: RoutineStep,
    sources: dict[int, Call],
    history: History,
    filler: Filler,
    tools: Toolset,
) -> Next | None:
    """A search that gave as many rows as it says it can is made again, once those are done."""
    origin = next(
        o for o in step.arguments.values() if isinstance(o, FromResult) and o.pick == "each"
    )
    first = sources[origin.step]
    latest = [call for call in history.calls if call.is_like(first)][-1]
    done = history.writes[:]
    calls = filler.calls(step, {**sources, origin.step: latest})
    if missing := [
        call for call in calls if not _take(call, step, history.task, done, is_one=False)
    ]:
        return Next("call", missing) if step.side_effect else None
    is_full = re.search(rf"\b{len(latest.rows)}\b", tools.description(first.tool))
    has_written_since = any(call.is_write for call in history.calls[history.calls.index(latest) :])
    if is_full and has_written_since:
        return Next("call", [FilledCall(first.tool, first.arguments)])
    return None
