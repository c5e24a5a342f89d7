"""The builders, whose `with_*` methods collect an agent's settings."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from ai_sdk.agents.agent import Agent
from ai_sdk.agents.assembly import assemble
from ai_sdk.agents.settings import Preset, Settings
from ai_sdk.core.context import Policy
from ai_sdk.core.records import ProtocolName
from ai_sdk.llm import LLMManager, ModelLike
from ai_sdk.observe import log_observer, metrics_observer, tracing_observer
from ai_sdk.reflection import ReflectionEngine
from ai_sdk.reflection.review import CallReview
from ai_sdk.runtime.config import AgentConfig, Budget, SystemPrompt, ToolFilter
from ai_sdk.runtime.context_manager import ContextManager, Shrink
from ai_sdk.safety.guardrails import Check, Guardrail
from ai_sdk.stores import StateStore

if TYPE_CHECKING:
    from opentelemetry.trace import TracerProvider
    from prometheus_client import CollectorRegistry
    from typing_extensions import TypeForm

    from ai_sdk.memory import MemoryManager

T = TypeVar("T")
U = TypeVar("U")


class Builder(Generic[T]):
    """What all builders share. Each `with_*` returns a new builder and leaves this one as it is."""

    def __init__(self, name: str) -> None:
        self._settings = Settings(name)

    def build(self) -> Agent[T]:
        """The agent, or a `ConfigurationError` that names every invalid setting."""
        settings = self._settings
        return Agent(self._assemble(settings.with_preset_applied()), settings, self)

    def _assemble(self, settings: Settings) -> AgentConfig:
        return assemble(settings, ())

    def _with(self, **values: Any) -> Self:
        builder = copy.copy(self)
        builder._settings = self._settings.set(**values)
        return builder

    def with_id(self, id: str) -> Self:
        """The id in records and logs. By default it is the name."""
        return self._with(id=id)

    def with_description(self, description: str) -> Self:
        """What a coordinator is told about this agent when it is a tool."""
        return self._with(description=description)

    def with_llm_manager(self, manager: LLMManager) -> Self:
        """The server, key, retries, fallbacks and concurrency limit for model calls."""
        return self._with(llm_manager=manager)

    def with_provider(self, provider: str) -> Self:
        """The provider of a model that is named without one."""
        return self._with(provider=provider)

    def with_model(self, model: ModelLike) -> Self:
        """A name such as `"openai/gpt-6.2-sol"` or `"local/<hub id>"`, a `Model`, or a back end."""
        return self._with(model=model)

    def with_temperature(self, temperature: float | None) -> Self:
        """From 0 to 2. By default none is sent."""
        return self._with(temperature=temperature)

    def with_model_params(self, **params: Any) -> Self:
        """Further parameters for each step's request, such as `max_tokens`. Calls add up."""
        builder = (
            self.with_temperature(params.pop("temperature")) if "temperature" in params else self
        )
        return builder._with(model_params={**self._settings.model_params, **copy.deepcopy(params)})

    def with_protocol(self, protocol: ProtocolName) -> Self:
        """How tools are called. By default `"native"`, or `"text"` where the model cannot."""
        return self._with(protocol=protocol)

    def with_system_prompt(self, prompt: str | SystemPrompt) -> Self:
        """Who the agent is and what it must keep to: text, or a function of a `RunContext`."""
        return self._with(system_prompt=prompt)

    def with_reasoning_prompt(self, template: str) -> Self:
        """Your own instructions on how to reason and call tools."""
        return self._with(reasoning_prompt=template)

    def with_tools(self, *tools: Callable[..., Any] | Iterable[Callable[..., Any]]) -> Self:
        """Add tools or plain functions, singly or in lists."""
        return self._with(tools=(*self._settings.tools, *_flattened(tools)))

    def with_tool_filter(self, allows: ToolFilter | None) -> Self:
        """Before each step, `allows(context, tool)` says which tools are offered and can run."""
        return self._with(tool_filter=allows)

    def with_tool_search(self, keep: str | Iterable[str | Callable[..., Any]] = ()) -> Self:
        """Offer only the tools named in `keep`, and `find_tools`, which adds what it finds."""
        return self._with(kept_tools=tuple(_flattened([keep])))

    def with_code_mode(self, enabled: bool = True) -> Self:
        """Add the tool `run_code`: sandboxed Python, in which each other tool is a function."""
        return self._with(code_mode=enabled)

    def with_skills(self, *folders: str | os.PathLike[str]) -> Self:
        """List the Agent Skills in these folders in the prompt, and add the tool `load_skill`."""
        return self._with(skills=(*self._settings.skills, *_flattened(folders)))

    def with_max_iterations(self, steps: int) -> Self:
        """The most model turns in a run; 10 by default."""
        return self._with(max_iterations=steps)

    def with_budget(self, tokens: int | None = None, cost: float | None = None) -> Self:
        """Make no further model call once a run has used this many tokens, or dollars."""
        earlier = self._settings.budget
        tokens = earlier.tokens if tokens is None else tokens
        return self._with(budget=Budget(tokens, earlier.cost if cost is None else cost))

    def with_preset(self, preset: Preset) -> Self:
        """Iterations, interval, threshold and temperature, wherever they are not set explicitly."""
        return self._with(preset=preset)

    def with_memory_manager(self, memory: MemoryManager | None) -> Self:
        """Recall similar runs into the prompt, and remember each finished run."""
        return self._with(memory_manager=memory)

    def with_reflection_engine(self, engine: ReflectionEngine) -> Self:
        """The judge's model and criteria. By default the agent's own model judges."""
        return self._with(reflection_engine=engine)

    def with_reflection_interval(self, steps: int | None) -> Self:
        """Reflect every so many steps. `None` leaves only the triggers; 0 makes no judge call."""
        return self._with(reflection_interval=steps)

    def with_reflection_triggers(self, enabled: bool = True) -> Self:
        """Whether an error, a stall or a doubtful call sets off a reflection."""
        return self._with(reflection_triggers=enabled)

    def with_call_review(self, when: CallReview = True) -> Self:
        """Which calls the judge reads before they run, though no check doubts them.

        `True`, the default, means every write except those of the built-in file, bash, Python and
        note tools. `False` means none. A function from the `Proposal` to a bool decides for itself.
        """
        return self._with(call_review=when)

    def with_confidence_threshold(self, threshold: float, stop_after: int | None = None) -> Self:
        """The confidence that an answer or a call with an effect needs; 0.7 by default.

        0 switches the gate off. With `stop_after`, that many steps in a row below the
        threshold end the run `low_confidence`.
        """
        return self._with(confidence_threshold=threshold, stop_after=stop_after)

    def with_checks(self, *checks: Callable[..., Any] | Iterable[Callable[..., Any]]) -> Self:
        """Add checks: functions from a `Proposal` to a `Doubt`, several, or `None`."""
        return self._with(checks=(*self._settings.checks, *_flattened(checks)))

    def without_checks(self, *codes: str | Iterable[str]) -> Self:
        """Switch off built-in checks by their codes."""
        return self._with(disabled_checks=(*self._settings.disabled_checks, *_flattened(codes)))

    def with_steering(self, enabled: bool = True) -> Self:
        """Spell out next steps for a small model. By default on in the text and JSON protocols."""
        return self._with(steering=enabled)

    def with_state_store(self, store: StateStore | None) -> Self:
        """Keep sessions, so that they go on over turns, crashes and approvals."""
        return self._with(state_store=store)

    def with_context_manager(self, manager: ContextManager | Shrink) -> Self:
        """How a long conversation is shortened. A function stands for `ContextManager(shrink=)`."""
        return self._with(
            context_manager=ContextManager(shrink=manager) if callable(manager) else manager
        )

    def with_policy(self, policy: Policy | None) -> Self:
        """Allow, deny or ask about each tool call, the sub-agents' too."""
        return self._with(policy=policy)

    def with_guardrails(self, *guardrails: Guardrail | Check | Iterable[Guardrail | Check]) -> Self:
        """Add guardrails. A plain function checks input, tool results and output."""
        return self._with(guardrails=(*self._settings.guardrails, *_flattened(guardrails)))

    def with_logger(self, logger: Any = None, include_content: bool = False) -> Self:
        """Log events, by default to structlog, and without prompt or tool text."""
        return self._with(logger=partial(log_observer, logger, include_content))

    def with_metrics(self, registry: CollectorRegistry | None = None) -> Self:
        """Count runs in a Prometheus registry, by default the global one."""
        return self._with(metrics=partial(metrics_observer, registry))

    def with_tracing(
        self, tracer_provider: TracerProvider | None = None, include_content: bool = False
    ) -> Self:
        """Make OpenTelemetry spans, by default with the global provider and without content."""
        return self._with(tracing=partial(tracing_observer, tracer_provider, include_content))


class ReactAgentBuilder(Builder[T]):
    """Builds an agent that reflects on its work and is held to a confidence threshold."""

    def __init__(self: ReactAgentBuilder[str], name: str) -> None:
        super().__init__(name)

    def with_output_type(self, output_type: TypeForm[U]) -> ReactAgentBuilder[U]:
        """Have the answer validated as this type; what does not fit goes back to the model."""
        return self._with(output_type=output_type)  # type: ignore[return-value]


class AgentBuilder(Builder[T]):
    """Builds an agent without reflection or a gate. Its steps still have a confidence."""

    def __init__(self: AgentBuilder[str], name: str = "agent") -> None:
        super().__init__(name)

    def with_output_type(self, output_type: TypeForm[U]) -> AgentBuilder[U]:
        """Have the answer validated as this type; what does not fit goes back to the model."""
        return self._with(output_type=output_type)  # type: ignore[return-value]

    def _assemble(self, settings: Settings) -> AgentConfig:
        problems = (
            f"An AgentBuilder has no reflection or gate; for {name}, use ReactAgentBuilder."
            for name in sorted(settings.explicit)
            if name.startswith(("reflection_", "confidence_", "call_review"))
            and getattr(settings, name)
        )
        return assemble(replace(settings, reflection_interval=0, confidence_threshold=0), problems)


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        if isinstance(item, Mapping):
            yield from item.values()
        elif isinstance(item, Iterable) and not isinstance(item, str) and not callable(item):
            yield from item
        else:
            yield item
