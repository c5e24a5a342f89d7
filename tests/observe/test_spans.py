import asyncio
import json

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.trace import SpanKind, StatusCode

from ai_sdk import (
    AgentBuilder,
    AgentError,
    CancelToken,
    Decision,
    InMemoryStateStore,
    LLMManager,
    Model,
    ReactAgentBuilder,
    tool,
)
from ai_sdk.testing import ScriptedModel
from tests.support.chat_server import ChatServer
from tests.viewer.agents import eventful

call = ScriptedModel.call


class Spans(SpanProcessor):
    def __init__(self):
        self.all = []
        self.provider = TracerProvider()
        self.provider.add_span_processor(self)
        self.own = self.provider.get_tracer("app").start_as_current_span

    def on_start(self, span, parent_context=None):
        self.all.append(span)

    def agent(self, name, *turns, builder=AgentBuilder, **options):
        model = ScriptedModel(*turns, name="anthropic/m")
        return builder(name).with_model(model).with_tracing(self.provider, **options)

    def named(self, name):
        return [span for span in self.all if span.name == name]

    def path(self, span):
        parents = [it for it in self.all if span.parent and it.context == span.parent]
        return [*(self.path(parents[0]) if parents else []), span.name]

    def errors(self):
        failed = [it for it in self.all if it.status.status_code is StatusCode.ERROR]
        return {it.name: it.attributes["error.type"] for it in failed}


@pytest.fixture
def spans(caplog):
    spans = Spans()
    yield spans
    assert [it.name for it in spans.all if it.end_time is None] == []
    assert [it for it in caplog.get_records("call") if it.name.startswith("opentelemetry")] == []


def echo(text: str) -> str:
    """Say it again."""
    return text


def test_spans_follow_the_conventions(spans):
    agent = spans.agent("desk", call("echo", text="Hi"), "Done.").with_tools(echo).build()
    run = agent.execute("Go")

    root, chat, used, _ = spans.all
    assert [it.name for it in spans.all[:3]] == ["invoke_agent desk", "chat m", "execute_tool echo"]
    assert [it.kind for it in spans.all[:3]] == [
        SpanKind.INTERNAL,
        SpanKind.CLIENT,
        SpanKind.INTERNAL,
    ]
    assert all(it.parent == root.context for it in spans.all[1:])
    assert root.attributes["gen_ai.agent.id"] == agent.id
    assert root.attributes["gen_ai.conversation.id"] == run.session_id
    assert chat.attributes["gen_ai.provider.name"] == "anthropic"
    assert chat.attributes["gen_ai.response.finish_reasons"] == ("tool_call",)
    assert used.attributes["gen_ai.tool.name"] == "echo"
    tokens = sum(it.attributes.get("gen_ai.usage.input_tokens", 0) for it in spans.all)
    assert tokens == run.usage.input_tokens
    assert spans.errors() == {}


@pytest.mark.parametrize("how", ["execute", "stream", "aexecute", "astream"])
async def test_spans_nest_from_the_application_to_a_sub_agents_tool(spans, how):
    @tool(parallel=True)
    def query(name: str) -> str:
        """Ask a database."""
        with spans.own(f"sql {name}"):
            return "Rows."

    inner = spans.agent("inner", [call("query", name="a"), call("query", name="b")], "Inner.")
    outer = spans.agent("outer", call("inner", task="Go"), "Done.")
    agent = outer.with_tools(inner.with_tools(query).build().as_tool()).build()
    with spans.own("request") as request:
        result = getattr(agent, how)("Go")
        if how == "aexecute":
            await result
        elif how == "astream":
            assert {trace.get_current_span() async for _ in result} == {request}
        elif how == "stream":
            assert {trace.get_current_span() for _ in result} == {request}
        assert trace.get_current_span() is request

    (a,), (b,) = spans.named("sql a"), spans.named("sql b")
    above = ["request", "invoke_agent outer", "execute_tool inner", "invoke_agent inner"]
    assert spans.path(a) == [*above, "execute_tool query", "sql a"]
    assert spans.path(b) == [*above, "execute_tool query", "sql b"]
    assert a.parent != b.parent
    assert len(spans.named("invoke_agent inner")) == 1


async def test_concurrent_runs_keep_their_own_traces(spans):
    agent = spans.agent("desk", *["Done."] * 20).build()
    runs = await asyncio.gather(*(agent.aexecute("Hi") for _ in range(20)))
    pairs = {(it.context.trace_id, it.attributes["ai_sdk.run.id"]) for it in spans.all}
    assert len({trace_id for trace_id, _ in pairs}) == len(pairs) == len(runs)


@pytest.mark.parametrize("include_content", [False, True])
def test_content_appears_only_when_asked_for(spans, include_content):
    calls = [call("echo", text="PRIVATE"), call("PRIVATE_tool")]
    builder = spans.agent("desk", calls, AgentError("PRIVATE"), include_content=include_content)
    with pytest.raises(AgentError):
        builder.with_system_prompt("PRIVATE").with_tools(echo).build().execute("PRIVATE")

    assert ("PRIVATE" in "".join(it.to_json() for it in spans.all)) is include_content
    if include_content:
        sent = json.loads(spans.named("chat m")[1].attributes["gen_ai.input.messages"])
        kinds = [part["type"] for message in sent for part in message["parts"]]
        assert kinds == ["text", *["tool_call"] * 2, *["tool_call_response"] * 2]


def test_a_failed_model_call_marks_its_span_and_the_run(spans):
    with pytest.raises(AgentError):
        spans.agent("desk", AgentError("No.", code="auth")).build().execute("Hi")
    assert spans.errors() == {"chat m": "auth", "invoke_agent desk": "auth"}


def test_a_refused_call_and_its_reflection_have_spans(spans):
    turns = [call("invented"), '{"quality": "good", "score": 0.9}', "Done."]
    builder = spans.agent("desk", *turns, builder=ReactAgentBuilder).with_tools(echo)
    builder.with_confidence_threshold(0).build().execute("Go")

    assert spans.errors() == {"execute_tool unknown": "refused"}
    assert spans.named("chat m")[1].attributes["ai_sdk.reflection.score"] == 0.9


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("how", ["token", "task", "timeout", "handler"])
async def test_every_span_ends_when_a_run_is_cut_short(spans, how, parallel):
    token, hanging = CancelToken(), asyncio.Event()

    @tool(parallel=parallel)
    async def hang() -> str:
        """Never return."""
        hanging.set()
        await asyncio.Event().wait()

    def on_event(event):
        if how == "handler" and event.type == "tool_started" and event.tool == "hang":
            hanging.set()
            raise RuntimeError("Broken.")

    inner = spans.agent("inner", [call("hang"), call("hang")]).with_tools(hang).build()
    agent = spans.agent("outer", call("inner", task="Go")).with_tools(inner.as_tool()).build()
    timeout = 0.5 if how == "timeout" else None
    run = asyncio.create_task(
        agent.aexecute("Go", cancel=token, timeout=timeout, on_event=on_event)
    )
    await hanging.wait()
    if how in ("token", "task"):
        (token if how == "token" else run).cancel()
    await asyncio.gather(run, return_exceptions=True)

    assert {"invoke_agent outer", "invoke_agent inner", "execute_tool hang"} <= set(spans.errors())


def test_a_pause_is_no_error_and_a_resume_has_its_own_span(spans):
    inner = spans.agent("inner", call("echo", text="Hi"), "Inner.").with_tools(echo).build()
    builder = spans.agent("outer", call("inner", task="Go"), "Done.").with_tools(inner.as_tool())
    builder = builder.with_policy(
        lambda it: Decision.ask() if it.tool == "echo" else Decision.allow()
    )
    agent = builder.with_state_store(InMemoryStateStore()).build()
    paused = agent.execute("Go")
    assert all(it.end_time for it in spans.all)
    agent.resume(paused.session_id, approve=[paused.pending[0].id])

    statuses = [it.attributes["ai_sdk.status"] for it in spans.named("invoke_agent outer")]
    assert statuses == ["paused", "completed"]
    above = ["invoke_agent outer", "execute_tool inner", "invoke_agent inner"]
    assert spans.path(spans.named("execute_tool echo")[0])[:-1] == above
    assert spans.errors() == {}


async def test_what_checks_people_and_other_agents_add_is_traced(spans):
    async for _ in eventful(spans.agent("triage").with_state_store(InMemoryStateStore())):
        pass
    events = {event.name: event.attributes for span in spans.all for event in span.events}
    assert {"ai_sdk.message_received", "ai_sdk.handed_off", "ai_sdk.doubt"} <= events.keys()
    assert events["ai_sdk.approval_decided"]["ai_sdk.is_edited"]
    outcomes = [span.attributes["ai_sdk.outcome"] for span in spans.named("execute_tool refund")]
    assert outcomes == ["held", "ok"]
    assert spans.errors() == {"execute_tool refund": "refused"}
    assert not any("PRIVATE" in span.to_json() or "AC-9" in span.to_json() for span in spans.all)


@pytest.mark.parametrize(
    ("name", "provider", "told"),
    [
        ("meta-llama/Llama-4", None, ("openai", "meta-llama/Llama-4")),
        ("openai/gpt-oss-120b", "groq", ("groq", "openai/gpt-oss-120b")),
        ("mistral-medium-latest", "mistral", ("mistral_ai", "mistral-medium-latest")),
    ],
)
@pytest.mark.parametrize("is_fallback", [False, True])
def test_a_span_names_the_provider_that_answered(name, provider, told, is_fallback):
    spans = Spans()
    with ChatServer(["Hi"]) as server:
        model = Model(name, provider=provider, base_url=server.url)
        down = ScriptedModel(AgentError("Down."), name="anthropic/m")
        manager = LLMManager(fallbacks=[model], client="lean")
        builder = AgentBuilder("a").with_llm_manager(manager).with_tracing(spans.provider)
        builder.with_model(down if is_fallback else model).build().execute("Hi")
    attributes = spans.all[-1].attributes
    assert (attributes["gen_ai.provider.name"], attributes["gen_ai.response.model"]) == told
