"""A finished run as memory keeps it. Field names and defaults are the stored format."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from types import EllipsisType
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, computed_field
from pydantic_core import to_json

from ai_sdk.checks.derivation.dates import today_in
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import Execution, ExecutionStatus, ReasoningTrace
from ai_sdk.core.records import Reach
from ai_sdk.core.secrets import key_format_in
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.memory.rules import is_rule
from ai_sdk.memory.storable import MAX_TEXT, storable
from ai_sdk.memory.store import digest

Scopes = str | EllipsisType | None  # one scope, or with `...` all of them

FORMAT = 1
_TEXTS = {"task", "answer", "error", "traces", "programs"}
_MOST_PROGRAM_STEPS = 200
_RETIRING_LOSSES = {"agent": 3, "feedback": 5}


class Feedback(BaseModel):
    """Someone's word on whether a run was right."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    success: bool
    note: str = ""
    at: float = 0.0
    reach: Reach | None = None  # as it was chosen, if it was

    @property
    def reaches(self) -> Reach:
        """Who is shown the note. Where nobody chose, its wording decides."""
        return self.reach or ("scope" if is_rule(self.note) else "run")

    def without_secrets(self) -> Feedback:
        """A rule is a note, and so is stored as given unless it holds a key of a known format."""
        is_masked = self.reaches == "run" or key_format_in(self.note)
        note = storable(self.note) if is_masked else shorten(well_formed(self.note), MAX_TEXT)
        return self.model_copy(update={"note": note})


class Use(BaseModel):
    """How a run went that an episode was recalled into."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    success: bool
    at: float = 0.0


class ProgramRun(BaseModel):
    """A program that a run started: the tool that called it, its source's digest, and its calls."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    tool: str
    source: str
    traces: list[ReasoningTrace] = []  # none if they are too many


class Episode(BaseModel):
    """A finished run. `id` is its execution's id.

    Attributes:
        error: Why the run did not complete.
        today: The date that the run's system prompt stated.
        writing_tools: Those of its tools that are known to change something.
        programs: The programs that it started, and then those of its sub-agents and plan steps.
        childrens_tools: The tools that its programs, sub-agents and plan steps called.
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
    programs: list[ProgramRun] = []
    childrens_tools: list[str] = []
    recalled: list[str] = []
    created_at: datetime
    today: date | None = None
    writing_tools: list[str] = []
    feedback: Feedback | None = None
    withdrawn_at: float = Field(default=0.0, exclude=True)
    uses: dict[str, Use] = {}

    @property
    def key(self) -> str:
        return key_of(self.id, self.scope)

    @property
    def marked_at(self) -> float:
        """When feedback was last given or withdrawn, or 0 if it never was."""
        return self.feedback.at if self.feedback else self.withdrawn_at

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
        feedback = self.feedback and self.feedback.without_secrets()
        return Episode(**dict(self) | storable(texts) | {"feedback": feedback})

    def _counted_uses(self) -> list[Use]:
        # Once marked wrong it is a lesson, which is not to blame for its time as an example.
        since = self.feedback.at if self.feedback and not self.feedback.success else 0.0
        return [use for use in self.uses.values() if use.at >= since]


class Mark(BaseModel):
    """An episode's feedback, kept apart from its traces so that many can be read at once."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    id: str
    scope: str | None
    created_at: datetime
    confidence: float
    feedback: Feedback | None  # none once it is withdrawn
    marked_at: float
    tools: list[str]  # that the run called

    @staticmethod
    def of(episode: Episode) -> Mark:
        tools = {*(trace.action for trace in episode.traces), *episode.childrens_tools}
        return Mark(**dict(episode), marked_at=episode.marked_at, tools=sorted(filter(None, tools)))


@dataclass(frozen=True)
class Match:
    """An episode that was found, and from 0 to 1 how nearly its task asks the same."""

    episode: Episode
    similarity: float


def key_of(id: str, scope: str | None) -> str:
    """Where an episode is stored. One run may be taught to several scopes."""
    return digest(id, scope)


def episode_of(execution: Execution[Any], agent_id: str, scope: str | None) -> Episode:
    descendants = list(_descendants(execution))
    programs = [run for run in descendants if run.program]
    texts = storable(
        {
            "task": execution.task,
            "answer": execution.final_output,
            "error": execution.error,
            "traces": _dumped(execution.traces),
            "programs": [
                {
                    "tool": run.agent_name,
                    "source": digest(run.program),
                    "traces": _dumped(run.traces if len(run.traces) <= _MOST_PROGRAM_STEPS else ()),
                }
                for run in programs
            ],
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
        writing_tools=sorted(
            {it for run in (execution, *programs) for it in run._background.writing_tools}
        ),
        childrens_tools=sorted(
            {it.action for run in descendants for it in run.traces if it.action}
        ),
        **texts,
    )


def _dumped(traces: Iterable[ReasoningTrace]) -> list[dict[str, Any]]:
    return [trace.model_dump(exclude_defaults=True) for trace in traces]


def _descendants(run: Execution[Any]) -> Iterator[Execution[Any]]:
    yield from run.children
    for child in run.children:
        yield from _descendants(child)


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
