"""An agent: the public face of the loop."""

from __future__ import annotations

import contextlib
import re
from collections.abc import AsyncGenerator, Awaitable, Generator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack

from pydantic import ValidationError

from ai_sdk.agents import last_run
from ai_sdk.agents.feedback import give_feedback
from ai_sdk.agents.options import ResumeOptions, RunOptions, TaskOptions
from ai_sdk.agents.sessions import resume_session, run_task
from ai_sdk.agents.settings import Settings
from ai_sdk.agents.streams import events_of
from ai_sdk.core.bridge import Caller, blocking, iterate
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.events import Event, EventHandler, RunEnded
from ai_sdk.core.execution import Execution, ReasoningTrace, ReflectionResult
from ai_sdk.core.ids import session_of
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import SessionState
from ai_sdk.memory import MemoryManager
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.children import Delegation, run_child
from ai_sdk.stores import StateStore
from ai_sdk.tools import Tool

if TYPE_CHECKING:
    from ai_sdk.agents.builder import Builder

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Generic[T]):
    """Made by a builder. It never changes, so one agent serves any number of runs at once."""

    _blueprint: Blueprint
    _settings: Settings
    _builder: Builder[T]

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, model={self._blueprint.model.name!r})"

    @property
    def id(self) -> str:
        return self._blueprint.id

    @property
    def name(self) -> str:
        return self._blueprint.name

    @property
    def description(self) -> str:
        return self._settings.description or f"Ask the agent {self.name} to carry out a task."

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        return self._blueprint.tools

    @property
    def state_store(self) -> StateStore | None:
        return self._settings.state_store

    @property
    def memory(self) -> MemoryManager | None:
        return self._settings.memory_manager

    def to_builder(self) -> Builder[T]:
        """The builder that made this agent, for making one that differs a little."""
        return self._builder

    async def aexecute(self, task: str, **options: Unpack[TaskOptions]) -> Execution[T]:
        """The async twin of `execute`."""
        return await self._noted(run_task(self._blueprint, self.state_store, task, options))

    def execute(self, task: str, **options: Unpack[TaskOptions]) -> Execution[T]:
        """Work on a task. Check `status`: only `completed` is success.

        Raises `AgentError` if the run itself fails: its provider, store or handler, or a timeout.
        """
        caller = _caller_for(options)
        return self._wait(caller, run_task(self._blueprint, self.state_store, task, options))

    async def astream(
        self, task: str, **options: Unpack[TaskOptions]
    ) -> AsyncGenerator[Event, None]:
        """The async twin of `stream`."""
        async with contextlib.aclosing(self._events(task, options)) as events:
            async for event in events:
                yield self._note_end(event)

    def stream(self, task: str, **options: Unpack[TaskOptions]) -> Generator[Event, None, None]:
        """Like `execute`, but yields each event; the last has the `execution`.

        Leaving the iteration cancels the run.
        """
        caller = _caller_for(options)
        with contextlib.closing(iterate(self._events(task, options), caller)) as events:
            for event in events:
                yield self._note_end(event)

    async def aresume(self, session_id: str, **options: Unpack[ResumeOptions]) -> Execution[T]:
        """The async twin of `resume`."""
        return await self._noted(resume_session(self._blueprint, self._store, session_id, options))

    def resume(self, session_id: str, **options: Unpack[ResumeOptions]) -> Execution[T]:
        """Go on with a session's last run after a pause, crash, cancel or failure.

        A run that has finished is returned as it is.
        """
        caller = _caller_for(options)
        return self._wait(caller, resume_session(self._blueprint, self._store, session_id, options))

    async def aget_execution(self, id: str) -> Execution[T]:
        """Read a run from the store. Raises `AgentError` with the code `not_found` if it is not."""
        store, session_id = self._store, session_of(id)
        run = SessionState(await store.aread(session_id) if session_id else ()).runs.get(id)
        if run is None:
            raise AgentError(f"The store has no execution {id!r:.80}.", code="not_found")
        execution = execution_of(run)
        with contextlib.suppress(ValidationError):  # a child's or an older type's stays text
            return self._blueprint.typed(execution)
        return execution

    get_execution = blocking(aget_execution)

    async def afeedback(
        self, execution: Execution[Any] | str, success: bool, note: str = ""
    ) -> None:
        """Say whether a run was right. In memory, this outranks the agent's own verdict."""
        await give_feedback(self.memory, self.state_store, execution, success, note)

    feedback = blocking(afeedback)

    def get_traces(self) -> list[ReasoningTrace]:
        """The traces of this agent's last run that ended in the calling thread or task."""
        execution = last_run.find(self)
        return list(execution.traces) if execution else []

    def get_reflections(self) -> list[ReflectionResult]:
        """The reflections of this agent's last run that ended in the calling thread or task."""
        execution = last_run.find(self)
        return list(execution.reflections) if execution else []

    def as_tool(
        self,
        name: str | None = None,
        description: str | None = None,
        *,
        parallel: bool = False,
        timeout: float | None = None,
    ) -> Tool[..., Any]:
        """This agent as a tool for a coordinator, with one argument, `task`."""

        async def delegate(task: str, context: ToolContext[Any]) -> str:
            """Delegate a task.

            Args:
                task: What to do, with all that the agent needs: it sees nothing else.
            """
            return await run_child(context, self._blueprint, task)

        return Delegation(
            name or re.sub(r"[^\w.-]+", "_", self.name),
            description or self.description,
            delegate,
            parallel=parallel,
            timeout=timeout,
            idempotent=True,  # called again after a crash, it goes on with the same child
            side_effect=False,  # the child's own calls meet the policy one by one
        )

    @property
    def _store(self) -> StateStore:
        if self.state_store is None:
            raise ConfigurationError(f"{self.name} has no state store: use with_state_store.")
        return self.state_store

    def _events(self, task: str, options: TaskOptions) -> AsyncGenerator[Event, None]:
        def work(handler: EventHandler) -> Awaitable[Execution[T]]:
            with_handler: TaskOptions = {**options, "on_event": handler}
            return run_task(self._blueprint, self.state_store, task, with_handler)

        return events_of(work, options.get("on_event"))

    def _note_end(self, event: Event) -> Event:
        if isinstance(event, RunEnded) and event.parent_id is None:
            last_run.note(self, event.execution)
        return event

    async def _noted(self, running: Awaitable[Execution[T]]) -> Execution[T]:
        with last_run.noting_failure(self):
            last_run.note(self, execution := await running)
        return execution

    def _wait(self, caller: Caller, running: Awaitable[Execution[T]]) -> Execution[T]:
        with last_run.noting_failure(self):
            last_run.note(self, execution := caller.wait(running))
        return execution


def _caller_for(options: RunOptions) -> Caller:
    """The waiting thread, which also runs the event handler: its own objects stay on one thread."""
    caller = Caller()
    if callable(on_event := options.get("on_event")):
        options["on_event"] = caller.relay(on_event)
    return caller
