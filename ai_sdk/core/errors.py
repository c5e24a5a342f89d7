"""The errors that end a run or go back to the model, and the tests that refuse a wrong setting."""

import math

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


def expect(holds: object, setting: str, expected: str, value: object) -> None:
    if not holds:
        raise ConfigurationError(f"{setting} must be {expected}, not {value!r:.80}.")


def expect_count(setting: str, value: object, least: int) -> None:
    expect(is_count(value, least), setting, f"a whole number from {least}", value)


def is_count(value: object, least: int) -> bool:
    return type(value) is int and value >= least


def is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf
