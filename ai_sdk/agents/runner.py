"""The ways to run an agent: blocking or async, whole or as events, new or resumed."""

import contextlib
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar, Unpack

from ai_sdk.agents import last_run
from ai_sdk.agents.nesting import refuse_blocking
from ai_sdk.agents.options import ResumeOptions, RunOptions, TaskOptions
from ai_sdk.agents.sessions import resume_session, run_task
from ai_sdk.agents.settings import Settings
from ai_sdk.agents.streams import EventStream
from ai_sdk.core.bridge import Caller, iterate
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import Execution
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.stores import StateStore

T = TypeVar("T")
_Work = Callable[[Any], Awaitable[Execution[Any]]]  # from a run's options


@dataclass(frozen=True, eq=False, repr=False)
class Runner(Generic[T]):
    _blueprint: Blueprint
    _settings: Settings

    def execute(self, task: str, **options: Unpack[TaskOptions]) -> Execution[T]:
        """Work on a task. Check `status`: only `completed` is success.

        Raises `AgentError` if the run itself fails: its provider, store or handler, or a timeout.
        """
        refuse_blocking(options)
        return self._wait(self._task(task), options)

    async def aexecute(self, task: str, **options: Unpack[TaskOptions]) -> Execution[T]:
        """The async twin of `execute`."""
        return await self._await(self._task(task), options)

    def stream(self, task: str, **options: Unpack[TaskOptions]) -> Generator[Event, None, None]:
        """Like `execute`, but yields each event; the last has the `execution`.

        Leaving the iteration cancels the run.
        """
        return self._iterate(self._task(task), options)

    def astream(self, task: str, **options: Unpack[TaskOptions]) -> AsyncGenerator[Event, None]:
        """The async twin of `stream`."""
        return self._aiterate(self._task(task), options)

    def resume(self, session_id: str, **options: Unpack[ResumeOptions]) -> Execution[T]:
        """Go on with a session's last run after a pause, crash, cancel or failure.

        That run's own id will do as well. A run that has finished is returned as it is.
        """
        return self._wait(self._resumption(session_id), options)

    async def aresume(self, session_id: str, **options: Unpack[ResumeOptions]) -> Execution[T]:
        """The async twin of `resume`."""
        return await self._await(self._resumption(session_id), options)

    def stream_resume(
        self, session_id: str, **options: Unpack[ResumeOptions]
    ) -> Generator[Event, None, None]:
        """Like `resume`, but yields each event; the last has the `execution`."""
        return self._iterate(self._resumption(session_id), options)

    def astream_resume(
        self, session_id: str, **options: Unpack[ResumeOptions]
    ) -> AsyncGenerator[Event, None]:
        """The async twin of `stream_resume`."""
        return self._aiterate(self._resumption(session_id), options)

    @property
    def _store(self) -> StateStore:
        if self._settings.state_store is None:
            name = self._blueprint.name
            raise ConfigurationError(f"{name} has no state store: use with_state_store.")
        return self._settings.state_store

    def _task(self, task: str) -> _Work:
        return partial(run_task, self._blueprint, self._settings.state_store, task)

    def _resumption(self, id: str) -> _Work:
        return partial(resume_session, self._blueprint, self._store, id)

    def _wait(self, work: _Work, options: RunOptions) -> Execution[T]:
        caller = _caller_for(options)
        with last_run.noting_failure(self):
            last_run.note(self, execution := caller.wait(work(options)))
        return execution

    async def _await(self, work: _Work, options: RunOptions) -> Execution[T]:
        with last_run.noting_failure(self):
            last_run.note(self, execution := await work(options))
        return execution

    def _iterate(self, work: _Work, options: RunOptions) -> Generator[Event, None, None]:
        caller = _caller_for(options)
        with contextlib.closing(iterate(_batches(work, options), caller)) as batches:
            for batch in batches:
                yield from map(self._note_end, batch)

    async def _aiterate(self, work: _Work, options: RunOptions) -> AsyncGenerator[Event, None]:
        async with contextlib.aclosing(_batches(work, options)) as batches:
            async for batch in batches:
                for event in batch:
                    yield self._note_end(event)

    def _note_end(self, event: Event) -> Event:
        if isinstance(event, RunEnded) and event.parent_id is None:
            last_run.note(self, event.execution)
        return event


def _batches(work: _Work, options: RunOptions) -> AsyncGenerator[list[Event], None]:
    stream = EventStream(lambda hear: work({**options, "on_event": hear}), options.get("on_event"))
    return stream.batches()


def _caller_for(options: RunOptions) -> Caller:
    """The waiting thread, which also runs the event handler: its own objects stay on one thread."""
    caller = Caller()
    if callable(on_event := options.get("on_event")):
        options["on_event"] = caller.relay(on_event)
    return caller
