"""What listeners hear: a run's records, and these few that are never stored."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from ai_sdk.core.execution import Execution
from ai_sdk.core.records import RunRecord, Stamped


@dataclass(frozen=True, kw_only=True)
class ModelStarted(Stamped):
    """A model call begins."""

    type: Literal["model_started"] = "model_started"
    step: int
    model: str
    purpose: Literal["step", "reflection", "summary"] = "step"


@dataclass(frozen=True, kw_only=True)
class TextDelta(Stamped):
    """The next piece of the text that the model addresses to the user."""

    type: Literal["text_delta"] = "text_delta"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True)
class TextRetracted(Stamped):
    """Discard `text`, which is all that this step has streamed."""

    type: Literal["text_retracted"] = "text_retracted"
    step: int
    text: str


@dataclass(frozen=True, kw_only=True)
class RunEnded(Stamped):
    """A run's last event. `error_code` is the `AgentError`'s if the run failed."""

    type: Literal["run_ended"] = "run_ended"
    execution: Execution[Any]
    error_code: str | None = None


Event = RunRecord | ModelStarted | TextDelta | TextRetracted | RunEnded
EventHandler = Callable[[Event], object]
