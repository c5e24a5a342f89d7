import logging
import re
import subprocess
import sys

import pytest
import structlog
from structlog.testing import LogCapture

from ai_sdk import (
    AgentBuilder,
    AgentError,
    ConfigurationError,
    Decision,
    InMemoryStateStore,
    ReactAgentBuilder,
)
from ai_sdk.testing import ScriptedModel
from tests.viewer.agents import builder, eventful

call = ScriptedModel.call


@pytest.fixture
def log():
    capture = LogCapture()
    capture.logger = structlog.wrap_logger(structlog.ReturnLogger(), processors=[capture])
    return capture


def look_up(query: str) -> str:
    """Look something up."""
    raise ValueError(f"no luck with {query}")


def private_run(logger, **options):
    """A run in which every kind of text says PRIVATE."""
    verdict = '{"quality": "invalid", "score": 0.1, "issues": ["PRIVATE issue"]}'
    model = ScriptedModel(
        [call("look_up", query="PRIVATE query"), call("PRIVATE_tool")],
        verdict,
        AgentError("PRIVATE echo from the provider", code="bad_request"),
    )
    agent = (
        ReactAgentBuilder("desk")
        .with_model(model)
        .with_system_prompt("PRIVATE prompt")
        .with_tools(look_up)
        .with_policy(lambda _: Decision.ask("PRIVATE question"))
        .with_state_store(InMemoryStateStore())
        .with_logger(logger, **options)
        .build()
    )
    paused = agent.execute("PRIVATE task")
    with pytest.raises(AgentError):
        agent.resume(paused.session_id, approve=[paused.pending[0].id])
    return agent, paused


def test_events_carry_ids_and_figures_but_no_text(log):
    agent, paused = private_run(log.logger)

    assert "PRIVATE" not in repr(log.entries)
    assert {(it["run_id"], it["agent_id"]) for it in log.entries} == {(paused.id, agent.id)}
    by_name = {it["event"]: it for it in log.entries}
    assert by_name["reflected"]["score"] == 0.1
    assert by_name["model_replied"]["input_tokens"] > 0
    assert by_name["tool_finished"]["log_level"] == "warning"
    end = by_name["run_ended"]
    assert (end["status"], end["error_code"], end["log_level"]) == (
        "failed",
        "bad_request",
        "error",
    )


@pytest.mark.parametrize("text", ["task", "query", "question", "issue", "echo"])
def test_text_is_logged_when_asked_for(log, text):
    private_run(log.logger, include_content=True)
    assert f"PRIVATE {text}" in repr(log.entries)


def test_keys_are_masked_in_content(log):
    key = "sk-" + "a1" * 12
    model = ScriptedModel(call("look_up", query=f"first\n{key}"), "Done.")
    builder = AgentBuilder("desk").with_model(model).with_tools(look_up)
    builder.with_logger(log.logger, include_content=True).build().execute(f"Try {key}")
    assert "Try [redacted]" in repr(log.entries) and key not in repr(log.entries)


def test_a_sub_agent_with_the_same_logger_is_logged_once(log):
    base = AgentBuilder("inner").with_logger(log.logger, include_content=True)
    inner = base.with_model(ScriptedModel("Inner.")).build()
    outer = AgentBuilder("outer").with_logger(log.logger).with_tools(inner.as_tool())
    run = outer.with_model(ScriptedModel(call("inner", task="Go"), "Done.")).build().execute("Go")

    ends = [(it["agent"], it.get("parent_id")) for it in log.entries if it["event"] == "run_ended"]
    assert ends == [("inner", run.id), ("outer", None)]


def test_a_standard_logger_gets_one_line_an_event(caplog):
    builder = AgentBuilder("desk").with_model(ScriptedModel("Two\nlines"))
    with caplog.at_level(logging.INFO, "app"):
        builder.with_logger(logging.getLogger("app"), include_content=True).build().execute("Hi")
    assert caplog.messages[-1].startswith("event='run_ended'")
    assert r"output='Two\nlines'" in caplog.messages[-1]


@pytest.mark.parametrize("setting", ["with_logger", "with_metrics", "with_tracing"])
def test_a_wrong_target_is_refused(setting):
    with pytest.raises(ConfigurationError, match=setting):
        getattr(AgentBuilder("desk").with_model(ScriptedModel()), setting)("stdout").build()


def test_nothing_is_printed_loaded_or_configured_unless_asked():
    program = """
import logging, sys
from ai_sdk import AgentBuilder
from ai_sdk.testing import ScriptedModel
builder = AgentBuilder("desk").with_model(ScriptedModel("One.", "Two."))
builder.build().execute("Hi")
assert not {"structlog", "prometheus_client", "opentelemetry"} & set(sys.modules)
print("asked")
builder.with_logger().build().execute("Hi")
import structlog
assert not structlog.is_configured() and not logging.root.handlers
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr == ""
    assert done.stdout.startswith("asked\n") and "run_ended" in done.stdout


@pytest.mark.parametrize("include_content", [False, True])
async def test_what_checks_people_and_other_agents_add_is_logged(log, include_content):
    base = builder(InMemoryStateStore()).with_logger(log.logger, include_content=include_content)
    async for _ in eventful(base):
        pass
    by_name = {entry["event"]: entry for entry in log.entries}
    assert by_name["handed_off"]["to_agent"] == "clerk"
    assert by_name["approval_decided"]["is_edited"]
    assert ("text" in by_name["message_received"]) == include_content
    assert any(entry.get("outcome") == "held" for entry in log.entries)
    assert any(entry.get("doubt_codes") == ["unknown_identifier"] for entry in log.entries)
    assert bool(re.search("PRIVATE|AC-99812", repr(log.entries))) == include_content
