"""What a user is told whose cluster is not set up yet. None of this needs a server."""

import socket

import pytest

from ai_sdk import AgentBuilder, AgentError, ConfigurationError, InMemoryStateStore, JsonlStateStore
from ai_sdk.cluster import ClusterClient
from ai_sdk.cluster.services import Temporal
from ai_sdk.testing import ScriptedModel
from tests.support.command import ai_sdk  # noqa: F401

BUILDER = AgentBuilder("clerk").with_model(ScriptedModel())
APP = """
from ai_sdk import AgentBuilder, JsonlStateStore
from ai_sdk.testing import ScriptedModel
bare = AgentBuilder("clerk").with_model(ScriptedModel())
agent = bare.with_state_store(JsonlStateStore("state"))
"""


@pytest.fixture
def nowhere():
    """A port of ours on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


@pytest.mark.parametrize(
    ("agent", "options", "message"),
    [
        (BUILDER, {}, "built agent"),
        (BUILDER.build(), {}, "PostgresStateStore"),
        (BUILDER.with_state_store(InMemoryStateStore()).build(), {}, "PostgresStateStore"),
        (BUILDER.build(), {"heartbeat": 0}, "heartbeat is 1 to"),
    ],
)
def test_a_client_refuses_what_cannot_work(agent, options, message):
    with pytest.raises(ConfigurationError, match=message):
        ClusterClient(agent, **options)


def test_without_temporal_a_submit_fails_and_leaves_no_session(tmp_path, nowhere):
    agent = BUILDER.with_state_store(JsonlStateStore(tmp_path)).build()
    with pytest.raises(AgentError, match=f"Cannot reach Temporal at {nowhere}") as caught:
        ClusterClient(agent, nowhere).submit("Count.")
    assert (caught.value.retryable, agent.state_store.list_sessions()) == (True, [])


@pytest.mark.parametrize(
    ("references", "message"),
    [
        (["app:agent"], "Cannot reach Temporal"),
        (["app:bare"], "needs a store that workers and clients share"),
        (["app:agent", "app:agent"], "a name of its own"),
    ],
)
def test_a_worker_that_cannot_start_says_why(ai_sdk, tmp_path, nowhere, references, message):  # noqa: F811
    (tmp_path / "app.py").write_text(APP)
    result = ai_sdk("worker", *references, "--address", nowhere)
    assert result.code != 0
    assert message in result.err


def test_a_service_that_cannot_start_says_why(tmp_path, monkeypatch):
    taken = socket.create_server(("127.0.0.1", 0))
    with taken, pytest.raises(ConfigurationError, match="--temporal-port"):
        Temporal(tmp_path, taken.getsockname()[1]).start()
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigurationError, match="`temporal` is not on the PATH"):
        Temporal(tmp_path).start()
    (tmp_path / "temporal").rmdir()
    (tmp_path / "temporal").write_text("#!/bin/sh\necho The disk is full.\n")
    (tmp_path / "temporal").chmod(0o700)
    with pytest.raises(AgentError, match="ends with: The disk is full"):
        Temporal(tmp_path / "data").start()
