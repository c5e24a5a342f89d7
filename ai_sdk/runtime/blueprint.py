"""An agent's settings, checked and resolved, as the loop reads them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ai_sdk.core.execution import Execution
from ai_sdk.core.messages import text_tokens
from ai_sdk.core.policy import Policy
from ai_sdk.core.records import PromptSet, ProtocolName
from ai_sdk.core.usage import Usage
from ai_sdk.llm import ModelRoute
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.hooks import Hook, Observer
from ai_sdk.runtime.output import OutputType
from ai_sdk.tools import ToolRegistry

if TYPE_CHECKING:
    from ai_sdk.runtime.compaction import ContextManager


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
class Blueprint:
    id: str
    name: str
    model: ModelRoute
    temperature: float | None
    model_params: Mapping[str, Any]
    protocol: ProtocolName | None  # None: native where the model can, else text
    system_prompt: str
    reasoning_prompt: str | None
    tools: ToolRegistry
    output: OutputType[Any] | None
    max_iterations: int
    confidence_threshold: float
    budget: Budget
    policy: Policy | None
    context_manager: ContextManager
    hooks: tuple[Hook, ...]
    observers: tuple[Observer, ...]

    @cached_property
    def prompts(self) -> dict[ProtocolName, PromptSet]:
        tools, schema = self.tools.specs, self.output.schema if self.output else None
        return {
            name: PromptSet(
                protocol=name,
                system=protocol.prompt(self.system_prompt, tools, self.reasoning_prompt, schema),
                tools=tools,
            )
            for name, protocol in PROTOCOLS.items()
        }

    @cached_property
    def prompt_tokens(self) -> dict[ProtocolName, int]:
        """What each protocol's system text and native tools take up, by estimate."""
        tokens = {name: text_tokens(prompt.system) for name, prompt in self.prompts.items()}
        tokens["native"] += sum(text_tokens(repr(spec)) for spec in self.tools.specs)
        return tokens

    def typed(self, execution: Execution[Any]) -> Execution[Any]:
        """The execution with its output, which the log keeps as text, read as the output type."""
        if self.output is None or execution.final_output is None:
            return execution
        return execution.model_copy(
            update={"final_output": self.output.parse(execution.final_output)}
        )
