"""A finished run as memory keeps it. Field names and defaults are the stored format."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field
from pydantic_core import to_json

from ai_sdk.checks.derivation.dates import today_in
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import INTERRUPTED, Execution, ExecutionStatus, ReasoningTrace
from ai_sdk.core.text import shorten
from ai_sdk.memory.storable import MAX_TEXT, storable

FORMAT = 1
_TEXTS = {"task", "answer", "error", "traces", "feedback"}
_RETIRING_LOSSES = {"agent": 3, "feedback": 5}


class Feedback(BaseModel):
    """Someone's word on whether a run was right."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    success: bool
    note: str = ""
    at: float = 0.0


class Use(BaseModel):
    """How a run went that an episode was recalled into."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    success: bool
    at: float = 0.0


class Episode(BaseModel):
    """A finished run. `id` is its execution's id.

    Attributes:
        error: Why the run did not complete.
        today: The date that the run's system prompt stated.
        writing_tools: Those of its tools that are known to change something.
        recalled: The episodes that this run was shown.
        uses: The latest runs that this episode was shown to, by their ids.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)

    format: int = FORMAT
    id: str = Field(min_length=1)
    agent_id: str = ""
    session_id: str = ""
    scope: str | None = None
    task: str = Field(min_length=1)
    answer: str | None = None
    status: ExecutionStatus
    error: str | None = None
    confidence: float = Field(default=0.0, ge=0, le=1)
    traces: list[ReasoningTrace] = []
    recalled: list[str] = []
    created_at: datetime
    today: date | None = None
    writing_tools: list[str] = []
    feedback: Feedback | None = None
    uses: dict[str, Use] = {}

    @computed_field  # type: ignore[prop-decorator]
    @property
    def outcome(self) -> Literal["success", "failure"]:
        completed = self.status is ExecutionStatus.COMPLETED
        return "success" if (self.feedback.success if self.feedback else completed) else "failure"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Literal["agent", "feedback"]:
        """Where `outcome` comes from."""
        return "feedback" if self.feedback else "agent"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def importance(self) -> float:
        """A self-judged success counts for its confidence; anything else counts in full."""
        return 1.0 if self.feedback or self.outcome == "failure" else self.confidence

    @computed_field  # type: ignore[prop-decorator]
    @property
    def helped(self) -> int:
        return sum(use.success for use in self._counted_uses())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def misled(self) -> int:
        return sum(not use.success for use in self._counted_uses())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def retired(self) -> bool:
        return self.misled - self.helped >= _RETIRING_LOSSES[self.verdict]

    def without_secrets(self) -> Episode:
        """For an episode that may be from elsewhere, or from a version that knew fewer."""
        texts = self.model_dump(include=_TEXTS, exclude_defaults=True)
        return Episode(**dict(self) | storable(texts))

    def _counted_uses(self) -> list[Use]:
        # Once marked wrong it is a lesson, which is not to blame for its time as an example.
        since = self.feedback.at if self.feedback and not self.feedback.success else 0.0
        return [use for use in self.uses.values() if use.at >= since]


@dataclass(frozen=True)
class Match:
    """An episode that was found, and from 0 to 1 how nearly its task asks the same."""

    episode: Episode
    similarity: float


def teaches_something(execution: Execution[Any]) -> bool:
    """An outage, a pause or a guardrail says nothing about the work."""
    return execution.status not in INTERRUPTED | {ExecutionStatus.BLOCKED}


def episode_of(execution: Execution[Any], agent_id: str, scope: str | None) -> Episode:
    texts = storable(
        {
            "task": execution.task,
            "answer": execution.final_output,
            "error": execution.error,
            "traces": [trace.model_dump(exclude_defaults=True) for trace in execution.traces],
        }
    )
    if not isinstance(texts["answer"], str | None):
        texts["answer"] = shorten(to_json(texts["answer"]).decode(), MAX_TEXT)
    return Episode(
        id=execution.id,
        agent_id=agent_id,
        session_id=execution.session_id,
        scope=scope,
        status=execution.status,
        confidence=execution.confidence,
        recalled=[shown.id for shown in execution.recalled],
        created_at=datetime.now(UTC),
        today=today_in(execution._background.system_prompt),
        writing_tools=sorted(execution._background.writing_tools),
        **texts,
    )


def from_lines(text: str, agent_id: str) -> list[Episode]:
    """Exported episodes, as this agent's. Of two lines for one episode the later holds."""
    episodes = {}
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        if not line.strip():
            continue
        try:
            episode = Episode.model_validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = " ".join([*map(str, problem["loc"]), problem["msg"].lower()])
            raise ConfigurationError(
                f"Line {number} is not an exported episode ({cause}), so nothing was imported."
            ) from None
        check_format(episode.format)
        episodes[episode.id, episode.scope] = episode.without_secrets().model_copy(
            update={"agent_id": agent_id}
        )
    return list(episodes.values())


def check_format(version: int) -> None:
    if version > FORMAT:
        raise AgentError(
            f"This memory has format {version}, and this ai_sdk reads up to {FORMAT}; upgrade it.",
            code="newer_format",
        )
