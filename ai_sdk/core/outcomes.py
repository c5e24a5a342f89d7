"""What became of a call."""

from typing import Literal

Outcome = Literal["ok", "empty", "failed", "invalid", "denied", "held", "unknown"]


def outcome_of(result: str) -> Outcome:
    """The outcome of a call that returned this text."""
    return "ok" if result.strip() else "empty"
