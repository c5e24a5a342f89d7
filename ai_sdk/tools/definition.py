"""`Tool`, the `@tool` decorator, and the registry of an agent's tools."""

from __future__ import annotations

import copy
import functools
import inspect
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import (
    Any,
    Concatenate,
    Generic,
    NoReturn,
    ParamSpec,
    Protocol,
    Self,
    TypedDict,
    TypeVar,
    Unpack,
    cast,
    overload,
)

from pydantic import BaseModel

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.tools.arguments import Arguments, ModelArguments, SchemaArguments
from ai_sdk.tools.results import result_of
from ai_sdk.tools.signature import Signature, docstring_of, inspected, name_of

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R")
S = TypeVar("S")
_TOOL = re.compile(r"\bTool\[")


class Tool(Generic[P, R]):
    """A function that a model may call. It is immutable, and can still be called directly.

    Args:
        name: What the model calls it.
        description: When to use it, and when not.
        func: Sync or async; it gets the validated arguments as keywords. With `None` the tool
            is external: a call pauses the run until the application gives its result.
        args_schema: A pydantic model of the arguments.
        parameters: A JSON Schema of the arguments. With neither, the signature gives them.
        parallel: It may run beside other calls of the same step.
        idempotent: It may run again if a crash left its outcome unknown.
        terminate: Its result ends the run and is the output.
        side_effect: It changes something; a policy may go by this. Left out, it counts as true,
            but a call in doubt is held only once.
        timeout: Seconds that one call may take.
        builtin: It is one of the SDK's file, bash, Python or note tools, whose calls the judge
            does not review by default.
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
    builtin: bool
    _options: dict[str, Any]
    _signature: Signature
    _arguments: Arguments
    _is_unbound: bool

    def __init__(
        self,
        name: str,
        description: str,
        func: Callable[P, R] | None,
        args_schema: type[BaseModel] | None = None,
        parameters: dict[str, Any] | None = None,
        *,
        parallel: bool = False,
        idempotent: bool = False,
        terminate: bool = False,
        side_effect: bool | None = None,
        timeout: float | None = None,
        builtin: bool = False,
    ) -> None:
        try:
            if func is None and (args_schema is not None or parameters is not None):
                func = cast("Callable[P, R]", _external)
            _check_settings(name, description, func, timeout)
            assert func is not None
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
            "builtin": builtin,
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
            __module__=getattr(func, "__module__", None),
        )

    @property
    def is_external(self) -> bool:
        """Whether the application carries out its calls, while the run is paused."""
        return self.func is _external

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
        call = functools.partial(self.func, *positional, **keywords)
        return await result_of(call, is_async=inspect.iscoroutinefunction(self.func))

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
        return self._with_func(self.func.__get__(instance, owner))

    def _with_func(self, func: Callable[..., Any]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), func=func, __wrapped__=func, _is_unbound=False)
        return other

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        func = copy.deepcopy(self.func, memo)  # a function is not copied; a method's object is
        return self if func is self.func else self._with_func(func)

    def __reduce__(self) -> str | tuple[Any, ...]:
        # `@tool` took the function's name, so pickle can find the function only through the tool.
        named = _found_by_name(self.func)
        if named is self:
            return self.func.__qualname__
        source = named if isinstance(named, Tool) and named.func is self.func else self.func
        return _unpickled, (self.name, self.description, source, self._options)

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"A Tool cannot be changed; make another with the {name} you want.")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return f"Tool({self.name!r})"


class _Options(TypedDict, total=False):
    name: str | None
    description: str | None
    args_schema: type[BaseModel] | None
    parameters: dict[str, Any] | None
    parallel: bool
    idempotent: bool
    terminate: bool
    side_effect: bool | None
    timeout: float | None
    builtin: bool


class _Decorator(Protocol):
    def __call__(self, func: Callable[P, R], /) -> Tool[P, R]: ...


@overload
def tool(func: Callable[P, R], /, **options: Unpack[_Options]) -> Tool[P, R]: ...
@overload
def tool(**options: Unpack[_Options]) -> _Decorator: ...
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
        text = docstring_of(func)[0] if description is None else description
        return Tool(name_of(func) if name is None else name, text, func, **options)

    return decorate if func is None else decorate(func)


class ToolRegistry(Mapping[str, Tool[..., Any]]):
    """A read-only mapping in the order given. Plain functions become tools."""

    def __init__(self, tools: Iterable[Callable[..., Any]] = ()) -> None:
        self._tools: dict[str, Tool[..., Any]] = {}
        problems = []
        for item in tools:
            try:
                self._add(item)
            except ConfigurationError as error:
                problems.append(error.message)
        if problems:
            raise ConfigurationError(" ".join(dict.fromkeys(problems)))
        self.specs = tuple(made.spec for made in self._tools.values())

    def _add(self, item: Callable[..., Any]) -> None:
        if not callable(item):
            advice = " Pass its as_tool()." if hasattr(item, "as_tool") else ""
            if not advice and hasattr(item, "__enter__"):
                advice = " If it holds tools, open it first: `with ... as tools:`."
            raise ConfigurationError(f"{item!r:.80} is neither a Tool nor a function.{advice}")
        is_function = inspect.isfunction(item) or inspect.ismethod(item)
        if is_function and _TOOL.search(str(inspected(item).return_annotation)):
            raise ConfigurationError(f"{item.__name__} makes tools: pass what a call of it gives.")
        made = item if isinstance(item, Tool) else tool(item)
        if made._is_unbound:
            raise ConfigurationError(f"Tool {made.name!r} is a method: take it from an instance.")
        if made.name in self._tools:
            raise ConfigurationError(
                f"Duplicate tool name {made.name!r}: rename one with tool(func, name=...)."
            )
        self._tools[made.name] = made

    def __getitem__(self, name: str) -> Tool[..., Any]:
        return self._tools[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tools)

    def __len__(self) -> int:
        return len(self._tools)

    def __repr__(self) -> str:
        return f"ToolRegistry({list(self._tools)})"


def _external(**arguments: Any) -> NoReturn:
    raise ConfigurationError("An external tool cannot be called: give resume() its result.")


def _found_by_name(func: Callable[..., Any]) -> object:
    found = sys.modules.get(getattr(func, "__module__", ""))
    for name in getattr(func, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found


def _unpickled(name: str, description: str, source: Any, options: dict[str, Any]) -> Tool[..., Any]:
    return Tool(name, description, source.func if isinstance(source, Tool) else source, **options)


def _check_settings(name: object, description: object, func: object, timeout: object) -> None:
    if not (isinstance(name, str) and name and name.isprintable() and name == name.strip()):
        raise ConfigurationError("a name is one line of text with no space at either end.")
    if not isinstance(description, str):
        raise ConfigurationError("the description must be text: Tool(name, description, func).")
    if func is None:
        raise ConfigurationError("func must be a function; an external tool needs parameters=.")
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
