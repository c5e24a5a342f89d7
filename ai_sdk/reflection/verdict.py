"""Reads the judge's reply, and weighs it. What is not plainly a verdict settles no doubt."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from ai_sdk.checks.confidence import CLEAN, confidence_with, score_of
from ai_sdk.checks.evidence import Evidence
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.execution import ReflectionResult, Trigger
from ai_sdk.core.model import ModelReply
from ai_sdk.core.text import well_formed

NEEDS_A_SOURCE = "unknown_identifier"
ATTACHMENT = "attachment"
_REMARKS = {"type": "array", "items": {"type": "string"}, "maxItems": 2}
_FIELDS = {  # reasons first: a model that has given them scores in keeping with them
    "issues": _REMARKS,
    "suggestions": _REMARKS,
    "quality": {"type": "string", "enum": ["good", "needs_improvement", "invalid"]},
    "score": {"type": "number", "minimum": 0, "maximum": 1},
    "should_replan": {"type": "boolean"},
    "calls": {"type": "array", "items": {"type": "integer"}},
}
_JUDGE_WEIGHT = 0.6
_SHORTEST_QUOTE = 4
_MAX_REMARKS = 10
_MAX_REMARK_CHARACTERS = 500
_MAX_OBJECTS_TRIED = 20


@dataclass(frozen=True)
class Verdict:
    """The judge's reply.

    Attributes:
        calls: The numbers of the calls that it finds fault with. Without any, it is about all.
        quotes: For each value without a source, the passage that it is said to follow from.
    """

    result: ReflectionResult
    calls: Collection[int] = ()
    quotes: Mapping[str, str] = field(default_factory=dict)
    saw_attachments: bool = False

    @property
    def objects(self) -> bool:
        """Whether it finds a call wrong. A remark on a call that it scores well is no objection."""
        result = self.result
        is_poor = result.quality != "good" and bool(result.issues) and result.score <= 0.5
        return result.readable and (result.quality == "invalid" or is_poor)

    def acquitted(self) -> Self:
        """Return the verdict on a call that was judged beside those at fault."""
        if not self.objects:
            return self
        step, trigger = self.result.step, self.result.trigger
        passed = ReflectionResult(step=step, trigger=trigger, quality="good", score=CLEAN)
        return replace(self, result=passed)

    def weighed(self, confidence: float, doubts: Sequence[Doubt], has_sources: bool) -> float:
        """An approval settles the doubts, except about identifiers that it names no source for."""
        if not self.result.readable:
            return confidence
        share = _JUDGE_WEIGHT * score_of(self.result)
        if self.result.quality != "good":
            return min(round((1 - _JUDGE_WEIGHT) * confidence + share, 3), confidence)
        standing = [doubt for doubt in doubts if doubt.code == NEEDS_A_SOURCE and not has_sources]
        return confidence_with(standing, (1 - _JUDGE_WEIGHT) * CLEAN + share)

    def has_sources(self, values: Collection[str], evidence: Evidence) -> bool:
        """Whether it gives each value a passage of the evidence from which the value may follow."""
        quotes = {value: self.quotes.get(value, "").strip() for value in values}
        return all(
            (self.saw_attachments and quote.lower() == ATTACHMENT)
            or _follows(value, quote, evidence)
            for value, quote in quotes.items()
        )


def _follows(value: str, quote: str, evidence: Evidence) -> bool:
    """The quote must be real and hold a part of the value, and the evidence most of its parts.

    So "account 7731" gives ACC-7731, but "Write to Mara" does not give mara@example.com.
    """
    # Where the value itself stands, it is only an echo: the checks found no source.
    texts = [source.text for source in evidence.sources() if value not in source.text]
    if len(quote) < _SHORTEST_QUOTE or not any(quote in text for text in texts):
        return False
    parts = re.findall(r"[^\W\d_]{3,}|[1-9]\d+", value.lower())
    known = "\n".join(texts).lower()
    is_mostly_known = 2 * sum(part in known for part in parts) > len(parts)
    return is_mostly_known and any(part in quote.lower() for part in parts)


def verdict_schema(unsourced: int) -> dict[str, Any]:
    """Return the reply's schema, with room for a quote for each of so many values."""
    source = _object_schema({"value": {"type": "string"}, "quote": {"type": "string"}})
    sources = {"sources": {"type": "array", "items": source, "maxItems": unsourced}}
    return _object_schema(_FIELDS | sources if unsourced else _FIELDS)


def read_verdict(reply: ModelReply, step: int, trigger: Trigger, *, is_of_calls: bool) -> Verdict:
    """Return the reply's one verdict.

    Several may mean that the judge quoted one that was planted in the transcript, so they approve
    nothing, and nor does a malformed one. But calls run unless they are held, so an objection to
    them counts in any form.
    """
    text = "" if reply.stop_reason == "refusal" else reply.content.rpartition("</think>")[2]
    found = [fields for fields in _objects(text) if "quality" in fields and "score" in fields]
    verdicts = [verdict for fields in found if (verdict := _read(fields, step, trigger))]
    if len(found) == 1 and verdicts:
        return verdicts[0]
    if is_of_calls:
        for verdict in (*verdicts, *_salvaged(text, step, trigger)):
            if verdict.objects:
                return Verdict(verdict.result)
    issues = ["The judge's reply was not a readable verdict."]
    return Verdict(
        ReflectionResult(
            step=step, trigger=trigger, quality="invalid", score=0, issues=issues, readable=False
        )
    )


def _salvaged(text: str, step: int, trigger: Trigger) -> Iterator[Verdict]:
    """Yield what can be read of an objection that is cut off, misquoted or without a score."""
    issue = re.search(r'"issues"\s*:\s*\[?\s*"(.*?)(?:"\s*[],}]|$)', text, re.S)
    for quality in re.findall(r"quality\W{1,8}(invalid|needs.improvement)", text, re.I):
        score = re.search(r"score\W{1,8}?(0\.\d+|1(?![\d/]))", text)
        fields = {
            "quality": quality,
            "score": score[1] if score else 0,
            "issues": issue and issue[1],
        }
        yield from filter(None, [_read(fields, step, trigger)])


def _read(fields: dict[str, Any], step: int, trigger: Trigger) -> Verdict | None:
    try:
        result = ReflectionResult(
            step=step,
            trigger=trigger,
            quality=re.sub("[ -]", "_", str(fields["quality"]).strip().lower()),  # type: ignore[arg-type]
            score=fields["score"],
            issues=_remarks(fields.get("issues")),
            suggestions=_remarks(fields.get("suggestions")),
            should_replan=fields.get("should_replan") or False,
        )
    except ValueError:
        return None
    if not 0 <= result.score <= 1 or isinstance(fields["score"], bool):
        return None
    calls = [int(number) for number in re.findall(r"\d{1,9}", str(fields.get("calls")))]
    return Verdict(result, calls, _quotes(fields.get("sources")))


def remarks_of(verdict: ReflectionResult, already_said: str = "") -> str:
    """A verdict as the model is told it."""
    if not verdict.readable:
        return ""
    parts = [f"Issue: {issue}" for issue in verdict.issues if issue not in already_said]
    parts += [f"Suggestion: {suggestion}" for suggestion in verdict.suggestions]
    if verdict.should_replan:
        parts.append("Take a different approach.")
    elif not (parts or verdict.issues) and verdict.quality != "good":
        parts.append("It needs improvement.")
    return as_sentences(parts)


def as_sentences(parts: Iterable[str]) -> str:
    return " ".join(f"{part}." if part[-1:].isalnum() else part for part in parts)


def _object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


def _quotes(sources: object) -> dict[str, str]:
    entries = sources if isinstance(sources, list) else []
    named = (entry for entry in entries if isinstance(entry, dict))
    return {str(entry.get("value")): str(entry.get("quote") or "") for entry in named}


def _objects(text: str) -> list[dict[str, Any]]:
    found, position = [], 0
    for _ in range(_MAX_OBJECTS_TRIED):
        if (position := text.find("{", position)) < 0:
            break
        try:
            value, position = json.JSONDecoder(strict=False).raw_decode(text, position)
            found.append(value)
        except (ValueError, RecursionError):
            position += 1
    return found


def _remarks(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    texts = dict.fromkeys(well_formed(str(item))[:_MAX_REMARK_CHARACTERS] for item in items if item)
    return list(texts)[:_MAX_REMARKS]
