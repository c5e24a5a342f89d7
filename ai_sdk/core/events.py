"""What listeners hear: a run's records, and these few that are never stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from ai_sdk.core.execution import Execution
from ai_sdk.core.records import RunRecord, Stamped


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelStarted(Stamped):
    """A model call begins."""

    type: Literal["model_started"] = "model_started"
    step: int
    model: str
    providers: dict[str, str] = field(default_factory=dict)  # of the model and its fallbacks
    purpose: Literal["step", "reflection", "summary"] = "step"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextDelta(Stamped):
    """The next piece of the text that the model addresses to the user."""

    type: Literal["text_delta"] = "text_delta"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TextRetracted(Stamped):
    """Discard `text`, which is all that this step has streamed."""

    type: Literal["text_retracted"] = "text_retracted"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThinkingDelta(Stamped):
    """The next piece of the model's reasoning."""

    type: Literal["thinking_delta"] = "thinking_delta"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OutputDelta(Stamped):
    """The typed answer so far, as JSON values. It is not validated yet."""

    type: Literal["output_delta"] = "output_delta"
    step: int
    output: Any


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ToolProgress(Stamped):
    """A running tool said how its work is going."""

    type: Literal["tool_progress"] = "tool_progress"
    step: int
    call_id: str
    text: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunEnded(Stamped):
    """A run's last event. `error_code` is the `AgentError`'s if the run failed."""

    type: Literal["run_ended"] = "run_ended"
    execution: Execution[Any]
    error_code: str | None = None


Event = (
    RunRecord
    | ModelStarted
    | TextDelta
    | TextRetracted
    | ThinkingDelta
    | OutputDelta
    | ToolProgress
    | RunEnded
)
EventHandler = Callable[[Event], object]
