import base64
import socket

import pytest

from ai_sdk import LLMManager, ReactAgentBuilder
from ai_sdk.llm import route

KEY = "correct-horse-battery-staple"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(route, "FIRST_BACKOFF", 0.001)


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch, request):
    """A client that overlooks a mock's address must fail here, and not try the real service."""

    def resolve(host, *args, **kwargs):
        assert host in ("localhost", "127.0.0.1", b"localhost", b"127.0.0.1"), host
        return real(host, *args, **kwargs)

    real = socket.getaddrinfo
    if request.path.name not in ("test_local.py", "test_templates.py"):  # those download models
        monkeypatch.setattr(socket, "getaddrinfo", resolve)


@pytest.fixture(params=["lean", "litellm"])
def client(request):
    return request.param


@pytest.fixture
def builder_for(client, monkeypatch):
    """Makes a builder that reaches a `ChatServer` through the lean client or through litellm."""

    def make(server, model="openai/gpt-4o", **options):
        if client == "lean":
            options["base_url"] = server.url
        else:
            monkeypatch.setenv("OPENAI_API_BASE", server.url)
        manager = LLMManager(api_key=KEY, client=client, **options)
        return ReactAgentBuilder("tester").with_llm_manager(manager).with_model(model)

    return make


@pytest.fixture(params=["whole", "streamed"])
def run(request):
    """Runs an agent. If streamed, checks that the text not retracted is exactly the answer."""

    def whole(agent, task="Note it down.", **options):
        return agent.execute(task, **options)

    def streamed(agent, task="Note it down.", **options):
        shown = ""
        try:
            for event in agent.stream(task, **options):
                if event.type == "text_delta":
                    shown += event.text
                elif event.type == "text_retracted":
                    assert shown.endswith(event.text)
                    shown = shown.removesuffix(event.text)
        except Exception:
            assert shown == ""
            raise
        assert shown == (event.execution.final_output or "")
        return event.execution

    return whole if request.param == "whole" else streamed


def pytest_collection_modifyitems(items):
    """These are silenced when litellm is loaded, but pytest resets the filters for each test."""
    for item in items:
        item.add_marker(
            pytest.mark.filterwarnings(
                "ignore:.*ReadOnly. qualifier",
                "ignore:Accessing the .model_",
                "ignore:(?s).*`ResponseAPIUsage`",
            )
        )
