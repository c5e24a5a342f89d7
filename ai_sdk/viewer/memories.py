"""Opens every agent's memory in a folder or on a server, for the viewer and the command line."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import TYPE_CHECKING

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.viewer.catalog import NOT_FOUND

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager
    from ai_sdk.memory.episode import Episode, Match

_MOST_FOLDERS = 20


class Memories:
    """The memories at `place`, or without one, in the folders that `look_in` was told of.

    Where a method's `agent` or `scope` is `None`, all are meant, unless `unscoped` is set.
    """

    def __init__(self, place: str | None = None, embedder: str | None = None) -> None:
        self._place = place
        self._embedder = embedder
        self.folders: list[str] = []

    def look_in(self, folders: Iterable[str | None]) -> None:
        """Use those of `folders` that hold a memory, ahead of the ones that were found before.

        The names come from logs, which are untrusted. So only a local folder that already holds
        a memory is opened, and never a server or a network share.
        """
        if self._place is None:
            named = [it for it in dict.fromkeys([*folders, *self.folders]) if it]
            local = (it for it in named if os.path.isabs(it) and it[1:2] not in ("/", "\\"))
            found = dict.fromkeys(map(os.path.realpath, filter(_holds_memory, local)))
            self.folders = list(found)[:_MOST_FOLDERS]

    @property
    def places(self) -> list[str]:
        return [self._place] if self._place else sorted(filter(_holds_memory, self.folders))

    def check(self) -> None:
        """Refuse a folder that holds no memory, since opening it would create one."""
        if not (self.places and all("://" in it or _holds_memory(it) for it in self.places)):
            where = f"in {self._place}" if self._place else "that these runs name"
            message = f"There is no memory {where}. Name its folder or server with --memory."
            raise AgentError(message, code=NOT_FOUND)

    def manager(self, agent: str, place: str | None = None) -> MemoryManager:
        from ai_sdk.memory import MemoryManager

        if self._place and "://" in self._place:
            return MemoryManager(agent, url=self._place, embedder=self._embedder)
        return MemoryManager(agent, place or self._place, embedder=self._embedder)

    @asynccontextmanager
    async def managers(self, agent: str | None = None) -> AsyncIterator[list[MemoryManager]]:
        """Open the memory of one agent, or of all."""
        self.check()
        async with AsyncExitStack() as stack:
            known = []
            for place in self.places:
                anyone = await stack.enter_async_context(self.manager("", place))
                known += [(name, place) for name in await anyone.aagent_ids()]
            chosen = [(name, place) for name, place in known if agent in (None, name)]
            if agent is not None and not chosen:
                names = ", ".join(name for name, _ in known) or "none"
                raise ConfigurationError(f"No agent {agent!r} has memory here; these do: {names}.")
            yield [await stack.enter_async_context(self.manager(*each)) for each in chosen]

    async def holds(self, run_id: str) -> bool:
        with suppress(AgentError):
            async with self.managers() as managers:
                return bool(await episodes_of(run_id, managers))
        return False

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


async def episodes_of(id: str, among: list[MemoryManager]) -> list[tuple[MemoryManager, Episode]]:
    """Return a run's episodes in every scope, each with the memory that holds it."""
    return [(it, each) for it in among for each in await it.aquery({"id": id}, all_scopes=True)]


def _holds_memory(folder: str) -> bool:
    from ai_sdk.memory.folder import is_memory_folder

    with suppress(OSError):  # A log may name a folder that this user cannot read.
        return is_memory_folder(folder)
    return False
