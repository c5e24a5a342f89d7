"""What a function's signature and docstring say about it as a tool."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, create_model
from pydantic.fields import FieldInfo

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.tools.arguments import ModelArguments

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_CONTEXT_BY_NAME = re.compile(r"['\"]?(?:Optional\[)?(?:\w+\.)*ToolContext\b")


def name_of(func: Callable[..., Any]) -> str:
    target = _unwrap_partial(func)[0]
    name: str = getattr(target, "__name__", type(target).__name__)
    if name == "<lambda>":
        raise ConfigurationError("A lambda has no name; use tool(func, name=..., description=...).")
    return name


def description_of(func: Callable[..., Any]) -> str:
    """The docstring without its sections on arguments, results and errors."""
    return (_docstring(func).description or "").strip()


class Signature:
    """Sorts a function's parameters into the model's and the runtime's."""

    def __init__(self, func: Callable[..., Any]) -> None:
        self._func = func
        target, fixed = _unwrap_partial(func)
        try:
            parameters = list(inspect.signature(func).parameters.values())
        except ValueError:  # some built-ins have no signature
            parameters = [inspect.Parameter("arguments", inspect.Parameter.VAR_KEYWORD)]
        self.is_method = inspect.isfunction(func) and [it.name for it in parameters[:1]] == ["self"]
        self._takes_any = any(it.kind is it.VAR_KEYWORD for it in parameters)
        self._fixed = fixed
        self._named = [
            it
            for it in parameters[self.is_method :]
            if it.kind not in _VARIADIC and it.name not in fixed
        ]
        target = inspect.unwrap(target)
        code = target if inspect.isroutine(target) else type(target).__call__
        self._globals: dict[str, Any] = getattr(code, "__globals__", {})
        self.context_names = [it.name for it in self._named if self._is_context(it)]

    def check_takes(self, keywords: Iterable[str]) -> None:
        """Refuse a function that would fail on every call, whatever the model wrote."""
        taken = {*self._fixed, *(it.name for it in self._named)}
        if not self._takes_any and (lacking := [it for it in keywords if it not in taken]):
            raise ConfigurationError(
                f"its function gets each argument as a keyword, and lacks {', '.join(lacking)}."
            )

    def bind(self, kwargs: dict[str, Any], context: object) -> tuple[list[Any], dict[str, Any]]:
        """The arguments of a call. The model cannot replace the context or a partial's values."""
        keywords = {name: value for name, value in kwargs.items() if name not in self._fixed}
        keywords.update(dict.fromkeys(self.context_names, context))
        positional = [it for it in self._named if it.kind is it.POSITIONAL_ONLY]
        return [keywords.pop(it.name, it.default) for it in positional], keywords

    def arguments(self) -> ModelArguments:
        """The parameters that the model fills in, as a pydantic model."""
        documented = {it.arg_name: it.description for it in _docstring(self._func).params}
        offered = [it for it in self._named if it.name not in self.context_names]
        # Numbered fields leave every name free, `schema` and `_private` included.
        fields: dict[str, Any] = {
            f"field_{n}": self._field(it, documented.get(it.name)) for n, it in enumerate(offered)
        }
        config = ConfigDict(extra="allow" if self._takes_any else "forbid", allow_inf_nan=False)
        try:
            model = create_model("Arguments", __config__=config, **fields)
        except PydanticUserError as error:
            raise ConfigurationError(
                f"a model cannot write one of its parameters as JSON ({str(error).split('. ')[0]})."
                " Use plain types or pydantic models, and pass other objects through ToolContext."
            ) from error
        return ModelArguments(
            model,
            keywords={field: it.name for field, it in zip(fields, offered, strict=True)},
            own_defaults={
                it.name
                for it in offered
                if it.default is not it.empty and not isinstance(it.default, FieldInfo)
            },
        )

    def _field(self, parameter: inspect.Parameter, description: str | None) -> tuple[Any, Any]:
        try:
            hint = self._hint(parameter)
        except Exception as error:
            raise ConfigurationError(
                f"the type of {parameter.name!r} cannot be resolved ({error}). "
                "Define or import it before the tool, outside `if TYPE_CHECKING`."
            ) from error
        hint, *metadata = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        description = next((it for it in metadata if isinstance(it, str)), description)
        field = Field(alias=parameter.name, description=description)
        default = ... if parameter.default is parameter.empty else parameter.default
        return Annotated[hint, field, *metadata], default

    def _hint(self, parameter: inspect.Parameter) -> Any:
        if parameter.annotation is parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        try:
            return get_type_hints(holder, self._globals, {}, include_extras=True)["it"]
        except NameError:
            names = _enclosing_names(self._globals)
            return get_type_hints(holder, self._globals, names, include_extras=True)["it"]

    def _is_context(self, parameter: inspect.Parameter) -> bool:
        try:
            hint = self._hint(parameter)
        except Exception:  # its deps type, say, is imported only for type checkers
            return _CONTEXT_BY_NAME.match(str(parameter.annotation)) is not None
        options = get_args(hint) if get_origin(hint) in (Union, UnionType, Annotated) else (hint,)
        return any((get_origin(it) or it) is ToolContext for it in options)


def _unwrap_partial(func: Callable[..., Any]) -> tuple[Callable[..., Any], set[str]]:
    fixed: set[str] = set()
    while isinstance(func, functools.partial):
        fixed.update(func.keywords)
        func = func.func
    return func, fixed


def _docstring(func: Callable[..., Any]) -> docstring_parser.Docstring:
    target = _unwrap_partial(func)[0]
    text = inspect.getdoc(target)
    if text is None and inspect.isfunction(type(target).__call__):
        text = inspect.getdoc(type(target).__call__)
    return docstring_parser.parse(text or "")


def _enclosing_names(module: dict[str, Any]) -> dict[str, Any]:
    """The local names of the module's running functions, which postponed annotations may use."""
    names: dict[str, Any] = {}
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_globals is module:
            names = {**frame.f_locals, **names}
        frame = frame.f_back
    return names
