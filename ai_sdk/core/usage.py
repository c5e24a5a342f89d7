"""Tokens, calls and cost."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Usage:
    """What model calls consumed.

    Attributes:
        cost: Dollars, or `None` if any call had no price.
        cached_tokens: The part of `input_tokens` that the provider read from its cache.
        reasoning_tokens: The part of `output_tokens` that the model spent on thinking.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    model_calls: int = 0
    cost: float | None = None
    cached_tokens: int = 0
    reasoning_tokens: int = 0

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
            self.cached_tokens + other.cached_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
        )
