import asyncio
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from ai_sdk import AgentBuilder, AgentError, Attachment, ConfigurationError, Decision, ToolError
from ai_sdk.testing import ScriptedModel
from ai_sdk.toolkits import mcp_tools
from tests.support.tool_calls import acall, call, eventually, has_ended, written

COMMAND = [sys.executable, str(Path(__file__).with_name("awkward_server.py"))]


@contextmanager
def http_server(*words):
    with subprocess.Popen([*COMMAND, "http", *words], stdout=subprocess.PIPE) as process:
        try:
            yield f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def url():
    with http_server() as url:
        yield url


@pytest.fixture(scope="module", params=["stdio", "http"])
def tools(request, url):
    setting = {"COLOUR": "teal"}
    stdio = request.param == "stdio"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "hunter2")
        with mcp_tools(COMMAND, env=setting) if stdio else mcp_tools(url, headers=setting) as tools:
            yield {tool.name: tool for tool in tools}


def test_all_pages_are_listed_and_hints_loosen_nothing(tools):
    assert len(tools) == 11
    assert {(it.side_effect, it.idempotent, it.parallel) for it in tools.values()} == {
        (True, False, False)
    }


def test_results(tools):
    assert call(tools["echo"], text='a "b"\né') == 'a "b"\né'
    assert call(tools["echo"], text="hi", name="Zoë") == "hi"
    assert call(tools["nothing"]) == "[]"
    assert call(tools["no_rows"]) == 'Rows:\n{"rows": []}'
    assert call(tools["weather"]) == 'Forecast for 2021.\n{"celsius": 21}'
    assert call(tools["picture"]) == [
        "A cat.\n[3 bytes of audio/wav, which cannot be shown]",
        Attachment(b"p" * 2_000_000, "image/png"),
    ]
    for name, reason in [("fail", "No such city"), ("refuse", "Not today")]:
        with pytest.raises(ToolError, match=reason):
            call(tools[name])


def test_a_tool_with_a_faulty_schema_is_left_out():
    warning = pytest.warns(UserWarning, match="An MCP tool is left out")
    with warning, mcp_tools([*COMMAND, "faulty"]) as tools:
        assert [tool.name for tool in tools][:2] == ["fail", "weather"]


def test_the_server_gets_its_settings_and_no_key(tools):
    assert call(tools["setting"], text="COLOUR") == "teal"
    assert call(tools["setting"], text="OPENAI_API_KEY") == "-"


async def test_cancelling_a_call_reaches_the_server(tools, tmp_path):
    task = asyncio.create_task(acall(tools["hang"], text=str(tmp_path / "call")))
    await asyncio.to_thread(written, tmp_path / "call.begun")
    task.cancel()
    await asyncio.to_thread(written, tmp_path / "call.ended")
    assert await acall(tools["echo"], text="still here") == "still here"


async def test_blocking_and_async_runs_share_a_connection(url):
    async with mcp_tools(url, prefix="far_", include=["echo", "fail"]) as tools:
        assert [tool.name for tool in tools] == ["far_echo", "far_fail"]
        model = ScriptedModel([ScriptedModel.call("far_echo", text="hi"), "Done."] * 3)
        builder = AgentBuilder("a").with_model(model).with_tools(*tools)
        assert builder.build().execute("Echo.").traces[0].observation == "hi"
        assert (await builder.build().aexecute("Echo.")).traces[0].observation == "hi"
        careful = builder.with_policy(
            lambda call: Decision.deny("Read only.") if call.side_effect else Decision.allow()
        )
        assert "Read only." in careful.build().execute("Echo.").traces[0].observation
    with pytest.raises(ToolError, match="closed"):
        await acall(tools[0], text="late")


def test_a_call_times_out(url, tmp_path):
    with (
        mcp_tools(url, include=["hang"], timeout=0.2) as [hang],
        pytest.raises(ToolError, match="timed out.*may have had its effect"),
    ):
        call(hang, text=str(tmp_path / "call"))


def test_leaving_the_block_leaves_no_process_and_keeps_the_error():
    with pytest.raises(KeyError), mcp_tools(COMMAND, include=["helper"]) as [helper]:
        pids = call(helper).split()
        raise KeyError
    eventually(lambda: all(map(has_ended, pids)))


def test_a_command_that_dies_is_an_error_and_leaves_no_process():
    with mcp_tools(COMMAND, include=["helper", "die"]) as [helper, die]:
        pids = call(helper).split()
        for tool in (die, helper):
            with pytest.raises(ToolError, match="connection"):
                call(tool)
        eventually(lambda: all(map(has_ended, pids)))


def test_an_http_server_that_dies_is_an_error():
    with http_server() as url, mcp_tools(url, include=["echo", "die"]) as [echo, die]:
        for tool in (die, echo):
            with pytest.raises(ToolError, match="connection"):
                call(tool)


async def test_an_expired_session_is_renewed_once_for_all_calls(tmp_path):
    with http_server(tmp_path) as url:
        async with mcp_tools(url, include=["setting"]) as [header]:

            async def sessions():
                calls = [acall(header, text="mcp-session-id") for _ in range(4)]
                return set(await asyncio.gather(*calls))

            [first] = await sessions()
            httpx2.delete(url, headers={"mcp-session-id": first}).raise_for_status()
            [second] = await sessions()
            httpx2.delete(url, headers={"mcp-session-id": second}).raise_for_status()
            (tmp_path / "down").touch()
            with pytest.raises(ToolError, match="expired, and the call was not made.*503"):
                await acall(header, text="mcp-session-id")
            (tmp_path / "down").unlink()
            [third] = await sessions()
            assert len({first, second, third}) == 3


async def test_cancelling_the_start_ends_the_server(tmp_path):
    async def connect():
        async with mcp_tools(["sh", "-c", "echo $$ > $0; cat > /dev/null", tmp_path / "pid"]):
            pytest.fail("the server never answered")

    task = asyncio.create_task(connect())
    pid = await asyncio.to_thread(written, tmp_path / "pid")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert has_ended(pid)


@pytest.mark.parametrize(
    ("target", "options", "reason"),
    [
        (["no-such-program"], {}, "no program 'no-such-program'"),
        (
            ["sh", "-c", "echo bad $A_KEY >&2"],
            {"env": {"A_KEY": "hunter2hunter2"}},
            "bad .redacted",
        ),
        ("{url}/wrong?key=hunter2", {}, "/mcp/wrong.*404"),
        ("{url}", {"include": ["ecko"]}, "no tool named ecko; it has echo"),
    ],
)
def test_a_failed_start_says_why(url, target, options, reason):
    target = target.format(url=url) if isinstance(target, str) else target
    with pytest.raises(AgentError, match=reason) as failure, mcp_tools(target, **options):
        pytest.fail("it connected")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("python server.py", {}),
        ([], {}),
        (COMMAND, {"headers": {"a": "b"}}),
        (COMMAND, {"timeout": 0}),
    ],
)
def test_invalid_settings(target, options):
    with pytest.raises(ConfigurationError):
        mcp_tools(target, **options)


@pytest.mark.system
def test_an_agent_uses_the_reference_filesystem_server(tmp_path):
    """Needs `npm install -g @modelcontextprotocol/server-filesystem`."""
    root = tmp_path.resolve() / "root"
    root.mkdir()
    (root / "dot.png").write_bytes(b"\x89PNG")
    model = ScriptedModel(
        ScriptedModel.call("fs_write_file", path=str(root / "note.txt"), content="Buy milk."),
        ScriptedModel.call("fs_read_text_file", path=str(root / "note.txt")),
        ScriptedModel.call("fs_list_directory", path=str(tmp_path)),
        "Done.",
    )
    with mcp_tools(["mcp-server-filesystem", str(root)], prefix="fs_") as tools:
        execution = AgentBuilder("a").with_model(model).with_tools(*tools).build().execute("Go.")
        [media] = [tool for tool in tools if tool.name == "fs_read_media_file"]
        assert call(media, path=str(root / "dot.png")) == ["", Attachment(b"\x89PNG", "image/png")]
    _, read, outside, _ = execution.traces
    assert read.observation == (root / "note.txt").read_text() == "Buy milk."
    assert outside.is_error and "Access denied" in outside.observation


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        (Path("server.py"), {}, "a command as a list"),
        ({"command": "python"}, {}, "a command as a list"),
        (COMMAND, {"env": {"API_KEY": None}}, r"env\['API_KEY'\] must be text"),
        ("http://127.0.0.1:1/mcp", {"headers": {"Key": None}}, r"headers\['Key'\] must be text"),
    ],
)
def test_a_wrong_kind_of_argument_is_refused_before_connecting(target, options, message):
    with pytest.raises(ConfigurationError, match=message):
        mcp_tools(target, **options)
