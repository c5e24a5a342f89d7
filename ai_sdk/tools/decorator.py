"""The `@tool` decorator."""

from collections.abc import Callable
from typing import Any, Protocol, overload

from pydantic import BaseModel

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.tools.definition import P, R, Tool
from ai_sdk.tools.signature import description_of, name_of


class _Decorator(Protocol):
    def __call__(self, func: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(
    func: Callable[P, R],
    /,
    *,
    name: str | None = ...,
    description: str | None = ...,
    args_schema: type[BaseModel] | None = ...,
    parameters: dict[str, Any] | None = ...,
    parallel: bool = ...,
    idempotent: bool = ...,
    terminate: bool = ...,
    side_effect: bool | None = ...,
    timeout: float | None = ...,
    builtin: bool = ...,
) -> Tool[P, R]: ...
@overload
def tool(
    *,
    name: str | None = ...,
    description: str | None = ...,
    args_schema: type[BaseModel] | None = ...,
    parameters: dict[str, Any] | None = ...,
    parallel: bool = ...,
    idempotent: bool = ...,
    terminate: bool = ...,
    side_effect: bool | None = ...,
    timeout: float | None = ...,
    builtin: bool = ...,
) -> _Decorator: ...
def tool(
    func: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **options: Any,
) -> Any:
    """Make a `Tool` of a function or method, as `@tool` or `@tool(parallel=True, ...)`.

    The name, the descriptions and the arguments come from the function unless they are given.
    The options are `Tool`'s. Given a `Tool`, it makes a copy that differs in what is given.
    """

    def decorate(func: Callable[..., Any]) -> Tool[..., Any]:
        if not callable(func):
            raise ConfigurationError(
                f"@tool takes a function, not {func!r:.80}; to name a tool, use @tool(name=...)."
            )
        if isinstance(func, Tool):
            text = func.description if description is None else description
            return Tool(name or func.name, text, func.func, **{**func._options, **options})
        text = description_of(func) if description is None else description
        return Tool(name_of(func) if name is None else name, text, func, **options)

    return decorate if func is None else decorate(func)
