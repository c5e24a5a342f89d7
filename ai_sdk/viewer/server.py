"""The viewer's routes, on a loopback port."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.display.html import stylesheet
from ai_sdk.stores import JsonlStateStore, StateStore
from ai_sdk.viewer import guard
from ai_sdk.viewer.catalog import Catalog
from ai_sdk.viewer.memories import Memories
from ai_sdk.viewer.memory_pages import MemoryPages
from ai_sdk.viewer.review import ReviewPages
from ai_sdk.viewer.run_pages import RunPages
from ai_sdk.viewer.site import Site, templates


@asynccontextmanager
async def listening(
    store: StateStore, memories: Memories, port: int, state: str | None = None
) -> AsyncIterator[str]:
    """Serve the viewer and yield its address. `state` is the `--state` of resume commands."""
    if not isinstance(store, StateStore):
        raise ConfigurationError(
            f"Pass a store, such as JsonlStateStore(path), not a {type(store).__name__}."
        )
    if isinstance(store, JsonlStateStore):  # The first two releases' logs name no memory.
        memories.look_in([str(store.path.absolute().parent / "memory")])
    site = Site(Catalog(store, state), memories)
    await site.rows()  # This fails now if the store is out of reach, and carries marks over.
    await in_thread(templates)
    runner = web.AppRunner(_app(site), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            message = f"Cannot listen on port {port} ({error.strerror}). Choose another port."
            raise ConfigurationError(message) from error
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


def _app(site: Site) -> web.Application:
    runs, review, memory = RunPages(site), ReviewPages(site), MemoryPages(site)
    app = web.Application(middlewares=[guard.own_site_only, site.explain_errors])
    app.on_response_prepare.append(guard.add_headers)
    run = "/runs/{id:[^/]+}"
    app.add_routes(
        [
            web.get("/", runs.listed),
            web.get(run, runs.one),
            web.get(run + "/export", runs.export),
            web.get(run + "/requests/{step:[0-9]{1,9}}", runs.request),
            web.get(run + "/files/{sha256}", runs.file),
            web.get("/review", review.queue),
            web.post("/memory/mark", review.mark),
            web.post("/undo", review.undo),
            web.get("/memory", memory.episodes),
            web.post("/memory/forget", memory.forget),
            web.get("/learnt", memory.learnt),
            web.post("/learnt/add-note", memory.add_note),
            web.post("/learnt/delete-{kind:note|routine}", memory.delete),
            web.get("/run.css", _stylesheet),
            web.static("/static", Path(__file__).with_name("static")),
        ]
    )
    return app


async def _stylesheet(_: web.Request) -> web.Response:
    return web.Response(text=stylesheet(), content_type="text/css")
