"""Windows, abilities and prices from litellm's table, read as a file: importing litellm is slow."""

import functools
import importlib.util
import json
from pathlib import Path

from ai_sdk.llm.wire import Json, kind_of

TABLE = "model_prices_and_context_window_backup.json"
_FLAGS = {"image": "supports_vision", "pdf": "supports_pdf_input", "audio": "supports_audio_input"}
_LONGEST_ENTRY = 65536


@functools.cache
def litellm_folder() -> Path | None:
    """None in a slim install."""
    package = importlib.util.find_spec("litellm")
    return Path(package.origin).parent if package and package.origin else None


@functools.lru_cache(maxsize=256)
def entry(name: str) -> Json:
    """The table's entry, or an empty one. Finding it is ten times as fast as parsing them all."""
    if not (folder := litellm_folder()):
        return {}
    table = (folder / TABLE).read_bytes()
    key = json.dumps(name).encode() + b": "
    if (at := table.rfind(key + b"{")) < 0:
        return {}
    text = table[at + len(key) : at + _LONGEST_ENTRY].decode(errors="replace")
    facts: Json = json.JSONDecoder().raw_decode(text)[0]
    return facts if facts.keys() & {"litellm_provider", "alias_of"} else {}


def facts_of(provider: str, model: str) -> Json:
    """Only the provider's own entry: on another's server, `llama3` can be anything."""
    for name in _names(provider, model):
        if (facts := entry(name)).get("litellm_provider") == provider:
            return facts
    return {}


def is_alias(provider: str, model: str) -> bool:
    """Whether the name, such as `gpt-mini-latest`, is litellm's own and unknown to the provider."""
    return "alias_of" in entry(_names(provider, model)[0])


def _names(provider: str, model: str) -> tuple[str, ...]:
    return (model,) if provider == "openai" else (f"{provider}/{model}", model)


def takes(facts: Json, media_type: str) -> bool:
    """Of a model that the table does not know, only its server can say no."""
    kind = kind_of(media_type)
    return kind == "text" or (kind in _FLAGS and (not facts or bool(facts.get(_FLAGS[kind]))))


def listed_prices(facts: Json) -> tuple[float, float] | None:
    """Dollars for a million input tokens and a million output tokens."""
    read, written = facts.get("input_cost_per_token"), facts.get("output_cost_per_token")
    return None if read is None or written is None else (read * 1e6, written * 1e6)
