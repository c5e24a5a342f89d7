"""Replies that only the output's schema explains: a typed answer can look like a step."""

import json
import re
from typing import Any

from ai_sdk.core.text import as_json
from ai_sdk.protocols.inputs import is_nothing, unfenced
from ai_sdk.protocols.literals import Unreadable, read_whole
from ai_sdk.protocols.names import Toolbox
from ai_sdk.protocols.objects import read_object
from ai_sdk.protocols.parsed import Parsed
from ai_sdk.protocols.prompts import json_types, options_of

_ANSWER_LABEL = re.compile(r"\A(?:final )?answer: *", re.I)


def field_names(schema: dict[str, Any] | None) -> frozenset[str]:
    """The names of the fields of the output's objects, at any depth."""
    if schema is None:
        return frozenset()
    objects = [schema, *schema.get("$defs", {}).values()]
    return frozenset(name for described in objects for name in described.get("properties", ()))


def read_output(text: str, schema: dict[str, Any], toolbox: Toolbox) -> Parsed:
    """The answer, if the whole reply is the output itself, or a step that answers with null."""
    text = unfenced(_ANSWER_LABEL.sub("", text))
    try:
        value = read_whole(text)
    except Unreadable:
        return Parsed()
    if "null" in json_types(schema, schema) and (thought := _answers_null(value)) is not None:
        return Parsed(thought, answer="null")
    if _has_the_fields(value, schema, schema) and not _is_step(value, schema, toolbox):
        return Parsed(answer=text if _is_json(text) else as_json(value))
    return Parsed()


def _answers_null(value: Any) -> str | None:
    """The thought, if the reply is null or a step whose answer is."""
    if value is None:
        return ""
    if not isinstance(value, dict) or value.get("final_answer", ...) is not None:
        return None
    calls = not is_nothing(str(value.get("action") or ""))
    is_step = value.keys() <= {"thought", "action", "action_input", "final_answer"}
    return str(value.get("thought") or "") if is_step and not calls else None


def _has_the_fields(value: Any, schema: Any, root: dict[str, Any]) -> bool:
    """Whether it is meant as the output; validation tells if it is a right one."""
    for option in options_of(schema, root):
        if isinstance(value, list) and value:
            if _has_the_fields(value[0], option.get("items"), root):
                return True
        elif isinstance(value, dict) and value:
            required = {*option.get("required", ())}
            if value.keys() <= {*option.get("properties", ())} or set() < required <= value.keys():
                return True
    return False


def _is_step(value: Any, schema: dict[str, Any], toolbox: Toolbox) -> bool:
    """Whether it calls a tool that there is, or holds the output as its answer."""
    if not isinstance(value, dict):
        return False
    if "final_answer" in value and "final_answer" not in field_names(schema):
        return True
    try:
        parsed = read_object(value, toolbox)
        if parsed.answer is not None:
            return _has_the_fields(read_whole(parsed.answer), schema, schema)
    except Unreadable:
        return False
    return any(call.tool in toolbox.exact for call in parsed.calls)


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
