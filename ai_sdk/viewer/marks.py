"""Reads and saves a person's mark on a run.

A mark is kept in the run's log and in its episodes. Either can get one without the other: the
application may tell only its memory, and a busy session's log cannot be written. So the newest
mark counts, and one that only the log has is carried over to memory, where it teaches.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from types import EllipsisType

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import session_of
from ai_sdk.core.records import FeedbackGiven, FeedbackWithdrawn
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.state import RunState
from ai_sdk.display.view import Mark, RunView
from ai_sdk.memory import MemoryManager
from ai_sdk.memory.episode import Episode
from ai_sdk.viewer.catalog import NOT_FOUND, Catalog, Row
from ai_sdk.viewer.memories import Memories, episodes_of

MARK_CHANGED = "mark_changed"

# A run's own scope and its memory's shared scope, in which the note on its mark can be a rule.
Audience = tuple[str | None, str | None]
Scope = str | EllipsisType | None  # `...` is the run's own.


@dataclass
class Places:
    """Where a run's mark is kept within one scope. `failure` says why memory is left out."""

    run_id: str
    scope: str | None
    log: RunState | None
    episodes: dict[MemoryManager, Episode] = field(default_factory=dict)
    failure: AgentError | None = None

    @property
    def mark(self) -> Mark | None:
        newest = max(self.episodes.values(), key=lambda episode: episode.marked_at, default=None)
        if self.log and (newest is None or _is_missing(self.log, newest)):
            return Mark.of(self.log.feedback)
        return Mark.of(newest.feedback) if newest else None


@dataclass
class Change:
    """A mark that was saved: in the log if `is_logged`, and in the memory of each of `agents`."""

    run_id: str
    task: str
    scope: str | None
    before: Mark | None
    after: Mark | None
    is_logged: bool = False
    agents: list[str] = field(default_factory=list)
    failure: AgentError | None = None


class Marks:
    """The marks on a store's runs, with what `memories` know of them."""

    def __init__(self, catalog: Catalog, memories: Memories) -> None:
        self._catalog = catalog
        self._memories = memories
        self._one_at_a_time = asyncio.Lock()
        self._carried: set[tuple[str, float]] = set()  # Run ids, each with its log's `marked_at`.

    async def merged(self, rows: list[Row]) -> list[Row]:
        """Return the rows with their newest marks, and carry over those that memory lacks."""
        self._memories.look_in(row.run.memory for row in rows)
        try:
            async with self._memories.managers() as managers:
                marks = [mark for memory in managers for mark in await memory.amarks()]
        except AgentError:  # The memory's own pages say why.
            return rows
        newest = {(it.id, it.scope): it for it in sorted(marks, key=lambda it: it.marked_at)}
        merged, lacking = [], []
        for row in rows:
            run, kept = row.run, newest.get((row.run.id, row.session.scope))
            if kept and kept.marked_at > run.marked_at:
                success = kept.feedback.success if kept.feedback else None
                row = row._replace(run=replace(run, feedback=success, marked_at=kept.marked_at))
            elif run.marked_at and (run.id, run.marked_at) not in self._carried:
                lacking.append(run)
            merged.append(row)
        if lacking:
            with suppress(AgentError):
                async with self._one_at_a_time, self._memories.managers() as managers:
                    for run in lacking:
                        await self._carry_over(run.id, managers)
                        self._carried.add((run.id, run.marked_at))
        return merged

    async def attach(self, run: RunView) -> Audience | None:
        """Give a run its newest mark. Return whom a note can reach, if a memory has the run."""
        async with self._places(run.execution.id, run.log, ...) as places:
            run.mark = places.mark
            for memory in places.episodes:
                return places.scope, await memory.ashared_scope()
        return None

    async def set(self, run_id: str, scope: Scope, mark: Mark | None) -> Change:
        """Mark a run, by default in its own scope. A mark without a note keeps the earlier note."""
        async with self._editing(run_id, scope) as places:
            if mark:
                mark = mark._replace(note=mark.note.strip())
            return await self._save(places, _keeping_note(mark, places.mark))

    async def undo(self, change: Change) -> None:
        """Put the earlier mark back, unless someone has marked the run since."""
        async with self._editing(change.run_id, change.scope) as places:
            if places.failure and change.agents:
                raise places.failure
            if places.mark != change.after:
                message = "This run's mark has been changed since. Open the run to see it."
                raise AgentError(message, code=MARK_CHANGED)
            await self._save(places, change.before)

    @asynccontextmanager
    async def _editing(self, run_id: str, scope: Scope) -> AsyncIterator[Places]:
        """Find where a run's mark is kept, and let only one request at a time change it."""
        async with self._one_at_a_time:
            view = await self._catalog.get(run_id)
            if view and not view.can_be_marked:
                raise ConfigurationError("A run can be marked only when it has ended.")
            async with self._places(run_id, view.log if view else None, scope) as places:
                yield places

    @asynccontextmanager
    async def _places(self, id: str, log: RunState | None, scope: Scope) -> AsyncIterator[Places]:
        own_scope = log.started.scope if log else None
        within = own_scope if isinstance(scope, EllipsisType) else scope
        places = Places(id, within, log if within == own_scope else None)
        self._memories.look_in([log.started.memory] if log else [])
        async with AsyncExitStack() as stack:
            try:
                if self._memories.places:
                    managers = await stack.enter_async_context(self._memories.managers())
                    found = await episodes_of(id, managers)
                    places.episodes = {memory: it for memory, it in found if it.scope == within}
            except AgentError as error:
                places.failure = error
            yield places

    async def _save(self, places: Places, mark: Mark | None) -> Change:
        """Save a mark wherever that can be done now, and fail only if that is nowhere."""
        log, run_id = places.log, places.run_id
        tasks = [log.own_task] if log else [episode.task for episode in places.episodes.values()]
        if not tasks:
            missing = AgentError(f"There is no run or episode {run_id!r} here.", code=NOT_FOUND)
            raise places.failure or missing
        # The log never gets a secret. Memory decides for itself, since a rule is kept as given.
        masked = mark._replace(note=redact_keys(mark.note)) if mark else None
        change = Change(run_id, tasks[0], places.scope, places.mark, masked, failure=places.failure)
        at = time.time()  # Taken first, so that the log is newer only than a memory that failed.
        for memory, episode in places.episodes.items():
            try:
                if Mark.of(episode.feedback) != mark:
                    await _put(memory, episode, mark)
                    change.agents.append(memory.agent_id)
                for saved in await memory.aquery({"id": run_id}, places.scope):
                    change.after = Mark.of(saved.feedback)
            except AgentError as error:
                is_refusal = isinstance(error, ConfigurationError) or error.code == MARK_CHANGED
                if is_refusal and not change.agents:
                    raise
                change.failure = error
        if log and (Mark.of(log.feedback) != masked or change.before != change.after):
            try:
                async with self._catalog.store.open(session_of(run_id), run_id=run_id) as writer:
                    await writer.append(_record(run_id, at, masked))
                change.is_logged = True
            except AgentError as error:
                change.failure = error
        if change.failure and not (change.is_logged or change.agents):
            raise change.failure
        return change

    async def _carry_over(self, run_id: str, managers: list[MemoryManager]) -> None:
        for memory, episode in await episodes_of(run_id, managers):
            session = await self._catalog.store.aread_state(session_of(run_id), run_id)
            log = session.runs.get(run_id)
            if log and log.started.scope == episode.scope and _is_missing(log, episode):
                with suppress(ConfigurationError):  # Such as a shared scope that is gone.
                    mark = _keeping_note(Mark.of(log.feedback), Mark.of(episode.feedback))
                    await _put(memory, episode, mark)


def _keeping_note(mark: Mark | None, earlier: Mark | None) -> Mark | None:
    """Keep the earlier note if the new one is empty, or is the same."""
    if mark and earlier and _is_same_note(mark.note, earlier.note):
        mark = mark._replace(note=earlier.note)
    if mark is None or mark.note:
        return mark
    return earlier._replace(success=mark.success) if earlier else Mark(mark.success)


def _is_same_note(note: str, earlier: str) -> bool:
    """Whether a note is the earlier one, perhaps as a form joins its lines or a log masks it."""
    return note.split() in (earlier.split(), redact_keys(earlier).split())


def _is_missing(log: RunState, episode: Episode) -> bool:
    """Whether the log's mark is newer than the episode's, and differs from it."""
    logged, kept = log.feedback, episode.feedback
    if log.marked_at <= episode.marked_at:
        return False
    if logged is None or kept is None:
        return logged is not None or kept is not None
    has_new_note = bool(logged.note) and not _is_same_note(logged.note, kept.note)
    return logged.success != kept.success or has_new_note


async def _put(memory: MemoryManager, episode: Episode, mark: Mark | None) -> None:
    id, scope = episode.id, episode.scope
    seen: float | None = episode.marked_at
    if mark is None or (episode.feedback and episode.feedback.note and not mark.note):
        await memory.awithdraw_feedback(id, scope=scope, if_marked_at=seen)
        seen = None
    if mark:
        await memory.afeedback(
            id, mark.success, mark.note, scope=scope, reach=mark.reach, if_marked_at=seen
        )


def _record(run_id: str, at: float, mark: Mark | None) -> FeedbackGiven | FeedbackWithdrawn:
    if mark is None:
        return FeedbackWithdrawn(run_id=run_id, at=at)
    return FeedbackGiven(run_id=run_id, at=at, **mark._asdict())
