"""Deciding whether a tool call may run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from ai_sdk.core.doubts import Doubt, ValueSource


@dataclass(frozen=True)
class PolicyRequest:
    """A call whose arguments are valid and which has not run yet.

    Attributes:
        doubts: What the checks found, and the judge's objection if it has one.
        sources: Where each checked value in the arguments came from.
    """

    tool: str
    arguments: dict[str, Any]
    side_effect: bool
    session_id: str
    scope: str | None
    deps: Any
    doubts: tuple[Doubt, ...] = ()
    confidence: float = 1.0
    sources: tuple[ValueSource, ...] = ()


@dataclass(frozen=True)
class Decision:
    """A policy's answer."""

    kind: Literal["allow", "deny", "ask"]
    message: str = ""

    @classmethod
    def allow(cls) -> Decision:
        """Run the call."""
        return cls("allow")

    @classmethod
    def deny(cls, message: str = "") -> Decision:
        """Refuse the call; the model hears `message`."""
        return cls("deny", message)

    @classmethod
    def ask(cls, message: str = "") -> Decision:
        """Pause the run until a person, who is shown `message`, approves or denies the call."""
        return cls("ask", message)


Policy = Callable[[PolicyRequest], Decision | Awaitable[Decision]]
