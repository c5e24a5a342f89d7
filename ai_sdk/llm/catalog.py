"""Windows, abilities and prices from litellm's table, read as a file: importing litellm is slow."""

import functools
import importlib.util
import json
import re
import time
from pathlib import Path

from ai_sdk.core.usage import Usage
from ai_sdk.llm.wire import Json, kind_of

_FLAGS = {"image": "supports_vision", "pdf": "supports_pdf_input", "audio": "supports_audio_input"}
_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")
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
    table = (folder / "model_prices_and_context_window_backup.json").read_bytes()
    key = json.dumps(name).encode() + b": "
    if (at := table.rfind(key + b"{")) < 0:
        return {}
    text = table[at + len(key) : at + _LONGEST_ENTRY].decode(errors="replace")
    facts: Json = json.JSONDecoder().raw_decode(text)[0]
    return facts


def facts_of(provider: str, model: str) -> Json:
    """Only the provider's own entry: on another's server, `llama3` can be anything."""
    if (facts := entry(model)).get("litellm_provider") == provider:
        return facts if provider == "openai" else entry(f"{provider}/{model}") or facts
    return entry(f"{provider}/{model}")


def takes(facts: Json, media_type: str) -> bool:
    """Of a model that the table does not know, only its server can say no."""
    kind = kind_of(media_type)
    return kind == "text" or (kind in _FLAGS and (not facts or bool(facts.get(_FLAGS[kind]))))


def listed_prices(facts: Json) -> tuple[float, float] | None:
    """Dollars for a million input tokens and a million output tokens."""
    read, written = facts.get("input_cost_per_token"), facts.get("output_cost_per_token")
    return None if read is None or written is None else (read * 1e6, written * 1e6)


class Tariff:
    """A listed model's prices, which depend on the cache, the request's size and the hour."""

    def __init__(self, facts: Json) -> None:
        self._facts = facts
        tiers = filter(None, map(_TIER.fullmatch, facts))
        self._tiers = sorted(((int(tier[2]) * 1000, tier[1]) for tier in tiers), reverse=True)

    def cost(self, usage: Usage, cache_writes: int) -> float:
        prices = self._facts
        if (discount := prices.get("off_peak_pricing")) and _is_off_peak(discount):
            prices = prices | discount
        tier = next((suffix for size, suffix in self._tiers if usage.input_tokens > size), "")

        def price(name: str) -> float:
            return prices.get(name + tier) or prices.get(name) or 0.0

        fresh = price("input_cost_per_token")
        return (
            (usage.input_tokens - usage.cached_tokens - cache_writes) * fresh
            + usage.cached_tokens * (price("cache_read_input_token_cost") or fresh)
            + cache_writes * (price("cache_creation_input_token_cost") or fresh)
            + usage.output_tokens * price("output_cost_per_token")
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
