"""The Memory and Learnt pages: a memory's episodes, and its notes and routines."""

from collections import Counter
from types import EllipsisType

from aiohttp import web

from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.memory import MemoryManager
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import Filter, Row
from ai_sdk.viewer.memories import episodes_of
from ai_sdk.viewer.site import ItemForm, Notice, Query, Site, address_of, parse

_EPISODES_A_PAGE = 20


class NoteForm(Query):
    text: str
    always: bool = False


async def episodes(site: Site, request: web.Request) -> web.Response:
    query = parse(Query, request.query)
    await site.rows()  # This finds the memories, and carries marks over to them.
    end = query.page * _EPISODES_A_PAGE
    wanted = (query.agent, query.scope, end + 1, query.unscoped)
    found: list[tuple[object, float | None]]
    async with site.memories.managers() as managers:
        chosen = [memory for memory in managers if query.agent in (None, memory.agent_id)]
        if query.id:
            found = [(episode, None) for _, episode in await episodes_of(query.id, managers)]
        elif query.search:
            matches = await site.memories.search(query.search, *wanted)
            found = [(match.episode, match.similarity) for match in matches]
        else:
            found = [(episode, None) for episode in await site.memories.latest(*wanted)]
        return await site.render(
            request,
            "memory.html",
            query=query,
            shared_scopes={it.agent_id: await it.ashared_scope() for it in managers},
            scopes=await _scopes(chosen),
            episodes=found[end - _EPISODES_A_PAGE : end],
            has_more=len(found) > end,
        )


async def forget(site: Site, request: web.Request) -> web.Response:
    form = parse(ItemForm, await request.post())
    async with site.memories.managers(form.agent) as managers:
        gone = sum([await memory.aforget(form.id, scope=form.scope) for memory in managers])
    text = f"The episode is forgotten{_within(form.scope)}." if gone else "It was already gone."
    site.confirm(Notice(text), address_of(request, "/memory").without_query_params("id"))


async def learnt(site: Site, request: web.Request) -> web.Response:
    query = parse(Query, request.query)
    rows, _ = await site.rows()
    shown: dict[str, object] = {"query": query, "agent": None, "failure": None}
    own = Filter(agent=query.agent).select(rows)
    marks = [(it.run.started_at, it.session.scope, it.run.feedback) for it in own]
    try:
        async with site.memories.managers() as managers:
            if agents := _by_name(managers):
                agent = query.agent or next(iter(agents))
                memory = _chosen(agents, agent)
                lessons = await _lessons(memory, query.named_scope, rows)
                marks = [
                    (it.created_at, it.scope, it.feedback.success if it.feedback else None)
                    for it in await memory.amarks()
                ]
                shown |= lessons | {"agent": agent, "agents": list(agents)}
    except AgentError as error:  # The marks in the store can still be shown.
        shown["failure"] = error
    periods = overview.periods(
        (when, is_right)
        for when, scope, is_right in marks
        if is_right is not None and query.named_scope in (..., scope)
    )
    return await site.render(request, "learnt.html", periods=periods, **shown)


async def add_note(site: Site, request: web.Request) -> web.Response:
    form = parse(NoteForm, await request.post())
    async with site.memories.managers() as managers:
        await _chosen(_by_name(managers), form.agent).anote(form.text, form.scope, form.always)
    text = f"The note is added to the memory of {form.agent}{_within(form.scope)}."
    site.confirm(Notice(text), address_of(request, "/learnt"))


async def delete(site: Site, request: web.Request) -> web.Response:
    """Delete a note or a routine."""
    form, kind = parse(ItemForm, await request.post()), request.match_info["kind"]
    async with site.memories.managers() as managers:
        gone = await _chosen(_by_name(managers), form.agent).aforget(form.id, scope=form.scope)
    text = f"The {kind} is deleted." if gone else f"That {kind} was already gone."
    site.confirm(Notice(text), address_of(request, "/learnt"))


async def _lessons(
    memory: MemoryManager, named: str | EllipsisType | None, rows: list[Row]
) -> dict[str, object]:
    """Gather what an agent has learnt in the `named` scope, or with `...` in all of them."""
    scopes, shared = await _scopes([memory]), await memory.ashared_scope()
    largest = max(scopes, key=scopes.__getitem__, default=None)
    scope = largest if isinstance(named, EllipsisType) else named
    notes = await memory.anotes(scope, all_scopes=named is ...)
    if named is not ... and shared not in (None, scope):
        notes = await memory.anotes(shared) + notes
    latest = {episode.id for episode in await memory.aquery(all_scopes=True, limit=10)}
    return {
        "scopes": scopes,
        "scope": scope,
        "shared_scope": shared,
        "notes": notes,
        "routines": await memory.aroutines(scope),
        "levels": await memory.acalibration(scope, all_scopes=named is ...),
        "threshold": next((row.run.threshold for row in rows if row.run.id in latest), None),
    }


def _by_name(managers: list[MemoryManager]) -> dict[str, MemoryManager]:
    """Name each memory after its agent, and after its folder too if the agent has several."""
    counts = Counter(memory.agent_id for memory in managers)
    return {
        it.agent_id if counts[it.agent_id] == 1 else f"{it.agent_id} in {it.folder}": it
        for it in managers
    }


def _chosen(agents: dict[str, MemoryManager], name: str | None) -> MemoryManager:
    if name not in agents:
        raise ConfigurationError(f"No agent {name!r} has memory here.")
    return agents[name]


async def _scopes(managers: list[MemoryManager]) -> Counter[str | None]:
    episodes: Counter[str | None] = Counter()
    for memory in managers:
        episodes.update(await memory.ascopes())
    return episodes


def _within(scope: str | None) -> str:
    return "" if scope is None else f" in the scope {scope}"
