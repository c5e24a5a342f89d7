import os
import subprocess
import sys
from collections import Counter

import pytest
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector

from ai_sdk import (
    AgentBuilder,
    AgentError,
    Decision,
    InMemoryStateStore,
    ReactAgentBuilder,
    ToolError,
    Usage,
)
from ai_sdk.core.model import ModelReply
from ai_sdk.testing import ScriptedModel
from tests.viewer.agents import refunding

call = ScriptedModel.call


@pytest.fixture
def registry():
    return CollectorRegistry()


def samples(registry, name):
    found = (sample for metric in registry.collect() for sample in metric.samples)
    return [sample for sample in found if sample.name == f"ai_sdk_{name}"]


def total(registry, name, **labels):
    return sum(it.value for it in samples(registry, name) if labels.items() <= it.labels.items())


def fetch(page: int) -> str:
    """Fetch a page."""
    if page < 0:
        raise ToolError("There is no such page.")
    return "Some text."


def test_a_run_is_counted_as_its_execution_tells_it(registry):
    verdict = '{"quality": "good", "score": 0.9}'
    calls = [call("fetch", page=1), call("fetch", page=-1), call("fetch", page="x")]
    model = ScriptedModel(calls, verdict, "Some text.", prices=(2.0, 10.0))
    builder = ReactAgentBuilder("desk").with_model(model).with_tools(fetch)
    run = builder.with_confidence_threshold(0).with_metrics(registry).build().execute("Read")

    assert total(registry, "runs_total") == total(registry, "runs_total", status="completed") == 1
    assert total(registry, "run_iterations_sum") == 2
    assert total(registry, "run_confidence_sum") == run.confidence
    assert total(registry, "run_duration_seconds_sum") == run.duration
    assert total(registry, "tokens_total", direction="input") == run.usage.input_tokens
    assert total(registry, "tokens_total", direction="output") == run.usage.output_tokens
    assert total(registry, "cost_dollars_total") == pytest.approx(run.usage.cost)
    assert total(registry, "model_duration_seconds_count", purpose="step") == 2
    assert total(registry, "model_duration_seconds_count", purpose="reflection") == 1
    assert total(registry, "reflections_total", trigger="error", quality="good") == 1
    assert total(registry, "reflection_score_sum") == 0.9
    assert total(registry, "tool_calls_total", tool="fetch") == 3
    assert total(registry, "tool_errors_total", tool="fetch", kind="failed") == 1
    assert total(registry, "tool_errors_total", tool="fetch", kind="refused") == 1
    assert total(registry, "tool_duration_seconds_count") == 2


def test_doubts_are_counted_by_code_and_held_calls_by_tool(registry):
    clerk = refunding(InMemoryStateStore(), "AC-99812", "AC-20417").with_metrics(registry)
    run = clerk.build().execute("Refund 42 dollars to Ana.")
    counts = {sample.labels["code"]: sample.value for sample in samples(registry, "doubts_total")}
    assert counts == Counter(code for trace in run.traces for code in trace.doubt_codes)
    assert counts["unknown_identifier"] == 1
    assert total(registry, "held_calls_total") == 1
    assert total(registry, "held_calls_total", tool="refund") == 1


def test_cached_and_reasoning_tokens_are_parts_of_the_totals(registry):
    reply = ModelReply("Hi.", usage=Usage(100, 20, 1, cached_tokens=80, reasoning_tokens=15))
    AgentBuilder().with_model(ScriptedModel(reply)).with_metrics(registry).build().execute("Hi")
    names = ("tokens_total", "cached_tokens_total", "reasoning_tokens_total")
    assert [total(registry, name) for name in names] == [120, 80, 15]


def test_an_unreadable_verdict_has_no_score(registry):
    model = ScriptedModel(call("fetch", page=-1), "No idea.", "It is not there.")
    builder = ReactAgentBuilder("desk").with_model(model).with_tools(fetch)
    builder.with_confidence_threshold(0).with_metrics(registry).build().execute("Read")
    assert total(registry, "reflections_total", quality="unreadable") == 1
    assert total(registry, "reflection_score_count") == 0


def test_a_failure_is_counted_and_other_statuses_stand_at_zero(registry):
    builder = AgentBuilder("desk").with_model(ScriptedModel(AgentError("Down.")))
    with pytest.raises(AgentError):
        builder.with_metrics(registry).build().execute("Hi")
    counts = {it.labels["status"]: it.value for it in samples(registry, "runs_total")}
    assert (counts["failed"], counts["completed"]) == (1, 0)


@pytest.mark.parametrize("inner_has_metrics", [True, False])
def test_sub_agents_and_resume_count_nothing_twice(registry, inner_has_metrics):
    inner = AgentBuilder("inner").with_tools(fetch)
    inner = inner.with_model(ScriptedModel(call("fetch", page=1), "Inner."))
    inner = inner.with_metrics(registry) if inner_has_metrics else inner
    outer = (
        AgentBuilder("outer")
        .with_model(ScriptedModel(call("inner", task="Read"), "Done."))
        .with_tools(inner.build().as_tool())
        .with_policy(lambda it: Decision.ask() if it.tool == "fetch" else Decision.allow())
        .with_state_store(InMemoryStateStore())
        .with_metrics(registry)
        .build()
    )
    paused = outer.execute("Go")
    run = outer.resume(paused.session_id, approve=[paused.pending[0].id])
    outer.resume(paused.session_id)

    assert total(registry, "tokens_total") == run.usage.total_tokens
    for agent in ("inner", "outer"):
        assert total(registry, "runs_total", agent=agent, status="paused") == 1
        assert total(registry, "runs_total", agent=agent, status="completed") == 1
        assert total(registry, "run_iterations_sum", agent=agent) == 2
        assert total(registry, "run_confidence_count", agent=agent) == 1
        assert total(registry, "tool_calls_total", agent=agent) == 1


def test_invented_tool_names_share_one_series(registry):
    model = ScriptedModel([call(f"invented_{n}") for n in range(20)], "Done.")
    builder = AgentBuilder("desk").with_model(model).with_tools(fetch)
    builder.with_metrics(registry).build().execute("Go")
    assert total(registry, "tool_errors_total", tool="unknown") == 20
    assert b"invented" not in generate_latest(registry)


async def test_names_made_for_each_request_stop_adding_series(registry):
    sizes = []
    for n in range(260):
        builder = AgentBuilder(f"agent-{n}").with_model(ScriptedModel("Done.", name=f"model-{n}"))
        await builder.with_metrics(registry).build().aexecute("Hi")
        if n in (220, 259):
            sizes.append(sum(len(metric.samples) for metric in registry.collect()))

    assert sizes[0] == sizes[1]
    assert total(registry, "runs_total") == 260
    assert total(registry, "runs_total", agent="other") == 160


def test_worker_processes_add_up_even_after_a_kill(registry, tmp_path):
    worker = """
import os, sys
from ai_sdk import AgentBuilder
from ai_sdk.testing import ScriptedModel
for _ in range(int(sys.argv[1])):
    AgentBuilder("desk").with_model(ScriptedModel("Done.")).with_metrics().build().execute("Hi")
os.kill(os.getpid(), 9)
"""
    env = {**os.environ, "PROMETHEUS_MULTIPROC_DIR": str(tmp_path)}
    workers = [subprocess.Popen([sys.executable, "-c", worker, n], env=env) for n in "235"]
    assert [it.wait() for it in workers] == [-9] * 3

    MultiProcessCollector(registry, path=str(tmp_path))
    assert total(registry, "runs_total", status="completed") == 10
    assert total(registry, "run_iterations_count") == 10
