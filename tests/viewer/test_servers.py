"""The viewer on PostgreSQL, on a memory server that fails, and beside a running application."""

import asyncio
import socket
import subprocess
import sys

import pytest

from ai_sdk import Decision, MemoryManager, PostgresStateStore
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


async def test_marks_on_postgresql_reach_memory_beside_the_application(dsn, open_site, memory):  # noqa: F811
    application, viewers = PostgresStateStore(dsn), PostgresStateStore(dsn)
    agent = builder(application, "One.", "Two.", "Three.").with_memory_manager(memory).build()
    first, second = [await agent.aexecute(task, session_id="s", scope="ana") for task in "AB"]
    site = await open_site(store=viewers)

    said = await site.mark(first, False, note="Give the date.", reach="scope")
    assert "in its log and the memory of support" in said
    assert marks_of(application, first) == [(False, "Give the date.")]
    assert "1 run without a mark" in await site.read("/review")
    await agent.afeedback(first, True)
    assert "has been changed since" in await site.send("/undo", 409, notice=site.notice)
    async with application.open("s"):
        assert "marked right in the memory of support" in await site.mark(second, True)
    assert "0 runs without a mark" in await site.read("/review")
    third = await agent.aexecute("C", session_id="s", scope="ana")
    assert "Give the date." in await site.read(f"/runs/{third.id}")
    for store in (application, viewers):
        await store.aclose()


async def test_a_mark_reaches_a_memory_server_that_was_down(store, open_site, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    execution = await builder(store, "Hello.").build().aexecute("Greet Ana.")
    with (
        chroma_run(tmp_path / "chroma", port),
        MemoryManager("a", url=url, embedder=word_counts) as memory,
    ):
        await memory.aremember(execution)

    site = await open_site(url)
    assert "in its log. Memory will get it" in await site.mark(execution, False)
    assert "does not answer" in await site.read("/memory", 503)
    assert "0 of 1 marked runs" in await site.read("/learnt")
    with chroma_run(tmp_path / "chroma", port):
        assert "It was marked wrong." in await site.read("/memory")


APPLICATION = """
import sys
from ai_sdk import JsonlStateStore, MemoryManager
from tests.viewer.agents import builder
memory = MemoryManager("support", sys.argv[2])
agent = builder(JsonlStateStore(sys.argv[1]), *["Hello."] * 2).with_memory_manager(memory).build()
for task in sys.stdin:
    execution = agent.execute(task)
    print(execution.id, len(memory.query({"verdict": "feedback"})), flush=True)
"""


async def test_a_run_is_marked_beside_a_running_application(store, memory_path, site):
    def run():
        application.stdin.write("Greet Ana.\n")
        application.stdin.flush()
        return application.stdout.readline().split()

    command = [sys.executable, "-c", APPLICATION, store.path, memory_path]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True) as application:
        id, marked = await asyncio.to_thread(run)
        assert marked == "0"
        assert "the memory of support" in await site.send("/memory/mark", id=id, success="true")
        assert (await asyncio.to_thread(run))[1] == "1"
