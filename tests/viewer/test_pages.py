import asyncio
import html
import re
import socket
import subprocess
import sys
from urllib.parse import quote

import pytest

from ai_sdk import (
    AgentError,
    ConfigurationError,
    InMemoryStateStore,
    ReflectionEngine,
)
from ai_sdk.testing import ScriptedModel
from ai_sdk.viewer import aserve
from ai_sdk.viewer.catalog import Catalog
from tests.viewer.agents import HOSTILE, PAGE, SVG, builder, call, draw, hostile, inventing

QUESTION = "Where are SH-7731 and A-1042?"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["Greet", "Where"]),
        ("search=GREET+ana", ["Greet"]),
        ("search=acme", ["Greet"]),
        ("agent=tracker", ["Where"]),
        ("status=completed", ["Greet"]),
        ("status=not_completed", ["Where"]),
        ("max_confidence=0.5&min_confidence=", ["Where"]),
        ("min_confidence=0.7", ["Greet"]),
        ("within=3600", ["Greet", "Where"]),
        ("scope=acme", ["Greet"]),
        ("scope=acm", []),
        ("doubt=call_failed", ["Where"]),
        ("mark=none", ["Greet", "Where"]),
        ("search=nothing", []),
    ],
)
async def test_the_list_is_filtered_and_newest_first(store, site, query, expected):
    await inventing(store).aexecute(QUESTION)
    await builder(store, "Hello.").build().aexecute("Greet Ana", scope="acme")
    assert re.findall("Greet|Where", await site.read(f"/?{query}")) == expected


@pytest.mark.parametrize("path", ["/", "/review"])
@pytest.mark.parametrize("typed", ["acme", "Acme Ldt"])
async def test_a_scope_that_is_nearly_right_gets_suggestions(store, site, path, typed):
    for scope in ("Acme Ltd", "Globex"):
        await builder(store, "Hello.").build().aexecute("Greet Ana", scope=scope)
    assert "Did you mean Acme Ltd ?" in await site.read(f"{path}?scope={typed}")
    assert "Did you mean" not in await site.read(f"{path}?scope=Acme Ltd")


async def test_rows_show_their_scope_and_chat(store, site):
    for task in ("First.", "Second."):
        await builder(store, "Hi.").build().aexecute(task, session_id="c7", scope="ana")
    assert "First. support · scope ana · chat c7, turn 1 of 2" in await site.read("/")


async def test_the_list_has_pages_that_keep_the_filter(open_site):
    store = InMemoryStateStore()
    for number in range(52):
        await builder(store, "Hello.").build().aexecute(f"Task{number}.")
    site = await open_site(store=store)
    link = re.search(r'href="([^"]*)">Next', await site.source("/?search=task"))[1]
    assert "search=task" in link
    assert re.findall(r"Task\d+", await site.read(html.unescape(link))) == ["Task1", "Task0"]


async def test_a_failed_run_begins_with_why_and_where(store, site):
    execution = await inventing(store).aexecute(QUESTION)
    top, timeline = (await site.read(f"/runs/{execution.id}")).split("Timeline")
    assert "The answer was not trusted" in top
    assert execution.error in top
    assert 'It went wrong at step 2 track(shipment="A-1042")' in top
    assert "not to be relied on" in top
    assert "threshold 0.70" in top
    assert "Step 2 ↓" in top
    assert "Step 1 ↓" not in top
    assert timeline.index("No shipment A-1042.") < timeline.index("That is an order id.")


async def test_a_repeat_is_blamed_even_if_the_judge_let_it_pass(store, site):
    turns = [call("track", shipment=it) for it in ("SH-1", "SH-1", "SH-2")]
    judge = ReflectionEngine(model=ScriptedModel('{"quality": "good", "score": 1}'))
    base = inventing(store).to_builder().with_model(ScriptedModel(turns)).with_max_iterations(3)
    await base.with_reflection_engine(judge).build().aexecute("Track SH-1, SH-2.", session_id="s")
    assert "It went wrong at step 2" in await site.read("/runs/s")


async def test_an_argument_of_several_lines_is_shown_as_written(store, site):
    agent = builder(store, call("track", shipment="SH-1\n  SH-2"), "Done.").build()
    await agent.aexecute("Track them.", session_id="s")
    source = await site.source("/runs/s")
    assert "track(shipment=…)" in source
    assert ">SH-1\n  SH-2<" in source


async def test_an_outage_is_not_blamed_on_a_slip_that_was_mended(store, site):
    turns = [call("track", shipment="x"), call("track", shipment="SH-"), AgentError("No quota.")]
    with pytest.raises(AgentError):
        await builder(store, *turns).build().aexecute("Track it.", session_id="s")
    page = await site.read("/runs/s")
    assert "The run failed No quota." in page
    assert "went wrong" not in page


@pytest.mark.parametrize("protocol", ["native", "text", "json"])
async def test_the_request_is_the_one_that_the_model_saw(store, site, protocol):
    turns = {
        "native": [call("track", shipment="SH-1"), "Lisbon."],
        "text": ['Action: track\nAction Input: {"shipment": "SH-1"}', "Final Answer: Lisbon."],
        "json": [
            '{"thought": "", "action": "track", "action_input": {"shipment": "SH-1"}}',
            '{"thought": "", "final_answer": "Lisbon."}',
        ],
    }[protocol]
    model = ScriptedModel(turns * 2)
    agent = builder(store).with_model(model).with_protocol(protocol).with_system_prompt("Be brief.")
    runs = [await agent.build().aexecute(f"Where is SH-1? {n}", session_id="s") for n in "ab"]
    shown = [await Catalog(store).request(run.id, step) for run in runs for step in (1, 2)]
    for ours, sent in zip(shown, model.requests, strict=True):
        assert (list(ours.messages), list(ours.tools)) == (list(sent.messages), list(sent.tools))
    page = await site.read(f"/runs/{runs[1].id}/requests/1")
    assert "← Step 1 of the run The request of step 1" in page
    assert "Be brief." in page
    assert page.count("SH-1 is in Lisbon.") == 1


async def test_a_sub_agent_is_nested_and_has_a_page_of_its_own(store, site):
    helper = builder(store, call("track", shipment="SH-1"), "In Lisbon.", name="helper").build()
    lead = builder(store, call("helper", task="Find SH-1"), "Done.").with_tools(helper.as_tool())
    execution = await lead.build().aexecute("Delegate SH-1.")
    page = await site.read(f"/runs/{execution.id}")
    assert page.index("helper(task=") < page.index("SH-1 is in Lisbon.") < page.rindex("Done.")
    assert "Sub-agent of support" in await site.read(f"/runs/{execution.children[0].id}")


async def test_a_long_run_has_pages(open_site):
    store, calls = InMemoryStateStore(), [call("track", shipment=f"SH-{n}") for n in range(1, 121)]
    agent = builder(store, *calls, "Done.").with_max_iterations(200).build()
    await agent.aexecute("Track all.", session_id="s")
    site = await open_site(store=store)
    first, second = await site.read("/runs/s"), await site.read("/runs/s?step=9999")
    assert re.findall(r"SH-(\d+) is in", first + second) == [str(n) for n in range(1, 121)]
    assert "Steps 101 to 121 of 121" in second
    request = f"/runs/{store.read('s')[0].run_id}/requests/121"
    assert re.search(r"SH-1 is in .* messages in between .* SH-120 is in", await site.read(request))
    assert (await site.read(f"{request}?whole=1")).count("is in Lisbon") == 120


HANGS = """
import sys, time
from ai_sdk import JsonlStateStore
from tests.viewer.agents import builder
def hang(request):
    print(flush=True)
    time.sleep(60)
builder(JsonlStateStore(sys.argv[1]), hang).build().execute("Wait.", session_id="s")
"""


@pytest.mark.system
async def test_a_run_is_running_only_while_its_process_lives(store, site):
    with subprocess.Popen([sys.executable, "-c", HANGS, store.path], stdout=-1) as process:
        try:
            await asyncio.to_thread(process.stdout.readline)
            assert "running Wait." in await site.read("/")
            assert "Running 0 steps" in await site.read("/runs/s")
        finally:
            process.kill()
    assert "unfinished Wait." in await site.read("/")
    assert "its process died" in await site.read("/runs/s")
    await builder(store, "Done.").build().aresume("s")
    assert "completed Wait." in await site.read("/")


async def test_a_damaged_session_is_named_and_the_rest_are_listed(store, site):
    for session in ("sound", "broken"):
        await builder(store, "Hi.").build().aexecute(f"A {session} task", session_id=session)
    log = store.path / "broken" / "records.jsonl"
    log.write_bytes(log.read_bytes().replace(b"\n", b"\nnonsense\n", 1))
    page = await site.read("/")
    assert "1 session cannot be read broken" in page
    assert "A sound task" in page
    assert "line 2" in (await site.read("/runs/broken", 500)).lower()


@pytest.mark.parametrize("session", ["a.b", "50% {of} a?b#c", "ünï code", "%2F", "<b>'\""])
async def test_any_session_id_can_be_followed_from_the_list(store, site, session):
    await builder(store, "The reply.").build().aexecute("Hi.", session_id=session)
    link = re.search(r'href="(/runs/[^"]*)"', await site.source("/"))[1]
    assert "The reply." in await site.read(link)
    assert "The reply." in await site.read(f"/runs/{quote(session)}")


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/runs/none", 404),
        ("/runs/s.none", 404),
        ("/runs/..%2Fstate", 404),
        ("/runs/s.none/requests/1", 404),
        ("/runs/s.none/files/abc", 404),
        ("/memory", 404),
        ("/?page=0", 400),
        ("/review?at=-1", 400),
        ("/?max_confidence=high", 400),
    ],
)
async def test_a_wrong_address_is_explained(store, site, path, status):
    await builder(store, "Hi.").build().aexecute("Hi.", session_id="s")
    assert "Back to the runs" in await site.read(path, status)


async def test_run_text_stays_text(store, site):
    id = (await hostile(store).aexecute(HOSTILE, scope=HOSTILE[:33])).id
    for path in ("/", "/review", f"/runs/{id}", f"/runs/{id}/requests/2", f"/runs/{id}/export"):
        source = await site.source(path)
        assert "&lt;script&gt;window.pwned" in source
        assert not re.search("<script>|[\x1b\x9b\u202e]", source)


async def test_attachments_are_served_as_downloads_in_a_sandbox(store, site):
    execution = await builder(store, call("draw"), "Done.").with_tools(draw).build().aexecute("Go.")
    for file, kind in ((SVG, "image/svg+xml"), (PAGE, "application/octet-stream")):
        path = f"/runs/{execution.id}/files/{file.sha256}"
        assert path in await site.source(f"/runs/{execution.id}")
        response = await site.http.get(site.url + path)
        assert (await response.read(), response.content_type) == (file.data, kind)
        assert response.headers["Content-Disposition"] == "attachment"
        assert response.headers["Content-Security-Policy"].startswith("sandbox;")


@pytest.mark.parametrize(
    ("method", "headers", "status"),
    [
        ("GET", {"Host": "localhost:9000"}, 200),
        ("GET", {"Host": "[::1]"}, 200),
        ("GET", {"Host": "rebound.example"}, 403),
        ("GET", {"Host": "localhost.example:80"}, 403),
        ("GET", {"Origin": "http://other.example"}, 403),
        ("POST", {"Origin": "http://127.0.0.1:1"}, 403),
        ("POST", {"Origin": "null"}, 403),
        ("POST", {}, 403),
    ],
)
async def test_only_its_own_site_is_answered(site, method, headers, status):
    path = "/" if method == "GET" else "/memory/forget"
    response = await site.http.request(method, site.url + path, headers=headers)
    assert response.status == status
    assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


async def test_a_taken_port_is_explained(store):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(ConfigurationError, match="Choose another port"):
        await aserve(store, port=taken.getsockname()[1])


async def test_a_path_is_no_store():
    with pytest.raises(ConfigurationError, match="such as JsonlStateStore"):
        await aserve(".ai-sdk/state", port=0)
