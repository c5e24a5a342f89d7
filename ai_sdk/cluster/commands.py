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
from ai_sdk.agents.sessions import latest_run, open_session
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_run_id
from ai_sdk.core.records import Ended, Record, RunResumed, RunStarted
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.core.store import SessionWriter
from ai_sdk.runtime.cancel import Interrupts
from ai_sdk.runtime.decisions import Answer, decisions_for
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


def session_from(
    id: str, state: SessionState, writer: SessionWriter | None = None, deps: Any = None
) -> Session:
    """Make a `Session` of a stored state, in the scope in which it began."""
    scope = state.latest.started.scope if state.latest else None
    return Session(id, state, writer, scope, deps, None, Interrupts(None, None))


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
        self._agent = agent._blueprint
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

        async def is_recorded(session: Session) -> bool:
            if key is not None or session.state.latest is None:
                return run.id in session.state.runs
            return await _is_repeat(run, started, session.state.latest.started)

        async def write(session: Session) -> None:
            earlier = session.state.latest
            is_unfinished = earlier and not earlier.is_finished
            if earlier and is_unfinished and (not earlier.ended or await is_queued(session.id)):
                raise busy(session.id)
            await _start(Run(run.id, self._agent, session), started)

        latest = (await self._write_once(run.session, is_recorded, write)).state.latest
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
        async def is_recorded(session: Session) -> bool:
            return not await missing(session)

        async def write(session: Session) -> None:
            for record in await missing(session):
                await session.append(record)

        return await self._write_once(await self._read(), is_recorded, write, seconds)

    async def _write_once(
        self,
        seen: Session,
        is_recorded: Callable[[Session], Awaitable[bool]],
        write: Callable[[Session], Awaitable[None]],
        seconds: float = BUSY_SECONDS,
    ) -> Session:
        """Call `write` under the session's lock, unless the log already has what it would write."""
        deadline = time.monotonic() + seconds
        while not await is_recorded(seen):
            try:
                options: RunOptions = {"scope": self._scope}
                async with open_session(self._store, seen.id, options, recent=False) as session:
                    if not await is_recorded(session):
                        await write(session)
                    return session
            except AgentError as error:
                if error.code != "session_busy" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.1)
            seen = await self._read()
        return seen

    async def _read(self) -> Session:
        session = session_from(self._session_id, await self._store.aread_state(self._session_id))
        if session.state.latest and session.scope != self._scope:
            raise AgentError(
                f"The session {self._session_id} belongs to another scope: pass the one that "
                "began it.",
                code="scope_mismatch",
            )
        return replace(session, scope=self._scope)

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


async def _start(run: Run, started: RunStarted) -> None:
    run.observers = ()  # logs, metrics and spans are the worker's
    try:
        await record_start(run, started)
    except Stop as stop:
        await run.session.append(run.stamp(Ended(status=stop.status, error=stop.reason)))
