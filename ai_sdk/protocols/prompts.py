"""The system text that all protocols share: the user's template, and tools' schemas in words."""

import re
from collections import ChainMap
from collections.abc import Iterator, Sequence
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.core.text import as_json

_PLACEHOLDER = re.compile(r"\{(?P<name>[A-Za-z_]\w*)\}")
_PLACEHOLDER_OR_ESCAPE = re.compile(rf"\{{\{{|\}}\}}|{_PLACEHOLDER.pattern}")
# The task is never copied in: it is untrusted, and the system text must not change between tasks.
_THE_TASK = dict.fromkeys(("task", "input", "question"), "the task in the user's message")
_NOTED = (
    *("format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    *("minLength", "maxLength", "minItems", "maxItems", "default"),
)
_NESTING = frozenset(
    (
        "$ref",
        "properties",
        "additionalProperties",
        "items",
        "prefixItems",
        "anyOf",
        "oneOf",
        "allOf",
    )
)
_MAX_DEPTH = 8


def check_reasoning_prompt(template: str) -> None:
    """Refuse a reasoning prompt that is empty or has a placeholder that nothing fills."""
    if not isinstance(template, str) or not template.strip():
        raise ConfigurationError("The reasoning prompt must be text that says how to reason.")
    unknown = sorted(placeholders(template) - {"tools", "tool_names", *_THE_TASK})
    if unknown:
        raise ConfigurationError(
            f"The reasoning prompt has nothing to put in {{{'}, {'.join(unknown)}}}. It may use "
            "{tools}, {tool_names} and {task}; the steps so far follow it by themselves. "
            f"For literal braces, write {{{{{unknown[0]}}}}}."
        )


def placeholders(template: str) -> set[str]:
    return {match["name"] for match in _pattern(template).finditer(template) if match["name"]}


def fill(template: str, tools: Sequence[ToolSpec]) -> str:
    values = {
        "tools": describe_tools(tools) or "(none)",
        "tool_names": ", ".join(spec.name for spec in tools) or "(none)",
        **_THE_TASK,
    }
    return _pattern(template).sub(
        lambda match: values.get(match["name"], match[0]) if match["name"] else match[0][0],
        template,
    )


def _pattern(template: str) -> re.Pattern[str]:
    # Without `{{` the braces are not escaped, and `}}` is the end of nested JSON.
    return _PLACEHOLDER_OR_ESCAPE if "{{" in template else _PLACEHOLDER


def output_rule(schema: dict[str, Any]) -> str:
    text = as_json(schema)
    return f"Your final answer must be JSON that fits this schema, and nothing else:\n{text}"


def describe_tools(tools: Sequence[ToolSpec]) -> str:
    """A line for each tool, and an indented one for each argument that has more to say."""
    lines = []
    for spec in tools:
        description = " ".join(spec.description.split())
        lines.append(f"- {signature(spec)}{': ' if description else ''}{description}")
        lines.extend(_Schema(spec.parameters).notes(spec.parameters, "", 0))
    return "\n".join(lines)


def signature(spec: ToolSpec) -> str:
    """Such as `set_alarm(hour: integer, enabled?: boolean)`."""
    return f"{spec.name}({_Schema(spec.parameters).fields(spec.parameters, 0)})"


def options_of(schema: Any, root: dict[str, Any]) -> list[dict[str, Any]]:
    """The alternatives that a schema allows, with references followed."""
    return list(_Schema(root).options(schema))


def json_types(schema: Any, root: dict[str, Any]) -> set[str]:
    """The JSON types that a schema names; none if it allows any."""
    types: set[str] = set()
    for option in options_of(schema, root):
        named = option.get("type", [])
        types.update([named] if isinstance(named, str) else named)
    return types


class _Schema:
    """Walks a schema. Each definition is spelt out once, so that recursion ends."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._seen = {"#"}

    def options(self, schema: Any, depth: int = 0) -> Iterator[dict[str, Any]]:
        """The alternatives of a union, with references followed."""
        if not isinstance(schema, dict) or depth > _MAX_DEPTH:
            yield {}
        elif reference := schema.get("$ref"):
            target = self._target(reference)
            if reference in self._seen and not _NESTING.isdisjoint(target):
                name = f"the same {reference.rpartition('/')[2]}"
                yield {"type": target.get("type", []), "title": name}
            else:
                self._seen.add(reference)
                yield from self.options(target, depth + 1)
        elif "properties" not in schema and (
            union := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
        ):
            for option in union:
                yield from self.options(option, depth + 1)
        else:
            yield {key: value for key, value in schema.items() if key != "title"}

    def fields(self, schema: dict[str, Any], depth: int) -> str:
        required = schema.get("required")
        return ", ".join(
            f"{name}{'' if isinstance(required, list) and name in required else '?'}: "
            + self._type(field, depth + 1)
            for name, field in schema.get("properties", {}).items()
        )

    def notes(self, schema: dict[str, Any], path: str, depth: int) -> Iterator[str]:
        for name, field in schema.get("properties", {}).items():
            options = list(self.options(field))
            merged = ChainMap(*(source for source in (field, *options) if isinstance(source, dict)))
            limits = [
                f"{key} {as_json(merged[key])}" for key in _NOTED if merged.get(key) is not None
            ]
            words = merged.get("description", "").split()
            if note := " ".join([*words, f"({', '.join(limits)})"] if limits else words):
                yield f"  {path}{name}: {note}"
            for inner in (*options, *self.options(merged.get("items"))):
                if depth < _MAX_DEPTH:
                    yield from self.notes(inner, f"{path}{name}.", depth + 1)

    def _type(self, schema: Any, depth: int) -> str:
        if depth > _MAX_DEPTH:
            return "any"
        return " | ".join(self._option(option, depth) for option in self.options(schema))

    def _option(self, schema: dict[str, Any], depth: int) -> str:
        if values := [schema["const"]] if "const" in schema else schema.get("enum"):
            return " | ".join(map(as_json, values))
        if schema.get("properties"):
            return f"{{{self.fields(schema, depth)}}}"
        if items := schema.get("prefixItems") or schema.get("items"):
            if isinstance(items, list):
                return f"[{', '.join(self._type(item, depth + 1) for item in items)}]"
            item = self._type(items, depth + 1)
            return f"list of ({item})" if " | " in item else f"list of {item}"
        if isinstance(values := schema.get("additionalProperties"), dict):
            return f"object of {self._type(values, depth + 1)}"
        named = schema.get("title") or schema.get("type", "any")
        return named if isinstance(named, str) else " | ".join(named)

    def _target(self, reference: str) -> dict[str, Any]:
        target: Any = self._root
        for key in reference.split("/")[1:]:
            target = target.get(key) if isinstance(target, dict) else None
        return target if isinstance(target, dict) else {}
