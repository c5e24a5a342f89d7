"""The list of runs, and a run's page, export, requests and attachments."""

from aiohttp import web
from pydantic import BaseModel, Field
from yarl import URL

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError
from ai_sdk.core.ids import session_of
from ai_sdk.display import html
from ai_sdk.display.endings import STATUSES
from ai_sdk.display.links import Links, run_path, served_type
from ai_sdk.viewer import overview
from ai_sdk.viewer.catalog import NOT_COMPLETED, NOT_FOUND, Filter
from ai_sdk.viewer.site import Query, Site, parse

_ROWS_A_PAGE = 50
_OPENING, _LATEST = 10, 100  # How many of a long request's messages are shown at first.
# An attachment that is opened by itself is saved. Were it shown, it could still do nothing.
_ATTACHMENT_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Content-Disposition": "attachment",
    "Cache-Control": "private, max-age=3600",
}


class Part(BaseModel):
    """Which part of a run to show: the page with `step`, or a request's `whole` conversation."""

    step: int = Field(1, ge=1)
    cite: str = ""
    whole: bool = False


async def listed(site: Site, request: web.Request) -> web.Response:
    query, page = parse(Filter, request.query), parse(Query, request.query).page
    everything, damaged = await site.rows()
    rows = query.select(everything)
    return await site.render(
        request,
        "runs.html",
        query=query,
        page=page,
        rows=rows[(page - 1) * _ROWS_A_PAGE :][:_ROWS_A_PAGE],
        has_more=len(rows) > page * _ROWS_A_PAGE,
        is_empty=not everything,
        totals=overview.figures(rows),
        bars=overview.bars(rows),
        damaged=damaged,
        choices=overview.choices(everything),
        statuses=(NOT_COMPLETED, *STATUSES),
    )


async def one(site: Site, request: web.Request) -> web.Response:
    id = request.match_info["id"]
    try:
        run, audience = await site.run(id)
    except AgentError as error:
        if error.code == NOT_FOUND and await site.memories.holds(id):
            raise web.HTTPSeeOther(URL("/memory").with_query(id=id)) from None
        raise
    if run.execution.id != id:  # A session's id. The page must not move on with its next turn.
        address = URL(run_path(run.execution.id), encoded=True)
        raise web.HTTPSeeOther(address.with_query(request.query))
    part = parse(Part, request.query)
    links = Links(run, at_step=min(part.step, len(run.steps) or 1), asked=part.cite)
    return await site.render(request, "one_run.html", run=run, audience=audience, links=links)


async def export(site: Site, request: web.Request) -> web.Response:
    run, _ = await site.run(request.match_info["id"])
    page = await in_thread(html.page_of, run)
    return web.Response(text=page, content_type="text/html", headers=_ATTACHMENT_HEADERS)


async def model_request(site: Site, request: web.Request) -> web.Response:
    run_id, step = request.match_info["id"], int(request.match_info["step"])
    sent = await site.catalog.request(run_id, step)
    is_whole = parse(Part, request.query).whole
    left_out = range(0) if is_whole else range(len(sent.messages))[_OPENING:-_LATEST]
    return await site.render(
        request, "request.html", sent=sent, left_out=left_out, run_id=run_id, step=step
    )


async def attachment(site: Site, request: web.Request) -> web.Response:
    run_id, sha256 = request.match_info["id"], request.match_info["sha256"]
    for record in await site.catalog.store.aread(session_of(run_id)):
        holders = (record, *getattr(record, "history", ()))
        for file in (file for holder in holders for file in getattr(holder, "attachments", ())):
            if file.sha256 == sha256:
                kind = served_type(file)
                return web.Response(body=file.data, content_type=kind, headers=_ATTACHMENT_HEADERS)
    raise AgentError("This run has no such file.", code=NOT_FOUND)
