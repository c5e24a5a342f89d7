"""Where the arguments of confirmed runs came from, and the check that a new run does likewise.

    In 3 confirmed runs `order_id` was `id` from find_orders. Here it is `invoice` from find_orders.

That takes three confirmed runs, or two if a run that departed likewise was marked wrong.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ai_sdk.checks import Proposal
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.routines import Habit, Origin, Routine, RoutineStep
from ai_sdk.routines.transcript import Call, Transcript, calls_in, leaves, stands_in

_TASK, _UNKNOWN = Origin("task"), Origin("unknown")
_ENOUGH = 3
_AGREEMENT = 0.75  # so that one mistaken mark seldom matters
_SHORTEST = 3  # characters; a shorter value stands in many fields by chance

_Origins = dict[tuple[str, str], list[Origin]]  # by tool and argument


def routine_departure(proposal: Proposal[Any]) -> Iterator[Doubt]:
    """Doubt a write whose argument is from another tool or field than in the confirmed runs."""
    recalled = proposal.evidence.recalled
    habits = recalled.routine.habits if recalled and recalled.routine else ()
    for habit in habits:
        if habit.tool != proposal.tool or habit.confirmed + bool(habit.failed) < _ENOUGH:
            continue
        calls = calls_in(proposal.traces, ())
        origins = origins_of(proposal.arguments.get(habit.argument), proposal.task, calls)
        if _departs(origins, habit.origins):
            usual = f"In {habit.confirmed} confirmed runs `{habit.argument}` was {habit.origins[0]}"
            yield Doubt("routine_departure", f"{usual}. Here it is {origins[0]}.", 0.5)


def routine_of(confirmed: Sequence[Transcript], failed: Sequence[Transcript]) -> Routine:
    """Return what the marked runs of a kind have to teach. Its steps follow the first."""
    habits = tuple(_habits(confirmed, failed))
    first = confirmed[0]
    return Routine(first.task, steps_of(first), len(confirmed), len(failed), habits=habits)


@lru_cache(256)
def steps_of(run: Transcript) -> tuple[RoutineStep, ...]:
    """Return a run's path, in which the calls that it made for each row are one step."""
    steps: dict[str, RoutineStep] = {}
    for call in run.path:
        origins = {
            name: origins_of(value, run.task, run.before(call))[0]
            for name, value in call.arguments.items()
        }
        step = RoutineStep(call.tool, origins, call.arguments, call.is_write)
        is_from_a_row = any(origin.kind == "result" for origin in origins.values())
        key = str(step) if is_from_a_row else call.key
        steps[key] = replace(steps[key], for_each=True) if key in steps else step
    return tuple(steps.values())


def origins_of(value: Any, task: str, calls: Sequence[Call]) -> list[Origin]:
    """Return each place where `value` stands. A result that only repeats an argument is none."""
    texts = [text.casefold() for _, text in leaves(value)]
    if len(texts) != 1:
        return [_UNKNOWN]
    if stands_in(text := texts[0], task):
        return [_TASK]
    origins = []
    for call in calls:
        is_echo = any(text == sent.casefold() for _, sent in leaves(call.arguments))
        if call.outcome == "ok" and len(text) >= _SHORTEST and not is_echo:
            is_in_prose = isinstance(call.data, str) and stands_in(text, call.data)
            names = [""] if is_in_prose else call.fields.get(text, [])
            origins += [Origin("result", call.tool, name or None) for name in names]
    return list(dict.fromkeys(origins)) or [_UNKNOWN]


def _departs(origins: Sequence[Origin], usual: Sequence[Origin]) -> bool:
    """A value that the user gave is no departure, and one without a source has its own check."""
    return origins[0].kind == "result" and set(origins).isdisjoint(usual)


def _habits(confirmed: Sequence[Transcript], failed: Sequence[Transcript]) -> Iterator[Habit]:
    by_argument = defaultdict(list)
    for run in confirmed:
        for key, origins in _written(run).items():
            by_argument[key].append(origins)
    for key, each_run in by_argument.items():
        counts = Counter(each for origins in each_run for each in origins if each.kind == "result")
        agreeing = max(counts.values(), default=0)
        if agreeing > 1 and agreeing >= _AGREEMENT * len(each_run):
            usual = tuple(origin for origin, _ in counts.most_common())
            departed = sum(_departs(_written(run).get(key, [_UNKNOWN]), usual) for run in failed)
            yield Habit(*key, usual, agreeing, departed)


@lru_cache(512)
def _written(run: Transcript) -> _Origins:
    """Return the origins of the arguments of the run's first write with each tool."""
    firsts = {call.tool: call for call in reversed(run.writes)}
    return {
        (tool, name): origins_of(value, run.task, run.before(call))
        for tool, call in firsts.items()
        for name, value in call.arguments.items()
    }
