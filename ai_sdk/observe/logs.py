"""A run's events as structlog events."""

import logging
from dataclasses import asdict
from typing import Any

import structlog

from ai_sdk.core import records as r
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.state import RunState
from ai_sdk.observe.common import Targeted, content_text, doubts_in, tool_name

# The fields that each event logs: those that are always safe, then those that can hold text
# from a user, a model or a tool. An error's wording is of the second kind: it may quote them.
_FIELDS = {
    "run_started": ("", "task plan_step"),
    "run_resumed": ("", ""),
    "recalled": ("", ""),
    "notes_recalled": ("", ""),
    "message_received": ("", "text"),
    "handed_off": ("step tool", ""),
    "model_replied": ("step stop_reason", "thought answer problem provider_results"),
    "call_checked": ("step call_id tool confidence", ""),
    "approval_requested": ("call_id tool kind", "arguments message"),
    "approval_decided": ("call_id approved", "reason arguments result"),
    "tool_started": ("step call_id tool", "arguments"),
    "tool_finished": ("step call_id outcome is_error duration", "observation"),
    "step_scored": ("step confidence", "doubts"),
    "reflected": ("call_id confidence", ""),
    "advised": ("step", "text"),
    "compacted": ("window", ""),
    "planned": ("", ""),
    "warned": ("", "message"),
    "run_ended": ("error_code", ""),
}
_END_LEVELS = {"completed": "info", "paused": "info", "cancelled": "info", "failed": "error"}

Fields = dict[str, Any]


class LogObserver(Targeted):
    def __init__(self, logger: Any, include_content: bool) -> None:
        super().__init__(logger)
        self._logger = _structured(logger)
        self._include_content = include_content

    def __call__(self, event: Event, run: RunState) -> None:
        if event.type not in _FIELDS:
            return
        facts, content = (
            {name: getattr(event, name) for name in names.split()} for names in _FIELDS[event.type]
        )
        fields = {**_identity(run), **facts, **_derived_facts(event, run)}
        if self._include_content:
            content |= _derived_content(event)
            fields |= {name: content_text(value) for name, value in content.items() if value}
        known = {name: value for name, value in fields.items() if value is not None}
        getattr(self._logger, _level(event))(event.type, **known)


def _structured(logger: Any) -> Any:
    if logger is None:
        return structlog.get_logger("ai_sdk")
    if isinstance(logger, logging.Logger | logging.LoggerAdapter):
        line = structlog.processors.KeyValueRenderer(key_order=["event"])
        return structlog.BoundLogger(logger, [line], {})
    if not callable(getattr(logger, "info", None)):
        raise ConfigurationError(
            f"with_logger takes a structlog or logging logger, not a {type(logger).__name__}."
        )
    return logger


def _level(event: Event) -> str:
    if isinstance(event, RunEnded):
        return _END_LEVELS.get(event.execution.status, "warning")
    failed_call = isinstance(event, r.ToolFinished) and event.is_error
    return "warning" if failed_call or isinstance(event, r.Warned) else "info"


def _identity(run: RunState) -> Fields:
    return {
        "run_id": run.id,
        "parent_id": run.started.parent_id,
        "session_id": run.session_id,
        "agent_id": run.started.agent_id,
        "agent": run.started.agent_name,
    }


def _derived_facts(event: Event, run: RunState) -> Fields:
    facts: Fields = {}
    if isinstance(event, r.ModelCall) and event.usage.model_calls:
        facts = {"model": event.model, "duration": event.duration, **asdict(event.usage)}
    if doubts := doubts_in(event):
        facts["doubt_codes"] = [doubt.code for doubt in doubts]
    match event:
        case r.Recalled():
            facts["episodes"] = [episode.id for episode in event.episodes]
            facts["has_routine"] = event.routine is not None
        case r.NotesRecalled():
            facts["notes"] = [note.id for note in event.notes]
        case r.HandedOff():
            facts["to_agent"] = event.agent_name
        case r.ApprovalDecided():
            facts["is_edited"] = event.arguments is not None
        case r.ToolFinished():
            facts["tool"] = tool_name(event, run)
        case r.Reflected():
            facts |= event.reflection.model_dump(exclude={"issues", "suggestions"})
        case r.Planned():
            facts["steps"] = len(event.steps)
        case RunEnded(execution=ended):
            facts |= {"status": ended.status.value, "steps": len(run.steps), **asdict(ended.usage)}
            facts |= {"confidence": ended.confidence, "duration": ended.duration}
    return facts


def _derived_content(event: Event) -> Fields:
    match event:
        case r.ToolFinished():
            return {"tool": event.tool}
        case r.CallChecked():
            return {"doubts": [doubt.reason for doubt in event.doubts]}
        case r.Reflected():
            return event.reflection.model_dump(include={"issues", "suggestions"})
        case RunEnded():
            return {"output": event.execution.final_output, "error": event.execution.error}
    return {}
