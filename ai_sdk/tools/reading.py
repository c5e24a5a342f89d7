"""Whether a tool only looks something up. This shapes prompts; it never loosens a policy."""

import re
from functools import lru_cache
from typing import Any

from ai_sdk.tools.definition import Tool

_READS = r"get|find|search|look[ _]?up|list|read|fetch|query|show|describe|retrieve"
_NAME = re.compile(rf"(?:{_READS})(?![a-z])|\w+_(?:of|info|lookup|search)$")
_DESCRIPTION = re.compile(rf"(?:{_READS}|return|who|which|what|where)s?\b", re.I)
_ALSO_ACTS = re.compile(
    r"(?<![a-z])(?:^return|(?:and|or|then)[ _](?:book|mark|post|run)|add|buy|cancel|charge|clear"
    r"|create|delete|drop|exec|execute|move|pay|refund|remove|replace|reset|send|set|update|write)"
    r"s?(?![a-z])"
)


def only_reads(tool: Tool[..., Any]) -> bool:
    """Few people declare `side_effect=False`, so `get_user` and "Returns the ..." count too."""
    if tool.terminate or not tool.side_effect:
        return not tool.terminate
    return _sounds_like_reading(tool.name, tool.description)


@lru_cache(maxsize=1024)
def _sounds_like_reading(name: str, description: str) -> bool:
    name = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    sounds_so = _NAME.match(name) or _DESCRIPTION.match(description)
    return bool(sounds_so) and not _ALSO_ACTS.search(f"{name} {description[:200].lower()}")
