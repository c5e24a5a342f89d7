import html
import re
from contextlib import AsyncExitStack

import aiohttp
import pytest

from ai_sdk import JsonlStateStore, MemoryManager
from ai_sdk.viewer.memories import Memories
from ai_sdk.viewer.server import listening


@pytest.fixture
def store(tmp_path):
    return JsonlStateStore(tmp_path / "state")


@pytest.fixture
def memory_path(tmp_path):
    return str(tmp_path / "memory")


@pytest.fixture
def memory(memory_path):
    with MemoryManager("support", memory_path) as manager:
        yield manager


class Site:
    def __init__(self, url, http):
        self.url, self.http = url, http

    async def source(self, path, status=200):
        async with self.http.get(self.url + path) as response:
            assert response.status == status, await response.text()
            return await response.text()

    async def read(self, path, status=200):
        """A page's words, without its markup."""
        source = await self.source(path, status)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())

    async def post(self, path, **form):
        return await self.http.post(self.url + path, data=form, headers={"Origin": self.url})


@pytest.fixture
async def open_site(store):
    async with AsyncExitStack() as stack:

        async def open_site(memory=None, store=store):
            url = await stack.enter_async_context(listening(store, memory and Memories(memory), 0))
            return Site(url, await stack.enter_async_context(aiohttp.ClientSession()))

        yield open_site


@pytest.fixture
async def site(open_site):
    return await open_site()
