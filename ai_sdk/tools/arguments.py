"""Checking a model's arguments, and telling it what is wrong with them."""

import itertools
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping
from typing import Any

from pydantic import BaseModel, PydanticUserError, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.text import as_json

_MAX_FAULTS = 10
_MAX_FAULT_CHARS = 500
_MAY_ADD_PROPERTIES = frozenset({"$ref", "allOf", "anyOf", "oneOf", "if", "patternProperties"})
_PATTERN_PART = r"\\[pPu]\{[^}]*+\}|\\.|\[(?:\\.|[^\\\]])*+\]|\{\d++,?\d*+\}|\{"
_IN_A_CLASS = r"(\\[dswDSW])-|-(\\[dswDSW])|\\.|\[|&&|~~"


class Arguments(ABC):
    """A tool's arguments: their JSON Schema, and the check that they pass before a call."""

    schema: dict[str, Any]

    def validate(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(arguments, dict):
            raise ToolError(f"The arguments for {tool} must be a JSON object.")
        unknown = self._unknown(arguments)
        known = {name: value for name, value in arguments.items() if name not in unknown}
        try:
            keywords, faults = self._check(json.dumps(known, allow_nan=False))
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            keywords, faults = {}, [f"they cannot be checked ({error})"]
        faults = [*(f"{name}: no such argument" for name in arguments if name in unknown), *faults]
        if faults:
            raise ToolError(self._explain(tool, faults))
        return keywords

    @abstractmethod
    def _check(self, text: str) -> tuple[dict[str, Any], list[str]]:
        """The keywords in the JSON text, and what is wrong with them."""

    def _unknown(self, arguments: dict[str, Any]) -> set[str]:
        listed = self.schema.get("properties", {})
        is_open = self.schema.get("additionalProperties", not listed) is not False
        if is_open or not _MAY_ADD_PROPERTIES.isdisjoint(self.schema):
            return set()
        return {*arguments} - {*listed, *self.schema.get("required", ())}

    def _explain(self, tool: str, faults: list[str]) -> str:
        shown = [_brief(fault, _MAX_FAULT_CHARS) for fault in faults[:_MAX_FAULTS]]
        more = ["and more"] if len(faults) > _MAX_FAULTS else []
        required = self.schema.get("required", ())
        names = [
            name if name in required else f"{name} (optional)"
            for name in self.schema.get("properties", {})
        ]
        takes = f" Its arguments are: {', '.join(names)}." if names else ""
        if not names and self.schema.get("additionalProperties") is False:
            takes = " It takes no arguments."
        return f"Invalid arguments for {tool}: {'; '.join([*shown, *more])}.{takes}"


class ModelArguments(Arguments):
    """Arguments as a pydantic model's fields.

    Args:
        keywords: The function's keyword for each field, where the two differ.
        own_defaults: Keywords that are left to the function's default when the model omits them.
    """

    def __init__(
        self,
        model: type[BaseModel],
        keywords: Mapping[str, str] | None = None,
        own_defaults: Container[str] = (),
    ) -> None:
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise ConfigurationError(
                "args_schema must be a pydantic model class; pass a JSON Schema as parameters=."
            )
        self.schema = _schema_of(model)
        self._model = model
        self._keywords = keywords or {name: name for name in model.model_fields}
        self._own_defaults = own_defaults

    def _check(self, text: str) -> tuple[dict[str, Any], list[str]]:
        try:
            instance = self._model.model_validate_json(text)
        except ValidationError as error:
            return {}, [_pydantic_fault(fault) for fault in error.errors()[: _MAX_FAULTS + 1]]
        keywords = dict(instance.model_extra or {})
        for field, keyword in self._keywords.items():
            if field in instance.model_fields_set or keyword not in self._own_defaults:
                keywords[keyword] = getattr(instance, field)
        faults = [  # pydantic would read `true` as 1
            f"{name}: expected a number, got {json.dumps(value)}"
            for name, value in json.loads(text).items()
            if isinstance(value, bool) and type(keywords.get(name)) in (int, float)
        ]
        return keywords, faults


class _WithoutTitles(GenerateJsonSchema):
    """Titles repeat the names, and would be paid for in every request."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _schema_of(model: type[BaseModel]) -> dict[str, Any]:
    try:
        schema = model.model_json_schema(schema_generator=_WithoutTitles)
    except PydanticUserError as error:
        reason = str(error).splitlines()[0]
        raise ConfigurationError(f"its arguments have no JSON Schema ({reason}).") from error
    if "$ref" in schema:  # a recursive model; providers want the object itself at the top
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    schema.pop("title", None)
    return _of_an_object(schema)


def unreadable_type(error: PydanticUserError) -> str:
    """Why pydantic cannot read a type, or the remedy where it has one."""
    if error.code == "typed-dict-version":
        return "before Python 3.12, import TypedDict from typing_extensions, not from typing"
    return str(error).splitlines()[0].split(". ")[0]


def _of_an_object(schema: object) -> dict[str, Any]:
    if not isinstance(schema, dict) or schema.get("type", "object") != "object":
        raise ConfigurationError(
            'its schema must describe an object: {"type": "object", "properties": {...}}.'
        )
    if "type" not in schema and any(_looks_like_a_property(*entry) for entry in schema.items()):
        raise ConfigurationError('list its arguments under "properties" in the schema.')
    return {"type": "object", "properties": {}, **schema}  # OpenAI insists on both


def _looks_like_a_property(key: str, value: object) -> bool:
    holds_schemas = key in ("properties", "additionalProperties", "not", "if", "then", "else")
    return not holds_schemas and isinstance(value, dict) and isinstance(value.get("type"), str)


def _pydantic_fault(error: Any) -> str:
    if error["type"] == "missing":
        return _fault_at(error["loc"], "required, but missing")
    got = _brief(as_json(error["input"]))
    return _fault_at(error["loc"], f"{error['msg']}, got {got}")


def _fault_at(path: Iterable[str | int], message: str) -> str:
    where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
    return f"{where.removeprefix('.')}: {message}" if where else message


def _brief(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."


class SchemaArguments(Arguments):
    """Arguments that a JSON Schema describes."""

    def __init__(self, schema: dict[str, Any]) -> None:
        try:
            copied = json.loads(json.dumps(schema, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise ConfigurationError(f"parameters is not a JSON Schema: {error}.") from None
        self.schema = _of_an_object(copied)
        self._validator = _compiled(json.loads(json.dumps(self.schema), object_hook=_portable))

    def _check(self, text: str) -> tuple[dict[str, Any], list[str]]:
        keywords = json.loads(text)
        errors = itertools.islice(self._validator.iter_errors(keywords), _MAX_FAULTS + 1)
        return keywords, [_schema_fault(error) for error in errors]


def _compiled(schema: dict[str, Any]) -> Any:
    """Make a validator for the schema's draft or, as few name it rightly, the newest that fits."""
    import jsonschema_rs as drafts

    errors = []
    for draft in drafts.validator_for, drafts.Draft7Validator, drafts.Draft4Validator:
        try:
            return draft(schema, validate_formats=False, offline=True)
        except (ValueError, drafts.ReferencingError) as error:
            errors.append(error)
            schema.pop("$schema", None)
    first = errors[0]
    if not isinstance(first, drafts.ValidationError):
        raise ConfigurationError(f"parameters is not a JSON Schema: {first!s:.200}.")
    if isinstance(first.kind, drafts.ValidationErrorKind.Referencing):
        raise ConfigurationError(
            f"a reference is not in the schema, and nothing is fetched ({first.message:.200}); "
            'put its target under "$defs".'
        )
    place = ".".join(map(str, ["$", *first.instance_path]))
    raise ConfigurationError(
        f"parameters is not a valid JSON Schema at {place}: {first.message:.200}."
    )


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    if isinstance(pattern := schema.get("pattern"), str):
        schema["pattern"] = _strict(pattern)
    if isinstance(patterns := schema.get("patternProperties"), dict):
        schema["patternProperties"] = {_strict(key): value for key, value in patterns.items()}
    return schema


def _strict(pattern: str) -> str:
    r"""Escape what browsers and Python take literally and the validator refuses, as in `[\w-.]`."""

    def in_class(part: re.Match[str]) -> str:
        if part.lastindex:
            return part[0].replace("-", r"\-")
        return part[0] if part[0].startswith("\\") else re.escape(part[0])

    def strict(part: re.Match[str]) -> str:
        if part[0].startswith("["):
            return "[" + re.sub(_IN_A_CLASS, in_class, part[0][1:])
        return {"{": r"\{", r"\Z": "$", r"\A": "^"}.get(part[0], part[0])

    return re.sub(_PATTERN_PART, strict, pattern)


def _schema_fault(error: Any) -> str:
    value = json.dumps(error.instance, ensure_ascii=False, separators=(",", ":"))
    message = error.message.replace(value, _brief(value), 1)
    if branches := getattr(error.kind, "context", None):  # anyOf's message omits what was wanted
        message += f" ({'; '.join(_schema_fault(branch[0]) for branch in branches[:3] if branch)})"
    return _fault_at(error.instance_path, message)
