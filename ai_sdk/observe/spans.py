"""A run's events as OpenTelemetry spans, named by the GenAI semantic conventions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from opentelemetry import context, trace
from opentelemetry.trace import Span, SpanKind, StatusCode, TracerProvider

from ai_sdk.core import records as r
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, ModelStarted, RunEnded
from ai_sdk.core.messages import Message
from ai_sdk.core.state import RunState
from ai_sdk.observe.common import Targeted, content_text, doubts_in, tool_name

# Where the conventions' name for a provider is not litellm's.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "azure_ai": "azure.ai.inference",
    "bedrock": "aws.bedrock",
    "gemini": "gcp.gemini",
    "mistral": "mistral_ai",
    "ollama_chat": "ollama",
    "vertex_ai": "gcp.vertex_ai",
    "watsonx": "ibm.watsonx.ai",
    "xai": "x_ai",
}
_FINISH_REASONS = {"end": "stop", "refusal": "content_filter", "guardrail": "content_filter"}
_TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read.input_tokens": "cached_tokens",
    "reasoning.output_tokens": "reasoning_tokens",
}
_PROVIDER = "gen_ai.provider.name"
_CALL_ID = "gen_ai.tool.call.id"
_ARGUMENTS = "gen_ai.tool.call.arguments"


class SpanObserver(Targeted):
    def __init__(self, provider: TracerProvider | None, include_content: bool) -> None:
        if not isinstance(provider, TracerProvider | None):
            raise ConfigurationError(
                f"with_tracing takes a TracerProvider, not a {type(provider).__name__}."
            )
        super().__init__(provider)
        self._tracer = trace.get_tracer("ai_sdk", tracer_provider=provider)
        self._include_content = include_content
        self._runs: WeakKeyDictionary[RunState, _RunSpans] = WeakKeyDictionary()

    def __call__(self, event: Event, run: RunState) -> None:
        if isinstance(event, r.RunStarted | r.RunResumed):
            self._runs[run] = _RunSpans(self._tracer, self._include_content, run)
        elif spans := self._runs.get(run):
            spans.hear(event, run)
            if isinstance(event, RunEnded):
                del self._runs[run]


class _RunSpans:
    """The open spans of one run.

    The innermost is made current, so that a tool's, an HTTP client's or a sub-agent's spans nest
    under it. An outer context is attached again rather than the inner one detached, because a
    cancelled call ends in another task than it began in, where its token is void.
    """

    def __init__(self, tracer: trace.Tracer, include_content: bool, run: RunState) -> None:
        self._tracer = tracer
        self._include_content = include_content
        self._models: list[Span] = []  # more than one while parallel calls are judged
        self._tools: dict[str, Span] = {}
        self._providers: dict[str, str] = {}
        self._outside = self._inside = context.get_current()
        self._shared = {"gen_ai.conversation.id": run.session_id, "ai_sdk.run.id": run.id}
        name = run.started.agent_name
        attributes = {"gen_ai.agent.id": run.started.agent_id, "gen_ai.agent.name": name}
        self._agent = self._begin("invoke_agent", name, attributes)
        self._inside = context.get_current()
        task = Message("user", run.started.task)
        self._content(self._agent, "gen_ai.input.messages", _messages([task]))

    def hear(self, event: Event, run: RunState) -> None:
        for name, facts, text in _span_events(event):
            content = {"ai_sdk.text": content_text(text)} if text and self._include_content else {}
            self._agent.add_event(f"ai_sdk.{name}", facts | content)
        match event:
            case ModelStarted():
                self._begin_model(event, run)
            case r.ModelReplied() | r.Reflected() | r.Compacted() if event.usage.model_calls:
                self._end_model(event)
            case r.Compacted() | r.PromptSet() | r.Warned():  # the loop goes on after a failed call
                if self._models:
                    self._end(self._models.pop(0), "model_error")
            case r.ToolStarted():
                self._begin_tool(event.call_id, event.tool)
                self._content(self._tools[event.call_id], _ARGUMENTS, event.arguments)
            case r.ToolFinished():
                self._end_tool(event, run)
            case RunEnded():
                self._end_run(event, run)

    def _begin(
        self, operation: str, subject: str, own: dict[str, Any], kind: SpanKind = SpanKind.INTERNAL
    ) -> Span:
        attributes = {"gen_ai.operation.name": operation, **self._shared, **own}
        span = self._tracer.start_span(f"{operation} {subject}", self._inside, kind, attributes)
        context.attach(trace.set_span_in_context(span, self._inside))
        return span

    def _end(self, span: Span, error: str | None = None, description: str | None = None) -> None:
        if error:
            span.set_attribute("error.type", error)
            told = content_text(description) if description and self._include_content else None
            span.set_status(StatusCode.ERROR, told)
        span.end()
        context.attach(self._inside)

    def _content(self, span: Span, name: str, value: Any) -> None:
        if self._include_content:
            span.set_attribute(name, content_text(value))

    def _begin_model(self, event: ModelStarted, run: RunState) -> None:
        if event.purpose != "reflection":
            self._abandon_models("model_error")
        self._providers |= event.providers
        provider = event.providers[event.model]
        model = event.model.removeprefix(f"{provider}/")
        attributes = {_PROVIDER: _PROVIDERS.get(provider, provider), "gen_ai.request.model": model}
        if event.purpose == "step":
            self._agent.set_attributes(attributes)
        own = {**attributes, "ai_sdk.step": event.step, "ai_sdk.purpose": event.purpose}
        kind = SpanKind.INTERNAL if provider == "local" else SpanKind.CLIENT
        span = self._begin("chat", model, own, kind)
        self._models.append(span)
        if self._include_content and event.purpose == "step":
            seen = run.conversation
            self._content(span, "gen_ai.input.messages", _messages(seen.messages))
            if seen.prompt and seen.prompt.system:
                system = [{"type": "text", "content": seen.prompt.system}]
                self._content(span, "gen_ai.system_instructions", system)

    def _end_model(self, call: r.ModelCall) -> None:
        if not self._models:
            return
        span = self._models.pop(0)
        provider = self._providers.get(call.model, "")  # a fallback may have answered
        if provider:
            span.set_attribute(_PROVIDER, _PROVIDERS.get(provider, provider))
        span.set_attribute("gen_ai.response.model", call.model.removeprefix(f"{provider}/"))
        for name, field in _TOKENS.items():
            span.set_attribute(f"gen_ai.usage.{name}", getattr(call.usage, field))
        if isinstance(call, r.ModelReplied):
            reason = _FINISH_REASONS.get(call.stop_reason, call.stop_reason)
            reason = "tool_call" if call.actions else reason
            span.set_attribute("gen_ai.response.finish_reasons", [reason])
            reply = _messages([call.message], finish_reason=reason)
            self._content(span, "gen_ai.output.messages", reply)
            if call.provider_results:
                self._content(span, "ai_sdk.provider_results", call.provider_results)
        elif isinstance(call, r.Reflected):
            span.set_attribute("ai_sdk.reflection.trigger", call.reflection.trigger)
            span.set_attribute("ai_sdk.reflection.score", call.reflection.score)
            if call.call_id:
                span.set_attribute(_CALL_ID, call.call_id)
        self._end(span)

    def _abandon_models(self, error: str) -> None:
        while self._models:
            self._end(self._models.pop(), error)

    def _begin_tool(self, call_id: str, name: str) -> None:
        attributes = {
            "gen_ai.tool.name": name,
            "gen_ai.tool.type": "function",
            _CALL_ID: call_id,
        }
        self._tools[call_id] = self._begin("execute_tool", name, attributes)

    def _end_tool(self, result: r.ToolFinished, run: RunState) -> None:
        error = "tool_error"
        if result.call_id not in self._tools:
            self._begin_tool(result.call_id, tool_name(result, run))
            error = "refused"
        span = self._tools.pop(result.call_id)
        if result.outcome:
            span.set_attribute("ai_sdk.outcome", result.outcome)
        self._content(span, "gen_ai.tool.call.result", result.observation)
        self._end(span, error if result.is_error else None, result.observation)

    def _end_run(self, event: RunEnded, run: RunState) -> None:
        execution = event.execution
        status = execution.status.value
        error = None if status in ("completed", "paused") else event.error_code or status
        self._abandon_models(error or status)
        for span in self._tools.values():
            self._end(span, error)
        self._agent.set_attribute("ai_sdk.status", status)
        self._agent.set_attribute("ai_sdk.confidence", execution.confidence)
        if run.ended and run.ended.output is not None:
            answer = _messages([Message("assistant", run.ended.output)], finish_reason="stop")
            self._content(self._agent, "gen_ai.output.messages", answer)
        self._end(self._agent, error, execution.error)
        context.attach(self._outside)


def _span_events(event: Event) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Yield what takes no time, and so is an event on the agent's span: name, facts and text."""
    facts: dict[str, Any]
    match event:
        case r.CallChecked() | r.StepScored() | r.Reflected():
            call = {_CALL_ID: id} if (id := getattr(event, "call_id", None)) else {}
            step = event.reflection.step if isinstance(event, r.Reflected) else event.step
            for doubt in doubts_in(event):
                facts = {"ai_sdk.step": step, "ai_sdk.doubt.code": doubt.code, **call}
                yield "doubt", facts, doubt.reason
        case r.Recalled():
            episodes = [episode.id for episode in event.episodes]
            facts = {"ai_sdk.episodes": episodes, "ai_sdk.has_routine": event.routine is not None}
            yield event.type, facts, ""
        case r.NotesRecalled():
            yield event.type, {"ai_sdk.notes": [note.id for note in event.notes]}, ""
        case r.MessageReceived():
            yield event.type, {}, event.text
        case r.HandedOff():
            yield event.type, {"gen_ai.agent.name": event.agent_name}, ""
        case r.ApprovalRequested():
            facts = {_CALL_ID: event.call_id, "ai_sdk.kind": event.kind}
            yield event.type, facts, event.message
        case r.ApprovalDecided():
            facts = {_CALL_ID: event.call_id, "ai_sdk.approved": event.approved}
            facts["ai_sdk.is_edited"] = event.arguments is not None
            yield event.type, facts, event.reason


def _messages(messages: Iterable[Message], **extra: str) -> list[dict[str, Any]]:
    return [{"role": turn.role, "parts": _parts(turn), **extra} for turn in messages]


def _parts(message: Message) -> list[dict[str, Any]]:
    if message.role == "tool":
        response = {"id": message.tool_call_id, "response": message.content}
        return [{"type": "tool_call_response", **response}]
    text = [{"type": "text", "content": message.content}] if message.content else []
    return text + [
        {"type": "tool_call", "id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_calls
    ]
