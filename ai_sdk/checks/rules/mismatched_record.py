"""A call with an effect names a real record, but not the one that the user described.

    cancel(id="C-31702"), which is traumatology, when the user said dermatology and C-31755 is that

The same goes for a record in the past, when the user spoke of the next or of future ones.
"""

import re
from collections.abc import Iterator
from typing import Any

from ai_sdk.checks.derivation.dates import today_in
from ai_sdk.checks.derivation.units import time_unit
from ai_sdk.checks.proposal import Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.checks.values import values_in
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.text import json_or_text
from ai_sdk.core.vocabulary import fold, has, name_words, pattern, places_in

Row = dict[str, Any]

_LONGEST_RESULT = 30_000
_LONGEST_TASK = 2_000
_FIELD_LENGTHS = range(4, 80)


def mismatched_record(proposal: Proposal[Any]) -> Doubt | None:
    tool = proposal.tools.get(proposal.tool or "")
    for traced in proposal.traced if tool and tool.declares_side_effect else ():
        identifier = traced.value.text
        if traced.value.kind != "identifier" or not traced.match or "@" in identifier:
            continue
        source = traced.match.source
        is_this_turn = source.place.kind == "result" and source.place.run_id == proposal.run_id
        for rows in _tables(source.text) if is_this_turn else ():
            chosen = [row for row in rows if identifier in map(str, row.values())]
            if len(chosen) == 1 and (reason := _mismatch(chosen[0], rows, proposal)):
                return Doubt("mismatched_record", f"The record {identifier} {reason}.", 0.6)
    return None


def _mismatch(chosen: Row, rows: list[Row], proposal: Proposal[Any]) -> str | None:
    evidence = proposal.evidence
    request = evidence.request
    if _asks_for_the_future(request) and (day := _past_start(chosen, evidence.instructions)):
        return f"is of {day}, in the past, but the task speaks of what is to come"
    if request.has("exception") or not evidence.is_first_turn:
        return None
    task, written = request.words[:_LONGEST_TASK], fold(str(proposal.arguments))
    described = _described_fields(chosen, task, written)
    for row in rows:
        if (fields := _described_fields(row, task, written)) > described:
            name = min(fields - described)
            return f"has the {name[:40]} {chosen.get(name)!r:.80}, but another has {row[name]!r}"
    return None


def _described_fields(row: Row, task: str, written: str) -> set[str]:
    """The fields whose value the task names, other than as the new value that the call writes."""
    texts = {name: fold(value) for name, value in row.items() if isinstance(value, str)}
    return {
        name
        for name, text in texts.items()
        if len(text) in _FIELD_LENGTHS and text in task and text not in written
        if re.search(rf"(?<![a-z]){re.escape(text)}s?(?![a-z])", task)
    }


def _asks_for_the_future(request: Statement) -> bool:
    """Whether it asks for a coming record, as "the next meeting" does and "next Friday" not."""
    for match in pattern("future", language=request.language).finditer(request.text):
        following = request.text[match.end() :].split()[:1]
        if not any(
            time_unit(word) or places_in("weekdays", word) or word.isdigit() for word in following
        ):
            return not request.has("past")
    return False


def _past_start(row: Row, instructions: str) -> str | None:
    today = today_in(instructions[:_LONGEST_RESULT])
    for name, value in row.items() if today else ():
        if today and isinstance(value, str) and has("start", name_words(name)):
            days = [each for each in values_in(value[:80]) if each.days]
            if days and days[0].as_date(today) < today:
                return days[0].text
    return None


def _tables(result: str) -> Iterator[list[Row]]:
    """The lists of objects in a JSON result, at its top or one level down."""
    data = json_or_text(result) if len(result) <= _LONGEST_RESULT else None
    for items in data.values() if isinstance(data, dict) else [data]:
        if isinstance(items, list):
            yield [item for item in items if isinstance(item, dict)]
