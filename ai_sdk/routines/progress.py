"""How far a run has come along its routine, and what is to be done next."""

import re
from dataclasses import dataclass
from typing import Literal

from ai_sdk.core.routines import FromResult, FromSchedule, Routine, RoutineStep
from ai_sdk.routines import cues
from ai_sdk.routines.conditions import Finding, test
from ai_sdk.routines.filled_call import FilledCall
from ai_sdk.routines.filling import Filler
from ai_sdk.routines.history import Call, History
from ai_sdk.routines.task import Task
from ai_sdk.routines.text import as_text
from ai_sdk.routines.toolset import Toolset

_NO_ROW = "No row of the result fits the task."


@dataclass(frozen=True)
class Next:
    """What the routine has the run do.

    Attributes:
        move: `call`; `answer`, as all is done; `nothing`, as the condition fails or no row fits;
            `unknown`, as the run has left the routine, or is in a case that it does not cover.
        facts: How the condition came out, in a sentence.
        is_conditional: The call writes, and the model must see for itself whether it is due.
    """

    move: Literal["call", "answer", "nothing", "unknown"]
    call: FilledCall | None = None
    facts: str = ""
    is_conditional: bool = False


def next_move(routine: Routine, history: History, tools: Toolset) -> Next:
    """Matches the run's calls to the routine's steps, up to the first step that is not done."""
    if {call.tool for call in history.writes} - {step.tool for step in routine.steps}:
        return Next("unknown")
    filler = Filler(routine, history, tools)
    made: dict[int, Call] = {}
    unmatched = [call for call in history.calls if call.worked]
    condition = filler.condition
    decision = condition_position(routine, history.task)
    has_decided = len(history.writes) > sum(step.side_effect for step in routine.steps[:decision])
    for position, step in enumerate(routine.steps):
        finding = None
        is_open = decision is not None and position >= decision and not has_decided
        if condition and is_open:
            finding = test(condition, History(history.task, list(made.values())))
            is_other_case = finding and finding.outcome != condition.writes_if
            # The other case is likely to need the same look-ups, such as an address.
            if finding and is_other_case and (step.side_effect or not _has_branches(history.task)):
                return _other_case(history, finding.facts)
        if any(routine.steps[source].for_each for source in _sources(step)):
            return Next("unknown")  # several calls for each row are the model's to arrange
        wanted, missing = filler.calls(step, made), []
        if not wanted and not step.for_each:
            return Next("unknown") if history.writes else Next("nothing", facts=_NO_ROW)
        for call in wanted:
            if match := _take(call, step, history.task, unmatched, is_one=len(wanted) == 1):
                made[position] = match
                filler.learn_from(step, match)
            else:
                missing.append(call)
        if missing:
            return _call(missing[0], history, filler, finding, is_open and step.side_effect)
        if step.for_each and any(call.open.keys() & _row_arguments(step) for call in wanted):
            return Next("unknown")  # the model chose the rows, and only it knows if any are left
        if step.for_each and (more := _further_page(step, made, history, filler, tools)):
            return Next("call", more)
    return _ending(routine, history)


def condition_position(routine: Routine, task: Task) -> int | None:
    """The first step that may depend on a condition. A write before its look-up does not."""
    writes = [position for position, step in enumerate(routine.steps) if step.side_effect]
    look_ups = set(range(max(writes, default=0))).difference(writes)
    # A look-up that feeds no other step hints at a condition, in any language.
    if tested := look_ups.difference(*map(_sources, routine.steps)):
        return max(tested) + 1
    if not (writes and task.has(cues.CONDITION)):
        return None
    return next(position for position in writes if position >= min(look_ups, default=0))


def _call(
    call: FilledCall, history: History, filler: Filler, finding: Finding | None, may_depend: bool
) -> Next:
    look_up = filler.look_up_for(call)
    if look_up and not any(look_up.is_made_by(other, history.task) for other in history.calls):
        return Next("call", look_up)
    if any(call.is_made_by(other, history.task) for other in history.calls):
        return Next("unknown")  # it was refused, or would repeat a write
    if finding:
        return Next("call", call, finding.facts)
    return Next("call", call, is_conditional=may_depend)


def _sources(step: RoutineStep) -> set[int]:
    origins = step.arguments.values()
    return {origin.step for origin in origins if isinstance(origin, FromResult | FromSchedule)}


def _row_arguments(step: RoutineStep) -> set[str]:
    return {name for name, origin in step.arguments.items() if isinstance(origin, FromResult)}


def _other_case(history: History, facts: str) -> Next:
    if _has_branches(history.task):
        return Next("unknown", facts=f"{facts} Do what the task asks for in this case.")
    return Next("answer" if history.writes else "nothing", facts=facts)


def _has_branches(task: Task) -> bool:
    """In "Check for X. If not, do Y", the second sentence is the only case."""
    cases = sum(word in cues.CONDITION or word in cues.OTHERWISE for word in task.stems)
    return task.has(cues.OTHERWISE) and (task.has(cues.THEN) or cases > 1 + task.has(cues.CHECK))


def _ending(routine: Routine, history: History) -> Next:
    if any(step.side_effect for step in routine.steps):
        return Next("answer") if history.writes else Next("nothing", facts=_NO_ROW)
    finding = test(routine.condition, history) if routine.condition else None
    if finding and routine.condition and finding.outcome != routine.condition.writes_if:
        return _other_case(history, finding.facts)
    return Next("unknown", facts=finding.facts if finding else "")


def _take(
    wanted: FilledCall, step: RoutineStep, task: Task, calls: list[Call], is_one: bool
) -> Call | None:
    """Removes and gives the call that made this step.

    A write counts however it was made, since to make it again would do harm. A look-up that
    differs counts once the model has insisted on it.
    """
    same_tool = [call for call in calls if call.tool == wanted.tool]
    fitting = (call for call in same_tool if wanted.is_made_by(call, task))
    made = min(fitting, key=lambda call: call.outcome != "ok", default=None)
    if made is None and step.for_each:
        rows = _row_arguments(step) & wanted.arguments.keys()
        row = {as_text(wanted.arguments[name]) for name in rows}
        made = next((call for call in same_tool if row <= call.values), None)
    elif made is None and is_one and len(same_tool) > (not step.side_effect):
        made = same_tool[0] if step.side_effect else same_tool[-1]
    if made:
        calls.remove(made)
    return made


def _further_page(
    step: RoutineStep, made: dict[int, Call], history: History, filler: Filler, tools: Toolset
) -> FilledCall | None:
    """A search that gave as many rows as it says it can is made again, once those are done."""
    for position in _sources(step) if step.side_effect else ():
        search = [call for call in history.calls if call.is_like(made[position])][-1]
        done = history.writes
        for call in filler.calls(step, made | {position: search}):
            if not _take(call, step, history.task, done, is_one=False):
                return call
        is_full = re.search(rf"\b{len(search.rows)}\b", tools.description(search.tool))
        if is_full and len(search.rows) > 1 and history.before(search).writes != history.writes:
            return FilledCall(search.tool, search.arguments)
    return None
