"""The tokens that a provider counted, and what they cost."""

import re
import time

from ai_sdk.core.usage import Usage
from ai_sdk.llm.wire import Json

_TIER = re.compile(r"input_cost_per_token(_above_(\d+)k_tokens)")


def usage_of(counts: Json) -> Usage:
    read, written = _count(counts, "prompt_tokens"), _count(counts, "completion_tokens")
    cached = _count(counts.get("prompt_tokens_details"), "cached_tokens")
    reasoning = _count(counts.get("completion_tokens_details"), "reasoning_tokens")
    # Gemini and xAI count thinking in the total, but not in the completion.
    unlisted = max(_count(counts, "total_tokens") - read - written, 0) if read else 0
    return Usage(
        read,
        written + unlisted,
        cached_tokens=min(cached or _count(counts, "prompt_cache_hit_tokens"), read),
        reasoning_tokens=min(reasoning or unlisted, written + unlisted),
    )


def _count(counts: Json | None, name: str) -> int:
    return max(int(counts.get(name) or 0), 0) if counts else 0


class Tariff:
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
