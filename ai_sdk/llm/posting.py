"""Posting JSON to one address, with TLS and proxies as the environment sets them."""

from __future__ import annotations

import asyncio
import base64
import contextlib
import functools
import os
import re
import ssl
import zlib
from collections.abc import AsyncIterator, Mapping
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlsplit

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.llm.connections import Connection, shared_pool

_CONNECT_SECONDS = 15
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f\ud800-\udfff]*")
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip", "User-Agent": "ai-sdk"}


class Response:
    """Reading raises `OSError` if the connection fails, and `ValueError` if the server does."""

    def __init__(self, connection: Connection, limit: int) -> None:
        self.status, self.headers = connection.status, connection.headers
        self._connection, self._limit, self._size = connection, limit, 0
        is_packed = self.headers.get("content-encoding") == "gzip"
        self._unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16) if is_packed else None

    async def piece(self) -> bytes:
        """What has come of the body since the last call; empty at its end."""
        while data := await self._connection.read():
            try:
                data = self._unpacker.decompress(data, self._limit + 1) if self._unpacker else data
            except zlib.error as error:
                raise ValueError(str(error)) from None
            self._size += len(data)
            if self._size > self._limit:
                raise ValueError(f"the response is over {self._limit / 2**20:g} MiB")
            if data:
                break
        return data

    async def whole(self) -> bytes:
        pieces = []
        while piece := await self.piece():
            pieces.append(piece)
        return b"".join(pieces)


class Poster:
    """Redirects are not followed: they would carry the key to another server."""

    def __init__(self, address: str, headers: Mapping[str, str]) -> None:
        self._url = url = urlsplit(address)
        self._proxy = proxy = _proxy_for(url)
        self._server = url.scheme, url.hostname, url.port, proxy
        host = url.netloc.rpartition("@")[2]
        host = host if host.isascii() else host.encode("idna").decode()
        self._headers = {"Host": host, **_HEADERS, **headers, **_login("Authorization", url)}
        self._target = quote(url.path + (url.query and f"?{url.query}"), "%/:=&?~+!$,;'@()*[]")
        if proxy and url.scheme == "http":
            self._target = f"http://{host}{self._target}"
            self._headers |= _login("Proxy-Authorization", proxy)
        self._head = _head(f"POST {self._target}", self._headers)

    @contextlib.asynccontextmanager
    async def post(
        self, body: bytes, limit: int, headers: Mapping[str, str] | None = None
    ) -> AsyncIterator[Response]:
        head = (
            _head(f"POST {self._target}", {**self._headers, **headers}) if headers else self._head
        )
        pool = await shared_pool()
        connection = pool.take(self._server) or await self._connect()
        try:
            await connection.send(b"%bContent-Length: %d\r\n\r\n%b" % (head, len(body), body))
            yield Response(connection, limit)
        finally:
            pool.put_back(self._server, connection)

    async def _connect(self) -> Connection:
        url, first = self._url, self._proxy or self._url
        trust = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
        tls = await in_thread(_tls, *trust) if "https" in (url.scheme, first.scheme) else None
        loop = asyncio.get_running_loop()
        can_race = isinstance(loop, asyncio.BaseEventLoop) and not _is_loopback(first)  # not uvloop
        racing: dict[str, Any] = {"happy_eyeballs_delay": 0.25} if can_race else {}
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                _, connection = await loop.create_connection(
                    Connection,
                    first.hostname or "",
                    _port(first),
                    ssl=tls if first.scheme == "https" else None,
                    **racing,
                )
                if self._proxy and tls and url.scheme == "https":
                    await _tunnel(connection, self._proxy, url, tls)
        except TimeoutError:
            raise ConnectionError(f"no connection after {_CONNECT_SECONDS} seconds") from None
        return connection


async def _tunnel(
    connection: Connection, proxy: SplitResult, url: SplitResult, tls: ssl.SSLContext
) -> None:
    host = url.hostname or ""
    place = f"[{host}]:{_port(url)}" if ":" in host else f"{host}:{_port(url)}"
    try:
        headers = {"Host": place, **_login("Proxy-Authorization", proxy)}
        await connection.send(_head(f"CONNECT {place}", headers) + b"\r\n")
        if connection.status != 200:
            raise ConnectionError(f"the proxy answered with status {connection.status}")
        connection.begin_tunnel()
        secured = await asyncio.get_running_loop().start_tls(
            connection.transport, connection, tls, server_hostname=host
        )
    except BaseException:
        connection.close()
        raise
    assert secured
    connection.transport = secured


def _head(request: str, headers: Mapping[str, object]) -> bytes:
    """Without the empty line that ends it. Of two names that differ in case, the later counts."""
    lines = {}
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(str(name)) and _HEADER_VALUE.fullmatch(str(value))):
            raise ConfigurationError(f"The header {name!r:.80} must be one line of text.")
        lines[str(name).lower()] = f"{name}: {value}\r\n"
    lines.pop("content-length", None)
    return f"{request} HTTP/1.1\r\n{''.join(lines.values())}".encode()


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    login = f"{unquote(url.username)}:{unquote(url.password or '')}"
    return {header: f"Basic {base64.b64encode(login.encode()).decode()}"}


def _port(url: SplitResult) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _is_loopback(url: SplitResult) -> bool:
    return url.hostname in ("localhost", "127.0.0.1", "::1")


def _proxy_for(url: SplitResult) -> SplitResult | None:
    if _is_loopback(url):
        return None
    import urllib.request

    proxy = urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(url.hostname or ""):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


@functools.cache
def _tls(file: str | None, folder: str | None) -> ssl.SSLContext:
    """OpenSSL reads both variables itself. certifi is for a Python that finds no roots."""
    context = ssl.create_default_context()
    if not file:
        import certifi

        context.load_verify_locations(certifi.where())
    return context
