"""Keeps other web sites out of the viewer, and run text from ever acting as code."""

from aiohttp import web
from aiohttp.typedefs import Handler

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
# An attachment that is opened by itself is saved. Were it shown, it could still do nothing.
ATTACHMENT_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'",
    "Content-Disposition": "attachment",
    "Cache-Control": "private, max-age=3600",
}


@web.middleware
async def own_site_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    host = request.headers.get("Host", "").lower()
    name, _, port = host.rpartition(":")
    if (name if port.isdigit() else host) not in _OWN_NAMES:
        raise web.HTTPForbidden(text="Open the viewer as 127.0.0.1 or localhost.")
    origin = request.headers.get("Origin")
    only_reads = origin is None and request.method in ("GET", "HEAD")
    if not only_reads and origin != f"http://{host}":
        raise web.HTTPForbidden(text="The viewer answers only its own pages.")
    return await handler(request)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
