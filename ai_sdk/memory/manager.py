"""`MemoryManager`: an agent's memory as applications use it."""

from __future__ import annotations

import asyncio
import time
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from os import PathLike
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import Execution, ExecutionStatus, ReasoningTrace
from ai_sdk.memory.chroma import ChromaFolder, ChromaServer
from ai_sdk.memory.episode import Episode, Feedback, Match, episode_of, from_lines, storable
from ai_sdk.memory.store import VectorStore

if TYPE_CHECKING:
    from ai_sdk.memory.archive import Archive

T = TypeVar("T")

_DEFAULT_PATH = ".ai-sdk/memory"
_THREADS = 4
_TEXT_FILTERS = ("id", "session_id", "task")
_CHOICE_FILTERS: dict[str, Sequence[object]] = {
    "status": list(ExecutionStatus),
    "outcome": ["success", "failure"],
    "verdict": ["agent", "feedback"],
    "retired": [True, False],
}


class MemoryManager:
    """Stores an agent's finished runs as episodes, and finds those that ask the same.

    Args:
        agent_id: Whose memory this is. Managers with another id see none of it.
        path: A folder for one process at a time; by default `.ai-sdk/memory`.
        url: A server started with `chroma run`, for any number of processes.
        store: Another vector database.
        embedder: A sentence-transformers model name, or a function from texts to vectors.
    """

    def __init__(
        self,
        agent_id: str,
        path: str | PathLike[str] | None = None,
        *,
        url: str | None = None,
        store: VectorStore | None = None,
        embedder: str | Callable[[list[str]], Any] | None = None,
    ) -> None:
        from ai_sdk.memory.archive import Archive  # numpy
        from ai_sdk.memory.embedding import Embedder

        if sum(place is not None for place in (path, url, store)) > 1:
            raise ConfigurationError("Give a MemoryManager only one of path=, url= and store=.")
        if not isinstance(agent_id, str):
            raise ConfigurationError("A MemoryManager's first argument is the agent's id, as text.")
        if not (embedder is None or isinstance(embedder, str) or callable(embedder)):
            raise ConfigurationError(
                "embedder= takes a model name or a function of a list of texts."
            )
        if not isinstance(store, VectorStore | None):
            raise ConfigurationError(f"store= takes a VectorStore, not a {type(store).__name__}.")
        if store is None:
            store = ChromaFolder.shared(path or _DEFAULT_PATH) if url is None else ChromaServer(url)
        self.agent_id = agent_id
        self._archive = Archive(store, agent_id, Embedder(embedder))
        self._release = weakref.finalize(self, store.close)
        self._release.atexit = False
        self._turns: weakref.WeakKeyDictionary[object, asyncio.Semaphore]
        self._turns = weakref.WeakKeyDictionary()

    async def aremember(
        self, execution: Execution[Any], scope: str | EllipsisType | None = ...
    ) -> bool:
        """Store a run, by default in the scope that it ran in. False if it teaches nothing."""
        _check("execution", execution, Execution)
        _check_scope(scope)
        into = execution.scope if isinstance(scope, EllipsisType) else scope

        def work(archive: Archive) -> bool:
            if episode := episode_of(execution, self.agent_id, into):
                archive.remember(episode)
            return episode is not None

        return await self._run(work)

    async def afeedback(self, execution_id: str, success: bool, note: str = "") -> bool:
        """Say whether a run was right, outranking its own verdict. False if it is not known."""
        _check("execution_id", execution_id, str)
        _check("note", note, str)
        feedback = Feedback(success=success, note=storable(note), at=time.time())
        return await self._run(lambda it: it.give_feedback(execution_id, feedback))

    async def arecall_similar_traces(
        self, query: str, k: int = 5, scope: str | None = None
    ) -> list[ReasoningTrace]:
        """Up to `k` traces of the relevant episodes: the nearest first, its steps in order."""
        _check("query", query, str)
        _check_scope(scope)
        matches = await self._relevant(query, scope, _count("k", k))
        return [trace for match in matches for trace in match.episode.traces][:k]

    async def asearch(
        self, text: str, k: int = 10, scope: str | None = None, *, all_scopes: bool = False
    ) -> list[Match]:
        """The `k` nearest episodes, however far, and retired ones too."""
        _check("text", text, str)
        _check_scope(scope)
        _count("k", k)
        return await self._run(
            lambda it: it.search(text, it.catalog.scopes() if all_scopes else [scope], k)
        )

    async def aquery(
        self,
        where: Mapping[str, object] | None = None,
        scope: str | None = None,
        *,
        all_scopes: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Episode]:
        """The episodes whose attributes equal those in `where`, the latest stored first."""
        wanted = _filters(where or {})
        _check_scope(scope)
        _count("offset", offset)
        _count("limit", limit or 0)

        def work(archive: Archive) -> list[Episode]:
            by_id = isinstance(id := wanted.get("id"), str)
            keys = archive.catalog.keys_for(str(id)) if by_id else _keys(archive, scope, all_scopes)
            skipped = 0 if wanted else offset  # without a filter these need not be read
            found: Iterator[Episode] = (
                episode
                for episode in archive.catalog.read(keys[::-1][skipped:])
                if all_scopes or episode.scope == scope
                if all(getattr(episode, name) == value for name, value in wanted.items())
            )
            return list(islice(islice(found, offset - skipped, None), limit))

        return await self._run(work)

    async def acount(self, scope: str | None = None, *, all_scopes: bool = False) -> int:
        """How many episodes there are."""
        _check_scope(scope)
        return await self._run(lambda it: len(_keys(it, scope, all_scopes)))

    async def aagent_ids(self) -> list[str]:
        """Every agent that keeps its memory in the same place."""
        return await self._run(lambda it: it.agent_ids())

    async def aforget(
        self, id: str | None = None, *, scope: str | EllipsisType | None = ...
    ) -> int:
        """Delete one episode, or all of a scope's, and say how many went."""
        _check_scope(scope)
        if id is not None:
            _check("id", id, str)
            return await self._run(lambda it: it.forget(id, scope))
        if isinstance(scope, EllipsisType):
            raise ConfigurationError("Say what to forget: an episode's id=, or a scope=.")
        return await self._run(lambda it: it.forget_scope(scope))

    async def areindex(self) -> int:
        """Embed every episode again with this embedder. An interruption loses nothing."""
        return await self._run(lambda it: it.reindex())

    async def aexport_episodes(self, scope: str | None = None, *, all_scopes: bool = False) -> str:
        """Episodes as JSON Lines, oldest first, with their feedback and standing."""
        _check_scope(scope)

        def work(archive: Archive) -> str:
            episodes = archive.catalog.read(_keys(archive, scope, all_scopes))
            return "".join(f"{it.model_dump_json()}\n" for it in episodes)

        return await self._run(work)

    async def aimport_episodes(self, text: str) -> int:
        """Store what `export_episodes` gave, each in its scope. A bad line stores nothing."""
        _check("text", text, str)
        return await self._run(lambda it: it.add(from_lines(text, self.agent_id)))

    async def aclose(self) -> None:
        """Close the store. A folder is free once the last manager on it has closed."""
        await in_thread(self._release)

    remember = blocking(aremember)
    feedback = blocking(afeedback)
    recall_similar_traces = blocking(arecall_similar_traces)
    search = blocking(asearch)
    query = blocking(aquery)
    count = blocking(acount)
    agent_ids = blocking(aagent_ids)
    forget = blocking(aforget)
    reindex = blocking(areindex)
    export_episodes = blocking(aexport_episodes)
    import_episodes = blocking(aimport_episodes)
    close = blocking(aclose)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _relevant(self, task: str, scope: str | None, k: int = 0) -> list[Match]:
        return await self._run(lambda it: it.relevant(task, scope, k))

    async def _run(self, work: Callable[[Archive], T]) -> T:
        """Work off the loop. Runs beyond a few wait here, where that costs no thread."""
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_THREADS)):
            if not self._release.alive:
                raise AgentError(
                    "This MemoryManager is closed; make a new one.", code="memory_closed"
                )
            return await in_thread(work, self._archive)


def _keys(archive: Archive, scope: str | None, all_scopes: bool) -> Sequence[str]:
    return archive.catalog.keys() if all_scopes else archive.catalog.keys_in(scope)


def _check(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ConfigurationError(f"{name} takes {kind.__name__}, not {type(value).__name__}.")


def _check_scope(scope: object) -> None:
    """A user's number would match nothing, and `forget` would leave all of their episodes."""
    if scope is not None and scope is not ...:
        _check("scope", scope, str)


def _count(name: str, value: int) -> int:
    _check(name, value, int)
    if value < 0:
        raise ConfigurationError(f"{name} must be 0 or more, not {value}.")
    return value


def _filters(where: Mapping[str, object]) -> Mapping[str, object]:
    _check("where", where, Mapping)
    for name, value in where.items():
        if name in _TEXT_FILTERS:
            _check(name, value, str)
        elif value not in _CHOICE_FILTERS.get(name, ()):
            known = _CHOICE_FILTERS.get(name) or [*_TEXT_FILTERS, *_CHOICE_FILTERS]
            raise ConfigurationError(
                f"Cannot query memory by {name}={value!r}; use one of {', '.join(map(str, known))}."
            )
    return where
