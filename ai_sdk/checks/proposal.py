"""What a check is given. The built-in checks get the same as an application's."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.statements import Statement
from ai_sdk.checks.tracing import Traced
from ai_sdk.core.context import Deps, RunContext
from ai_sdk.core.doubts import Doubt, ValueSource
from ai_sdk.tools import Tool


@dataclass(frozen=True, kw_only=True)
class Proposal(RunContext[Deps]):
    """A call or an answer that has not taken effect.

    Attributes:
        tool: The tool that is called; `None` for an answer.
        arguments: The call's validated arguments, with the defaults of those left out.
        side_effect: Whether the tool may change something.
        answer: The answer's text; `None` for a call.
        output: The answer as the agent's output type.
        statement: What the answer says, unless it is a tool's words and not the model's.
        evidence: What the run has been told, and the calls that it has made.
        traced: The values that need a source, each with the one that was found.
        sources: Those as they are recorded, and the names in a write that have a source too.
        has_untraced_values: It has more values than are traced in one proposal.
    """

    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    side_effect: bool = False
    answer: str | None = None
    output: Any = None
    statement: Statement | None = field(default=None, repr=False)
    evidence: Evidence = field(repr=False)
    traced: tuple[Traced, ...] = field(default=(), repr=False)
    sources: tuple[ValueSource, ...] = ()
    has_untraced_values: bool = False

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        """The tools that the model was offered."""
        return self.evidence.tools


Findings = Doubt | Iterable[Doubt] | None
Check = Callable[[Proposal[Any]], Findings | Awaitable[Findings]]
