"""Reads the judge's reply. What is not plainly a verdict is never a pass."""

import json
import re
from typing import Any

from pydantic import ValidationError

from ai_sdk.core.execution import ReflectionResult, Trigger
from ai_sdk.core.model import ModelReply
from ai_sdk.core.text import well_formed

_REMARKS = {"type": "array", "items": {"type": "string"}, "maxItems": 2}
VERDICT_SCHEMA = {
    "type": "object",
    "properties": {  # reasons first: a model that has given them scores in keeping with them
        "issues": _REMARKS,
        "suggestions": _REMARKS,
        "quality": {"type": "string", "enum": ["good", "needs_improvement", "invalid"]},
        "score": {"type": "number", "minimum": 0, "maximum": 1},
        "should_replan": {"type": "boolean"},
    },
    "required": ["issues", "suggestions", "quality", "score", "should_replan"],
    "additionalProperties": False,
}
_MAX_REMARKS = 10
_MAX_REMARK_CHARACTERS = 500
_MAX_OBJECTS_TRIED = 20


def read_verdict(reply: ModelReply, step: int, trigger: Trigger) -> ReflectionResult:
    """The reply's one verdict. Two may mean that the judge quoted one planted in the transcript."""
    text = "" if reply.stop_reason == "refusal" else reply.content.rpartition("</think>")[2]
    verdicts = [it for it in _objects(text) if "quality" in it and "score" in it]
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
            return verdict
    except (ValueError, ValidationError):
        pass
    issues = ["The judge's reply was not a readable verdict."]
    return ReflectionResult(
        step=step, trigger=trigger, quality="invalid", score=0, issues=issues, readable=False
    )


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
    texts = dict.fromkeys(well_formed(str(it))[:_MAX_REMARK_CHARACTERS] for it in items if it)
    return list(texts)[:_MAX_REMARKS]
