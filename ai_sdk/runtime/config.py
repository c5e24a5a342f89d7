"""An agent's settings, checked and resolved, as the loop reads them."""

from __future__ import annotations

import contextlib
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Any

from ai_sdk.core.context import Policy, RunContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.execution import Execution
from ai_sdk.core.messages import ToolSpec, text_tokens
from ai_sdk.core.records import HandedOff, PromptSet, ProtocolName
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import RunState
from ai_sdk.core.usage import Usage
from ai_sdk.llm import ModelRoute
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.context_manager import ContextManager
from ai_sdk.runtime.output import OutputType
from ai_sdk.runtime.signals import Observer
from ai_sdk.tools import Tool, ToolRegistry

SystemPrompt = Callable[[RunContext[Any]], str | Awaitable[str]]
ToolFilter = Callable[[RunContext[Any], Tool[..., Any]], bool | Awaitable[bool]]


@dataclass(frozen=True)
class Budget:
    """What a run may spend, with its reflections and children."""

    tokens: int | None = None
    cost: float | None = None

    def spent_by(self, usage: Usage) -> str | None:
        """The reason why no further model call may be made, if there is one."""
        if self.tokens is not None and usage.total_tokens >= self.tokens:
            return f"It used {usage.total_tokens:,} tokens of a budget of {self.tokens:,}."
        if self.cost is not None and (usage.cost or 0.0) >= self.cost:
            return f"It spent ${usage.cost:.4g} of a budget of ${self.cost:.4g}."
        return None


@dataclass(frozen=True, eq=False)
class AgentConfig:
    id: str
    name: str
    model: ModelRoute
    temperature: float | None
    model_params: Mapping[str, Any]
    protocol: ProtocolName | None  # None: native where the model can, else text
    system_prompt: str | SystemPrompt
    reasoning_prompt: str | None
    tools: ToolRegistry
    tool_filter: ToolFilter | None
    kept_tools: tuple[str, ...] | None  # with tool search: those on offer from the start
    output: OutputType[Any] | None
    max_iterations: int
    confidence_threshold: float
    budget: Budget
    policy: Policy | None
    context_manager: ContextManager
    hooks: tuple[Any, ...]  # of `Hook`, which is defined with the `Run` that it acts on
    observers: tuple[Observer, ...]
    memory_folder: str | None = None
    program: Callable[[Any], Awaitable[None]] | None = None  # records turns in the model's place

    @property
    def output_schema(self) -> dict[str, Any] | None:
        return self.output.schema if self.output else None

    @cached_property
    def prompt(self) -> Callable[..., PromptSet]:
        """`_prompt`, remembered: most runs and steps of an agent have the same."""
        return lru_cache(maxsize=16)(self._prompt)

    def _prompt(
        self,
        protocol: ProtocolName,
        instructions: str | None,
        names: tuple[str, ...],
        found: tuple[str, ...],
    ) -> PromptSet:
        own = self.system_prompt if isinstance(self.system_prompt, str) else instructions or ""
        tools = tuple(self._specs[name] for name in names)
        return PromptSet(
            protocol=protocol,
            system=PROTOCOLS[protocol].prompt(
                own, tools, self.reasoning_prompt, self.output_schema
            ),
            tools=tools,
            instructions=instructions,
            found=found,
        )

    def tokens_of(self, prompt: PromptSet) -> int:
        """What the system text and the native tools take up, by estimate."""
        native = prompt.tools if prompt.protocol == "native" else ()
        return text_tokens(prompt.system) + sum(self._tool_tokens[spec.name] for spec in native)

    @cached_property
    def _specs(self) -> dict[str, ToolSpec]:
        return {spec.name: spec for spec in self.tools.specs}

    @cached_property
    def _tool_tokens(self) -> dict[str, int]:
        return {name: text_tokens(repr(spec)) for name, spec in self._specs.items()}

    def execution_of(self, run: RunState) -> Execution[Any]:
        """A stored run. A child's output, or one of an older type, stays text."""
        execution = execution_of(run)
        with contextlib.suppress(ValueError):
            output = reduce(AgentConfig.after, run.handoffs, self).output
            if output and execution.final_output is not None:
                typed = output.parse(execution.final_output)
                return execution.model_copy(update={"final_output": typed})
        return execution

    def after(self, handoff: HandedOff) -> AgentConfig:
        """The agent that takes over from this one, with what of this one goes on to hold."""
        tool = self.tools.get(handoff.tool)
        if tool is None or not isinstance(tool.func, Handoff):
            raise ConfigurationError(
                f"The run was handed to {handoff.agent_name}, but {self.name} no longer has the "
                f"handoff {handoff.tool}."
            )
        receiver = tool.func.receiver
        return replace(
            receiver,
            output=receiver.output or self.output,
            max_iterations=min(self.max_iterations, handoff.step + receiver.max_iterations),
            hooks=(*receiver.hooks, *filter(None, (hook.for_handoff() for hook in self.hooks))),
        )


@dataclass(frozen=True, eq=False)
class Handoff:
    """The function of a tool that passes the conversation on."""

    receiver: AgentConfig
    stay: bool = False

    async def __call__(self) -> str:
        return f"The conversation is now with {self.receiver.name}. Go on as that agent."

    def record(self, step: int, tool: str) -> HandedOff:
        name, threshold = self.receiver.name, self.receiver.confidence_threshold
        return HandedOff(
            step=step, tool=tool, agent_name=name, confidence_threshold=threshold, stay=self.stay
        )


class ProgramTool(Tool[..., Any]):
    """A tool that runs a program, each of whose calls meets the checks, policy and judge."""
