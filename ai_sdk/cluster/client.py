"""Hands an agent's runs to workers, and keeps track of them by session id."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator, Generator, Iterable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ai_sdk.agents import Agent
from ai_sdk.agents.history import History, read_history
from ai_sdk.agents.options import RunOptions, TaskOptions, answers_in, check_options
from ai_sdk.agents.sessions import session_named
from ai_sdk.cluster.commands import BUSY_SECONDS, Commands, is_over, shared_store
from ai_sdk.cluster.temporal import DEFAULT_QUEUE, Workflows, task_queue
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.bridge import Caller, blocking, iterate
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.ids import new_id
from ai_sdk.core.records import Ended, RunRecord
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.core.text import checked_text

T = TypeVar("T")
_POLL_SECONDS = 0.25


class ClusterClient(Generic[T]):
    """Submits an agent's runs to `ai-sdk worker` processes, and waits for their results.

    It keeps no state, so any client can take over from any other.

    Args:
        agent: The agent that the workers serve, with the same state store.
        address: Temporal's `host:port`; by default `TEMPORAL_ADDRESS`, else the local one.
        queue: The workers' `--queue`.
        heartbeat: Seconds of silence from a worker after which its run goes to another.
    """

    def __init__(
        self,
        agent: Agent[T],
        address: str | None = None,
        *,
        queue: str = DEFAULT_QUEUE,
        heartbeat: float = 15.0,
    ) -> None:
        if not isinstance(agent, Agent):
            raise ConfigurationError(f"Pass a built agent, not a {type(agent).__name__}.")
        if not (isinstance(heartbeat, int | float) and 1 <= heartbeat <= 86400):
            raise ConfigurationError(f"heartbeat is 1 to 86,400 seconds, not {heartbeat!r:.80}.")
        self._agent = agent
        self._store = shared_store(agent)
        self._heartbeat = heartbeat
        self._workflows = Workflows(address, task_queue(queue, agent.name), heartbeat)

    async def asubmit(
        self,
        task: str,
        *,
        session_id: str | None = None,
        scope: str | None = None,
        key: str | None = None,
        history: History | None = None,
        attachments: Sequence[Attachment] = (),
    ) -> str:
        """Queue a task, and return the id of its session.

        Submitting twice runs once. A repeat has the `key` of any earlier task in the session or,
        if it has no key, the text and attachments of the last one.
        """
        options = {"session_id": session_id, "scope": scope, "attachments": attachments}
        check_options(options, TaskOptions)
        if key is not None and session_id is None:
            raise ConfigurationError("A key holds within one session: pass session_id as well.")
        fields = {
            "task": checked_text(task, "The task", may_be_blank=bool(attachments)),
            "history": read_history(history or ()),
            "attachments": tuple(attachments or ()),
        }
        session_id = new_id() if session_id is None else session_id
        await self._workflows.connected()  # a wrong address leaves no session behind
        commands = Commands(self._agent, session_id, scope)
        if await commands.submit(fields, key, self._workflows.is_open):
            await self._workflows.wake(session_id)
        return session_id

    async def aresult(
        self, session_id: str, *, scope: str | None = None, timeout: float | None = None
    ) -> Execution[T]:
        """Wait until the session's last run ends or pauses. A timeout ends only the waiting.

        Raises `AgentError` if the run failed, as `execute` does.
        """
        check_options({"timeout": timeout}, RunOptions)
        try:
            async with asyncio.timeout(timeout):
                return self._outcome(*await self._wait_for_end(session_id, scope))
        except TimeoutError:
            message = (
                f"The session {session_id} has no result after {timeout:g} s. It goes on, if a "
                f"worker serves {self._agent.name}."
            )
            raise AgentError(message, code="timeout", retryable=True) from None

    async def afollow(
        self, session_id: str, *, scope: str | None = None
    ) -> AsyncGenerator[Event, None]:
        """The async twin of `follow`."""
        run = await Commands(self._agent, session_id, scope).latest()
        ending = asyncio.create_task(self._wait_for_end(session_id, scope))
        state, followed, seen, has_ended = SessionState(), {run.id}, 0, False
        try:
            while not has_ended:
                has_ended = ending.done()
                for record in (await self._store.aread(session_id))[seen:]:
                    seen += 1
                    state.apply(record)
                    if record.parent_id in followed:
                        followed.add(record.run_id)
                    if record.run_id in followed and isinstance(record, RunRecord):
                        yield record
                    # The run's own end comes last: each worker that gave it up also logged one.
                    elif isinstance(record, Ended) and record.parent_id in followed:
                        yield _end_event(execution_of(state.runs[record.run_id]), record)
                await asyncio.wait([ending], timeout=_POLL_SECONDS)
        finally:
            ending.cancel()
        run, ended = ending.result()
        yield _end_event(self._execution(run), ended)
        self._outcome(run, ended)

    def follow(self, session_id: str, *, scope: str | None = None) -> Generator[Event, None, None]:
        """Yield the stored events of the session's last run, until it ends or pauses.

        The last event has the `execution`. Leaving the iteration does not cancel the run.
        """
        return iterate(self.afollow(session_id, scope=scope), Caller())

    async def aresume(
        self,
        session_id: str,
        *,
        approve: Iterable[str] | Mapping[str, Mapping[str, Any] | None] = (),
        deny: Iterable[str] | Mapping[str, str] = (),
        results: Mapping[str, Any] | None = None,
        scope: str | None = None,
    ) -> None:
        """Answer what a run waits for, as `Agent.resume` does, and queue it.

        A run that was cancelled or has failed is queued too. `session_id` may be the run's id.
        """
        await self._workflows.connected()
        answers = answers_in({"approve": approve, "deny": deny, "results": results or {}})
        named, session_id = session_id, await session_named(self._store, session_id)
        if await Commands(self._agent, session_id, scope).decide(answers, named):
            await self._workflows.wake(session_id)

    async def acancel(self, session_id: str, *, scope: str | None = None) -> Execution[T]:
        """Stop the session's last run, and return it once it has. It may have finished first."""
        commands = Commands(self._agent, session_id, scope)
        run = await commands.latest()
        if not is_over(run):
            await self._workflows.stop(session_id)
            run = await commands.cancel(run.id, self._heartbeat + BUSY_SECONDS)
        return self._execution(run)

    submit = blocking(asubmit)
    result = blocking(aresult)
    resume = blocking(aresume)
    cancel = blocking(acancel)

    async def _wait_for_end(self, session_id: str, scope: str | None) -> tuple[RunState, Ended]:
        commands = Commands(self._agent, session_id, scope)
        run = await commands.latest()
        if run.ended and is_over(run):
            return run, run.ended
        deadline = None
        while True:
            gave_up = await self._workflows.closed(session_id)
            run = await commands.run(run.id)
            if run.ended and (run.ended.status is not ExecutionStatus.PAUSED or any(run.pending())):
                return run, run.ended
            # The log and Temporal disagree for a moment during each submit, resume and cancel.
            if deadline is None or await self._store.ais_running(session_id):
                deadline = time.monotonic() + BUSY_SECONDS
            if gave_up or time.monotonic() > deadline:
                break
            await asyncio.sleep(0.2)
        error = AgentError(
            f"No worker has the session {session_id}: {gave_up or 'it is not queued'}. "
            "Resume it to queue it.",
            code="cluster",
        )
        error.execution = self._execution(run)
        raise error

    def _outcome(self, run: RunState, ended: Ended) -> Execution[T]:
        if ended.status is not ExecutionStatus.FAILED:
            return self._execution(run)
        error = AgentError(ended.error or "", code=ended.error_code or "error")
        error.execution = self._execution(run)
        raise error

    def _execution(self, run: RunState) -> Execution[T]:
        return self._agent._config.execution_of(run)


def _end_event(execution: Execution[Any], ended: Ended) -> RunEnded:
    return RunEnded(
        run_id=ended.run_id,
        parent_id=ended.parent_id,
        at=ended.at,
        execution=execution,
        error_code=ended.error_code,
    )
