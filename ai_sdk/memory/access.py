"""How a `MemoryManager` reaches its archive: off the event loop, until it is closed."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Self, TypeVar

from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.memory.store import VectorStore

if TYPE_CHECKING:
    from ai_sdk.memory.archive import Archive

T = TypeVar("T")

_THREADS = 4


class ArchiveAccess:
    def __init__(self, archive: Archive, store: VectorStore) -> None:
        self._archive = archive
        self._release = weakref.finalize(self, store.close)
        self._release.atexit = False
        self._turns: weakref.WeakKeyDictionary[object, asyncio.Semaphore]
        self._turns = weakref.WeakKeyDictionary()

    async def aclose(self) -> None:
        """Close the store. A folder is free once the last manager on it has closed."""
        await in_thread(self._release)

    close = blocking(aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, work: Callable[[Archive], T]) -> T:
        """Runs beyond a few wait here, where that costs no thread.

        A caller that is cancelled gives up its turn at once, and leaves the work to its thread.
        """
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_THREADS)):
            if not self._release.alive:
                raise AgentError(
                    "This MemoryManager is closed; make a new one.", code="memory_closed"
                )
            return await in_thread(work, self._archive)
