"""An agent's settings, checked and resolved, as the loop reads them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ai_sdk.core.policy import Policy
from ai_sdk.core.records import ProtocolName
from ai_sdk.core.usage import Usage
from ai_sdk.llm import ModelRoute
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
