"""The memory of every agent in a folder or on a server, for the viewer and the command line."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.viewer.catalog import NOT_FOUND

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager
    from ai_sdk.memory.episode import Episode, Match


@dataclass(frozen=True)
class Memories:
    """Each use opens the memory and closes it again, so an application can have the folder.

    Where `agent` or `scope` is `None`, all are meant.
    """

    place: str
    embedder: str | None = None

    @property
    def is_server(self) -> bool:
        return "://" in self.place

    def check(self) -> None:
        """Refuse a folder that holds no memory: to open it would create one."""
        if not (self.is_server or Path(self.place, "chroma.sqlite3").expanduser().is_file()):
            message = (
                f"There is no memory in {self.place}. Name its folder or server with --memory."
            )
            raise AgentError(message, code=NOT_FOUND)

    def manager(self, agent: str) -> MemoryManager:
        from ai_sdk.memory import MemoryManager

        if self.is_server:
            return MemoryManager(agent, url=self.place, embedder=self.embedder)
        return MemoryManager(agent, self.place, embedder=self.embedder)

    @asynccontextmanager
    async def managers(self, agent: str | None = None) -> AsyncIterator[list[MemoryManager]]:
        self.check()
        async with self.manager("") as first, AsyncExitStack() as stack:
            known = await first.aagent_ids()
            if agent is not None and agent not in known:
                names = ", ".join(known) or "none"
                raise ConfigurationError(f"No agent {agent!r} has memory here; these do: {names}.")
            chosen = known if agent is None else [agent]
            yield [await stack.enter_async_context(self.manager(it)) for it in chosen]

    async def latest(
        self, agent: str | None, scope: str | None, limit: int | None = None
    ) -> list[Episode]:
        found = []
        async with self.managers(agent) as managers:
            for it in managers:
                found += await it.aquery(None, scope, all_scopes=scope is None, limit=limit)
        return sorted(found, key=lambda it: it.created_at, reverse=True)[:limit]

    async def search(
        self, text: str, agent: str | None, scope: str | None, limit: int
    ) -> list[Match]:
        found = []
        async with self.managers(agent) as managers:
            for it in managers:
                found += await it.asearch(text, limit, scope, all_scopes=scope is None)
        return sorted(found, key=lambda it: it.similarity, reverse=True)[:limit]

    async def forget(self, id: str | None, agent: str | None, scope: str | None) -> int:
        """Delete a run's episode, or else a session's, or with no id the whole scope's."""
        count, within = 0, ... if scope is None else scope
        async with self.managers(agent) as managers:
            for it in managers:
                gone = await it.aforget(id, scope=within)
                if id is not None and not gone:
                    for episode in await it.aquery({"session_id": id}, all_scopes=True):
                        gone += await it.aforget(episode.id, scope=within)
                count += gone
        return count

    async def mark(self, id: str, agent: str, success: bool, note: str) -> bool:
        """Give feedback on a run's episode, and say whether there is one."""
        async with self.managers() as managers:
            for it in managers:
                if it.agent_id == agent and await it.afeedback(id, success, note):
                    return True
            # An agent may keep its memory under another id than its own.
            others = [it for it in managers if it.agent_id != agent]
            marked = [await it.afeedback(id, success, note) for it in others]
            return any(marked)
