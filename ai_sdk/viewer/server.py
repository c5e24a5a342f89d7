"""The viewer's routes, on a loopback port."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.display.html import stylesheet
from ai_sdk.stores import StateStore
from ai_sdk.viewer import guard
from ai_sdk.viewer.catalog import Catalog
from ai_sdk.viewer.memories import Memories
from ai_sdk.viewer.pages import Pages


@asynccontextmanager
async def listening(store: StateStore, memories: Memories | None, port: int) -> AsyncIterator[str]:
    """Serve, and give the address. Port 0 takes any that is free."""
    if not isinstance(store, StateStore):
        raise ConfigurationError(
            f"Pass a store, such as JsonlStateStore(path), not a {type(store).__name__}."
        )
    catalog = Catalog(store)
    await catalog.rows()  # fails now if the store is out of reach, and fills its cache
    runner = web.AppRunner(_app(Pages(catalog, memories)), access_log=None, shutdown_timeout=1)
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


def _app(pages: Pages) -> web.Application:
    app = web.Application(middlewares=[guard.own_site_only, pages.explain_errors])
    app.on_response_prepare.append(guard.add_headers)
    run = "/runs/{id:[^/]+}"
    app.add_routes(
        [
            web.get("/", pages.runs),
            web.get(run, pages.run),
            web.get(run + "/export", pages.export),
            web.get(run + "/requests/{step:[0-9]{1,9}}", pages.request),
            web.get(run + "/files/{sha256}", pages.file),
            web.get("/memory", pages.memory),
            web.post("/memory/mark", pages.mark),
            web.post("/memory/forget", pages.forget),
            web.get("/run.css", _stylesheet),
            web.static("/static", Path(__file__).with_name("static")),
        ]
    )
    return app


async def _stylesheet(_: web.Request) -> web.Response:
    return web.Response(text=stylesheet(), content_type="text/css")
