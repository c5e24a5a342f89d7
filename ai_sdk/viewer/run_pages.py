"""The list of runs, and a run's page, export, requests and attachments."""

from contextlib import suppress

from aiohttp import web
from yarl import URL

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.ids import session_of
from ai_sdk.display import html
from ai_sdk.display.endings import STATUSES
from ai_sdk.display.links import served_type
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import NOT_COMPLETED, NOT_FOUND, Filter
from ai_sdk.viewer.forms import Paged, RunQuery
from ai_sdk.viewer.guard import ATTACHMENT_HEADERS
from ai_sdk.viewer.links import PageLinks
from ai_sdk.viewer.memories import episodes_of
from ai_sdk.viewer.site import Site, parse

_OPENING, _LATEST = 10, 100  # How many of a long request's messages are shown at first.


class RunPages:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._catalog = site.catalog

    async def listed(self, request: web.Request) -> web.Response:
        query, paged = parse(Filter, request.query), parse(Paged, request.query)
        everything, damaged = await self._site.rows()
        rows = query.select(everything)
        return await self._site.render(
            request,
            "runs.html",
            query=query,
            page=paged.page,
            rows=paged.shown(rows),
            has_more=len(rows) > paged.end,
            is_empty=not everything,
            totals=overview.figures(rows),
            bars=overview.bars(rows),
            damaged=damaged,
            choices=overview.choices(everything),
            statuses=(NOT_COMPLETED, *STATUSES),
        )

    async def one(self, request: web.Request) -> web.Response:
        id = request.match_info["id"]
        try:
            run, audience = await self._site.run(id)
        except AgentError as error:
            if error.code == NOT_FOUND and await self._has_episode(id):
                raise web.HTTPSeeOther(URL("/memory").with_query(id=id)) from None
            raise
        if run.execution.id != id:  # A session's id. The page must not move on with its next turn.
            address = URL(PageLinks().run(run.execution.id), encoded=True)
            raise web.HTTPSeeOther(address.with_query(request.query))
        query = parse(RunQuery, request.query)
        step = min(query.step, max(len(run.steps), 1))
        links = PageLinks(run, step, query.cite)
        return await self._site.render(
            request, "one_run.html", run=run, audience=audience, links=links
        )

    async def export(self, request: web.Request) -> web.Response:
        run, _ = await self._site.run(request.match_info["id"])
        page = await in_thread(html.page_of, run)
        return web.Response(text=page, content_type="text/html", headers=ATTACHMENT_HEADERS)

    async def request(self, request: web.Request) -> web.Response:
        run_id, step = request.match_info["id"], int(request.match_info["step"])
        sent = await self._catalog.request(run_id, step)
        is_whole = parse(RunQuery, request.query).whole
        left_out = range(0) if is_whole else range(len(sent.messages))[_OPENING:-_LATEST]
        return await self._site.render(
            request, "request.html", sent=sent, left_out=left_out, run_id=run_id, step=step
        )

    async def file(self, request: web.Request) -> web.Response:
        run_id, sha256 = request.match_info["id"], request.match_info["sha256"]
        for record in await self._catalog.store.aread(session_of(run_id)):
            for holder in (record, *getattr(record, "history", ())):
                for file in getattr(holder, "attachments", ()):
                    if file.sha256 == sha256:
                        kind = served_type(file)
                        return web.Response(
                            body=file.data, content_type=kind, headers=ATTACHMENT_HEADERS
                        )
        raise AgentError("This run has no such file.", code=NOT_FOUND)

    async def _has_episode(self, run_id: str) -> bool:
        with suppress(AgentError):
            async with self._site.memories.managers() as managers:
                return bool(await episodes_of(run_id, managers))
        return False
