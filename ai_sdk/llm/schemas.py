"""JSON Schemas in forms that providers take. Values are still validated against the originals."""

import re
from collections.abc import Callable
from typing import Any

from ai_sdk.llm.wire import Json

_HOLD_ONE = ("additionalProperties", "contains", "else", "if", "items", "not", "then")
_HOLD_A_LIST = ("allOf", "anyOf", "items", "oneOf", "prefixItems")
_HOLD_BY_NAME = ("$defs", "definitions", "patternProperties", "properties")
# Legal in ECMA-262, but OpenAI compiles a pattern with Python's `re` and refuses the request.
_ECMA_ONLY = re.compile(r"\\[ckpP]|\\u\{|\(\?<[^=!]|\[\^?\]")
_STRICT_KEYWORDS = frozenset(
    {"$defs", "$ref", "additionalProperties", "anyOf", "const", "description", "enum"}
    | {"exclusiveMaximum", "exclusiveMinimum", "format", "items", "maximum", "maxItems"}
    | {"minimum", "minItems", "multipleOf", "pattern", "properties", "required", "title", "type"}
)
_STRICT_FORMATS = (None, "date", "date-time", "duration", "email", "ipv4", "ipv6", "time", "uuid")


class _NotStrict(Exception):
    pass


def tool_parameters(schema: Json) -> Json:
    parameters: Json = _rewritten(schema, _portable)
    return parameters if "properties" in parameters else {**parameters, "properties": {}}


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
        kinds = [member for at, member in enumerate(members) if member not in members[:at]]
        schema["items"] = {"anyOf": kinds} if len(kinds) > 1 else kinds[0] if kinds else {}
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
