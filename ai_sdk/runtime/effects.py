"""Whether a tool changes something, as far as can be told."""

from functools import lru_cache
from typing import Any

from ai_sdk.core.outcomes import Effect, Outcome, outcome_of
from ai_sdk.core.vocabulary import has, name_words
from ai_sdk.runtime.blueprint import ProgramTool
from ai_sdk.tools import Tool
from ai_sdk.tools.reading import only_reads


def effect_of(tool: Tool[..., Any]) -> Effect:
    """This shapes how results and values are read. It never lets a call pass a policy or gate."""
    if tool.declares_side_effect:
        return "write"
    if not tool.side_effect or only_reads(tool):
        return "read"
    return "write" if is_named_as_a_write(tool.name) else "undeclared"


def outcome_for(tool: Tool[..., Any], arguments: dict[str, Any], result: str) -> Outcome:
    """What a shell or an interpreter prints is mostly data, so it is read less strictly."""
    if isinstance(tool, ProgramTool):  # Each of its calls has an outcome of its own.
        return "ok"
    effect = effect_of(tool)
    is_command = effect == "write" and any(has("commands", name) for name in arguments)
    return outcome_of(result, "undeclared" if is_command else effect, tool.name)


@lru_cache(maxsize=1024)
def is_named_as_a_write(name: str) -> bool:
    words = name_words(name)
    return has("writes", words) and not has("facts", words.rpartition(" ")[2])
