"""JSON Schemas in forms that providers take. Values are still validated against the originals."""

import re
from collections.abc import Callable
from typing import Any

from ai_sdk.core.text import as_json
from ai_sdk.llm.providers import Json

_HOLD_ONE = ("additionalProperties", "contains", "else", "if", "items", "not", "then")
_HOLD_A_LIST = ("allOf", "anyOf", "items", "oneOf", "prefixItems")
_HOLD_BY_NAME = ("$defs", "definitions", "patternProperties", "properties")
# Legal in ECMA-262, but OpenAI compiles a pattern with Python's `re` and refuses the request.
_ECMA_ONLY = re.compile(r"\\[ckpP]|\\u\{|\(\?<[^=!]|\[\^?\]")
_NOT_AT_THE_TOP = ("$ref", "allOf", "anyOf", "const", "enum", "not", "oneOf")
_BOUNDS = frozenset(
    {"exclusiveMaximum", "exclusiveMinimum", "maximum", "minimum", "multipleOf"}
    | {"maxItems", "minItems"}
)
_STRICT_KEYWORDS = _BOUNDS.union(
    {"$defs", "$ref", "additionalProperties", "anyOf", "const", "description", "enum", "format"},
    {"items", "pattern", "properties", "required", "title", "type"},
)
_STRICT_FORMATS = (None, "date", "date-time", "duration", "email", "ipv4", "ipv6", "time", "uuid")


class _NotStrict(Exception):
    pass


def tool_parameters(schema: Json) -> Json:
    """Return a tool's schema as a plain object, which is all that providers take at the top."""
    parameters: Json = _rewritten(schema, _portable)
    if rules := {name: parameters[name] for name in _NOT_AT_THE_TOP if name in parameters}:
        properties, required = _fields(parameters, parameters)
        parameters = {name: value for name, value in parameters.items() if name not in rules}
        note = f"The arguments must also match {as_json(rules)}"
        parameters["description"] = f"{parameters.get('description', '')} {note}".lstrip()
        parameters |= {"properties": properties, "required": sorted(required)}
    return {**parameters, "type": "object", "properties": parameters.get("properties", {})}


def _fields(schema: Any, root: Json, followed: tuple[str, ...] = ()) -> tuple[Json, set[str]]:
    """Return every property that an object may have, and the names that it must always have."""
    if not isinstance(schema, dict):
        return {}, set()
    properties, required = dict(schema.get("properties", {})), set(schema.get("required", ()))
    groups = [[branch] for branch in schema.get("allOf", ())]
    groups += filter(None, (schema.get("anyOf"), schema.get("oneOf")))
    if (reference := schema.get("$ref")) and reference not in followed:
        section, _, name = reference.removeprefix("#/").partition("/")
        groups.append([root.get(section, {}).get(name)])
        followed += (reference,)
    for group in groups:
        branches = [_fields(branch, root, followed) for branch in group]
        required |= set.intersection(*(names for _, names in branches))
        for name in dict.fromkeys(name for fields, _ in branches for name in fields):
            properties.setdefault(name, _any_of([it[name] for it, _ in branches if name in it]))
    return properties, required


def _any_of(schemas: list[Any]) -> Any:
    kinds = [schema for at, schema in enumerate(schemas) if schema not in schemas[:at]]
    return {"anyOf": kinds} if len(kinds) > 1 else kinds[0] if kinds else {}


def without_bounds(schema: Json) -> Any:
    """Return a schema without its limits on numbers and lengths, which Anthropic refuses."""
    return _rewritten(schema, lambda it: {name: it[name] for name in it if name not in _BOUNDS})


def answer_format(schema: Json) -> Json | None:
    """The `response_format` for an answer of this type. Providers take only an object's."""
    if schema.get("type") != "object":
        return None
    schema = _rewritten(schema, _portable)
    try:
        form = {"schema": _rewritten(schema, _strict), "strict": True}
    except _NotStrict:
        form = {"schema": schema, "strict": False}
    return {"type": "json_schema", "json_schema": {"name": "answer", **form}}


def _rewritten(schema: Any, change: Callable[[Json], Json]) -> Any:
    """A copy with `change` applied to each schema within, from the inside out."""
    if not isinstance(schema, dict):
        return schema
    copy = dict(schema)
    for keyword, value in schema.items():
        if keyword in _HOLD_A_LIST and isinstance(value, list):
            copy[keyword] = [_rewritten(inner, change) for inner in value]
        elif keyword in _HOLD_BY_NAME and isinstance(value, dict):
            copy[keyword] = {name: _rewritten(inner, change) for name, inner in value.items()}
        elif keyword in _HOLD_ONE:
            copy[keyword] = _rewritten(value, change)
    return change(copy)


def _portable(schema: Json) -> Json:
    if isinstance(pattern := schema.get("pattern"), str) and _ECMA_ONLY.search(pattern):
        note = f"Must match the pattern {schema.pop('pattern')}"
        schema["description"] = f"{schema.get('description', '')} {note}".lstrip()
    if isinstance(schema.get("items"), list):  # a tuple, as drafts before 2020 wrote it
        schema["prefixItems"] = schema.pop("items")
    kind = schema.get("type")
    is_array = kind == "array" or (isinstance(kind, list) and "array" in kind)
    if is_array and not isinstance(schema.get("items"), dict):
        # OpenAI demands `items`, and litellm tells Gemini of no `prefixItems`.
        members = schema.get("prefixItems") or []
        if schema.get("items") is False:
            schema["maxItems"] = len(members)
        schema["items"] = _any_of(members)
    return schema


def _strict(schema: Json) -> Json:
    """Strict mode demands every field. With a default, that would have the model make one up."""
    is_typed = schema.keys() & {"type", "anyOf"} or schema.keys() == {"$ref"}
    is_plain = schema.keys() <= _STRICT_KEYWORDS and schema.get("format") in _STRICT_FORMATS
    if not (is_typed and is_plain):
        raise _NotStrict
    if schema.get("type") == "object":
        fields = schema.get("properties") or {}
        is_closed = fields and not schema.get("additionalProperties")
        if not is_closed or fields.keys() != set(schema.get("required", ())):
            raise _NotStrict
        schema["additionalProperties"] = False
    return schema
