"""An agent, and the builder that makes it and that it gives back."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ai_sdk.agents import conversations, last_run
from ai_sdk.agents.assembly import assemble
from ai_sdk.agents.feedback import give_feedback
from ai_sdk.agents.fluent import Fluent
from ai_sdk.agents.runner import Runner
from ai_sdk.agents.settings import Settings
from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError
from ai_sdk.core.execution import Execution, ReasoningTrace, ReflectionResult
from ai_sdk.core.ids import session_of
from ai_sdk.core.messages import Message
from ai_sdk.runtime.blueprint import Blueprint, Handoff
from ai_sdk.runtime.children import Delegation, run_child
from ai_sdk.stores import StateStore
from ai_sdk.tools import Tool

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager

T = TypeVar("T")


class Builder(Fluent, Generic[T]):
    """What all builders share."""

    def build(self) -> Agent[T]:
        """The agent, or a `ConfigurationError` that names every invalid setting."""
        settings = self._settings
        return Agent(self._assemble(settings.with_preset_applied()), settings, self)

    def _assemble(self, settings: Settings) -> Blueprint:
        return assemble(settings, ())


@dataclass(frozen=True, eq=False, repr=False)
class Agent(Runner[T]):
    """Made by a builder. It never changes, so one agent serves any number of runs at once."""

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

    async def aget_execution(self, id: str) -> Execution[T]:
        """Read a run from the store. Raises `AgentError` with the code `not_found` if it is not."""
        store, session_id = self._store, session_of(id)
        run = (await store.aread_state(session_id, id)).runs.get(id) if session_id else None
        if run is None:
            raise AgentError(f"The store has no execution {id!r:.80}.", code="not_found")
        return await in_thread(self._blueprint.execution_of, run)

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
            name or self._tool_name,
            description or self.description,
            delegate,
            parallel=parallel,
            timeout=timeout,
            idempotent=True,  # called again after a crash, it goes on with the same child
            side_effect=False,  # the child's own calls meet the policy one by one
        )

    def as_handoff(self, name: str | None = None, description: str | None = None) -> Tool[..., Any]:
        """A tool without arguments by which this agent takes the conversation over."""
        purpose = f"Hand the conversation over to {self.name}. {self._settings.description or ''}"
        return Delegation(
            name or f"transfer_to_{self._tool_name}",
            description or purpose.strip(),
            Handoff(self._blueprint),
            idempotent=True,
            side_effect=False,
        )

    @property
    def _tool_name(self) -> str:
        return re.sub(r"[^\w.-]+", "_", self.name)
