"""What a client writes into a session's log: a task, decisions, or a cancel.

Each is safe to repeat, also while a worker holds the session: the log is read first, and is
opened for writing only if it lacks the order.
"""

import asyncio
import contextlib
import hashlib
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.agents import Agent
from ai_sdk.agents.sessions import latest_run, open_session
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_run_id
from ai_sdk.core.records import Ended, RunStarted
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.runtime.cancel import Interrupts
from ai_sdk.runtime.hooks import Stop
from ai_sdk.runtime.lifecycle import record_start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.unfinished import decisions_for
from ai_sdk.stores import InMemoryStateStore, StateStore
from ai_sdk.stores.holding import busy

_PATIENCE = 5.0  # seconds: outlasts another client's order, or a worker that is just letting go


def shared_store(agent: Agent[Any]) -> StateStore:
    if agent.state_store is None or isinstance(agent.state_store, InMemoryStateStore):
        raise ConfigurationError(
            f"{agent.name} needs a store that workers and clients share: "
            "use with_state_store(PostgresStateStore(dsn))."
        )
    return agent.state_store


class Orders:
    """One session, as a client with this agent and scope sees it."""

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

        async def is_there(session: Session) -> bool:
            if key is not None or session.state.latest is None:
                return run.id in session.state.runs
            return await _is_repeat(run, started, session.state.latest.started)

        async def write(session: Session) -> None:
            earlier = session.state.latest
            is_unfinished = earlier and not earlier.is_finished
            if earlier and is_unfinished and (not earlier.ended or await is_queued(session.id)):
                raise busy(session.id)
            await _start(Run(run.id, self._agent, session), started)

        latest = (await self._amend(run.session, is_there, write)).state.latest
        return latest is not None and latest.ended is None

    async def decide(self, approve: Sequence[str], deny: Mapping[str, str]) -> bool:
        """Record the decisions. True if the run has work left."""

        async def is_there(session: Session) -> bool:
            return not decisions_for(latest_run(self._agent, session).state, approve, deny)

        async def write(session: Session) -> None:
            for decision in decisions_for(latest_run(self._agent, session).state, approve, deny):
                await session.append(decision)

        session = await self._amend(await self._read(), is_there, write)
        return not latest_run(self._agent, session).state.is_finished

    async def cancel(self, run_id: str) -> RunState:
        """End a run that no worker has ended: it was queued or paused, or its worker died."""

        async def is_there(session: Session) -> bool:
            run = session.state.runs[run_id]
            is_cancelled = run.ended is not None and run.ended.status is ExecutionStatus.CANCELLED
            return is_cancelled or run.is_finished or run is not session.state.latest

        async def write(session: Session) -> None:
            ended = Ended(status=ExecutionStatus.CANCELLED, error="It was cancelled.")
            at = session.state.runs[run_id].latest_at  # lying idle is not part of its duration
            await session.append(replace(ended, run_id=run_id, at=at))

        return (await self._amend(await self._read(), is_there, write)).state.runs[run_id]

    async def _amend(
        self,
        seen: Session,
        is_there: Callable[[Session], Awaitable[bool]],
        write: Callable[[Session], Awaitable[None]],
    ) -> Session:
        deadline = time.monotonic() + _PATIENCE
        while not await is_there(seen):
            try:
                async with open_session(self._store, seen.id, {"scope": self._scope}) as session:
                    if not await is_there(session):
                        await write(session)
                    return session
            except AgentError as error:
                if error.code != "session_busy" or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.1)
            seen = await self._read()
        return seen

    async def _read(self) -> Session:
        state = SessionState(await self._store.aread(self._session_id))
        if state.latest and state.latest.started.scope != self._scope:
            raise AgentError(
                f"The session {self._session_id} belongs to another scope: pass the one that "
                "began it.",
                code="scope_mismatch",
            )
        interrupts = Interrupts(None, None)
        return Session(self._session_id, state, None, self._scope, None, None, interrupts)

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
