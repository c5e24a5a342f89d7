"""What a run gives back, or raises."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ai_sdk.core.doubts import Doubt, ValueSource
from ai_sdk.core.outcomes import Outcome
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.usage import Usage

PLAN_TOOL = "execute_plan"
T = TypeVar("T")
Trigger = Literal["interval", "error", "stall", "low_confidence", "write"]


class PlanStep(BaseModel):
    """One piece of work in a plan."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    id: str = Field(min_length=1, description="A short name, unique in the plan.")
    task: str = Field(min_length=1, description="What to do, complete in itself.")
    tools: list[str] | None = Field(None, description="The tools it may use; all if left out.")
    depends_on: list[str] = Field([], description="Ids of the steps whose results it needs.")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_fields(cls, given: Any) -> Any:
        """Dropping a misnamed `depends_on` or `tools` would run the step early, or unconfined."""
        if isinstance(given, dict) and (unknown := given.keys() - cls.model_fields.keys()):
            raise ValueError(f"a step has no {min(unknown)!r}, only {', '.join(cls.model_fields)}")
        return given


class PlanStepState(PlanStep):
    """A step with its progress. `execution_id` names the child run that worked on it."""

    status: Literal["pending", "running", "paused", "completed", "failed", "skipped"]
    output: str | None = None
    execution_id: str | None = None


class Plan(BaseModel):
    """The plan as it stands: the finished steps of earlier plans, then the latest one's."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    steps: list[PlanStepState]
    replans: int = 0


class ExecutionStatus(StrEnum):
    """How a run ended. Only `completed` is success."""

    COMPLETED = "completed"
    LOW_CONFIDENCE = "low_confidence"
    MAX_ITERATIONS = "max_iterations"
    STALLED = "stalled"
    BUDGET_EXCEEDED = "budget_exceeded"
    BLOCKED = "blocked"
    PAUSED = "paused"
    FAILED = "failed"
    CANCELLED = "cancelled"


# These say nothing about the work itself: the run can be resumed, and memory learns nothing.
INTERRUPTED = frozenset({ExecutionStatus.PAUSED, ExecutionStatus.FAILED, ExecutionStatus.CANCELLED})
SAYS_NOTHING = INTERRUPTED | {ExecutionStatus.BLOCKED}  # nor does it learn from a guardrail


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)  # built on first use: a fast import


class ReflectionResult(_Result):
    """The judge's verdict on a step. `readable` is false when its reply was no verdict."""

    step: int
    trigger: Trigger
    quality: Literal["good", "needs_improvement", "invalid"]
    score: float
    issues: list[str] = []
    suggestions: list[str] = []
    should_replan: bool = False
    readable: bool = True


class ReasoningTrace(_Result):
    """One tool call, or one reply without any: an answer, or a reply that could not be used.

    Attributes:
        step: The model turn, counted from 1. Parallel calls share it.
        observation: The tool's result; for a reply that was sent back, what the model was told.
        outcome: What became of the call; `None` without one, or while it has no result.
        doubts: Why `confidence` is not higher; `doubt_codes` has their stable names.
        sources: Where each checked value came from.
        stop_reason: Why the model stopped writing the reply.
    """

    step: int
    thought: str = ""
    action: str | None = None
    action_input: dict[str, Any] | None = None
    observation: str | None = None
    is_error: bool = False
    outcome: Outcome | None = None
    answer: str | None = None
    stop_reason: str = "end"
    confidence: float = 0.0
    doubts: list[str] = []
    doubt_codes: list[str] = []
    sources: list[ValueSource] = []
    reflection: ReflectionResult | None = None


class RecalledEpisode(_Result):
    """An earlier run that memory placed in the prompt. `id` is that run's execution id."""

    id: str
    task: str
    outcome: Literal["success", "failure"]
    similarity: float
    used_as: Literal["example", "lesson"]


class Approval(_Result):
    """A tool call that waits for an approval, or for its result. Pass its `id` to `resume`."""

    id: str
    tool: str
    arguments: dict[str, Any]
    message: str = ""
    kind: Literal["approval", "result"] = "approval"
    doubts: list[Doubt] = []


@dataclass(frozen=True)
class Background:
    """What memory needs of a run besides its fields. It is neither dumped nor compared."""

    system_prompt: str = field(default="", compare=False)
    writing_tools: frozenset[str] = field(default=frozenset(), compare=False)


class Execution(_Result, Generic[T]):
    """A run: how it ended, what it answered, and each step on the way.

    Attributes:
        answered_by: The name of the agent that had the conversation last, after any handoffs.
        error: Why the run did not complete.
        warnings: What went wrong without costing the answer, such as memory being down.
        program: The source, if this is a child run that a program made instead of a model.
        usage: Includes reflections and children.
        duration: Seconds of work, not counting pauses.
    """

    id: str
    session_id: str
    agent_id: str = ""
    agent_name: str = ""
    answered_by: str = ""
    scope: str | None = None
    task: str = ""
    status: ExecutionStatus
    final_output: T | None = None
    confidence: float = 0.0
    confidence_threshold: float = 0.0
    traces: list[ReasoningTrace] = []
    reflections: list[ReflectionResult] = []
    recalled: list[RecalledEpisode] = []
    program: str | None = None
    children: list[Execution] = []  # type: ignore[type-arg]  # [Any] would recurse
    pending: list[Approval] = []
    plan: Plan | None = None
    usage: Usage = Usage()
    error: str | None = None
    warnings: list[str] = []
    started_at: datetime | None = None
    duration: float = 0.0
    _background: Background = Background()

    def raise_for_status(self) -> Self:
        """Raise `AgentError`, whose code is the status, unless the run completed."""
        if self.status is ExecutionStatus.COMPLETED:
            return self
        error = AgentError(f"The run ended {self.status}: {self.error}", code=self.status.value)
        error.execution = self
        raise error

    def to_html(self) -> str:
        """The run as one self-contained page."""
        from ai_sdk.display.html import page

        return page(self)

    def _repr_html_(self) -> str:
        from ai_sdk.display.html import fragment

        return fragment(self)

    def __rich__(self) -> Any:
        from ai_sdk.display.terminal import render

        return render(self)


class AgentError(Exception):
    """The run itself failed: its provider, store or event handler, or it timed out.

    Attributes:
        message: What happened and what to do about it, with keys masked.
        code: The kind of failure, stable across releases.
        retryable: Whether the same call may succeed later.
        metadata: Details, such as an HTTP status or a line number.
        execution: The run as far as it got, if it had begun.
    """

    def __init__(
        self,
        message: str,
        *,
        code: str = "error",
        retryable: bool = False,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.message = redact_keys(message)
        self.code = code
        self.retryable = retryable
        self.metadata = metadata or {}
        self.execution: Execution[Any] | None = None
        super().__init__(self.message)
