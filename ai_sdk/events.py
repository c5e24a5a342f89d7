"""The events of `stream` and `on_event`. Each has a `type`, `run_id`, `parent_id` and `at`."""

from ai_sdk.core.events import Event, ModelStarted, RunEnded, TextDelta, TextRetracted
from ai_sdk.core.records import (
    Advised,
    ApprovalDecided,
    ApprovalRequested,
    Compacted,
    ModelReplied,
    Planned,
    PromptSet,
    Recalled,
    Reflected,
    RunResumed,
    RunStarted,
    StepScored,
    ToolFinished,
    ToolStarted,
    Warned,
)

__all__ = [
    "Advised", "ApprovalDecided", "ApprovalRequested", "Compacted", "Event", "ModelReplied",
    "ModelStarted", "Planned", "PromptSet", "Recalled", "Reflected", "RunEnded", "RunResumed",
    "RunStarted", "StepScored", "TextDelta", "TextRetracted", "ToolFinished", "ToolStarted",
    "Warned",
]  # fmt: skip
