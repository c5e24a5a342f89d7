import asyncio
import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from tests.support.tool_calls import written

AI_SDK = str(Path(sys.executable).with_name("ai-sdk"))
SERVE = [AI_SDK, "mcp", "served:agent"]
HELLO = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    shutil.copy(Path(__file__).with_name("served.py"), folder)
    return folder


@pytest.fixture(scope="module")
def url(folder):
    command = [*SERVE, "--http", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(line for line in process.stderr if "Serving" in line).split()[-1]
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("transport", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")]
)
async def test_the_official_client_calls_an_agent(folder, url, transport, mode):
    stdio = StdioServerParameters(command=AI_SDK, args=SERVE[1:], cwd=folder)
    progress = []

    async def note(step, _, message):
        progress.append((step, message))

    async with Client(stdio if transport == "stdio" else url, mode=mode) as client:
        [tool] = (await client.list_tools()).tools
        assert (tool.name, tool.input_schema["required"]) == ("clerk", ["task"])
        assert "Runs errands." in tool.description

        result = await client.call_tool("clerk", {"task": "greet"}, progress_callback=note)
        assert (result.is_error, result.content[0].text) == (False, "Héllo")

        for arguments, reason in [({"task": "crash"}, "provider is down"), ({}, "task: required")]:
            result = await client.call_tool("clerk", arguments)
            assert result.is_error and reason in result.content[0].text
        assert progress == [(1, "greet"), (2, "answering")]

        hanging = asyncio.create_task(client.call_tool("clerk", {"task": "hang"}))
        await asyncio.to_thread(written, folder / "begun")
        hanging.cancel()
        await asyncio.to_thread(written, folder / "ended")
    for name in ("begun", "ended"):
        (folder / name).unlink()


async def test_a_paused_run_is_an_error_with_the_command_that_finishes_it(folder, url):
    async with Client(url) as client:
        result = await client.call_tool("clerk", {"task": "pay"})
    text = result.content[0].text
    assert result.is_error and "paused" in text and not (folder / "paid").exists()
    program, *arguments = shlex.split(text.splitlines()[-1])
    assert program == "ai-sdk"
    subprocess.run([AI_SDK, *arguments], cwd=folder, check=True, stdin=subprocess.DEVNULL)
    assert (folder / "paid").exists()


def test_stdout_carries_only_the_protocol(folder):
    greet = {"name": "clerk", "arguments": {"task": "greet"}}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(SERVE, cwd=folder, encoding="utf-8", **pipes) as process:
        for message in (HELLO, {**HELLO, "id": 2, "method": "tools/call", "params": greet}):
            print(json.dumps(message), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline())
        rest, errors = process.communicate()
    assert reply["result"]["content"][0]["text"] == "Héllo"
    assert (rest, errors.count("noise"), process.returncode) == ("", 4, 0)


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Host": "other.example"}, 421), ({"Origin": "http://other.example"}, 403)],
)
def test_http_is_on_loopback_and_checks_host_and_origin(url, headers, status):
    assert url.startswith("http://127.0.0.1:")
    headers = {"Accept": "application/json, text/event-stream", **headers}
    assert httpx2.post(url, json=HELLO, headers=headers, trust_env=False).status_code == status


def test_a_taken_port_gets_one_sentence(folder, url):
    command = [*SERVE, "--port", str(httpx2.URL(url).port)]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 2 and "pass another --host or --port" in result.stderr
    assert "Traceback" not in result.stderr
