"""Learns a routine from the marked runs of one kind of task."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ai_sdk.core.routines import (
    Composed,
    Condition,
    Constant,
    FromDate,
    FromResult,
    FromSchedule,
    Origin,
    Routine,
    RoutineStep,
)
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.habits import habits_of, tallies_of
from ai_sdk.routines.history import Call

_VAGUE = 0.6  # the weight of "some row", which holds wherever a rule for choosing the row does


def learn(runs: Sequence[Demonstration], example: Demonstration | None) -> Routine:
    """The steps follow `example`, and the other confirmed runs settle what it leaves open."""
    confirmed = [run for run in runs if run.is_right]
    condition = _condition(example, confirmed) if example else None
    return Routine(
        example=(example or runs[0]).history.task.text,
        steps=steps_of(example, confirmed) if example else (),
        confirmed=len(confirmed),
        failed=len(runs) - len(confirmed),
        condition=condition,
        habits=habits_of(runs),
        tallies=tallies_of(runs, condition),
    )


def typical_first(confirmed: Sequence[Demonstration]) -> list[Demonstration]:
    """Runs that wrote what most runs write come first; otherwise the order is kept."""
    counts = Counter(run.writing_tools for run in confirmed if run.writing_tools)
    return sorted(confirmed, key=lambda run: -counts[run.writing_tools])


def steps_of(example: Demonstration, confirmed: Sequence[Demonstration]) -> tuple[RoutineStep, ...]:
    steps: list[RoutineStep] = []
    positions: dict[Call | None, int] = {}
    for call in example.path:
        origins = {}
        for name in call.arguments:
            origin = _likeliest(example, call, name, confirmed)
            if isinstance(origin, FromResult):
                position = positions.get(example.source(call, name))
                origin = Composed() if position is None else replace(origin, step=position)
            elif isinstance(origin, FromSchedule):
                searches = [at for at, step in enumerate(steps) if step.tool == origin.tool]
                origin = replace(origin, step=searches[-1]) if searches else Composed()
            origins[name] = origin
        step = RoutineStep(call.tool, origins, call.arguments, call.is_write)
        same = (at for at, other in enumerate(steps) if _is_next_row(other, step))
        positions[call] = next(same, len(steps))
        if positions[call] == len(steps):
            steps.append(step)
    return tuple(steps)


def _is_next_row(first: RoutineStep, step: RoutineStep) -> bool:
    """Whether `step` only repeats `first` for another row, perhaps of a further page."""
    if not (first.for_each and step.for_each and first.tool == step.tool):
        return False
    others = (name for name, origin in step.arguments.items() if not isinstance(origin, FromResult))
    return all(first.example.get(name) == step.example[name] for name in others)


def _likeliest(
    example: Demonstration, call: Call, argument: str, confirmed: Sequence[Demonstration]
) -> Origin:
    """The origin that holds in most tasks. A "constant" that other tasks change is none."""
    candidates = example.origins[call][argument]
    tasks: dict[str, set[Origin]] = {}
    for run in confirmed:
        for other, origins in run.origins.items():
            if other.tool == call.tool and argument in origins:
                tasks.setdefault(run.history.task.text, set()).update(origins[argument])
    support = Counter(origin for origins in tasks.values() for origin in origins)

    is_repeated = sum(other.tool == call.tool for other in example.history.writes) > 1

    def weight(origin: Origin) -> tuple[float, bool]:
        pick = origin.pick if isinstance(origin, FromResult) else None
        is_fallback = isinstance(origin, Constant) and len(candidates) > 1
        share = _VAGUE if pick == "any" or is_fallback else 1
        return support[origin] * share, is_repeated and pick == "each"

    best = max(candidates, key=weight)
    if support[best] < 2 and _may_be_chance(best, call):
        return Composed()
    return Composed() if isinstance(best, Constant) and 2 * support[best] <= len(tasks) else best


def _may_be_chance(origin: Origin, call: Call) -> bool:
    """Any number is a constant, and any day is some days from today. One task proves neither."""
    if isinstance(origin, FromDate):
        return origin.anchor == "today" and not origin.count and abs(origin.days) > 1
    return isinstance(origin, Constant) and call.is_write and any(map(str.isdigit, origin.json))


def _condition(example: Demonstration, confirmed: Sequence[Demonstration]) -> Condition | None:
    """Of the conditions that explain the example, the one that explains most other runs."""
    support = Counter(condition for run in confirmed for condition in run.conditions)
    best = max(example.conditions, key=support.__getitem__, default=None)
    return best if best and 3 * support[best] >= len(confirmed) else None
