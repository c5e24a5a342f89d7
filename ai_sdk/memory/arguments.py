"""Refuses a wrong argument to a `MemoryManager` with a message that names it."""

from collections.abc import Mapping, Sequence

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.execution import ExecutionStatus

_TEXT_FILTERS = ("id", "session_id", "task")
_CHOICE_FILTERS: dict[str, Sequence[object]] = {
    "status": list(ExecutionStatus),
    "outcome": ["success", "failure"],
    "verdict": ["agent", "feedback"],
    "retired": [True, False],
}


def check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ConfigurationError(f"{name} takes {kind.__name__}, not {type(value).__name__}.")


def check_scope(scope: object, name: str = "scope") -> None:
    """A user's number would match nothing, and `forget` would leave all of their episodes."""
    if scope is not None and scope is not ...:
        check_type(name, scope, str)


def check_filters(where: Mapping[str, object]) -> None:
    check_type("where", where, Mapping)
    for name, value in where.items():
        if name in _TEXT_FILTERS:
            check_type(name, value, str)
        elif value not in _CHOICE_FILTERS.get(name, ()):
            known = _CHOICE_FILTERS.get(name) or [*_TEXT_FILTERS, *_CHOICE_FILTERS]
            raise ConfigurationError(
                f"Cannot query memory by {name}={value!r}; use one of {', '.join(map(str, known))}."
            )
