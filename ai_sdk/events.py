"""The events of `stream` and `on_event`. Each has a `type`, `run_id`, `parent_id` and `at`."""

from ai_sdk.core.events import (
    Event,
    ModelStarted,
    OutputDelta,
    RunEnded,
    TextDelta,
    TextRetracted,
    ThinkingDelta,
    ToolProgress,
)
from ai_sdk.core.records import (
    Advised,
    ApprovalDecided,
    ApprovalRequested,
    CallChecked,
    Compacted,
    HandedOff,
    MessageReceived,
    ModelReplied,
    NotesRecalled,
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
    "Advised", "ApprovalDecided", "ApprovalRequested", "CallChecked", "Compacted", "Event",
    "HandedOff", "MessageReceived", "ModelReplied", "ModelStarted", "NotesRecalled", "OutputDelta",
    "Planned", "PromptSet", "Recalled", "Reflected", "RunEnded", "RunResumed", "RunStarted",
    "StepScored", "TextDelta", "TextRetracted", "ThinkingDelta", "ToolFinished", "ToolProgress",
    "ToolStarted", "Warned",
]  # fmt: skip
