"""Whether a tool changes something, as far as can be told."""

import re
from functools import lru_cache
from typing import Any

from ai_sdk.core.outcomes import Effect, Outcome, outcome_of
from ai_sdk.core.vocabulary import has, name_words
from ai_sdk.runtime.config import ProgramTool
from ai_sdk.tools import Tool

_READS = r"get|find|search|look[ _]?up|list|read|fetch|query|show|describe|retrieve"
_NAME = re.compile(rf"(?:{_READS})(?![a-z])|\w+_(?:of|info|lookup|search)$")
_DESCRIPTION = re.compile(rf"(?:{_READS}|return|who|which|what|where)s?\b", re.I)
_WHAT_IS_READ = re.compile(rf"\b(?:{_READS}|calculate|count)\b.*|.* of$")
_NOT_ENGLISH = "de es fr pt it nl"  # English asks with words that are also nouns: "order", "email"
_ALSO_ACTS = re.compile(
    r"(?<![a-z])(?:^return|(?:and|or|then)[ _](?:book|mark|post|run)|add|buy|cancel|charge|clear"
    r"|create|delete|drop|exec|execute|move|pay|refund|remove|replace|reset|send|set|update|write)"
    r"s?(?![a-z])"
)


def effect_of(tool: Tool[..., Any]) -> Effect:
    """Return whether a tool reads or writes. A guess never lets a call pass a policy or gate."""
    if tool.declares_side_effect:
        return "write"
    is_look_up = not tool.terminate and _sounds_like_reading(tool.name, tool.description)
    if is_look_up or not tool.side_effect:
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
    """`refund_order` and `find_and_replace` are; `get_refund` and `refund_status` are not."""
    for part in re.split(" (?:and|or|then) ", name_words(name)):
        # After a verb of reading, a word such as "change" is what is read.
        if has("changes", part.rpartition(" ")[2] if _NAME.match(part) else part):
            return True
        verbs = _WHAT_IS_READ.sub("", part).strip()
        is_verb = has("writes", verbs) or has("dealings", verbs) or has("do", verbs, _NOT_ENGLISH)
        if is_verb and not has("facts", verbs.rpartition(" ")[2]):
            return True
    return False


@lru_cache(maxsize=1024)
def _sounds_like_reading(name: str, description: str) -> bool:
    """Few people declare `side_effect=False`, so `get_user` and "Returns the ..." count too."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    if _NAME.match(name) and re.search("_(?:and|or|then)_", name) and is_named_as_a_write(name):
        return False
    sounds_so = _NAME.match(name) or _DESCRIPTION.match(description)
    return bool(sounds_so) and not _ALSO_ACTS.search(f"{name} {description[:200].lower()}")
