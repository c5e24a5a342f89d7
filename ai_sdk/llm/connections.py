"""HTTP/1.1 connections, pooled for each event loop and closed when the loop or the process ends.

They are asyncio's transports under llhttp's parser. Importing a whole HTTP client would be a third
of an agent's start, and calling it a third of a step.
"""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import os
from collections import defaultdict, deque
from collections.abc import AsyncGenerator, Hashable
from typing import cast

import httptools

MAX_CONNECTIONS = 512  # half of the usual limit on descriptors
_IDLE_SECONDS = 15
_LONGEST_HEAD = 2**18


class Connection(asyncio.Protocol):
    """Carries one exchange at a time. `status` is 0 until the response's head has come."""

    transport: asyncio.Transport

    def __init__(self) -> None:
        self.is_open = True
        self.idle_since = 0.0
        self._body: list[bytes] = []
        self.on_body = self._body.append
        self._parser = httptools.HttpResponseParser(self)
        self._news: asyncio.Future[None] | None = None
        self._failure: Exception | None = None
        self._is_whole = self._stays_open = False

    async def send(self, request: bytes) -> None:
        """Returns when the response's head has come."""
        self.status, self._head_size, self._is_whole = 0, 0, False
        self.headers: dict[str, str] = {}
        self.transport.write(request)
        while not self.status:
            await self._wait()

    async def read(self) -> bytes:
        """What has come of the body since the last call; empty at its end."""
        while not (self._body or self._is_whole):
            await self._wait()
        data = b"".join(self._body)
        self._body.clear()
        return data

    @property
    def is_reusable(self) -> bool:
        return self.is_open and self._is_whole and self._stays_open and not self._body

    def begin_tunnel(self) -> None:
        self._parser = httptools.HttpResponseParser(self)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.transport.abort()

    async def _wait(self) -> None:
        if self._failure:
            raise self._failure
        self._news = asyncio.get_running_loop().create_future()
        await self._news

    def _wake(self) -> None:
        if self._news and not self._news.done():
            self._news.set_result(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if self._is_whole or not self._news:  # unasked, as a 408 for an idle connection is
            return self.close()
        try:
            self._parser.feed_data(data)
            self._head_size += 0 if self.status else len(data)
            if self._head_size > _LONGEST_HEAD:
                raise ValueError("its headers do not end")
        except (httptools.HttpParserError, httptools.HttpParserUpgrade, ValueError) as error:
            self._failure = ValueError(f"it does not speak HTTP: {error}")
            self.close()
        return self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        if self._news and self.status and not (error or self._failure):
            has_length = {"content-length", "transfer-encoding"} & self.headers.keys()
            self._is_whole |= not has_length
        self.is_open = False
        self._failure = self._failure or error or ConnectionError("the server hung up")
        self._wake()

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.decode("latin-1").lower()] = value.decode("latin-1")

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status

    def on_message_complete(self) -> None:
        self._is_whole, self._stays_open = bool(self.status), self._parser.should_keep_alive()


class Pool:
    """One event loop's idle connections, and its room for calls: each enters, and then leaves."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._room = asyncio.Semaphore(MAX_CONNECTIONS)
        self._door = asyncio.Lock()
        self._loop = loop
        self._idle: defaultdict[Hashable, deque[Connection]] = defaultdict(deque)
        self._sweeper: asyncio.TimerHandle | None = None

    async def enter(self, *, is_follow_up: bool) -> None:
        """In a crowd, runs under way go first: they end sooner, and fewer are in memory at once."""
        if is_follow_up:
            await self._room.acquire()
        else:
            async with self._door:
                await self._room.acquire()

    def leave(self) -> None:
        self._room.release()

    def take(self, server: Hashable) -> Connection | None:
        idle, oldest = self._idle[server], self._loop.time() - _IDLE_SECONDS
        while idle:
            connection = idle.pop()
            if connection.is_open and connection.idle_since > oldest:
                return connection
            connection.close()
        return None

    def put_back(self, server: Hashable, connection: Connection) -> None:
        if not connection.is_reusable:
            return connection.close()
        connection.idle_since = self._loop.time()
        self._idle[server].append(connection)
        self._sweeper = self._sweeper or self._loop.call_later(_IDLE_SECONDS, self.sweep)
        return None

    def sweep(self, idle_seconds: float = _IDLE_SECONDS) -> None:
        oldest = self._loop.time() - idle_seconds
        for idle in self._idle.values():
            while idle and idle[0].idle_since <= oldest:
                idle.popleft().close()
        is_any_left = any(self._idle.values())
        self._sweeper = self._loop.call_later(_IDLE_SECONDS, self.sweep) if is_any_left else None


_Keeper = AsyncGenerator[Pool, None]
_pools: dict[asyncio.AbstractEventLoop, tuple[Pool, _Keeper, int]] = {}


async def shared_pool() -> Pool:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for other in list(_pools):
            if other.is_closed() and (abandoned := _pools.pop(other, None)):
                await abandoned[1].aclose()
        keeper = _keep(loop)
        _pools[loop] = await anext(keeper), keeper, os.getpid()
    return _pools[loop][0]


async def _keep(loop: asyncio.AbstractEventLoop) -> _Keeper:
    """A generator, because `asyncio.run` closes the open ones before it closes its loop."""
    pool = Pool(loop)
    try:
        yield pool
    finally:
        _pools.pop(loop, None)
        if not loop.is_closed():
            pool.sweep(0)
            await asyncio.sleep(0)  # a transport closes its socket in the loop's next round


@atexit.register
def _close_all() -> None:
    for loop, (_, keeper, process) in list(_pools.items()):
        with contextlib.suppress(RuntimeError, TimeoutError):
            if process != os.getpid():  # after a fork the sockets are still the parent's
                continue
            if loop.is_running():
                asyncio.run_coroutine_threadsafe(_close(keeper), loop).result(timeout=1)
            elif loop.is_closed():
                asyncio.run(_close(keeper))
            else:
                loop.run_until_complete(_close(keeper))


async def _close(keeper: _Keeper) -> None:
    await keeper.aclose()
