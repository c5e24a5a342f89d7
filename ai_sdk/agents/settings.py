"""What a builder collects: defaults, presets, and which values are valid."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Self

from ai_sdk.core.context import Policy
from ai_sdk.core.errors import is_amount, is_count
from ai_sdk.core.execution import PlanStep
from ai_sdk.core.records import ProtocolName
from ai_sdk.llm import LLMManager, ModelLike
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.reflection import ReflectionEngine
from ai_sdk.reflection.review import CallReview
from ai_sdk.runtime.config import Budget, SystemPrompt, ToolFilter
from ai_sdk.runtime.context_manager import ContextManager
from ai_sdk.runtime.signals import Observer
from ai_sdk.stores import StateStore
from ai_sdk.tools.signature import inspected

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager

Preset = Literal["exploratory", "focused", "production"]

_PRESET_FIELDS = ("max_iterations", "reflection_interval", "confidence_threshold", "temperature")
_PRESETS = {
    "exploratory": (15, 5, 0.6, 0.8),
    "focused": (5, 2, 0.85, 0.3),
    "production": (10, 3, 0.75, 0.7),
}
_RESERVED_PARAMS = frozenset({"model", "messages", "stream"})
_MANAGER_PARAMS = frozenset(
    {"base_url", "api_base", "api_key", "timeout", "max_retries", "num_retries", "fallbacks"}
)


@dataclass(frozen=True)
class Settings:
    name: str
    id: str | None = None
    description: str | None = None
    llm_manager: LLMManager | None = None
    provider: str | None = None
    model: ModelLike | None = None
    temperature: float | None = None
    model_params: Mapping[str, Any] = field(default_factory=dict)
    protocol: ProtocolName | None = None
    system_prompt: str | SystemPrompt = ""
    reasoning_prompt: str | None = None
    tools: tuple[Callable[..., Any], ...] = ()
    tool_filter: ToolFilter | None = None
    kept_tools: tuple[Any, ...] | None = None  # None: no tool search
    code_mode: bool = False
    skills: tuple[str | os.PathLike[str], ...] = ()
    output_type: Any = str
    max_iterations: int = 10
    budget: Budget = field(default_factory=Budget)
    preset: Preset | None = None
    memory_manager: MemoryManager | None = None
    reflection_engine: ReflectionEngine | None = None
    reflection_interval: int | None = None
    reflection_triggers: bool = True
    call_review: CallReview = True
    confidence_threshold: float = 0.7
    stop_after: int | None = None
    checks: tuple[Callable[..., Any], ...] = ()
    disabled_checks: tuple[str, ...] = ()
    steering: bool | None = None  # None: on in the text and JSON protocols
    state_store: StateStore | None = None
    context_manager: ContextManager = field(default_factory=ContextManager)
    policy: Policy | None = None
    guardrails: tuple[Any, ...] = ()  # `assemble` makes a `Guardrail` of each function
    logger: Callable[[], Observer] | None = None
    metrics: Callable[[], Observer] | None = None
    tracing: Callable[[], Observer] | None = None
    plan: tuple[PlanStep | Mapping[str, Any], ...] | None = None
    plan_approval: bool = False
    max_replans: int = 2
    explicit: frozenset[str] = frozenset()

    def set(self, **values: Any) -> Self:
        return replace(self, **values, explicit=self.explicit | values.keys())

    def with_preset_applied(self) -> Self:
        preset: dict[str, Any] = dict(
            zip(_PRESET_FIELDS, _PRESETS.get(str(self.preset), ()), strict=False)
        )
        return replace(self, **{key: preset[key] for key in preset.keys() - self.explicit})

    def problems(self) -> Iterator[str]:
        for name, (is_valid, wanted) in _RULES.items():
            if not is_valid(value := getattr(self, name)):
                yield f"{name} must be {wanted}, not {value!r:.80}."
        tokens, cost = self.budget.tokens, self.budget.cost
        if not _optional(_whole(1))(tokens):
            yield f"A budget's tokens must be a whole number above 0, not {tokens!r:.80}."
        if cost == 0 or not _optional(_between(0, math.inf))(cost):
            yield f"A budget's cost must be a number above 0, not {cost!r:.80}."
        if misplaced := _MANAGER_PARAMS & self.model_params.keys():
            yield (
                f"model_params cannot set {', '.join(sorted(misplaced))}: "
                "use LLMManager(base_url=, api_key=, timeout=, max_retries=, fallbacks=)."
            )
        if reserved := _RESERVED_PARAMS & self.model_params.keys():
            yield f"model_params cannot set {', '.join(sorted(reserved))}: the agent sets that."
        if "tools" in self.model_params and not _are_provider_tools(self.model_params["tools"]):
            yield (
                "model_params cannot set tools other than a list of the provider's own: "
                "pass functions to with_tools."
            )
        for name in ("max_tokens", "max_completion_tokens"):
            if not _optional(_of(int))(limit := self.model_params.get(name)):
                yield f"{name} must be a whole number, not {limit!r:.80}."


Test = Callable[[Any], bool]


def _optional(test: Test) -> Test:
    return lambda value: value is None or test(value)


def _of(kind: type) -> Test:
    return lambda value: isinstance(value, kind)


def _between(low: float, high: float) -> Test:
    return lambda value: (is_amount(value) or value == math.inf) and low <= value <= high


def _whole(low: int) -> Test:
    return lambda value: is_count(value, low)


def _takes(count: int) -> Test:
    def test(function: Any) -> bool:
        try:
            inspected(function, follow_wrapped=False).bind(*range(count))
        except TypeError:
            return False
        except ValueError:  # some built-ins have no signature
            pass
        return True

    return test


def _are_provider_tools(tools: Any) -> bool:
    is_list = isinstance(tools, list | tuple) and bool(tools)
    return is_list and all(isinstance(t, dict) and t.get("type") != "function" for t in tools)


def _is_memory(value: Any) -> bool:
    from ai_sdk.memory import MemoryManager  # an agent without one need not load all that

    return isinstance(value, MemoryManager)


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and value.isprintable()


_RULES: dict[str, tuple[Test, str]] = {
    "name": (_is_name, "one line of text"),
    "id": (_optional(_is_name), "one line of text"),
    "description": (_optional(_of(str)), "text"),
    "llm_manager": (_optional(_of(LLMManager)), "an LLMManager"),
    "temperature": (_optional(_between(0, 2)), "a number from 0 to 2"),
    "protocol": (lambda value: value in (None, *PROTOCOLS), "'native', 'text' or 'json'"),
    "system_prompt": (
        lambda value: isinstance(value, str) or _takes(1)(value),
        "text or a function of one argument, the context",
    ),
    "tool_filter": (_optional(_takes(2)), "a function of two arguments, the context and a tool"),
    "code_mode": (_of(bool), "True or False"),
    "reasoning_prompt": (_optional(_of(str)), "text"),
    "max_iterations": (_whole(1), "a whole number above 0"),
    "preset": (
        lambda value: value in (None, *_PRESETS),
        "'exploratory', 'focused' or 'production'",
    ),
    "memory_manager": (_optional(_is_memory), "a MemoryManager"),
    "reflection_engine": (_optional(_of(ReflectionEngine)), "a ReflectionEngine"),
    "reflection_interval": (_optional(_whole(0)), "None or a whole number from 0 up"),
    "reflection_triggers": (_of(bool), "True or False"),
    "call_review": (
        lambda value: isinstance(value, bool) or _takes(1)(value),
        "True, False or a function of one argument, a proposal",
    ),
    "confidence_threshold": (_between(0, 1), "a number from 0 to 1"),
    "stop_after": (_optional(_whole(1)), "None or a whole number above 0"),
    "checks": (lambda checks: all(map(_takes(1), checks)), "functions of one argument, a proposal"),
    "disabled_checks": (lambda codes: all(map(_is_name, codes)), "the codes of checks"),
    "steering": (_optional(_of(bool)), "True or False"),
    "state_store": (_optional(_of(StateStore)), "a state store, such as JsonlStateStore(path)"),
    "context_manager": (_of(ContextManager), "a ContextManager or a function"),
    "policy": (_optional(callable), "a function"),
    "max_replans": (_whole(0), "a whole number from 0 up"),
}
