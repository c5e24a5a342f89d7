"""One connection pool for each event loop, closed when the loop or the process ends."""

import asyncio
import atexit
import contextlib
import os
from collections.abc import AsyncGenerator

import aiohttp

_Keeper = AsyncGenerator[aiohttp.ClientSession, None]
_pools: dict[asyncio.AbstractEventLoop, tuple[aiohttp.ClientSession, _Keeper, int]] = {}


async def shared_session() -> aiohttp.ClientSession:
    loop = asyncio.get_running_loop()
    if loop not in _pools:
        for other in list(_pools):
            if other.is_closed() and (pool := _pools.pop(other, None)):
                await pool[1].aclose()
        keeper = _keep(loop)
        _pools[loop] = await anext(keeper), keeper, os.getpid()
    return _pools[loop][0]


async def _keep(loop: asyncio.AbstractEventLoop) -> _Keeper:
    """A generator, because `asyncio.run` closes the open ones before it closes its loop."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=512),  # half of the usual limit on descriptors
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_connect=15),
    ) as session:
        try:
            yield session
        finally:
            _pools.pop(loop, None)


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
