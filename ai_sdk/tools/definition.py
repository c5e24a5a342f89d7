"""`Tool` and the `@tool` decorator."""

from __future__ import annotations

import copy
import inspect
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, Generic, NoReturn, ParamSpec, Protocol, Self, TypeVar, overload

from pydantic import BaseModel

from ai_sdk.core import bridge
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.tools.arguments import Arguments, ModelArguments, SchemaArguments
from ai_sdk.tools.signature import Signature, description_of, name_of

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
S = TypeVar("S")

_MAX_YIELDED_ITEMS = 1_000_000


class Tool(Generic[P, R]):
    """A function that a model may call. It is immutable, and can still be called directly.

    Args:
        name: What the model calls it.
        description: When to use it, and when not.
        func: Sync or async; it gets the validated arguments as keywords.
        args_schema: A pydantic model of the arguments.
        parameters: A JSON Schema of the arguments. With neither, the signature gives them.
        parallel: It may run beside other calls of the same step.
        idempotent: It may run again if a crash left its outcome unknown.
        terminate: Its result ends the run and is the output.
        side_effect: It changes something; a policy may go by this. Left out, it counts as true,
            but a call in doubt is held only once.
        timeout: Seconds that one call may take.
    """

    name: str
    description: str
    func: Callable[P, R]
    args_schema: type[BaseModel] | None
    parallel: bool
    idempotent: bool
    terminate: bool
    side_effect: bool
    declares_side_effect: bool
    timeout: float | None
    _options: dict[str, Any]
    _signature: Signature
    _arguments: Arguments
    _is_unbound: bool

    def __init__(
        self,
        name: str,
        description: str,
        func: Callable[P, R],
        args_schema: type[BaseModel] | None = None,
        parameters: dict[str, Any] | None = None,
        *,
        parallel: bool = False,
        idempotent: bool = False,
        terminate: bool = False,
        side_effect: bool | None = None,
        timeout: float | None = None,
    ) -> None:
        try:
            _check_settings(name, description, func, timeout)
            signature = Signature(func)
            arguments = _arguments_of(signature, args_schema, parameters)
        except ConfigurationError as error:
            raise ConfigurationError(f"Tool {name!r:.80}: {error}") from error.__cause__
        options = {
            "args_schema": args_schema,
            "parallel": parallel,
            "idempotent": idempotent,
            "terminate": terminate,
            "side_effect": side_effect,
            "timeout": timeout,
        }
        vars(self).update(
            options,
            side_effect=side_effect is None or bool(side_effect),
            declares_side_effect=bool(side_effect),
            name=name,
            description=description,
            func=func,
            _options={**options, "parameters": None if parameters is None else arguments.schema},
            _signature=signature,
            _arguments=arguments,
            _is_unbound=signature.is_method,
            __name__=name,
            __doc__=description,
            __wrapped__=func,
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """A copy of the arguments' JSON Schema."""
        return copy.deepcopy(self._arguments.schema)

    @property
    def spec(self) -> ToolSpec:
        """The tool as the model sees it."""
        return ToolSpec(self.name, self.description, self.parameters)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A model's arguments as keywords for the function, or a `ToolError` with their faults."""
        return self._arguments.validate(self.name, arguments)

    async def invoke(self, kwargs: dict[str, Any], context: ToolContext[Any] | None = None) -> Any:
        """Call the function with validated keywords, without blocking the event loop."""
        positional, keywords = self._signature.bind(kwargs, context)
        result = await bridge.call(self.func, *positional, **keywords)
        if isinstance(result, Iterator):  # a generator has not done its work yet
            return await bridge.in_thread(_drain, result)
        return result

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.func(*args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self: Tool[Concatenate[S, Q], R], instance: S, owner: type) -> Tool[Q, R]: ...
    @overload
    def __get__(self, instance: object, owner: type) -> Self: ...
    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None or not self._is_unbound:
            return self
        bound = copy.copy(self)
        method = self.func.__get__(instance, owner)
        vars(bound).update(func=method, __wrapped__=method, _is_unbound=False)
        return bound

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"A Tool cannot be changed; make another with the {name} you want.")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


def _check_settings(name: object, description: object, func: object, timeout: object) -> None:
    if not (isinstance(name, str) and name and name.isprintable() and name == name.strip()):
        raise ConfigurationError("a name is one line of text with no space at either end.")
    if not isinstance(description, str):
        raise ConfigurationError("the description must be text: Tool(name, description, func).")
    if not callable(func):
        raise ConfigurationError(f"func must be a function, not {type(func).__name__}.")
    if inspect.isasyncgenfunction(func):
        raise ConfigurationError("an async generator has no result; return a list.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise ConfigurationError(f"timeout must be a positive number of seconds, not {timeout!r}.")


def _arguments_of(
    signature: Signature, args_schema: type[BaseModel] | None, parameters: dict[str, Any] | None
) -> Arguments:
    if args_schema is not None and parameters is not None:
        raise ConfigurationError("give args_schema or parameters, not both.")
    arguments: Arguments
    if parameters is not None:
        arguments = SchemaArguments(parameters)
        signature.check_takes(arguments.schema.get("required", ()))
    elif args_schema is not None:
        arguments = ModelArguments(args_schema)
        signature.check_takes(args_schema.model_fields)
    else:
        arguments = signature.arguments()
    return arguments


def _drain(items: Iterator[Any]) -> list[Any]:
    drained = list(itertools.islice(items, _MAX_YIELDED_ITEMS + 1))
    if len(drained) > _MAX_YIELDED_ITEMS:
        raise ValueError(f"The tool yielded more than {_MAX_YIELDED_ITEMS:,} items.")
    return drained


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
