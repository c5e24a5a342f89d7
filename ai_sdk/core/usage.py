"""Tokens, calls and cost."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """What model calls consumed. `cost` is in dollars, and `None` if any call had no price."""

    input_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0
    cost: float | None = None

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: Usage) -> Usage:
        if not self.model_calls or not other.model_calls:
            return self if self.model_calls else other
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.model_calls + other.model_calls,
            None if self.cost is None or other.cost is None else self.cost + other.cost,
        )
