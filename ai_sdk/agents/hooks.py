"""Which hooks an agent has, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ai_sdk.agents.plans import WorkerHook
from ai_sdk.agents.settings import Settings
from ai_sdk.checks import Check, ChecksHook
from ai_sdk.checks.confidence import PROGRESS_CODES
from ai_sdk.checks.rules import BUILT_IN_CHECKS
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.reflection import GateHook, Judge, ReviewHook
from ai_sdk.runtime.run import Hook
from ai_sdk.safety import GuardrailHook
from ai_sdk.steering import Steering

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager


def hooks_for(settings: Settings, judge: Judge) -> Iterator[Hook]:
    steering, interval = Steering(settings.steering), settings.reflection_interval
    if settings.guardrails:
        yield GuardrailHook.of(settings.guardrails)
    built_in: tuple[Check, ...] = (*BUILT_IN_CHECKS, *steering.checks)
    if settings.disabled_checks:
        _require_known_codes(settings, built_in)
    if settings.memory_manager is not None:  # loaded only now, as it is a tenth of the start
        from ai_sdk.memory import memory_hooks
        from ai_sdk.programs.tools import OfferRoutines
        from ai_sdk.routines import routine_departure

        yield from memory_hooks(settings.memory_manager)
        yield OfferRoutines()
        built_in += (routine_departure,)
    checks = ChecksHook(built_in, settings.checks, frozenset(settings.disabled_checks))
    yield checks
    if interval != 0:
        memory = settings.memory_manager
        yield ReviewHook(
            judge=judge,
            interval=interval,
            has_triggers=settings.reflection_triggers,
            direction=steering.direction,
            checks=checks,
            call_review=False if _judges_own_script(settings) else settings.call_review,
            notes=None if memory is None else partial(_notes_for_the_judge, memory),
        )
    yield GateHook(stop_after=settings.stop_after, direction=steering.direction)


async def _notes_for_the_judge(
    memory: "MemoryManager", tools: Sequence[str], scope: str | None
) -> list[str]:
    """Return the notes that hold for every user, and what reviewers said of runs with `tools`."""
    shared = [note.text for note in await memory._shared_notes()]
    given = [it.feedback for it in await memory._review_notes(tools, scope) if it.feedback]
    return shared + [
        f"A reviewer said of a {'right' if it.success else 'wrong'} run: {it.note}" for it in given
    ]


def _judges_own_script(settings: Settings) -> bool:
    """A script that was written for the agent has no turns for reviews of undoubted calls."""
    judge = getattr(settings.reflection_engine, "model", None)
    is_own = judge is None or judge is settings.model
    return is_own and getattr(settings.model, "is_scripted", False)


def hooks_for_plan_steps(planner_hooks: Iterable[Hook]) -> Iterator[Hook]:
    """A step inherits the application's checks for its calls; its answer is not the planner's."""
    for hook in planner_hooks:
        if isinstance(hook, ChecksHook):
            yield replace(hook, own=())
        elif isinstance(hook, ReviewHook) or hook.joins_plan_steps:
            yield hook
        elif isinstance(hook, GateHook):
            yield from (hook, WorkerHook(hook.direction))


def _require_known_codes(settings: Settings, built_in: Iterable[Check]) -> None:
    """An application's own checks may give any code, so with those every code is accepted."""
    from ai_sdk.routines import routine_departure

    known = [*(check.__name__ for check in (*built_in, routine_departure)), *PROGRESS_CODES]
    unknown = [code for code in settings.disabled_checks if code not in known]
    if unknown and not settings.checks:
        raise ConfigurationError(
            f"No check has the code {unknown[0]!r:.80}. The codes are: {', '.join(known)}."
        )
