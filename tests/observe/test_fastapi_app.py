"""examples/fastapi_app.py under uvicorn, over real HTTP."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import httpx
import pytest

from tests.support.chat_server import ChatServer, call, calls, error

model_waits, model_was_left = threading.Event(), threading.Event()


async def turn(body):
    last = body["messages"][-1]
    if "tools" not in body:
        return '{"quality": "good", "score": 0.9}'
    if last["content"] == "Wait":
        model_waits.set()
        try:
            await asyncio.Event().wait()
        finally:
            model_was_left.set()
    if last["content"] == "Fail":
        return error(400, "Internal detail.")
    if last["content"].startswith("Refund "):
        return calls(call("refund", {"order": last["content"].split()[1]}))
    if last["content"].startswith("List"):
        return calls(call("list_orders"))
    return last["content"] if last["role"] == "tool" else "Hello there."


@pytest.fixture(scope="module")
def model():
    with ChatServer(turn) as server:
        yield server


@pytest.fixture(scope="module")
def client(model, tmp_path_factory):
    settings = {
        "API_TOKENS": '{"token-alice": "alice", "token-bob": "bob"}',
        "OPENAI_MODEL": "mock",
        "OPENAI_BASE_URL": model.url,
        "OPENAI_API_KEY": "none",
        "PYTHONPATH": str(Path(__file__).parents[2]),
    }
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, url = listener.fileno(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        command = [sys.executable, "-m", "uvicorn", "examples.fastapi_app:app", "--fd", str(fd)]
        folder = tmp_path_factory.mktemp("app")
        server = subprocess.Popen(command, cwd=folder, env=os.environ | settings, pass_fds=[fd])
    with server, httpx.Client(base_url=url, timeout=120, trust_env=False) as client:
        yield client
        server.kill()


def as_user(user):
    return {"Authorization": f"Bearer token-{user}"}


def say(client, user, chat, text):
    return client.post(f"/chats/{chat}/messages", json={"text": text}, headers=as_user(user))


def decide(client, user, chat, id, approve):
    path = f"/chats/{chat}/approvals/{id}"
    return client.post(path, json={"approve": approve}, headers=as_user(user))


def events(response):
    lines = response.raise_for_status().text.splitlines()
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]


def test_an_answer_is_streamed_and_counted(client):
    *pieces, end = events(say(client, "alice", "greeting", "Hi"))
    assert len(pieces) > 1 and "".join(it["text"] for it in pieces) == "Hello there."
    assert end == {"status": "completed", "final_output": "Hello there.", "pending": []}
    assert 'ai_sdk_runs_total{agent="support",status="completed"}' in client.get("/metrics").text


def test_strangers_and_empty_messages_are_refused(client):
    assert say(client, "nobody", "a", "Hi").status_code == 401
    assert client.post("/chats/a/messages", json={"text": "Hi"}).status_code == 401
    assert say(client, "alice", "a", "").status_code == 422


def test_users_share_no_session_memory_or_orders(client, model):
    events(say(client, "alice", "same", 'List my orders of "marmalade"'))
    events(say(client, "alice", "other", 'List my orders of "tea"'))
    assert "marmalade" in json.dumps(model.requests[-1])  # recalled

    bobs = events(say(client, "bob", "same", 'List my orders of "tea"'))
    assert "B-52" in bobs[-1]["final_output"]
    seen = json.dumps(model.requests[-1])
    assert "marmalade" not in seen and "A-17" not in seen


def test_only_its_owner_decides_an_approval_and_only_once(client):
    (approval,) = events(say(client, "alice", "refund", "Refund A-17"))[-1]["pending"]
    assert approval["arguments"] == {"order": "A-17"}

    assert decide(client, "bob", "refund", approval["id"], True).status_code == 409
    approved = decide(client, "alice", "refund", approval["id"], True)
    assert events(approved)[-1]["final_output"] == "Refunded A-17."
    assert "tool_started" not in decide(client, "alice", "refund", approval["id"], True).text


def test_a_denied_call_does_not_run(client):
    (approval,) = events(say(client, "bob", "refund", "Refund B-52"))[-1]["pending"]
    denied = decide(client, "bob", "refund", approval["id"], False)
    assert "run_ended" in denied.text and "tool_started" not in denied.text


def test_a_failure_ends_the_stream_without_its_details(client):
    response = say(client, "alice", "failing", "Fail")
    assert events(response)[-1]["status"] == "failed" and "Internal" not in response.text


def test_a_client_that_leaves_cancels_its_run(client):
    request = {"json": {"text": "Wait"}, "headers": as_user("alice")}
    with client.stream("POST", "/chats/slow/messages", **request):
        assert model_waits.wait(60)
        assert say(client, "alice", "slow", "Hi").json() == {"detail": "session_busy"}
    assert model_was_left.wait(30)

    deadline = time.monotonic() + 30
    while (response := say(client, "alice", "slow", "Hi")).status_code == 409:
        assert time.monotonic() < deadline
    assert events(response)[-1]["status"] == "completed"
    assert 'status="cancelled"} 1.0' in client.get("/metrics").text
