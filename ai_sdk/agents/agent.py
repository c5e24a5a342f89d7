"""`Agent`: what an application calls to run a task, resume one, or give feedback."""

from __future__ import annotations

import contextlib
import re
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar, Unpack

from ai_sdk.agents import conversations, last_run
from ai_sdk.agents.audit import Audit, Conversation, audit, read_conversations
from ai_sdk.agents.feedback import give_feedback
from ai_sdk.agents.options import ResumeOptions, RunOptions, TaskOptions
from ai_sdk.agents.sessions import refuse_blocking, resume_session, run_task
from ai_sdk.agents.settings import Settings
from ai_sdk.agents.streams import EventStream
from ai_sdk.core.bridge import Caller, blocking, in_thread, iterate
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import Execution, ReasoningTrace, ReflectionResult
from ai_sdk.core.ids import session_of
from ai_sdk.core.messages import Message
from ai_sdk.core.records import Reach
from ai_sdk.core.routines import Routine
from ai_sdk.llm import ModelLike
from ai_sdk.runtime.children import Delegation, run_child
from ai_sdk.runtime.config import AgentConfig, Handoff
from ai_sdk.stores import StateStore
from ai_sdk.tools import Tool

if TYPE_CHECKING:
    from ai_sdk.agents.builder import Builder
    from ai_sdk.memory import MemoryManager

T = TypeVar("T")
_Work = Callable[[Any], Awaitable[Execution[Any]]]  # takes the options of a run


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Generic[T]):
    """Made by a builder. It never changes, so one agent serves any number of runs at once."""

    _config: AgentConfig
    _settings: Settings
    _builder: Builder[T]

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, model={self._config.model.name!r})"

    @property
    def id(self) -> str:
        return self._config.id

    @property
    def name(self) -> str:
        return self._config.name

    @property
    def description(self) -> str:
        return self._settings.description or f"Ask the agent {self.name} to carry out a task."

    @property
    def tools(self) -> Mapping[str, Tool[..., Any]]:
        return self._config.tools

    @property
    def state_store(self) -> StateStore | None:
        return self._settings.state_store

    @property
    def memory(self) -> MemoryManager | None:
        return self._settings.memory_manager

    def to_builder(self) -> Builder[T]:
        """The builder that made this agent, for making one that differs a little."""
        return self._builder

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

    async def aget_execution(self, id: str) -> Execution[T]:
        """Read a run from the store. Raises `AgentError` with the code `not_found` if it is not."""
        store, session_id = self._store, session_of(id)
        run = (await store.aread_state(session_id, id)).runs.get(id) if session_id else None
        if run is None:
            raise AgentError(f"The store has no execution {id!r:.80}.", code="not_found")
        return await in_thread(self._config.execution_of, run)

    async def aget_history(self, session_id: str, scope: str | None = None) -> list[Message]:
        """A session's whole conversation, as `history=` takes it; empty if there is none."""
        return await conversations.history_of(self._store, session_id, scope)

    async def afork(self, run_id: str, scope: str | None = None) -> str:
        """Copy a session up to the end of this run, and give the new session's id."""
        return await conversations.fork(self._store, run_id, scope)

    get_execution = blocking(aget_execution)
    get_history = blocking(aget_history)
    fork = blocking(afork)

    async def afeedback(
        self,
        execution: Execution[Any] | str,
        success: bool,
        note: str = "",
        *,
        reach: Reach | None = None,
    ) -> None:
        """Say whether a run was right. In memory, this outranks the agent's own verdict.

        `reach` is whom the note is for: this `"run"`, all of its `"scope"`, or the `"shared"` one.
        """
        await give_feedback(self.memory, self.state_store, execution, success, note, reach)

    feedback = blocking(afeedback)

    async def aaudit(
        self,
        conversations: Iterable[Conversation],
        scope: str | None = None,
        deps: Any = None,
        concurrency: int = 1,
    ) -> Audit:
        """Find what the checks and the judge would have held in recorded conversations.

        Each is a list of Chat Completions messages. No tool runs, and nothing is stored.
        """
        recordings = read_conversations(conversations, scope)
        return await audit(self._config, self._settings, recordings, deps, concurrency)

    audit = blocking(aaudit)

    async def ateach(
        self, source: str, runs: Mapping[str, Mapping[str, Any]], scope: str | None = None
    ) -> Routine:
        """Verify a program against confirmed runs, and store it in memory. No tool runs.

        `source` is one typed, documented function, and `runs` maps the runs' ids to the arguments
        with which it should repeat them. A `ConfigurationError` says what differed.
        """
        from ai_sdk.agents.learning import teach

        return await teach(self._config, self.memory, source, runs, scope)

    async def alearn(
        self, teacher: ModelLike | None = None, scope: str | None = None, all_scopes: bool = False
    ) -> list[Routine]:
        """Have a strong model, by default the judge's, write the programs that memory lacks.

        Returns the new routines. With `all_scopes`, every scope's runs teach the shared scope.
        """
        from ai_sdk.agents.learning import lessons

        taught = lessons(self._config, self._settings, teacher, scope, all_scopes)
        return [lesson.routine async for lesson in taught if lesson.routine]

    teach = blocking(ateach)
    learn = blocking(alearn)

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
            return await run_child(context, self._config, task)

        return Delegation(
            name or self._tool_name,
            description or self.description,
            delegate,
            parallel=parallel,
            timeout=timeout,
            idempotent=True,  # called again after a crash, it goes on with the same child
            side_effect=False,  # the child's own calls meet the policy one by one
        )

    def as_handoff(
        self, name: str | None = None, description: str | None = None, *, stay: bool = False
    ) -> Tool[..., Any]:
        """A tool without arguments by which this agent takes the conversation over.

        With `stay`, the session's later turns also go to this agent, until it hands on or back.
        """
        purpose = f"Hand the conversation over to {self.name}. {self._settings.description or ''}"
        return Delegation(
            name or f"transfer_to_{self._tool_name}",
            description or purpose.strip(),
            Handoff(self._config, stay),
            idempotent=True,
            side_effect=False,
        )

    @property
    def _tool_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.name)

    @property
    def _store(self) -> StateStore:
        if self._settings.state_store is None:
            raise ConfigurationError(f"{self.name} has no state store: use with_state_store.")
        return self._settings.state_store

    def _task(self, task: str) -> _Work:
        return partial(run_task, self._config, self._settings.state_store, task)

    def _resumption(self, id: str) -> _Work:
        return partial(resume_session, self._config, self._store, id)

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
