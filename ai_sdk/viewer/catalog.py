"""Finds runs in a store, for the viewer and for `ai-sdk runs`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.ids import is_session_id, session_of
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.records import ApplicationRecord, ModelReplied, Record
from ai_sdk.core.report import execution_of
from ai_sdk.core.secrets import redact_address
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.display.endings import RUNNING, UNFINISHED, UNSCORED
from ai_sdk.display.view import Mark, RunView
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.stores import JsonlStateStore, RunSummary, SessionSummary, StateStore

NOT_FOUND = "not_found"
NOT_COMPLETED = "not_completed"  # A filter for every run that is over and did not complete.
CLI_SETTINGS = "ai_sdk.cli"  # The record in which the command line names a session's agent.

_MARKS = {True: "right", False: "wrong", None: "none"}


class Row(NamedTuple):
    """A top-level run in a list. Its `status` also tells a running run from an unfinished one."""

    run: RunSummary
    session: SessionSummary
    status: str

    @property
    def confidence(self) -> float | None:
        return None if self.status in UNSCORED else self.run.confidence

    @property
    def turn(self) -> int:
        return [run.id for run in self.session.runs].index(self.run.id) + 1

    @property
    def duration(self) -> float:
        if self.status != RUNNING:
            return self.run.duration
        return self.run.duration + max(0.0, time.time() - self.session.updated_at.timestamp())


@dataclass(frozen=True)
class Filter:
    """Which runs to list. `search` has words that must all be in the task, agent, scope or id."""

    search: str = ""
    agent: str | None = None
    status: str | None = None
    min_confidence: Annotated[float | None, Field(ge=0, le=1)] = None
    max_confidence: Annotated[float | None, Field(ge=0, le=1)] = None
    within: Annotated[float | None, Field(gt=0)] = None  # In seconds.
    scope: str | None = None
    doubt: str | None = None
    effects: bool = False
    mark: Literal["right", "wrong", "none"] | None = None

    def select(self, rows: list[Row]) -> list[Row]:
        return list(filter(self._passes, rows))

    def _passes(self, row: Row) -> bool:
        run, scope, confidence = row.run, row.session.scope, row.confidence
        outcome = row.status if row.status in ("completed", RUNNING) else NOT_COMPLETED
        lowest, highest = self.min_confidence, self.max_confidence
        searched = f"{run.task} {run.agent_name} {scope or ''} {run.id}".casefold()
        return (
            self.agent in (None, run.agent_name)
            and self.scope in (None, scope)
            and self.status in (None, row.status, outcome)
            and self.doubt in (None, *run.doubt_codes)
            and self.mark in (None, _MARKS[run.feedback])
            and (bool(run.effects) or not self.effects)
            and (lowest is None or (confidence is not None and confidence >= lowest))
            and (highest is None or (confidence is not None and confidence <= highest))
            and (self.within is None or time.time() - run.started_at.timestamp() <= self.within)
            and all(word in searched for word in self.search.casefold().split())
        )


class Catalog:
    """Lists and loads a store's runs. `address` is a database's, as `--state` takes it."""

    def __init__(self, store: StateStore, address: str | None = None) -> None:
        self.store = store
        self._place = str(store.path) if isinstance(store, JsonlStateStore) else address
        # The sessions that no process had locked, each with its number of records at that time.
        self._dead: set[tuple[str, int]] = set()

    async def rows(self) -> tuple[list[Row], list[SessionSummary]]:
        """Return the top-level runs, newest first, and the sessions that cannot be read."""
        sessions = await self.store.alist_sessions()
        open_ended = {(s.id, s.records) for s in sessions if s.runs and not s.runs[-1].status}
        if unlocked := {
            key for key in open_ended - self._dead if not await self._is_locked(key[0])
        }:
            self._dead |= unlocked
            sessions = await self.store.alist_sessions()  # One may have ended meanwhile.
        rows = [
            Row(run, session, run.status or self._open_status(run, session))
            for session in sessions
            if not session.error
            for run in session.runs
        ]
        rows.sort(key=lambda row: row.run.started_at, reverse=True)
        return rows, [session for session in sessions if session.error]

    async def get(self, run_id: str) -> RunView | None:
        """Load the run with this id, if there is one."""
        return await self._view(session_of(run_id), run_id)

    async def load(self, id: str) -> RunView:
        """Load the run with this id, or else the latest run of the session with this id."""
        if run := await self.get(id) or await self._view(id):
            return run
        raise AgentError(f"There is no run or session {id!r} in this store.", code=NOT_FOUND)

    async def request(self, run_id: str, step: int) -> ModelRequest:
        """Rebuild what the model was sent for a step, from the records before its reply."""
        records = await self.store.aread(session_of(run_id))
        return await in_thread(_request_in, records, run_id, step)

    async def _view(self, session_id: str, run_id: str | None = None) -> RunView | None:
        if not is_session_id(session_id):
            return None
        was_locked = await self.store.ais_running(session_id)
        records = await self.store.aread(session_id)
        session = await in_thread(SessionState, records)
        if (run := session.latest if run_id is None else session.runs.get(run_id)) is None:
            return None
        is_locked = was_locked or await self.store.ais_running(session_id)
        return RunView(
            execution_of(run),
            run,
            is_live=is_locked and _is_current(run, session),
            replaced_by=_replacement(run, session),
            resume_options=self._resume_options(records),
            turns=[turn.id for turn in session.runs.values() if turn.parent is None],
            mark=Mark.of(run.feedback),
        )

    async def _is_locked(self, session_id: str) -> bool:
        with suppress(AgentError):  # One damaged session must not fail the whole list.
            return await self.store.ais_running(session_id)
        return False

    def _open_status(self, run: RunSummary, session: SessionSummary) -> str:
        is_live = run is session.runs[-1] and (session.id, session.records) not in self._dead
        return RUNNING if is_live else UNFINISHED

    def _resume_options(self, records: Sequence[Record]) -> list[str] | None:
        if self._place is None:
            return None
        names = (record.name for record in records if isinstance(record, ApplicationRecord))
        agent = [] if CLI_SETTINGS in names else ["--agent", "MODULE:NAME"]
        return ["--state", redact_address(self._place), *agent]


def _request_in(records: Sequence[Record], run_id: str, step: int) -> ModelRequest:
    session = SessionState()
    for record in records:
        if isinstance(record, ModelReplied) and (record.run_id, record.step) == (run_id, step):
            conversation = session.runs[run_id].conversation
            if record.usage.model_calls and (prompt := conversation.prompt):
                return PROTOCOLS[prompt.protocol].request(prompt, conversation.messages)
            raise AgentError(f"No request was sent for step {step}.", code=NOT_FOUND)
        session.apply(record)
    raise AgentError(f"There is no step {step} in the run {run_id!r}.", code=NOT_FOUND)


def _is_current(run: RunState, session: SessionState) -> bool:
    """Whether this run is one that the process with the session's lock would be working on."""
    if run.ended:
        return False
    return _is_current(run.parent, session) if run.parent else run is session.latest


def _replacement(run: RunState, session: SessionState) -> str | None:
    """Return the id of the next turn, if this one was never finished."""
    if run.is_finished:
        return None
    if run.parent:
        return _replacement(run.parent, session)
    return next((later.id for later in session.runs.values() if later.previous is run), None)
