"""Saves a person's mark on a run in its log and in its episodes: in all of them, or in none."""

from __future__ import annotations

import asyncio
import time
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from types import EllipsisType
from typing import TYPE_CHECKING, NamedTuple

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import session_of
from ai_sdk.core.records import FeedbackGiven, FeedbackWithdrawn
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.state import RunState
from ai_sdk.viewer.catalog import NOT_FOUND, Catalog
from ai_sdk.viewer.memories import Memories, episodes_of, only_scope

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager
    from ai_sdk.memory.episode import Feedback

LOG = None  # among the places of a mark; the others are the ids of agents' memories
_RETRY_SECONDS = 2


class Mark(NamedTuple):
    success: bool
    note: str = ""


@dataclass(frozen=True)
class Change:
    """A run's mark in one scope, before and after, in each place that keeps it."""

    run_id: str
    task: str
    scope: str | None
    before: dict[str | None, Mark | None]
    after: dict[str | None, Mark | None]
    other_scopes: int = 0  # that hold an episode of the run, and are left alone

    @property
    def places(self) -> list[str | None]:
        """Those that change."""
        return [place for place, mark in self.after.items() if mark != self.before[place]]

    def reversed(self) -> Change:
        return replace(self, before=self.after, after=self.before)


class Marks:
    def __init__(self, catalog: Catalog, memories: Memories | None) -> None:
        self._catalog = catalog
        self._memories = memories
        self._one_at_a_time = asyncio.Lock()
        # Episodes that a failed save may have changed, with the marks to put back.
        self._to_restore: dict[tuple[str, str, str | None], Mark | None] = {}
        self._restoring: asyncio.Task[None] | None = None

    async def set(self, run_id: str, scope: str | EllipsisType | None, mark: Mark | None) -> Change:
        """Mark a run, by default in its own scope. A mark without a note keeps the earlier note."""
        async with self._one_at_a_time, AsyncExitStack() as stack:
            run = await self._logged(run_id)
            managers = await self._open_memories(stack)
            episodes = await episodes_of(run_id, list(managers.values()))
            if isinstance(scope, EllipsisType):
                scope = run.started.scope if run else only_scope(episodes)
            before: dict[str | None, Mark | None] = {}
            if run and run.started.scope == scope:
                before[LOG] = _mark_of(run.feedback)
            before |= {e.agent_id: _mark_of(e.feedback) for e in episodes if e.scope == scope}
            if not before:
                raise AgentError(f"There is no run or episode {run_id!r} here.", code=NOT_FOUND)
            if mark:
                notes = (earlier.note for earlier in before.values() if earlier and earlier.note)
                mark = Mark(mark.success, redact_keys(mark.note.strip()) or next(notes, ""))
            task = run.own_task if run else episodes[0].task
            others = len({episode.scope for episode in episodes} - {scope})
            change = Change(run_id, task, scope, before, dict.fromkeys(before, mark), others)
            await self._save(change, managers)
            return change

    async def undo(self, change: Change) -> None:
        async with self._one_at_a_time, AsyncExitStack() as stack:
            await self._save(change.reversed(), await self._open_memories(stack))

    async def close(self) -> None:
        if self._restoring:
            self._restoring.cancel()

    async def _logged(self, run_id: str) -> RunState | None:
        try:
            view, _ = await self._catalog.find(run_id)
        except AgentError as error:
            if error.code == NOT_FOUND:
                return None
            raise
        if view.execution.id != run_id:
            return None
        if not view.can_be_marked:
            raise ConfigurationError("A run can be marked only when it has ended.")
        return view.log

    async def _open_memories(self, stack: AsyncExitStack) -> dict[str, MemoryManager]:
        """Every agent's memory, with what an earlier failure left there put right."""
        if self._memories is None:
            return {}
        opened = await stack.enter_async_context(self._memories.managers())
        managers = {memory.agent_id: memory for memory in opened}
        await self._restore(managers)
        return managers

    async def _save(self, change: Change, managers: dict[str, MemoryManager]) -> None:
        """Memory comes first: it is the likelier to fail, and a log cannot take a line back."""
        async with AsyncExitStack() as stack:
            log = None
            if LOG in change.places:  # a busy session refuses now, before anything is written
                store, session_id = self._catalog.store, session_of(change.run_id)
                log = await stack.enter_async_context(store.open(session_id))
            try:
                for agent in (agent for agent in managers if agent in change.places):
                    before, after = change.before[agent], change.after[agent]
                    self._to_restore[agent, change.run_id, change.scope] = before
                    await _put(managers[agent], change.run_id, change.scope, after, before is None)
                if log:
                    await log.append(_record(change.run_id, change.after[LOG]))
            except AgentError as error:
                await self._roll_back(managers, error)
                raise
            self._to_restore.clear()

    async def _roll_back(self, managers: dict[str, MemoryManager], cause: AgentError) -> None:
        try:
            await self._restore(managers)
        except AgentError:
            if self._restoring is None or self._restoring.done():
                self._restoring = asyncio.create_task(self._restore_when_possible())
            message = (
                f"{cause.message} Memory failed during the save, so the viewer will take back "
                "whatever reached it as soon as it answers: leave the viewer running."
            )
            raise AgentError(message, code=cause.code) from cause

    async def _restore(self, managers: dict[str, MemoryManager]) -> None:
        for (agent, run_id, scope), mark in list(self._to_restore.items()):
            if agent in managers:
                await _put(managers[agent], run_id, scope, mark, is_unmarked=False)
            del self._to_restore[agent, run_id, scope]

    async def _restore_when_possible(self) -> None:
        while self._to_restore:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(AgentError):
                async with self._one_at_a_time, AsyncExitStack() as stack:
                    await self._open_memories(stack)


async def _put(
    memory: MemoryManager, run_id: str, scope: str | None, mark: Mark | None, is_unmarked: bool
) -> None:
    if not is_unmarked:  # or memory would keep the note that is there
        await memory.awithdraw_feedback(run_id, scope=scope)
    if mark:
        await memory.afeedback(run_id, mark.success, mark.note, scope=scope)


def _mark_of(feedback: FeedbackGiven | Feedback | None) -> Mark | None:
    return Mark(feedback.success, feedback.note) if feedback else None


def _record(run_id: str, mark: Mark | None) -> FeedbackGiven | FeedbackWithdrawn:
    if mark is None:
        return FeedbackWithdrawn(run_id=run_id, at=time.time())
    return FeedbackGiven(run_id=run_id, at=time.time(), success=mark.success, note=mark.note)
