"""Reads a routine's name, description and parameters from its source, without running it."""

import ast
import re
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Annotated, Any, Literal, Optional

from pydantic import BaseModel, BeforeValidator, Field, create_model

from ai_sdk.core.errors import ConfigurationError

MAX_SOURCE = 100_000  # characters
_TYPES = {kind.__name__: kind for kind in (str, int, float, bool, list, dict)}
_ALLOWED = "str, int, float, bool, list[...], dict[...], Literal[...], or one of them | None"


@dataclass(frozen=True)
class Signature:
    """A routine as a model sees it. `parameters` validates the arguments."""

    name: str
    description: str
    parameters: type[BaseModel]


@lru_cache(maxsize=256)
def signature_of(source: str, without: tuple[str, ...] = ()) -> Signature:
    """Raises `ConfigurationError` unless `source` is one typed, documented function."""
    import docstring_parser

    function = _function_in(source)
    doc = docstring_parser.parse(ast.get_docstring(function) or "")
    if not doc.description:
        raise ConfigurationError(f"{function.name} needs a docstring that says what it does.")
    described = {parameter.arg_name: parameter.description for parameter in doc.params}
    given = function.args
    if given.vararg or given.kwarg or given.posonlyargs:
        raise ConfigurationError(f"{function.name} may take only named parameters.")
    defaults = [*[None] * (len(given.args) - len(given.defaults)), *given.defaults]
    fields: dict[str, Any] = {}
    for parameter, default in zip(
        (*given.args, *given.kwonlyargs), (*defaults, *given.kw_defaults), strict=True
    ):
        if (name := parameter.arg) in without:
            continue
        try:
            value = ast.literal_eval(default) if default else ...
            field = Field(value, alias=name, description=described.get(name))
            # The alias carries the name, which might otherwise be one that pydantic reserves.
            fields[f"field_{len(fields)}"] = (_type_of(parameter.annotation), field)
        except (ValueError, TypeError):
            raise ConfigurationError(
                f"The parameter {name} needs a type ({_ALLOWED}), and a default must be a constant."
            ) from None
    return Signature(function.name, doc.description.strip(), create_model("Arguments", **fields))


def names_in(source: str) -> set[str]:
    """Every name that the source mentions; none if it is not Python, which the sandbox reports."""
    try:
        return {node.id for node in ast.walk(_parse(source)) if isinstance(node, ast.Name)}
    except ConfigurationError:
        return set()


def _parse(source: str) -> ast.Module:
    if not isinstance(source, str) or len(source) > MAX_SOURCE:
        raise ConfigurationError(f"A program is text of at most {MAX_SOURCE:,} characters.")
    try:
        return ast.parse(source, "program")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise ConfigurationError(f"The program is not valid Python: {error}.") from None


def _function_in(source: str) -> ast.FunctionDef:
    beside = ast.Import | ast.ImportFrom | ast.Assign | ast.AnnAssign
    body = [node for node in _parse(source).body if not isinstance(node, beside)]
    match [it for it in body if not (isinstance(it, ast.FunctionDef) and it.name[0] == "_")]:
        case [ast.FunctionDef(decorator_list=[]) as function]:
            return function
    raise ConfigurationError(
        "A program is one plain function. Beside it may stand only imports, constants, and "
        "helpers whose names begin with an underscore."
    )


def _type_of(annotation: ast.expr | None) -> Any:
    match annotation:
        case ast.Constant(value=None):
            return type(None)
        case ast.Name(id=name) if name in _TYPES:
            return _TYPES[name]
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return _type_of(left) | _type_of(right)
        case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), slice=inside):
            parts = inside.elts if isinstance(inside, ast.Tuple) else [inside]
            if name == "Literal":
                choices = tuple(map(ast.literal_eval, parts))
                return Annotated[Literal[choices], BeforeValidator(partial(_as_listed, choices))]
            if generic := {"list": list, "dict": dict, "Optional": Optional}.get(name):
                types = tuple(map(_type_of, parts))
                return generic[types if len(types) > 1 else types[0]]  # type: ignore[index]
    raise TypeError


def _as_listed(choices: tuple[object, ...], given: object) -> object:
    """Return the one choice that differs from `given` only in case and in how words are joined."""

    def plain(text: object) -> object:
        return (
            re.sub(r"(?<=\w)[ _-](?=[^\W\d])", " ", text.casefold())
            if isinstance(text, str)
            else text
        )

    alike = [choice for choice in choices if plain(choice) == plain(given)]
    return alike[0] if len(alike) == 1 else given
