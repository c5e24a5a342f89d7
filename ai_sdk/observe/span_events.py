"""What takes no time of its own, and so is an event on the agent's span."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ai_sdk.core import records as r
from ai_sdk.core.events import Event
from ai_sdk.observe.common import doubts_in

CALL_ID = "gen_ai.tool.call.id"


class SpanEvent(NamedTuple):
    name: str
    facts: dict[str, Any]
    text: str = ""  # from a user, a model or a tool, and so only for those who ask for content


def span_events(event: Event) -> Iterator[SpanEvent]:
    facts: dict[str, Any]
    match event:
        case r.CallChecked() | r.StepScored():
            call = {CALL_ID: event.call_id} if isinstance(event, r.CallChecked) else {}
            for doubt in doubts_in(event):
                facts = {"ai_sdk.step": event.step, "ai_sdk.doubt.code": doubt.code, **call}
                yield SpanEvent("doubt", facts, doubt.reason)
        case r.Recalled():
            episodes = [episode.id for episode in event.episodes]
            facts = {"ai_sdk.episodes": episodes, "ai_sdk.has_routine": event.routine is not None}
            yield SpanEvent(event.type, facts)
        case r.NotesRecalled():
            yield SpanEvent(event.type, {"ai_sdk.notes": [note.id for note in event.notes]})
        case r.MessageReceived():
            yield SpanEvent(event.type, {}, event.text)
        case r.HandedOff():
            yield SpanEvent(event.type, {"gen_ai.agent.name": event.agent_name})
        case r.ApprovalRequested():
            facts = {CALL_ID: event.call_id, "ai_sdk.kind": event.kind}
            yield SpanEvent(event.type, facts, event.message)
        case r.ApprovalDecided():
            facts = {CALL_ID: event.call_id, "ai_sdk.approved": event.approved}
            facts["ai_sdk.is_edited"] = event.arguments is not None
            yield SpanEvent(event.type, facts, event.reason)
