"""The memory of every agent in a folder or on a server, for the viewer and the command line."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.viewer.catalog import NOT_FOUND

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager
    from ai_sdk.memory.episode import Episode, Match


@dataclass(frozen=True)
class Memories:
    """Each use opens the memory and closes it again, so an application can have the folder.

    Where `agent` or `scope` is `None`, all are meant, unless `unscoped` is set.
    """

    place: str
    embedder: str | None = None

    @property
    def is_server(self) -> bool:
        return "://" in self.place

    def check(self) -> None:
        """Refuse a folder that holds no memory: to open it would create one."""
        from ai_sdk.memory.folder import is_memory_folder

        if not (self.is_server or is_memory_folder(self.place)):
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
            yield [await stack.enter_async_context(self.manager(name)) for name in chosen]

    async def latest(
        self, agent: str | None, scope: str | None, limit: int | None = None, unscoped: bool = False
    ) -> list[Episode]:
        found, everywhere = [], scope is None and not unscoped
        async with self.managers(agent) as managers:
            for memory in managers:
                found += await memory.aquery(None, scope, all_scopes=everywhere, limit=limit)
        return sorted(found, key=lambda episode: episode.created_at, reverse=True)[:limit]

    async def search(
        self, text: str, agent: str | None, scope: str | None, limit: int, unscoped: bool = False
    ) -> list[Match]:
        found, everywhere = [], scope is None and not unscoped
        async with self.managers(agent) as managers:
            for memory in managers:
                found += await memory.asearch(text, limit, scope, all_scopes=everywhere)
        return sorted(found, key=lambda match: match.similarity, reverse=True)[:limit]

    async def forget(self, id: str | None, agent: str | None, scope: str | None) -> int:
        """Delete a run's episode, or else a session's, or with no id the whole scope's."""
        count, within = 0, ... if scope is None else scope
        async with self.managers(agent) as managers:
            for memory in managers:
                gone = await memory.aforget(id, scope=within)
                if id is not None and not gone:
                    for episode in await memory.aquery({"session_id": id}, all_scopes=True):
                        gone += await memory.aforget(episode.id, scope=within)
                count += gone
        return count


async def episodes_of(run_id: str, managers: list[MemoryManager]) -> list[Episode]:
    """A run's episodes, in every agent's memory and every scope."""
    found = [await memory.aquery({"id": run_id}, all_scopes=True) for memory in managers]
    return [episode for episodes in found for episode in episodes]


def only_scope(episodes: list[Episode]) -> str | None:
    """The scope that is meant when a request names none."""
    if len({episode.scope for episode in episodes}) > 1:
        raise ConfigurationError("Several scopes hold this run. Say which one is meant.")
    return episodes[0].scope if episodes else None
