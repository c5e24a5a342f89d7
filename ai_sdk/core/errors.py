"""The errors that end a run, and the one that goes back to the model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ai_sdk.core.secrets import redact_keys

if TYPE_CHECKING:
    from ai_sdk.core.execution import Execution


class AgentError(Exception):
    """The run itself failed: its provider, store or event handler, or it timed out.

    Attributes:
        message: What happened and what to do about it, with keys masked.
        code: The kind of failure, stable across releases.
        retryable: Whether the same call may succeed later.
        metadata: Details, such as an HTTP status or a line number.
        execution: The run as far as it got, if it had begun.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str = "error",
        retryable: bool = False,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.message = redact_keys(message)
        self.code = code
        self.retryable = retryable
        self.metadata = metadata or {}
        self.execution: Execution[Any] | None = None
        super().__init__(self.message)


class ConfigurationError(AgentError, ValueError):
    """A setting or an argument is invalid."""

    def __init__(self, message: str) -> None:
        super().__init__(message, code="invalid_configuration")


class ToolError(Exception):
    """Raised by a tool with a message for the model, which may then try something else."""


def describe(error: BaseException) -> str:
    """An exception as one piece of text that is safe to record."""
    if isinstance(error, AgentError):
        return error.message
    if isinstance(error, BaseExceptionGroup):  # its own text names none of the causes
        return "; ".join(dict.fromkeys(map(describe, error.exceptions)))
    name = type(error).__name__
    return redact_keys(f"{name}: {error}") if str(error) else name
