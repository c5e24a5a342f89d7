"""Finds runs in a store, for the viewer and for `ai-sdk runs`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import session_of
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.display.view import RUNNING, UNFINISHED, UNSCORED, RunView
from ai_sdk.stores import RunSummary, SessionSummary, StateStore

NOT_FOUND = "not_found"
NOT_COMPLETED = "not_completed"  # as a filter: every run that is over and did not complete


class Row(NamedTuple):
    run: RunSummary
    session: SessionSummary
    status: str

    @property
    def confidence(self) -> float | None:
        return None if self.status in UNSCORED else self.run.confidence


@dataclass(frozen=True)
class Filter:
    """Which runs to list. `search` has words that must all be in the task, agent, scope or id."""

    search: str = ""
    agent: str | None = None
    status: str | None = None
    min_confidence: float | None = None
    max_confidence: float | None = None
    within: float | None = None  # seconds

    def select(self, rows: list[Row]) -> list[Row]:
        if self.agent is not None:
            rows = [it for it in rows if it.run.agent_name == self.agent]
        if self.status == NOT_COMPLETED:
            rows = [it for it in rows if it.status not in ("completed", RUNNING)]
        elif self.status:
            rows = [it for it in rows if it.status == self.status]
        if (lowest := self.min_confidence) is not None:
            rows = [it for it in rows if it.confidence is not None and it.confidence >= lowest]
        if (highest := self.max_confidence) is not None:
            rows = [it for it in rows if it.confidence is not None and it.confidence <= highest]
        if self.within is not None:
            now = datetime.now(UTC)
            rows = [it for it in rows if (now - it.run.started_at).total_seconds() <= self.within]
        for word in self.search.casefold().split():
            rows = [it for it in rows if word in _searched(it)]
        return rows


def _searched(row: Row) -> str:
    return f"{row.run.task} {row.run.agent_name} {row.session.scope or ''} {row.run.id}".casefold()


class Catalog:
    def __init__(self, store: StateStore) -> None:
        self.store = store
        self._dead: set[tuple[str, int]] = set()  # sessions found unheld, with their length then

    async def rows(self) -> tuple[list[Row], list[SessionSummary]]:
        """Every run that has no parent, newest first, and the sessions that cannot be read."""
        sessions = await self.store.alist_sessions()
        open_ended = {(it.id, it.records) for it in sessions if it.runs and not it.runs[-1].status}
        if unheld := {it for it in open_ended - self._dead if not await self._is_held(it[0])}:
            self._dead |= unheld
            sessions = await self.store.alist_sessions()  # one that has just ended is longer now
        readable = (it for it in sessions if not it.error)
        rows = [Row(run, it, self._status(run, it)) for it in readable for run in it.runs]
        rows.sort(key=lambda it: it.run.started_at, reverse=True)
        return rows, [it for it in sessions if it.error]

    async def find(self, id: str) -> tuple[RunView, SessionState]:
        """The run with this id, or else the latest run of the session with this id."""
        for session_id in (session_of(id), id):
            with suppress(ConfigurationError):  # no session can have that id
                was_held = await self.store.ais_running(session_id)
                session = SessionState(await self.store.aread(session_id))
                if run := session.latest if session_id == id else session.runs.get(id):
                    is_held = was_held or await self.store.ais_running(session_id)
                    is_live = is_held and _is_current(run, session)
                    return RunView.of(run, is_live), session
        raise AgentError(f"There is no run or session {id!r} in this store.", code=NOT_FOUND)

    async def has(self, run_id: str) -> bool:
        with suppress(ConfigurationError):
            return any(it.run_id == run_id for it in await self.store.aread(session_of(run_id)))
        return False

    async def request(self, run_id: str, step: int) -> ModelRequest:
        """What the model was sent for a step, made again from the records before its reply."""
        from ai_sdk.protocols import PROTOCOLS

        session = SessionState()
        for record in await self.store.aread(session_of(run_id)):
            if isinstance(record, ModelReplied) and (record.run_id, record.step) == (run_id, step):
                conversation = session.runs[run_id].conversation
                if prompt := conversation.prompt:
                    return PROTOCOLS[prompt.protocol].request(prompt, conversation.messages)
            session.apply(record)
        raise AgentError(f"There is no step {step} in the run {run_id!r}.", code=NOT_FOUND)

    async def _is_held(self, session_id: str) -> bool:
        with suppress(AgentError):  # one session's fault must not cost the list
            return await self.store.ais_running(session_id)
        return False

    def _status(self, run: RunSummary, session: SessionSummary) -> str:
        if run.status:
            return run.status
        is_live = run is session.runs[-1] and (session.id, session.records) not in self._dead
        return RUNNING if is_live else UNFINISHED


def _is_current(run: RunState, session: SessionState) -> bool:
    """Whether this run is one that the session's holder would be working on."""
    if run.ended:
        return False
    return _is_current(run.parent, session) if run.parent else run is session.latest
