"""The viewer on PostgreSQL, and on a memory server that fails."""

import asyncio
import socket

import aiohttp
import pytest
from aiohttp import web

from ai_sdk import Decision, MemoryManager, PostgresStateStore
from ai_sdk.viewer import marks
from tests.memory.runs import word_counts
from tests.memory.test_server import chroma_run
from tests.stores.conftest import dsn, postgres  # noqa: F401
from tests.viewer.agents import builder, marks_of, refunding

pytestmark = pytest.mark.system

TASK = "Refund 42 dollars to Ana."


async def test_a_days_review_on_postgresql(dsn, open_site):  # noqa: F811
    application, viewers = PostgresStateStore(dsn), PostgresStateStore(dsn)
    held = await refunding(application, "AC-99812", "AC-20417").build().aexecute(TASK, scope="ana")
    asking = refunding(application, "AC-20417").with_policy(lambda _: Decision.ask())
    paused = await asking.build().aexecute("Ask first.")
    site = await open_site(
        store=viewers, state="postgresql://desk:hunter2@db/runs?password=hunter2"
    )

    assert TASK in await site.read("/?doubt=unknown_identifier&effects=1&scope=ana")
    assert "This call was held" in await site.read("/review")
    assert "Nothing is left to review" in await site.mark(held, False, back="review", note="No.")
    assert "0 of 1 marked runs were right" in await site.read("/learnt")
    assert "This call was held" in await site.send("/undo", notice=site.notice)
    assert marks_of(application, held) == [(False, "No."), None]
    async with application.open(held.session_id):
        assert "Nothing was saved" in await site.mark(held, True, 409)
    page = await site.read(f"/runs/{paused.id}")
    assert f"ai-sdk resume {paused.session_id} --state 'postgresql://desk:" in page
    assert "hunter2" not in page
    for store in (application, viewers):
        await store.aclose()


class Link:
    """Stands before the memory server, and breaks after passing on a number of writes."""

    def __init__(self, target, http):
        self.target, self.http = target, http
        self.writes_left = None

    async def handle(self, request):
        if self.writes_left != 0:
            url, body = self.target + request.path_qs, await request.read()
            kind = {"Content-Type": "application/json"}
            async with self.http.request(request.method, url, data=body, headers=kind) as reply:
                answer = web.Response(body=await reply.read(), status=reply.status, headers=kind)
            if self.writes_left and request.path.endswith(("upsert", "update", "add", "delete")):
                self.writes_left -= 1  # the last one takes effect, but its answer is lost
            if self.writes_left != 0:
                return answer
        request.transport.abort()
        return web.Response()


@pytest.fixture
async def server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with chroma_run(tmp_path / "chroma", port) as process:
        async with aiohttp.ClientSession() as http:
            link = Link(f"http://127.0.0.1:{port}", http)
            runner = web.ServerRunner(web.Server(link.handle))
            await runner.setup()
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            link.url, link.process = f"http://127.0.0.1:{runner.addresses[0][1]}", process
            yield link
            await runner.cleanup()


async def test_a_mark_is_whole_or_absent_wherever_memory_fails(
    store, server, open_site, monkeypatch
):
    monkeypatch.setattr(marks, "_RETRY_SECONDS", 0.05)
    execution = await builder(store, "Hello.").build().aexecute("Greet Ana.")
    memories = [MemoryManager(name, url=server.target, embedder=word_counts) for name in "ab"]
    for memory in memories:
        await memory.aremember(execution)
    site = await open_site(server.url)

    async def outcomes():
        return [(await memory.aquery())[0].outcome for memory in memories]

    for writes in (0, 1, 2, 4, 8, 16, 32):
        server.writes_left = writes
        response = await site.post("/memory/mark", id=execution.id, success="false")
        server.writes_left = None
        if response.status == 200:
            break
        assert response.status == 503
        assert "Nothing was saved" in await response.text()
        assert marks_of(store, execution) == []
        async with asyncio.timeout(20):
            while await outcomes() != ["success", "success"]:
                await asyncio.sleep(0.05)
    assert writes > 2
    assert await outcomes() == ["failure", "failure"]
    assert marks_of(store, execution) == [(False, "")]

    server.process.kill()
    server.writes_left = 0
    assert "does not answer" in await site.mark(execution, True, 503)
    assert marks_of(store, execution) == [(False, "")]
    assert "does not answer" in await site.read("/memory", 503)
    assert "0 of 1 marked runs" in await site.read("/learnt")
    assert "Greet Ana." in await site.read(f"/runs/{execution.id}")
    for memory in memories:
        await memory.aclose()
