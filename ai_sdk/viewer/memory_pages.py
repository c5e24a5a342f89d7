"""What memory holds: its episodes, and the routines and notes that it has learnt."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from types import EllipsisType
from typing import TYPE_CHECKING

from aiohttp import web

from ai_sdk.core.errors import AgentError
from ai_sdk.display import words
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import Filter
from ai_sdk.viewer.forms import ItemForm, LearntQuery, MemoryQuery, NoteForm
from ai_sdk.viewer.memories import episodes_of, only_scope
from ai_sdk.viewer.site import Notice, Site, address_of, parse

if TYPE_CHECKING:
    from ai_sdk.core.routines import Routine
    from ai_sdk.memory import MemoryManager
    from ai_sdk.memory.calibration import CalibrationPoint
    from ai_sdk.memory.notes import Note


@dataclass
class Lessons:
    """What one of the `agents` has learnt in one of its `scopes`. `None` is still to come."""

    agent: str
    agents: list[str]
    scope: str | None
    scopes: Counter[str | None]
    notes: list[Note]
    routines: list[Routine] | None = None
    calibration: list[CalibrationPoint] | None = None


class MemoryPages:
    def __init__(self, site: Site) -> None:
        self._site = site

    async def episodes(self, request: web.Request) -> web.Response:
        query, memories = parse(MemoryQuery, request.query), self._site.require_memories()
        wanted = (query.agent, query.scope, query.end + 1, query.unscoped)
        found: list[tuple[object, float | None]]
        async with memories.managers() as managers:
            scopes = await _scopes([m for m in managers if query.agent in (None, m.agent_id)])
            if query.search:
                matches = await memories.search(query.search, *wanted)
                found = [(match.episode, match.similarity) for match in matches]
            else:
                found = [(episode, None) for episode in await memories.latest(*wanted)]
        return await self._site.render(
            request,
            "memory.html",
            query=query,
            agents=[memory.agent_id for memory in managers],
            scopes=scopes,
            episodes=query.shown(found),
            has_more=len(found) > query.end,
        )

    async def forget(self, request: web.Request) -> web.Response:
        form = parse(ItemForm, await request.post())
        async with self._site.require_memories().managers(form.agent) as managers:
            episodes, scope = await episodes_of(form.id, managers), form.named_scope
            if isinstance(scope, EllipsisType):
                scope = only_scope(episodes)
            gone = sum([await memory.aforget(form.id, scope=scope) for memory in managers])
        text = "That episode was already gone, so nothing changed."
        if gone and episodes:
            text = f"“{words.line(episodes[0].task, 60)}” is forgotten{_within(scope)}."
        self._site.confirm(Notice(text), address_of(request, "/memory"))

    async def learnt(self, request: web.Request) -> web.Response:
        query = parse(LearntQuery, request.query)
        lessons, failure = None, None
        try:
            lessons = await self._lessons(query)
        except AgentError as error:  # the marks in the store can still be shown
            failure = error
        rows, _ = await self._site.catalog.rows()
        if lessons:
            # A memory may have another id than the agents that use it.
            rows = Filter(agent=lessons.agent).select(rows) or rows
        if query.named_scope is not ...:
            rows = [row for row in rows if row.session.scope == query.named_scope]
        return await self._site.render(
            request,
            "learnt.html",
            query=query,
            lessons=lessons,
            failure=failure,
            periods=overview.periods(rows),
        )

    async def add_note(self, request: web.Request) -> web.Response:
        form = parse(NoteForm, await request.post())
        async with self._site.require_memories().managers(form.agent) as (memory,):
            await memory.anote(form.text, form.scope, form.always)
        text = f"The note is added to the memory of {form.agent}{_within(form.scope)}."
        self._site.confirm(Notice(text), address_of(request, "/learnt"))

    async def delete_note(self, request: web.Request) -> web.Response:
        form = parse(ItemForm, await request.post())
        async with self._site.require_memories().managers(form.agent) as managers:
            gone = sum([await memory.aforget(form.id, scope=form.scope) for memory in managers])
        text = "The note is deleted." if gone else "That note was already gone, so nothing changed."
        self._site.confirm(Notice(text), address_of(request, "/learnt"))

    async def _lessons(self, query: LearntQuery) -> Lessons | None:
        async with self._site.require_memories().managers() as managers:
            chosen = (memory for memory in managers if query.agent in (None, memory.agent_id))
            if (memory := next(chosen, None)) is None:
                return None
            scopes, named = await _scopes([memory]), query.named_scope
            largest = max(scopes, key=scopes.__getitem__, default=None)
            scope = largest if isinstance(named, EllipsisType) else named
            agents = [manager.agent_id for manager in managers]
            lessons = Lessons(memory.agent_id, agents, scope, scopes, await memory.anotes(scope))
            lessons.routines = await memory.aroutines(scope)
            # A threshold is the agent's, and one user gives few marks.
            lessons.calibration = await memory.acalibration(scope, all_scopes=named is ...)
            return lessons


async def _scopes(managers: list[MemoryManager]) -> Counter[str | None]:
    episodes: Counter[str | None] = Counter()
    for memory in managers:
        episodes.update(await memory.ascopes())
    return episodes


def _within(scope: str | None) -> str:
    return "" if scope is None else f" in the scope {scope}"
