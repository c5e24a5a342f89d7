"""`MemoryManager`: an agent's memory as applications use it."""

from __future__ import annotations

import asyncio
import time
import weakref
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Self, TypeVar, get_args

from ai_sdk.core.bridge import blocking, in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError, expect, expect_count
from ai_sdk.core.execution import SAYS_NOTHING, Execution, ReasoningTrace
from ai_sdk.core.extras import require
from ai_sdk.core.records import Reach
from ai_sdk.core.routines import Routine
from ai_sdk.memory.arguments import check_filters, check_scope, check_type
from ai_sdk.memory.calibration import CalibrationPoint, calibrate
from ai_sdk.memory.chroma import ChromaServer
from ai_sdk.memory.episode import Episode, Feedback, Mark, Match, Scopes, episode_of, from_lines
from ai_sdk.memory.notes.note import Note, new_note
from ai_sdk.memory.programs import programs_in
from ai_sdk.memory.routines import routines_in
from ai_sdk.memory.store import VectorStore

if TYPE_CHECKING:
    from ai_sdk.memory.archive import Archive

T = TypeVar("T")

DEFAULT_PATH = ".ai-sdk/memory"
_RELEVANT = 0.3
_THREADS = 4


class MemoryManager:
    """An agent's episodes and notes, and the routines that are learnt from its episodes.

    Args:
        agent_id: Whose memory this is. Managers with another id see none of it.
        path: A folder, which the processes of one machine may share; by default `.ai-sdk/memory`.
        url: A server started with `chroma run`, for several machines.
        store: Another vector database, such as `ChromaStore(client)`.
        embedder: A sentence-transformers model name, or a function from texts to vectors.
        shared_scope: A scope that recall reads beside the run's own.
    """

    def __init__(
        self,
        agent_id: str,
        path: str | PathLike[str] | None = None,
        *,
        url: str | None = None,
        store: VectorStore | None = None,
        embedder: str | Callable[[list[str]], Any] | None = None,
        shared_scope: str | None = None,
    ) -> None:
        if store is None or not callable(embedder):
            require("memory")
        from ai_sdk.memory.archive import Archive  # numpy
        from ai_sdk.memory.embedding import Embedder
        from ai_sdk.memory.folder import FolderStore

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
        check_scope(shared_scope, "shared_scope")
        self.agent_id = agent_id
        self.shared_scope = shared_scope
        self.folder: Path | None = None
        if url is not None:
            store = ChromaServer(url)
        elif store is None:
            store = FolderStore(path or DEFAULT_PATH)
            self.folder = store.folder
        self._archive = Archive(store, agent_id, Embedder(embedder), shared_scope)
        self._release = weakref.finalize(self, store.close)
        self._release.atexit = False
        self._turns = weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """Close the store."""
        await in_thread(self._release)

    async def aremember(self, execution: Execution[Any], scope: Scopes = ...) -> bool:
        """Store a run, by default in the scope that it ran in. False if it teaches nothing."""
        check_type("execution", execution, Execution)
        check_scope(scope)
        return execution.status not in SAYS_NOTHING and await self._store(execution, scope)

    async def afeedback(
        self,
        execution_id: str,
        success: bool,
        note: str = "",
        *,
        scope: Scopes = ...,
        reach: Reach | None = None,
        if_marked_at: float | None = None,
    ) -> bool:
        """Say whether a run was right, outranking its own verdict. False if it is not known.

        Args:
            note: What to learn from it. An empty one keeps the earlier note.
            scope: Mark only that scope's episode.
            reach: Whether the note stays with the `run`, or becomes a rule for its `scope` or for
                the `shared` one. By default, a note that is worded as a rule becomes the scope's.
            if_marked_at: Raise `mark_changed` unless this is still the episode's `marked_at`.
        """
        check_type("execution_id", execution_id, str)
        check_type("note", note, str)
        check_scope(scope)
        expect(reach in (None, *get_args(Reach)), "reach", "'run', 'scope' or 'shared'", reach)
        mark = Feedback(success=success, note=note, at=time.time(), reach=reach).without_secrets()
        return await self._run(
            lambda archive: archive.set_feedback(execution_id, scope, mark, if_marked_at)
        )

    async def awithdraw_feedback(
        self, execution_id: str, *, scope: Scopes = ..., if_marked_at: float | None = None
    ) -> bool:
        """Take back a run's feedback and its note. False if the run is not known."""
        check_type("execution_id", execution_id, str)
        check_scope(scope)
        return await self._run(
            lambda archive: archive.set_feedback(execution_id, scope, None, if_marked_at)
        )

    async def amarks(self) -> list[Mark]:
        """Every scope's feedback, the withdrawn too. This is quick, as it reads no episode."""
        return await self._run(lambda archive: archive.catalog.marks(...))

    async def ashared_scope(self) -> str | None:
        """This manager's `shared_scope`, or else the one with which the application last wrote."""
        return await self._run(lambda archive: archive.shared_scope())

    async def anote(self, text: str, scope: str | None = None, always: bool = False) -> str:
        """Store a fact or a rule, and give its id. With `always`, every run is shown it."""
        check_type("text", text, str)
        check_type("always", always, bool)
        check_scope(scope)
        note = new_note(text, scope, always, "application")
        return (await self._run(lambda archive: archive.add_note(note))).id

    async def anotes(self, scope: str | None = None, *, all_scopes: bool = False) -> list[Note]:
        """The notes, oldest first."""
        within = _within(scope, all_scopes)
        return await self._run(lambda archive: archive.notebook.notes(within))

    async def arecall_similar_traces(
        self, query: str, k: int = 5, scope: str | None = None
    ) -> list[ReasoningTrace]:
        """Up to `k` traces of the relevant episodes: the nearest first, its steps in order."""
        check_type("query", query, str)
        check_scope(scope)
        expect_count("k", k, 0)
        matches = await self._relevant(query, scope, k)
        near = [match.episode for match in matches if match.similarity >= _RELEVANT]
        traces = [trace for episode in near if not episode.retired for trace in episode.traces]
        return [trace.model_copy(deep=True) for trace in traces[:k]]

    async def asearch(
        self, text: str, k: int = 10, scope: str | None = None, *, all_scopes: bool = False
    ) -> list[Match]:
        """The `k` nearest episodes, however far, and retired ones too."""
        check_type("text", text, str)
        check_scope(scope)
        expect_count("k", k, 0)
        return await self._run(
            lambda archive: archive.search(
                text, archive.catalog.scopes() if all_scopes else [scope], k
            )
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
        wanted = where or {}
        check_filters(wanted)
        within = _within(scope, all_scopes)
        expect_count("offset", offset, 0)
        expect_count("limit", limit or 0, 0)
        return await self._run(lambda archive: archive.catalog.query(wanted, within, offset, limit))

    async def acount(self, scope: str | None = None, *, all_scopes: bool = False) -> int:
        """How many episodes there are."""
        within = _within(scope, all_scopes)
        return len(await self._run(lambda archive: archive.catalog.keys(within)))

    async def ascopes(self) -> dict[str | None, int]:
        """Each scope that has episodes or notes, with its number of episodes."""
        return await self._run(lambda archive: archive.scopes())

    async def aagent_ids(self) -> list[str]:
        """Every agent that keeps its memory in the same place."""
        return await self._run(lambda archive: archive.agent_ids())

    async def aforget(self, id: str | None = None, *, scope: Scopes = ...) -> int:
        """Delete an episode or a note, or all that a scope has, and say how many went."""
        check_scope(scope)
        if id is not None:
            check_type("id", id, str)
            return await self._run(lambda archive: archive.forget(id, scope))
        if isinstance(scope, EllipsisType):
            raise ConfigurationError(
                "Say what to forget: an episode's or a note's id=, or a scope=."
            )
        return await self._run(lambda archive: archive.forget_scope(scope))

    async def areindex(self) -> int:
        """Embed every episode again with this embedder. An interruption loses nothing."""
        return await self._run(lambda archive: archive.reindex())

    async def aroutines(self, scope: str | None = None) -> list[Routine]:
        """What confirmed runs taught about each kind of task, the most confirmed first."""
        check_scope(scope)
        return await self._run(lambda archive: routines_in(archive, self._readable(scope)))

    async def acalibration(
        self, scope: str | None = None, *, all_scopes: bool = False
    ) -> list[CalibrationPoint]:
        """What each confidence threshold would have cost on the runs that have feedback."""
        within = _within(scope, all_scopes)
        return calibrate(await self._run(lambda archive: archive.catalog.marks(within)))

    async def aexport_episodes(self, scope: str | None = None, *, all_scopes: bool = False) -> str:
        """Episodes as JSON Lines, oldest first, with their feedback and standing."""
        within = _within(scope, all_scopes)

        def work(archive: Archive) -> str:
            episodes = archive.catalog.read(archive.catalog.keys(within))
            lines = "".join(f"{episode.model_dump_json()}\n" for episode in episodes)
            return lines + archive.routines.export(within)

        return await self._run(work)

    async def aimport_episodes(self, text: str) -> int:
        """Store what `export_episodes` gave, each in its scope. A bad line stores nothing."""
        check_type("text", text, str)

        def work(archive: Archive) -> int:
            others, programs = programs_in(text)
            episodes = from_lines(others, self.agent_id)
            archive.add(episodes)
            archive.routines.add(programs)
            return len(episodes)

        return await self._run(work)

    close = blocking(aclose)
    remember = blocking(aremember)
    feedback = blocking(afeedback)
    withdraw_feedback = blocking(awithdraw_feedback)
    note = blocking(anote)
    notes = blocking(anotes)
    recall_similar_traces = blocking(arecall_similar_traces)
    search = blocking(asearch)
    query = blocking(aquery)
    count = blocking(acount)
    scopes = blocking(ascopes)
    agent_ids = blocking(aagent_ids)
    forget = blocking(aforget)
    routines = blocking(aroutines)
    calibration = blocking(acalibration)
    reindex = blocking(areindex)
    export_episodes = blocking(aexport_episodes)
    import_episodes = blocking(aimport_episodes)

    async def _store(self, execution: Execution[Any], scope: Scopes) -> bool:
        into = execution.scope if isinstance(scope, EllipsisType) else scope
        if has_task := bool(execution.task.strip()):
            await self._run(
                lambda archive: archive.remember(episode_of(execution, self.agent_id, into))
            )
        return has_task

    async def _relevant(self, task: str, scope: str | None, k: int = 0) -> list[Match]:
        """The episodes near enough to recall, and the nearest with feedback. Do not change them."""
        matches = await self._run(
            lambda archive: archive.nearest_active(task, self._readable(scope), k)
        )
        return [
            match for match in matches if match.similarity >= _RELEVANT or match.episode.feedback
        ]

    async def _relevant_notes(
        self, task: str, scope: str | None, shown: Collection[str] = ()
    ) -> list[Note]:
        scopes = self._readable(scope)
        return await self._run(lambda archive: archive.notebook.relevant(task, scopes, shown))

    async def _review_notes(self, tools: Collection[str], scope: str | None) -> list[Mark]:
        """For the judge: what reviewers noted on runs that called these tools."""
        return await self._run(lambda archive: archive.review_notes(tools, self._readable(scope)))

    async def _shared_notes(self) -> list[Note]:
        """For the judge: the shared scope's trusted notes."""
        notes = [] if self.shared_scope is None else await self.anotes(self.shared_scope)
        return [note for note in notes if note.is_trusted]

    async def _run(self, work: Callable[[Archive], T]) -> T:
        """Do blocking work off the loop. Calls beyond a few wait here, where that costs no thread.

        A caller that is cancelled gives up its turn at once, and leaves the work to its thread.
        """
        async with self._turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_THREADS)):
            if not self._release.alive:
                message = "This MemoryManager is closed; make a new one."
                raise AgentError(message, code="memory_closed")
            return await in_thread(work, self._archive)

    def _readable(self, scope: str | None) -> list[str | None]:
        return [scope] if self.shared_scope in (None, scope) else [scope, self.shared_scope]


def _within(scope: str | None, all_scopes: bool) -> Scopes:
    check_scope(scope)
    return ... if all_scopes else scope
