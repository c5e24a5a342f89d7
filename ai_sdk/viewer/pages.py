"""What each of the viewer's addresses answers."""

import time
from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import ChoiceLoader, PackageLoader
from pydantic import BaseModel, Field, ValidationError

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import session_of
from ai_sdk.core.records import FeedbackGiven
from ai_sdk.core.secrets import redact_keys
from ai_sdk.display import html
from ai_sdk.display.view import STATUSES
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import NOT_COMPLETED, NOT_FOUND, Catalog, Filter
from ai_sdk.viewer.guard import ATTACHMENT_HEADERS
from ai_sdk.viewer.links import PageLinks
from ai_sdk.viewer.memories import Memories

M = TypeVar("M", bound=BaseModel)

_ROWS_A_PAGE = 50
_HTTP_STATUS = {
    NOT_FOUND: 404,
    "invalid_configuration": 400,
    "memory_locked": 409,
    "session_busy": 409,
}


class _Query(BaseModel):
    search: str = ""
    agent: str | None = None
    scope: str | None = None
    status: str | None = None
    min_confidence: float | None = Field(None, ge=0, le=1)
    max_confidence: float | None = Field(None, ge=0, le=1)
    within: int | None = Field(None, gt=0)
    page: int = Field(1, ge=1, le=1_000_000)
    step: int = Field(1, ge=1)


class _Episode(BaseModel):
    id: str
    agent: str = ""


class _Mark(_Episode):
    success: bool
    note: str = ""
    back: Literal["run", "memory"] = "run"


class Pages:
    def __init__(self, catalog: Catalog, memories: Memories | None) -> None:
        self._catalog = catalog
        self._memories = memories
        loaders = [PackageLoader(it) for it in ("ai_sdk.viewer", "ai_sdk.display")]
        self._templates = html.environment().overlay(loader=ChoiceLoader(loaders))

    @web.middleware
    async def explain_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except AgentError as error:
            response = await self._render(request, "error.html", error=error)
            response.set_status(_HTTP_STATUS.get(error.code, 500))
            return response

    async def runs(self, request: web.Request) -> web.Response:
        query = _parse(_Query, request.query)
        everything, damaged = await self._catalog.rows()
        rows = Filter(**query.model_dump(exclude={"scope", "page", "step"})).select(everything)
        return await self._render(
            request,
            "runs.html",
            query=query,
            rows=rows[(query.page - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE],
            has_more=len(rows) > query.page * _ROWS_A_PAGE,
            is_empty=not everything,
            totals=overview.figures(rows),
            bars=overview.bars(rows),
            damaged=damaged,
            agents=sorted({it.run.agent_name for it in everything}),
            statuses=(NOT_COMPLETED, *STATUSES),
        )

    async def run(self, request: web.Request) -> web.Response:
        run, session = await self._catalog.find(request.match_info["id"])
        step = min(_parse(_Query, request.query).step, max(len(run.steps), 1))
        turns = [it.id for it in session.runs.values() if it.parent is None]
        links = PageLinks(run.execution.id, step)
        return await self._render(request, "one_run.html", run=run, turns=turns, links=links)

    async def export(self, request: web.Request) -> web.Response:
        run, _ = await self._catalog.find(request.match_info["id"])
        page = await in_thread(html.page_of, run)
        return web.Response(text=page, content_type="text/html", headers=ATTACHMENT_HEADERS)

    async def request(self, request: web.Request) -> web.Response:
        run_id, step = request.match_info["id"], int(request.match_info["step"])
        sent = await self._catalog.request(run_id, step)
        return await self._render(request, "request.html", sent=sent, run_id=run_id, step=step)

    async def file(self, request: web.Request) -> web.Response:
        run_id, sha256 = request.match_info["id"], request.match_info["sha256"]
        for record in await self._catalog.store.aread(session_of(run_id)):
            for holder in (record, *getattr(record, "history", ())):
                for it in getattr(holder, "attachments", ()):
                    if it.sha256 == sha256:
                        kind = html.served_type(it)
                        return web.Response(
                            body=it.data, content_type=kind, headers=ATTACHMENT_HEADERS
                        )
        raise AgentError("This run has no such file.", code=NOT_FOUND)

    async def memory(self, request: web.Request) -> web.Response:
        query, memories = _parse(_Query, request.query), self._require_memories()
        wanted = (query.agent, query.scope, query.page * _ROWS_A_PAGE + 1)
        found: list[tuple[object, float | None]]
        async with memories.managers() as managers:
            counts = {it.agent_id: await it.acount(all_scopes=True) for it in managers}
            if query.search:
                matches = await memories.search(query.search, *wanted)
                found = [(it.episode, it.similarity) for it in matches]
            else:
                found = [(it, None) for it in await memories.latest(*wanted)]
        return await self._render(
            request,
            "memory.html",
            query=query,
            counts=counts,
            episodes=found[(query.page - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE],
            has_more=len(found) > query.page * _ROWS_A_PAGE,
        )

    async def mark(self, request: web.Request) -> web.Response:
        """Feedback goes to memory and to the run's log, or, if either is taken, to neither."""
        form, memories = _parse(_Mark, await request.post()), self._require_memories()
        store, session_id, note = self._catalog.store, session_of(form.id), redact_keys(form.note)
        if await self._catalog.has(form.id):
            async with store.open(session_id) as log:
                await memories.mark(form.id, form.agent, form.success, note)
                await log.append(
                    FeedbackGiven(run_id=form.id, at=time.time(), success=form.success, note=note)
                )
        elif not await memories.mark(form.id, form.agent, form.success, note):
            raise AgentError(f"There is no run or episode {form.id!r}.", code=NOT_FOUND)
        raise web.HTTPSeeOther(
            PageLinks().run(form.id) if form.back == "run" else _came_from(request)
        )

    async def forget(self, request: web.Request) -> web.Response:
        form = _parse(_Episode, await request.post())
        await self._require_memories().forget(form.id, form.agent, None)
        raise web.HTTPSeeOther(_came_from(request))

    def _require_memories(self) -> Memories:
        if self._memories is None:
            message = "To browse memory and mark runs, start the viewer with --memory FOLDER."
            raise AgentError(message, code=NOT_FOUND)
        return self._memories

    async def _render(self, request: web.Request, template: str, **values: Any) -> web.Response:
        shared = {"links": PageLinks(), "memories": self._memories, "url": request.rel_url}
        text = await in_thread(self._templates.get_template(template).render, shared | values)
        return web.Response(text=text, content_type="text/html")


def _came_from(request: web.Request) -> str:
    """The memory page with the search that a form on it passed along."""
    return str(request.rel_url.with_path("/memory", keep_query=True))


def _parse(shape: type[M], fields: Mapping[str, object]) -> M:
    try:
        return shape.model_validate({name: it for name, it in fields.items() if it != ""})
    except ValidationError as error:
        problem = error.errors()[0]
        raise ConfigurationError(f"{problem['loc'][0]}: {problem['msg']}.") from None
