"""The parts of the system text that all protocols share."""

import re
from collections.abc import Sequence
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import ToolSpec
from ai_sdk.core.text import as_json
from ai_sdk.protocols.schemas import describe_tools

_PLACEHOLDER = re.compile(r"\{(?P<name>[A-Za-z_]\w*)\}")
_PLACEHOLDER_OR_ESCAPE = re.compile(rf"\{{\{{|\}}\}}|{_PLACEHOLDER.pattern}")
# The task is never copied in: it is untrusted, and the system text must not change between tasks.
_THE_TASK = dict.fromkeys(("task", "input", "question"), "the task in the user's message")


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
