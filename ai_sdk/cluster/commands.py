"""What a client writes into a session's log: a task, decisions, or a cancel.

Each is safe to repeat, also while a worker holds the session: the log is read first, and is
opened for writing only if it lacks the command.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any

from ai_sdk.agents import Agent
from ai_sdk.agents.options import RunOptions
from ai_sdk.agents.sessions import check_scope, latest_run, open_session
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_run_id
from ai_sdk.core.records import Ended, Record, RunResumed, RunStarted
from ai_sdk.core.state import RunState
from ai_sdk.runtime.decisions import Answer, decisions_for
from ai_sdk.runtime.interrupts import Interrupts
from ai_sdk.runtime.lifecycle import record_start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.signals import Stop
from ai_sdk.stores import InMemoryStateStore, StateStore
from ai_sdk.stores.locks import busy

BUSY_SECONDS = 5.0  # outlasts another client's write, or a worker that is releasing the session

# A worker that shuts down also records a cancel, and another goes on. None goes on after this one.
_CANCELLED_BY_CLIENT = Ended(
    status=ExecutionStatus.CANCELLED, error="It was cancelled.", error_code="cancelled"
)


def _is_cancelled_by_client(run: RunState) -> bool:
    return run.ended is not None and run.ended.error_code == _CANCELLED_BY_CLIENT.error_code


def is_over(run: RunState) -> bool:
    """Whether no worker may take the run up."""
    return run.is_finished or _is_cancelled_by_client(run)


def shared_store(agent: Agent[Any]) -> StateStore:
    """Return the agent's store, and refuse one that other processes cannot see."""
    if agent.state_store is None or isinstance(agent.state_store, InMemoryStateStore):
        raise ConfigurationError(
            f"{agent.name} needs a store that workers and clients share: "
            "use with_state_store(PostgresStateStore(dsn))."
        )
    return agent.state_store


class Commands:
    """Reads one session and writes a client's commands to it, as this agent and in this scope."""

    def __init__(self, agent: Agent[Any], session_id: str, scope: str | None) -> None:
        self._agent = agent._config
        self._store = shared_store(agent)
        self._session_id = session_id
        self._scope = scope

    async def latest(self) -> RunState:
        return latest_run(self._agent, await self._read()).state

    async def run(self, run_id: str) -> RunState:
        if run := (await self._read()).state.runs.get(run_id):
            return run
        raise AgentError(f"The session {self._session_id} was deleted.", code="not_found")

    async def submit(
        self,
        fields: Mapping[str, Any],
        key: str | None,
        is_queued: Callable[[str], Awaitable[bool]],
    ) -> bool:
        """Record a run with these `fields` of `RunStarted`. True if it waits for a worker."""
        run = Run(self._run_id(key), self._agent, await self._read())
        started = replace(run.starting(""), **fields)

        async def missing(session: Session) -> list[Record]:
            last = session.state.latest
            if run.id in session.state.runs:
                return []
            if last and key is None and await _is_repeat(run, started, last.started):
                return []
            if last and not last.is_finished and (not last.ended or await is_queued(session.id)):
                raise busy(session.id)
            return [run.stamp(started)]

        latest = (await self._add(missing, BUSY_SECONDS)).state.latest
        return latest is not None and latest.ended is None

    async def decide(self, answers: Mapping[str, Answer], named: str) -> bool:
        """Record the decisions, and lift a cancel. True if the run has work left."""

        async def missing(session: Session) -> list[Record]:
            run = latest_run(self._agent, session)
            if named not in (session.id, run.id):
                raise ConfigurationError(f"Only the session's last run, {run.id}, can go on.")
            lifting = [run.stamp(RunResumed())] if _is_cancelled_by_client(run.state) else []
            return [*await decisions_for(run, answers), *lifting]

        return not latest_run(self._agent, await self._add(missing, BUSY_SECONDS)).state.is_finished

    async def cancel(self, run_id: str, seconds: float) -> RunState:
        """Record a cancel, waiting up to `seconds` for the run's worker to release the session."""

        async def missing(session: Session) -> list[Record]:
            run = session.state.runs[run_id]
            if is_over(run) or run is not session.state.latest:
                return []
            # Stamped with the run's last moment: lying idle is not part of its duration.
            return [replace(_CANCELLED_BY_CLIENT, run_id=run_id, at=run.latest_at)]

        return (await self._add(missing, seconds)).state.runs[run_id]

    async def _add(
        self, missing: Callable[[Session], Awaitable[list[Record]]], seconds: float
    ) -> Session:
        """Append the records that `missing` gives, trying for `seconds` if the session is busy."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                if not await missing(session := await self._read()):
                    return session
                options: RunOptions = {"scope": self._scope}
                async with open_session(self._store, session.id, options, recent=False) as session:
                    for record in await missing(session):
                        await self._append(session, record)
                    return session
            except AgentError as error:
                if error.code != "session_busy" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.1)

    async def _append(self, session: Session, record: Record) -> None:
        if not isinstance(record, RunStarted):
            return await session.append(record)
        run = Run(record.run_id, self._agent, session)
        run.observers = ()  # logs, metrics and spans are the worker's
        try:
            await record_start(run, record)
        except Stop as stop:
            await session.append(run.stamp(Ended(status=stop.status, error=stop.reason)))

    async def _read(self) -> Session:
        state = await self._store.aread_state(self._session_id)
        if state.latest:
            check_scope(state.latest.started, self._scope)
        never = Interrupts(None, None)
        return Session(self._session_id, state, None, self._scope, None, None, never)

    def _run_id(self, key: str | None) -> str:
        if key is None:
            return new_run_id(self._session_id)
        return f"{self._session_id}.{hashlib.sha256(ascii(key).encode()).hexdigest()[:16]}"


async def _is_repeat(run: Run, new: RunStarted, last: RunStarted) -> bool:
    if (new.agent_name, new.attachments) != (last.agent_name, last.attachments):
        return False
    with contextlib.suppress(Stop):  # the log has the task as the guardrails left it
        return last.task == new.task or last.task == await run.screen("input", new.task)
    return False
