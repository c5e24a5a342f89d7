"""From what a model wrote as a tool's input to a dictionary of arguments."""

import contextlib
import re
from typing import Any

from ai_sdk.core.messages import ToolSpec
from ai_sdk.core.text import as_json
from ai_sdk.protocols.literals import (
    QUOTES,
    Unreadable,
    read_call_arguments,
    read_value,
    read_whole,
)
from ai_sdk.protocols.prompts import json_types, signature

_MAX_ENCODINGS = 3
_NOTHING = re.compile(
    r"[(\[]?(?:none|null|n/?a|nothing|empty|-|no (?:input|arg|param)[a-z ]*)?[)\]]?\.?", re.I
)
_NAMED = re.compile(r'[-* ]*+"?(\w++)"?[ \t]*+[=:][ \t]*+(?!=)(.*)')
_FENCED = re.compile(r"```(?:[\w+-]*+[ \t\r]*+\n|json)?(.*)```|`([^`]*+)`", re.S)


def unfenced(text: str) -> str:
    """The text without the code fence or backticks around the whole of it."""
    match = _FENCED.fullmatch(text := text.strip())
    return match[match.lastindex or 0].strip() if match else text


def is_nothing(text: str) -> bool:
    """Whether the text is one of the ways to say "none"."""
    return _NOTHING.fullmatch(text) is not None


def decoded(value: Any) -> Any:
    """The object in a string that holds one, also if it was encoded again."""
    for _ in range(_MAX_ENCODINGS):
        if isinstance(value, str) and value.lstrip('"\\ \n').startswith("{"):
            value = read_whole(value)
    return value


def from_value(spec: ToolSpec | None, value: Any) -> dict[str, Any]:
    """The arguments that a JSON value stands for."""
    value = decoded(value)
    if isinstance(value, dict):
        return value
    if isinstance(value, str):
        return from_bare(spec, value)
    return from_bare(spec, "" if value in (None, []) else as_json(value))


def from_text(spec: ToolSpec | None, text: str) -> dict[str, Any]:
    """The arguments that text stands for: JSON, named values, or one value, quoted or not."""
    if text.startswith(("{", *QUOTES)):
        value, end = read_value(text)
        if end == len(text) or isinstance(value, dict):
            return from_value(spec, value)
    return from_bare(spec, "" if is_nothing(text) else text)


def from_bare(spec: ToolSpec | None, text: str) -> dict[str, Any]:
    """Like `from_text`, but quotes are part of the value."""
    if spec is None:  # the executor will refuse the call, and say which tools there are
        return {} if is_nothing(text) else {"input": text}
    properties = spec.parameters.get("properties", {})
    required = spec.parameters.get("required", [])
    if not properties and spec.parameters.get("additionalProperties") is False:
        return {}
    if not required and is_nothing(text.strip()):
        return {}
    if not text.strip():
        raise Unreadable(f"The input for {signature(spec)} is missing.")
    if named := _named_values(spec, text):
        return named
    candidates = required or list(properties)
    if len(candidates) != 1:
        raise _needs_object(spec)
    return {candidates[0]: typed(spec, candidates[0], text)}


def from_parentheses(spec: ToolSpec | None, text: str, start: int) -> tuple[dict[str, Any], int]:
    """The arguments of a call written as in Python, and where it ends."""
    positional, named, end = read_call_arguments(text, start)
    if len(positional) == 1 and not named:
        return from_value(spec, positional[0]), end
    if spec is None:
        return named, end
    names = list(spec.parameters.get("properties", {}))[: len(positional)]
    if len(names) < len(positional) or not named.keys().isdisjoint(names):
        raise _needs_object(spec)
    return dict(zip(names, positional, strict=True)) | named, end


def typed(spec: ToolSpec, name: str, text: str) -> Any:
    """Unquoted text as a value of the argument's type."""
    types = json_types(spec.parameters.get("properties", {}).get(name), spec.parameters)
    if not types or "string" in types:
        if not text.startswith(('["', "['", "[{")):
            return text
        if types and "array" not in types:
            raise _needs_object(spec)
    try:
        return read_whole(text)
    except Unreadable:
        raise _needs_object(spec) from None


def without_schema(spec: ToolSpec, arguments: dict[str, Any]) -> dict[str, Any]:
    """Small models copy the schema around a value: `{"city": {"type": "string", "value": "Oslo"}}`.

    Where the argument cannot be an object, that has one meaning.
    """
    properties = spec.parameters.get("properties", {})

    def plain(name: str, value: Any) -> Any:
        if not isinstance(value, dict) or not isinstance(value.get("type"), str):
            return value
        types = json_types(properties.get(name), spec.parameters)
        keys = [key for key in value if key not in ("type", "description")]
        is_wrapped = keys in (["value"], ["text"], [name]) and value["type"] in types
        return value[keys[0]] if is_wrapped and "object" not in types else value

    return {name: plain(name, value) for name, value in arguments.items()}


def _named_values(spec: ToolSpec, text: str) -> dict[str, Any] | None:
    """Reads `a=1, b="x"`, and one `name: value` a line."""
    properties = spec.parameters.get("properties", {})
    first = _NAMED.match(text.removeprefix("("))
    if not first or first[1] not in properties:
        return None
    with contextlib.suppress(Unreadable):
        call = text if text.startswith("(") else f"({text})"
        _, named, end = read_call_arguments(call)
        if end == len(call) and (first[2].startswith(QUOTES) or len(named) > 1):
            return named
    lines = [_NAMED.fullmatch(line) for line in text.splitlines()]
    named = {line[1]: line[2].strip() for line in lines if line and line[1] in properties}
    others = re.compile(rf"[,; ](?:{'|'.join(map(re.escape, properties))}) ?[=:]")
    is_plain = all(
        value and not value.startswith(QUOTES) and not others.search(value)
        for value in named.values()
    )
    if len(named) < len(lines) or not is_plain:
        raise _needs_object(spec)
    return {name: typed(spec, name, value) for name, value in named.items()}


def _needs_object(spec: ToolSpec) -> Unreadable:
    return Unreadable(f"The input for {signature(spec)} must be a JSON object of its arguments.")
