"""Which hooks an agent has, and in what order."""

from collections.abc import Iterable, Iterator

from ai_sdk.agents.settings import Settings
from ai_sdk.memory import memory_hooks
from ai_sdk.reflection import ConfidenceHook, Judge, ReflectionHook
from ai_sdk.runtime.hooks import Hook
from ai_sdk.safety import GuardrailHook


def hooks_for(settings: Settings, judge: Judge) -> Iterator[Hook]:
    if settings.guardrails:
        yield GuardrailHook.of(settings.guardrails)
    if settings.memory_manager is not None:
        yield from memory_hooks(settings.memory_manager)
    yield ConfidenceHook()
    interval = settings.reflection_interval
    if interval != 0 or settings.confidence_threshold:
        yield ReflectionHook(
            judge if interval != 0 else None, interval, settings.reflection_triggers
        )


def hooks_for_plan_steps(planner_hooks: Iterable[Hook]) -> list[Hook]:
    return [hook for hook in planner_hooks if isinstance(hook, ConfidenceHook | ReflectionHook)]
