"""Windows, abilities and prices from litellm's table, read as a file: importing litellm is slow."""

import functools
import importlib.util
import json
import re
import time
from pathlib import Path

from ai_sdk.core.usage import Usage
from ai_sdk.llm.providers import Json

TABLE = "model_prices_and_context_window_backup.json"
_FLAGS = {"image": "supports_vision", "pdf": "supports_pdf_input", "audio": "supports_audio_input"}
_LONGEST_ENTRY = 65536
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3"}
_TEXT = (
    "text/",
    "image/svg+xml",
    *(f"application/{it}" for it in ("javascript", "json", "sql", "toml", "xml", "yaml")),
)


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


def kind_of(media_type: str) -> str:
    """Return `text`, `image`, `audio`, `pdf` or `other`."""
    if media_type.startswith(_TEXT):
        return "text"
    if media_type.startswith("image/"):
        return "image"
    if media_type in AUDIO_FORMATS:
        return "audio"
    return "pdf" if media_type.endswith("/pdf") else "other"


def takes(facts: Json, media_type: str) -> bool:
    """Of a model that the table does not know, only its server can say no."""
    kind = kind_of(media_type)
    return kind == "text" or (kind in _FLAGS and (not facts or bool(facts.get(_FLAGS[kind]))))


def listed_prices(facts: Json) -> tuple[float, float] | None:
    """Dollars for a million input tokens and a million output tokens."""
    read, written = facts.get("input_cost_per_token"), facts.get("output_cost_per_token")
    return None if read is None or written is None else (read * 1e6, written * 1e6)


def usage_of(counts: Json) -> Usage:
    read, written = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
    cached = _count(counts.get("prompt_tokens_details"), "cached_tokens")
    reasoning = _count(counts.get("completion_tokens_details"), "reasoning_tokens")
    # Gemini and xAI count thinking in the total, but not in the completion.
    unlisted = max(_count(counts, "total_tokens") - read - written, 0) if read else 0
    return Usage(
        read,
        written + unlisted,
        model_calls=1,
        cached_tokens=min(cached or _count(counts, "prompt_cache_hit_tokens"), read),
        reasoning_tokens=min(reasoning or unlisted, written + unlisted),
    )


def _count(counts: Json | None, name: str) -> int:
    return max(int(counts.get(name) or 0), 0) if counts else 0


class Prices:
    """A listed model's prices, which depend on the cache, the request's size and the hour."""

    def __init__(self, facts: Json) -> None:
        self._facts = facts
        tiers = filter(None, map(_TIER.fullmatch, facts))
        self._tiers = sorted(((int(tier[2]) * 1000, tier[1]) for tier in tiers), reverse=True)

    def cost(self, usage: Usage, counts: Json) -> float:
        prices = self._facts
        cache_writes = _count(counts.get("prompt_tokens_details"), "cache_write_tokens")
        if (discount := prices.get("off_peak_pricing")) and _is_off_peak(discount):
            prices = prices | discount
        tier = next((suffix for size, suffix in self._tiers if usage.input_tokens > size), "")

        def price(name: str) -> float:
            names = f"{name}{tier}_{counts.get('service_tier')}", name + tier, name
            return next(filter(None, map(prices.get, names)), 0.0)

        search = prices.get("search_context_cost_per_query", {}).get("search_context_size_low", 0)
        fresh = price("input_cost_per_token")
        return float(
            (usage.input_tokens - usage.cached_tokens - cache_writes) * fresh
            + usage.cached_tokens * (price("cache_read_input_token_cost") or fresh)
            + cache_writes * (price("cache_creation_input_token_cost") or fresh)
            + usage.output_tokens * price("output_cost_per_token")
            + _count(counts.get("server_tool_use"), "web_search_requests") * search
        )


def _is_off_peak(discount: Json) -> bool:
    now = time.gmtime()
    clock = time.strftime("%H:%M", now)
    for window in discount.get("windows") or [discount]:
        spans = window.get("hours_utc") or ()
        if now.tm_wday + 1 in window.get("weekdays", range(1, 8)):
            for span in [spans] if isinstance(spans, str) else spans:
                start, end = span.split("-")
                if (start <= clock < end) if start < end else (clock >= start or clock < end):
                    return True
    return False
