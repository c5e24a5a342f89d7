"""Posting JSON through aiohttp, with TLS and proxies as the environment sets them."""

import asyncio
import atexit
import contextlib
import functools
import ipaddress
import os
import re
import ssl
import urllib.request
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any

import aiohttp
from yarl import URL

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError

MAX_RESPONSE_BYTES = 64 * 1024 * 1024

_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=15)  # the route watches the rest
_HEADERS = {"Content-Type": "application/json", "User-Agent": "ai-sdk"}
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+\n[^\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]*", re.ASCII)


class HttpClient:
    """Posts to one server. It follows no redirect, which would carry the key to another.

    A connection that fails raises `OSError`, and a response that is no HTTP raises `ValueError`.
    """

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self._url = URL(address)
        self._proxy = _proxy_for(self._url)
        self._headers = {**_HEADERS, **_checked(headers)}
        if self._url.user is not None:  # a login in the address takes the key's place
            self._headers.pop("Authorization", None)
        self._url_of = functools.cache(self._joined)

    def _joined(self, path: str) -> URL:
        return (self._url / path).with_query(self._url.query)

    @contextlib.asynccontextmanager
    async def post(
        self, path: str, body: bytes, headers: Any = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        options: dict[str, Any] = {"data": body, "proxy": self._proxy, "allow_redirects": False}
        options["headers"] = self._headers | _checked(headers) if headers else self._headers
        if self._url.scheme == "https":
            options["ssl"] = await _tls_context()
        try:
            async with await _send(await _session(), self._url_of(path), options) as response:
                yield response
        except aiohttp.ClientHttpProxyError as error:  # its text would quote the proxy's password
            raise ConnectionError(f"the proxy answered with status {error.status}") from None
        except aiohttp.ClientResponseError as error:
            raise ValueError(f"it does not speak HTTP: {error.message}") from None
        except aiohttp.ClientError as error:
            if isinstance(error.__cause__, aiohttp.http_exceptions.ContentEncodingError):
                raise ValueError(str(error)) from None
            raise ConnectionError(str(error)) from None


async def body_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """Yield a response's body as it arrives, up to the limit of size."""
    size = 0
    while data := await response.content.readany():
        if (size := size + len(data)) > MAX_RESPONSE_BYTES:
            raise ValueError(f"the response is over {MAX_RESPONSE_BYTES / 2**20:g} MiB")
        yield data


async def text_of(response: aiohttp.ClientResponse) -> str:
    return b"".join([data async for data in body_of(response)]).decode(errors="replace")


async def _send(
    session: aiohttp.ClientSession, url: URL, options: dict[str, Any]
) -> aiohttp.ClientResponse:
    """A server may close an idle connection just as it is used again, which is no failure."""
    while True:
        connection = {"is_reused": False}
        try:
            return await session.post(url, trace_request_ctx=connection, **options)
        except aiohttp.ClientConnectionError:
            if not connection["is_reused"]:
                raise


async def _note_reuse(_: object, context: Any, __: object) -> None:
    context.trace_request_ctx["is_reused"] = True


def _checked(headers: Any) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise ConfigurationError("extra_headers must be a dict from names to values.")
    for name, value in headers.items():
        if not _HEADER.fullmatch(f"{name}\n{value}"):
            raise ConfigurationError(f"The header {name!r:.80} must be one line of text.")
    return {name.title(): str(value) for name, value in headers.items()}


def _proxy_for(url: URL) -> URL | None:
    if url.host in ("localhost", "127.0.0.1", "::1"):
        return None
    proxies = urllib.request.getproxies()
    address = proxies.get(url.scheme) or proxies.get("all")
    if not address or urllib.request.proxy_bypass(f"{url.host_subcomponent}:{url.port}"):
        return None
    for entry in proxies.get("no", "").split(","):
        with contextlib.suppress(ValueError):  # the host or the entry is a name
            if ipaddress.ip_address(url.host or "") in ipaddress.ip_network(entry.strip(), False):
                return None
    with contextlib.suppress(ValueError):
        proxy = URL(address if "://" in address else f"http://{address}")
        is_misread = "@" in proxy.path_qs + proxy.fragment
        if proxy.scheme in ("http", "https") and proxy.host and not is_misread:
            return proxy
    raise ConfigurationError(  # the value stays out of the message, as it may hold a password
        f"{url.scheme.upper()}_PROXY or ALL_PROXY must be an address like http://host:3128, "
        "with any / ? or # in its login percent-encoded. SOCKS is not supported."
    )


_tls_contexts: dict[tuple[str | None, str | None], ssl.SSLContext] = {}


async def _tls_context() -> ssl.SSLContext:
    """OpenSSL reads both variables itself. certifi is for a Python that finds no roots."""
    trust = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if trust not in _tls_contexts:
        context = await in_thread(ssl.create_default_context)
        if not trust[0]:
            import certifi

            await in_thread(context.load_verify_locations, certifi.where())
        _tls_contexts.setdefault(trust, context)
    return _tls_contexts[trust]


class _Connector(aiohttp.TCPConnector):
    def __del__(self, *_: Any) -> None:
        """Close nothing: in a forked child, the connections are still the parent's."""


_Keeper = AsyncGenerator[aiohttp.ClientSession, None]
_sessions: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, _Keeper]] = {}


async def _session() -> aiohttp.ClientSession:
    """Return this event loop's session, which is closed when the loop or the process ends."""
    loop = asyncio.get_running_loop()
    if loop not in _sessions:
        for other in list(_sessions):
            if other.is_closed() and (abandoned := _sessions.pop(other, None)):
                await abandoned[1].aclose()
        keeper = _keep(loop)
        _sessions[loop] = await anext(keeper), keeper
    return _sessions[loop][0]


async def _keep(loop: asyncio.AbstractEventLoop) -> _Keeper:
    """This is a generator because `asyncio.run` closes the open ones before it closes its loop."""
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_reuseconn.append(_note_reuse)
    session = aiohttp.ClientSession(
        connector=_Connector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=_TIMEOUT,
        trace_configs=[tracing],
    )
    try:
        yield session
    finally:
        _sessions.pop(loop, None)
        await session.close()


@atexit.register
def _close_sessions() -> None:
    async def close(keeper: _Keeper) -> None:
        await keeper.aclose()

    for loop, (session, keeper) in list(_sessions.items()):
        with contextlib.suppress(RuntimeError, TimeoutError):
            if session.closed:
                continue
            if loop.is_running():
                asyncio.run_coroutine_threadsafe(close(keeper), loop).result(timeout=1)
            elif loop.is_closed():
                asyncio.run(close(keeper))
            else:
                loop.run_until_complete(close(keeper))


def _disown_sessions() -> None:
    for session, _ in _sessions.values():
        session.detach()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_sessions)
