"""Refuses a wrong setting or argument with a message that names it."""

import math

from ai_sdk.core.errors import ConfigurationError


def expect(holds: object, setting: str, expected: str, value: object) -> None:
    if not holds:
        raise ConfigurationError(f"{setting} must be {expected}, not {value!r:.80}.")


def expect_count(setting: str, value: object, least: int) -> None:
    expect(is_count(value, least), setting, f"a whole number from {least}", value)


def is_count(value: object, least: int) -> bool:
    return type(value) is int and value >= least


def is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < math.inf
