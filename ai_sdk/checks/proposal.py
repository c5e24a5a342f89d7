"""What a check is given."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ai_sdk.checks.actions import Attempt, attempts_of
from ai_sdk.checks.statements import Statement
from ai_sdk.checks.tracing import Traced
from ai_sdk.core.context import Deps, RunContext
from ai_sdk.core.doubts import Doubt, ValueSource
from ai_sdk.runtime.run import Run


@dataclass(frozen=True, kw_only=True)
class Proposal(RunContext[Deps]):
    """A call or an answer that has not taken effect.

    Attributes:
        tool: The tool that is called; `None` for an answer.
        arguments: The call's validated arguments, as a policy sees them.
        side_effect: Whether the tool may change something.
        answer: The answer's text; `None` for a call.
        output: The answer as the agent's output type.
    """

    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    side_effect: bool = False
    answer: str | None = None
    output: Any = None
    _run: Run = field(repr=False)
    _statement: Statement | None = field(default=None, repr=False)  # the model's own words
    _traced: tuple[Traced, ...] = field(default=(), repr=False)

    @cached_property
    def _attempts(self) -> list[Attempt]:
        return list(attempts_of(self._state, self._run))

    @property
    def _sources(self) -> tuple[ValueSource, ...]:
        return tuple(traced.record for traced in self._traced)


Findings = Doubt | Iterable[Doubt] | None
Check = Callable[[Proposal[Any]], Findings | Awaitable[Findings]]
