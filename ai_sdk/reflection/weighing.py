"""What a verdict does to a confidence. Checks notice, and the judge decides."""

import re
from collections.abc import Collection, Mapping, Sequence

from ai_sdk.checks.confidence import CLEAN, confidence_with, score_of
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.execution import ReflectionResult

NEEDS_A_SOURCE = "unknown_identifier"
ATTACHMENT = "attachment"
_JUDGE_WEIGHT = 0.6
_SHORTEST_QUOTE = 4


def weigh(
    confidence: float, verdict: ReflectionResult, doubts: Sequence[Doubt], has_sources: bool
) -> float:
    """An approval settles the doubts, except about identifiers that it names no source for."""
    if not verdict.readable:
        return confidence
    share = _JUDGE_WEIGHT * score_of(verdict)
    if verdict.quality != "good":
        return min(round((1 - _JUDGE_WEIGHT) * confidence + share, 3), confidence)
    standing = [doubt for doubt in doubts if doubt.code == NEEDS_A_SOURCE and not has_sources]
    return confidence_with(standing, (1 - _JUDGE_WEIGHT) * CLEAN + share)


def are_sourced(
    values: Collection[str], quotes: Mapping[str, str], evidence: Evidence, has_attachments: bool
) -> bool:
    """Whether the judge gave each value a passage that is in the evidence, and bears on it."""
    for value in values:
        quote = quotes.get(value, "").strip()
        if has_attachments and quote.lower() == ATTACHMENT:
            continue
        parts = re.findall(r"[^\W\d_]{3,}|\d{2,}", value.lower())
        if len(quote) < _SHORTEST_QUOTE or not any(part in quote.lower() for part in parts):
            return False
        if value in quote or not any(quote in source.text for source in evidence.sources()):
            return False  # if the value itself stood there, it was only an echo
    return True
