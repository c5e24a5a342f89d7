"""Derives a tool's name, description and arguments from its function."""

import builtins
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterable
from inspect import Parameter
from types import GenericAlias, SimpleNamespace, UnionType
from typing import (
    Annotated,
    Any,
    ForwardRef,
    NotRequired,
    ParamSpecArgs,
    ParamSpecKwargs,
    Required,
    Union,
    Unpack,
    get_args,
    get_origin,
    get_type_hints,
)

from pydantic import ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo

from ai_sdk.core.context import RunContext, ToolContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.tools.arguments import ModelArguments, unreadable_type

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_KEYWORD = Parameter.KEYWORD_ONLY
_LEFT_OUT = object()  # the default of an optional argument that has none to show
_SECTION = re.compile(r"^[:@]|::|:[ \t]*$|---", re.M)  # as each style marks one
_FIRST_NAME = re.compile(
    r"""(?:['"]|None\s*\|\s*|[\w.]*\b(?:Optional|Union|Annotated)\[)*([\w.]*)"""
)


def inspected(func: Callable[..., Any], *, follow_wrapped: bool = True) -> inspect.Signature:
    """Like `inspect.signature`, but annotations may name what only type checkers import."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(
            func, follow_wrapped=follow_wrapped, annotation_format=Format.FORWARDREF
        )
    return inspect.signature(func, follow_wrapped=follow_wrapped)


def name_of(func: Callable[..., Any]) -> str:
    target = _unwrap_partial(func)[0]
    name: str = getattr(target, "__name__", type(target).__name__)
    if name == "<lambda>":
        raise ConfigurationError("A lambda has no name; use tool(func, name=..., description=...).")
    return name


class Signature:
    """Sorts a function's parameters into the model's and the runtime's."""

    def __init__(self, func: Callable[..., Any]) -> None:
        self._func = func
        target, self._fixed = _unwrap_partial(func)
        try:
            parameters = list(inspected(func).parameters.values())
        except ValueError:  # some built-ins have no signature
            parameters = [Parameter("arguments", Parameter.VAR_KEYWORD)]
        self.is_method = inspect.isfunction(func) and [p.name for p in parameters[:1]] == ["self"]
        self._args = next((p for p in parameters if p.kind is p.VAR_POSITIONAL), None)
        self._kwargs = next((p for p in parameters if p.kind is p.VAR_KEYWORD), None)
        self._spread: str | None = None  # the argument whose items become `*args`
        self._named = [
            p
            for p in parameters[self.is_method :]
            if p.kind not in _VARIADIC and p.name not in self._fixed
        ]
        target = inspect.unwrap(target)
        code = target if inspect.isroutine(target) else type(target).__call__
        self._globals: dict[str, Any] = getattr(code, "__globals__", {})
        self.context_names = [p.name for p in self._named if self._is_context(p.annotation)]

    def check_takes(self, keywords: Iterable[str]) -> None:
        """Refuse a function that would fail on every call, whatever the model wrote."""
        taken = {*self._fixed, *(p.name for p in self._named)}
        if not self._kwargs and (lacking := [name for name in keywords if name not in taken]):
            raise ConfigurationError(
                f"its function gets each argument as a keyword, and lacks {', '.join(lacking)}."
            )

    def bind(self, kwargs: dict[str, Any], context: object) -> tuple[list[Any], dict[str, Any]]:
        """The arguments of a call. The model cannot replace the context or a partial's values."""
        keywords = {name: value for name, value in kwargs.items() if name not in self._fixed}
        keywords.update(dict.fromkeys(self.context_names, context))
        more = keywords.pop(self._spread, ()) if self._spread else ()
        last = Parameter.POSITIONAL_OR_KEYWORD if more else Parameter.POSITIONAL_ONLY
        positional = [keywords.pop(p.name, p.default) for p in self._named if p.kind <= last]
        return [*positional, *more], keywords

    def arguments(self) -> ModelArguments:
        """The parameters that the model fills in, as a pydantic model."""
        documented = docstring_of(self._func)[1]
        offered = [p for p in self._named if p.name not in self.context_names]
        if self._args:
            self._spread = self._args.name
            items = GenericAlias(list, self._resolved(self._args))
            offered.append(Parameter(self._spread, _KEYWORD, annotation=items, default=_LEFT_OUT))
        extra = self._resolved(self._kwargs) if self._kwargs else None
        if get_origin(extra) is Unpack:
            offered += _typed_keywords(get_args(extra)[0])
            extra = None
        # Numbered fields leave every name free, `schema` and `_private` included.
        fields: dict[str, Any] = {
            f"field_{n}": self._field(p, documented.get(p.name)) for n, p in enumerate(offered)
        }
        keywords = {field: p.name for field, p in zip(fields, offered, strict=True)}
        if extra not in (None, Any):
            fields["__pydantic_extra__"] = GenericAlias(dict, (str, extra))
        config = ConfigDict(extra="forbid" if extra is None else "allow", allow_inf_nan=False)
        try:
            model = create_model("Arguments", __config__=config, **fields)
        except PydanticUserError as error:
            raise ConfigurationError(
                f"a model cannot write one of its parameters as JSON ({unreadable_type(error)})."
                " Use plain types or pydantic models, and pass other objects through ToolContext."
            ) from error
        own_defaults = {
            p.name
            for p in offered
            if p.default is not p.empty and not isinstance(p.default, FieldInfo)
        }
        return ModelArguments(model, keywords, own_defaults)

    def _field(self, parameter: Parameter, description: str | None) -> tuple[Any, Any]:
        hint = self._resolved(parameter)
        hint, *metadata = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        description = next((note for note in metadata if isinstance(note, str)), description)
        field = Field(alias=parameter.name, description=description)
        if parameter.default is _LEFT_OUT:
            return Annotated[hint, field, *metadata], Field(default_factory=lambda: None)
        default = ... if parameter.default is parameter.empty else parameter.default
        return Annotated[hint, field, *metadata], default

    def _resolved(self, parameter: Parameter) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            hint = get_type_hints(holder, self._globals, self._names(), include_extras=True)["it"]
        except Exception as error:
            raise ConfigurationError(
                f"the type of {parameter.name!r} cannot be resolved ({error}). "
                "Define or import it before the tool, outside `if TYPE_CHECKING`."
            ) from error
        return Any if isinstance(hint, ParamSpecArgs | ParamSpecKwargs) else hint

    def _names(self) -> dict[str, Any]:
        """What a postponed annotation may name: also the locals of the module's running code."""
        names: dict[str, Any] = {}
        frame = inspect.currentframe()
        while frame := frame and frame.f_back:
            if frame.f_globals is self._globals:
                names = {**frame.f_locals, **names}
        return {**names, **vars(builtins), **self._globals}  # a caller's `list` is no type

    def _is_context(self, hint: Any) -> bool:
        """Only the outer type is resolved, as that of `deps` may exist only for type checkers."""
        hint = hint.__forward_arg__ if isinstance(hint, ForwardRef) else hint
        if isinstance(hint, str):
            path = re.findall(_FIRST_NAME, hint)[0].split(".")
            found = self._names().get(path[0])
            for name in path[1:]:
                found = getattr(found, name, None)
            is_named_so = found is None and path[-1] in ("ToolContext", "RunContext")
            return is_named_so or (found is not hint and self._is_context(found))
        origin = get_origin(hint) or hint
        if origin in (Union, UnionType, Annotated):
            return any(map(self._is_context, get_args(hint)[: 1 if origin is Annotated else None]))
        if type(origin).__name__ == "TypeAliasType":  # of `typing` or `typing_extensions`
            return self._is_context(_aliased(origin))
        return origin is ToolContext or origin is RunContext


def _aliased(alias: Any) -> Any:
    """What a `type` statement stands for."""
    try:
        return alias.__value__
    except NameError as error:
        if sys.version_info >= (3, 14):
            from annotationlib import Format, call_evaluate_function

            return call_evaluate_function(alias.evaluate_value, Format.FORWARDREF, owner=alias)
        raise ConfigurationError(
            f"the type {alias} cannot be resolved ({error}). Put that name in quotes."
        ) from error


def _typed_keywords(keywords: Any) -> list[Parameter]:
    """The parameters that `**kwargs: Unpack[SomeTypedDict]` stands for."""
    return [
        Parameter(
            name,
            _KEYWORD,
            annotation=get_args(hint)[0] if get_origin(hint) in (Required, NotRequired) else hint,
            default=Parameter.empty if name in keywords.__required_keys__ else _LEFT_OUT,
        )
        for name, hint in get_type_hints(keywords, include_extras=True).items()
    ]


def _unwrap_partial(func: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    fixed: set[str] = set()
    while isinstance(func, functools.partial):
        fixed.update(func.keywords)
        func = func.func
    return func, fixed


def docstring_of(func: Callable[..., Any]) -> tuple[str, dict[str, str | None]]:
    """The function's description, and those of its parameters."""
    target = _unwrap_partial(func)[0]
    text = inspect.getdoc(target)
    if text is None and inspect.isfunction(type(target).__call__):
        text = inspect.getdoc(type(target).__call__)
    return _parsed(text) if text and _SECTION.search(text) else ((text or "").strip(), {})


@functools.lru_cache(maxsize=64)
def _parsed(docstring: str) -> tuple[str, dict[str, str | None]]:
    import docstring_parser  # takes longer than making a tool, and most docstrings have no sections

    parsed = docstring_parser.parse(docstring)
    parameters = {p.arg_name.lstrip("*"): p.description for p in parsed.params}
    return (parsed.description or "").strip(), parameters
