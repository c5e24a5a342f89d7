"""The viewer's routes, on a loopback port that other web sites are kept out of."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.display.html import stylesheet
from ai_sdk.stores import JsonlStateStore, StateStore
from ai_sdk.viewer import memory_pages, review, run_pages
from ai_sdk.viewer.catalog import Catalog
from ai_sdk.viewer.memories import Memories
from ai_sdk.viewer.site import Site, templates

_OWN_NAMES = ("127.0.0.1", "localhost", "[::1]")  # Any port will do, so that a tunnel works.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_RUN = "/runs/{id:[^/]+}"
_ROUTES = (
    (web.get, "/", run_pages.listed),
    (web.get, _RUN, run_pages.one),
    (web.get, _RUN + "/export", run_pages.export),
    (web.get, _RUN + "/requests/{step:[0-9]{1,9}}", run_pages.model_request),
    (web.get, _RUN + "/files/{sha256}", run_pages.attachment),
    (web.get, "/review", review.queue),
    (web.post, "/memory/mark", review.mark),
    (web.post, "/undo", review.undo),
    (web.get, "/memory", memory_pages.episodes),
    (web.post, "/memory/forget", memory_pages.forget),
    (web.get, "/learnt", memory_pages.learnt),
    (web.post, "/learnt/add-note", memory_pages.add_note),
    (web.post, "/learnt/delete-{kind:note|routine}", memory_pages.delete),
)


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
    app = web.Application(middlewares=[_own_site_only, site.explain_errors])
    app.on_response_prepare.append(_add_headers)
    app.add_routes(route(path, partial(page, site)) for route, path, page in _ROUTES)
    app.router.add_get("/run.css", _stylesheet)
    app.router.add_static("/static", Path(__file__).with_name("static"))
    return app


@web.middleware
async def _own_site_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "").lower()
    name, _, port = host.rpartition(":")
    if (name if port.isdigit() else host) not in _OWN_NAMES:
        raise web.HTTPForbidden(text="Open the viewer as 127.0.0.1 or localhost.")
    origin = request.headers.get("Origin")
    only_reads = origin is None and request.method in ("GET", "HEAD")
    if not only_reads and origin != f"http://{host}":
        raise web.HTTPForbidden(text="The viewer answers only its own pages.")
    return await handler(request)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


async def _stylesheet(_: web.Request) -> web.Response:
    return web.Response(text=stylesheet(), content_type="text/css")
