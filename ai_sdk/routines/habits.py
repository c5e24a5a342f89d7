"""What the marked runs of a kind have in common: the grounds on which proposals are doubted."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from ai_sdk.core.routines import Composed, Condition, FromResult, Habit, Origin, Tally
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.traits import traits_of_run

_AGREEMENT = 0.75  # of the confirmed runs; some marks are wrong


def habits_of(runs: Sequence[Demonstration]) -> tuple[Habit, ...]:
    by_tool = defaultdict(list)
    for run in runs:
        for tool in run.written:
            by_tool[tool].append(run)
    habits = (
        _habit(tool, argument, users)
        for tool, users in by_tool.items()
        for argument in dict.fromkeys(name for run in users for name in run.written[tool])
    )
    return tuple(filter(None, habits))


def _habit(tool: str, argument: str, runs: Sequence[Demonstration]) -> Habit | None:
    origins = {run: run.written[tool].get(argument, []) for run in runs}
    confirmed = [run for run in runs if run.is_right]
    failed = [run for run in runs if not run.is_right]
    support = Counter(origin for run in confirmed for origin in origins[run])
    common = [origin for origin in support if support[origin] >= _AGREEMENT * len(confirmed)]
    # What holds for one task may be a part of that task.
    tasks = {run.history.task.text for run in confirmed if origins[run]}
    if not common or Composed() in common or (len(tasks) < 2 and len(confirmed) < 3):
        return None
    common = _strictest(common, Counter(origin for run in failed for origin in origins[run]))
    agreeing = sum(not set(common).isdisjoint(origins[run]) for run in confirmed)
    departing = sum(set(common).isdisjoint(origins[run]) for run in failed)
    return Habit(tool, argument, tuple(common), agreeing, departing)


def _strictest(origins: list[Origin], failures: Counter[Origin]) -> list[Origin]:
    """Of the ways to choose a row, those that the fewest failed runs fit as well."""
    rules = [
        origin for origin in origins if isinstance(origin, FromResult) and origin.pick != "any"
    ]
    if not rules:
        return origins
    fewest = min(failures[rule] for rule in rules)
    return [rule for rule in rules if failures[rule] == fewest]


def tallies_of(runs: Sequence[Demonstration], condition: Condition | None) -> tuple[Tally, ...]:
    counts = Counter(
        (trait, run.is_right) for run in runs for trait in traits_of_run(run, condition)
    )
    traits = sorted({trait for trait, _ in counts})
    return tuple(Tally(trait, counts[trait, True], counts[trait, False]) for trait in traits)
