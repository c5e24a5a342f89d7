import html
import re
import shutil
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
    return str(tmp_path / "data" / "memory")


@pytest.fixture
def memory(memory_path):
    with MemoryManager("support", memory_path, shared_scope="all") as manager:
        yield manager


def words_of(source):
    for _ in range(2):  # A cited value may itself be a link.
        source = re.sub(r'<\w+ class="(?:(?:un)?sourced|cited)"[^>]*>([^<]*)</\w+>', r"\1", source)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", source)).split())


class Site:
    def __init__(self, url, http):
        self.url, self.http = url, http

    async def source(self, path, status=200):
        async with self.http.get(self.url + path) as response:
            assert response.status == status, await response.text()
            return await response.text()

    async def read(self, path, status=200):
        """A page's words, without its markup."""
        return words_of(await self.source(path, status))

    async def send(self, path, status=200, **form):
        """The words of the page that a form leads to."""
        response = await self.post(path, **form)
        assert response.status == status, words_of(await response.text())
        self.notice = response.url.query.get("notice")
        return words_of(await response.text())

    async def mark(self, execution, success, status=200, **form):
        form |= {"id": execution.id, "success": str(success).lower()}
        return await self.send("/memory/mark", status, **form)

    async def post(self, path, **form):
        return await self.http.post(self.url + path, data=form, headers={"Origin": self.url})


@pytest.fixture
async def open_site(store):
    async with AsyncExitStack() as stack:

        async def open_site(memory=None, store=store, state=None):
            viewer = listening(store, Memories(memory), 0, state)
            url = await stack.enter_async_context(viewer)
            return Site(url, await stack.enter_async_context(aiohttp.ClientSession()))

        yield open_site


@pytest.fixture
async def site(open_site):
    return await open_site()


@pytest.fixture
async def page():
    """A tab in which any error, such as a refusal by the page's own policy, fails the test."""
    from playwright.async_api import async_playwright, expect

    def note(message):
        if message.type == "error" and "responded with a status" not in message.text:
            errors.append(message.text)

    expect.set_options(timeout=30_000)
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=flags)
        page, errors = await browser.new_page(viewport={"width": 1280, "height": 500}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", note)
        yield page
        await browser.close()
    assert errors == []
