"""What can be said of a run apart from its values, so that runs of one kind can be compared.

A trait reads as the end of a sentence that begins "This run".
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from ai_sdk.core.routines import Condition, FromResult, Origin
from ai_sdk.routines.conditions import test
from ai_sdk.routines.demonstration import Demonstration
from ai_sdk.routines.history import Call, History

NO_CHANGE = "answered without changing anything"
NOT_DUE = "made a change although the task's condition was not met"
LEFT_UNDONE = "changed nothing although the task's condition was met"
ROWS_LEFT = "left out some of the rows that fit the task"


def called(tool: str) -> str:
    return f"called {tool}"


@lru_cache(512)
def traits_of_run(run: Demonstration, condition: Condition | None) -> frozenset[str]:
    traits = {called(call.tool) for call in run.origins}
    for call in run.origins:
        traits.update(traits_of_write(run, call, condition) if call.is_write else ())
    return frozenset(traits.union(traits_of_ending(run, condition)))


def traits_of_write(run: Demonstration, call: Call, condition: Condition | None) -> Iterator[str]:
    before = run.history.before(call)
    yield called(call.tool)
    if not before.reads:
        yield f"{called(call.tool)} without a look-up"
    if _is_met(condition, before) is False:
        yield NOT_DUE
    yield from _arguments(run, call)


def traits_of_ending(run: Demonstration, condition: Condition | None) -> Iterator[str]:
    history = run.history
    if run.written:
        yield f"made its changes with only {' and '.join(sorted(run.written))}"
        yield f"made {'one change' if len(history.writes) == 1 else 'several changes'}"
        if run.leaves_rows_out:
            yield ROWS_LEFT
    elif (is_met := _is_met(condition, history)) is not None:
        yield LEFT_UNDONE if is_met else "changed nothing, as the task's condition was not met"
    else:
        yield NO_CHANGE
        if any(call.is_write for call in history.calls):
            yield "answered after a change had failed"
        for read in history.reads[-1:]:
            yield f"answered after {read.tool} found {'it' if read.outcome == 'ok' else 'nothing'}"
            names = ", ".join(f"`{name}`" for name in sorted(read.arguments)) or "its defaults"
            yield f"answered after it {called(read.tool)} with only {names}"
            yield from (f"answered after it {trait}" for trait in _arguments(run, read))


def _arguments(run: Demonstration, call: Call) -> Iterator[str]:
    for name, origins in run.origins.get(call, {}).items():
        yield f"{called(call.tool)} with `{name}` being {_in_short(origins[0])}"


def _in_short(origin: Origin) -> str:
    vague = replace(origin, pick="any", where=()) if isinstance(origin, FromResult) else origin
    return str(vague)[:120]


def _is_met(condition: Condition | None, history: History) -> bool | None:
    finding = test(condition, history) if condition else None
    return finding.outcome == condition.writes_if if condition and finding else None
