"""The errors that end a run, and the one that goes back to the model."""

from ai_sdk.core.execution import AgentError as AgentError  # it and `Execution` name each other
from ai_sdk.core.secrets import redact_keys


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
