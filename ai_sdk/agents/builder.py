"""The builders of agents that call their tools themselves."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

from ai_sdk.agents.agent import Builder
from ai_sdk.agents.assembly import assemble
from ai_sdk.agents.settings import Settings
from ai_sdk.runtime.blueprint import Blueprint

T = TypeVar("T")
U = TypeVar("U")


class ReactAgentBuilder(Builder[T]):
    """Builds an agent that reflects on its work and is held to a confidence threshold."""

    def __init__(self: ReactAgentBuilder[str], name: str) -> None:
        super().__init__(name)

    def with_output_type(self, output_type: type[U]) -> ReactAgentBuilder[U]:
        """Have the answer validated as this type; what does not fit goes back to the model."""
        return self._with(output_type=output_type)  # type: ignore[return-value]


class AgentBuilder(Builder[T]):
    """Builds an agent without reflection or a gate. Its steps still have a confidence."""

    def __init__(self: AgentBuilder[str], name: str = "agent") -> None:
        super().__init__(name)

    def with_output_type(self, output_type: type[U]) -> AgentBuilder[U]:
        """Have the answer validated as this type; what does not fit goes back to the model."""
        return self._with(output_type=output_type)  # type: ignore[return-value]

    def _assemble(self, settings: Settings) -> Blueprint:
        problems = (
            f"An AgentBuilder has no reflection or gate; for {name}, use ReactAgentBuilder."
            for name in sorted(settings.explicit)
            if name.startswith(("reflection_", "confidence_")) and getattr(settings, name)
        )
        return assemble(replace(settings, reflection_interval=0, confidence_threshold=0), problems)
