"""Reads the judge's reply. What is not plainly a verdict is never a pass."""

import json
import re
from typing import Any

from pydantic import ValidationError

from ai_sdk.core.execution import ReflectionResult, Trigger
from ai_sdk.core.model import ModelReply
from ai_sdk.core.text import well_formed

_REMARKS = {"type": "array", "items": {"type": "string"}, "maxItems": 2}
_FIELDS = {  # reasons first: a model that has given them scores in keeping with them
    "issues": _REMARKS,
    "suggestions": _REMARKS,
    "quality": {"type": "string", "enum": ["good", "needs_improvement", "invalid"]},
    "score": {"type": "number", "minimum": 0, "maximum": 1},
    "should_replan": {"type": "boolean"},
}
_MAX_REMARKS = 10
_MAX_REMARK_CHARACTERS = 500
_MAX_OBJECTS_TRIED = 20


def verdict_schema(with_sources: bool) -> dict[str, Any]:
    source = _object_schema({"value": {"type": "string"}, "quote": {"type": "string"}})
    sources = {"sources": {"type": "array", "items": source, "maxItems": 8}}
    return _object_schema(_FIELDS | sources if with_sources else _FIELDS)


def read_verdict(
    reply: ModelReply, step: int, trigger: Trigger
) -> tuple[ReflectionResult, dict[str, str]]:
    """The reply's one verdict, and the quote that it gives for each value.

    Two verdicts may mean that the judge quoted one that was planted in the transcript.
    """
    text = "" if reply.stop_reason == "refusal" else reply.content.rpartition("</think>")[2]
    verdicts = [found for found in _objects(text) if "quality" in found and "score" in found]
    try:
        (fields,) = verdicts
        score = fields["score"]
        verdict = ReflectionResult(
            step=step,
            trigger=trigger,
            quality=re.sub("[ -]", "_", str(fields["quality"]).strip().lower()),  # type: ignore[arg-type]
            score=score,
            issues=_remarks(fields.get("issues")),
            suggestions=_remarks(fields.get("suggestions")),
            should_replan=fields.get("should_replan") or False,
        )
        if 0 <= verdict.score <= 1 and not isinstance(score, bool):
            return verdict, _quotes(fields.get("sources"))
    except (ValueError, ValidationError):
        pass
    issues = ["The judge's reply was not a readable verdict."]
    return ReflectionResult(
        step=step, trigger=trigger, quality="invalid", score=0, issues=issues, readable=False
    ), {}


def remarks_of(verdict: ReflectionResult, already_said: str = "") -> str:
    """A verdict as the model is told it."""
    if not verdict.readable:
        return ""
    parts = [f"Issue: {issue}" for issue in verdict.issues if issue not in already_said]
    parts += [f"Suggestion: {suggestion}" for suggestion in verdict.suggestions]
    if verdict.should_replan:
        parts.append("Take a different approach.")
    elif not parts and verdict.quality != "good":
        parts.append("It needs improvement.")
    return " ".join(part if part.endswith((".", "!", "?")) else f"{part}." for part in parts)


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
