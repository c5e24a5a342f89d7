"""Turns a run's events into AG-UI's."""

from collections.abc import Iterable, Iterator
from typing import Any

from ag_ui import core as ui
from pydantic_core import to_json

from ai_sdk.agents import Agent
from ai_sdk.core import events as e
from ai_sdk.core import records as r
from ai_sdk.core.execution import Approval, Execution, ExecutionStatus
from ai_sdk.core.ids import new_id
from ai_sdk.core.state import RunState
from ai_sdk.serve.ag_ui_input import ChatRequest, shown_id

_Event = ui.BaseEvent | dict[str, Any]
_Events = Iterator[_Event]
_DECISION = {
    "type": "object",
    "properties": {
        "approved": {"type": "boolean"},
        "editedArgs": {"type": "object", "description": "All the arguments to run with."},
        "reason": {"type": "string", "description": "Why not; the model is told."},
    },
    "required": ["approved"],
}


class Screen:
    """Translates one request's events, and keeps a copy of what the front end shows.

    It needs that copy because AG-UI takes text back only by sending all other messages again.
    """

    def __init__(self, asked: ChatRequest, agent: Agent[Any]) -> None:
        self._asked = asked
        self._ids: dict[str, Any] = {
            "thread_id": asked.input.thread_id,
            "run_id": asked.input.run_id,
        }
        self._external = {name for name, tool in agent.tools.items() if tool.is_external}
        self._external.update(tool.name for tool in asked.input.tools or ())
        self._earlier = len(asked.raw)  # how many of the client's messages precede the run's
        self._messages: list[ui.Message] = []  # the run's
        self._shown: set[str] = set()  # its calls
        self._requests: dict[str, r.ApprovalRequested] = {}
        self._proposed: dict[str, dict[str, Any]] = {}  # the arguments of this step's calls
        self._reply: ui.AssistantMessage | None = None  # this step's
        self._is_writing = False
        self._thinking: str | None = None
        self._execution: Execution[Any] | None = None
        self._backlog: list[_Event] = [
            ui.RunStartedEvent(**self._ids, protocol_version=ui.PROTOCOL_VERSION)
        ]

    def catch_up(self, run: RunState) -> None:
        """Queue what the client lacks of a run that an earlier request began."""
        self._earlier = self._asked.start_of(run)
        self._messages = self._asked.messages(self._earlier)
        calls = (getattr(message, "tool_calls", None) or () for message in self._messages)
        self._shown = {call.id for group in calls for call in group}
        self._requests = {request.id: request for request in run.pending()}
        remarks = {step.reply.thought for step in run.steps if step.reply.actions}
        match self._messages:
            case [*_, ui.AssistantMessage(tool_calls=None | []) as last]:
                if last.content not in remarks:  # it may have been cut off, so it is sent anew
                    self._reply = last
                    self._backlog += self._retract()
        is_native = run.prompt is not None and run.prompt.protocol == "native"
        for step in run.steps:
            reply, self._reply = step.reply, None
            is_lacking = reply.actions and self._shown.isdisjoint(it.id for it in reply.actions)
            is_said = any(message.content == reply.thought for message in self._messages)
            if is_native and is_lacking and reply.thought and not is_said:
                self._backlog += self._write(reply.thought)
            records: list[e.Event] = [reply, *step.started.values(), *step.results.values()]
            for record in records:
                self._backlog += self._show(record)
        self._reply = None

    def show(self, events: Iterable[e.Event]) -> _Events:
        backlog, self._backlog = self._backlog, []
        yield from backlog
        for event in events:
            yield from self._show(event)

    def _show(self, event: e.Event) -> _Events:
        if isinstance(event, r.ApprovalRequested):
            yield from self._waits(event)
        if event.parent_id:
            return
        if not isinstance(event, e.ThinkingDelta):
            yield from self._stop_thinking()
        match event:
            case e.ModelStarted(purpose="step"):
                self._reply = None
            case e.ThinkingDelta():
                yield from self._think(event.text)
            case e.TextDelta():
                yield from self._write(event.text)
            case e.TextRetracted():
                yield from self._retract()
            case r.ModelReplied():
                self._proposed = {action.id: action.arguments for action in event.actions}
                yield from self._stop_writing()
            case r.ToolStarted():
                yield from self._call(event.call_id, event.tool, event.arguments)
            case e.ToolProgress():
                progress = {"toolCallId": event.call_id, "text": event.text}
                yield ui.CustomEvent(name="tool_progress", value=progress)
            case r.ToolFinished():
                yield from self._result(event)
            case e.RunEnded():
                self._execution = event.execution

    def ended(self) -> _Events:
        execution = self._execution
        assert execution is not None
        if execution.status is ExecutionStatus.COMPLETED:
            yield from self._completed(execution)
        elif execution.status is ExecutionStatus.PAUSED:
            yield from self._paused(execution)
        elif execution.status is ExecutionStatus.FAILED:  # an old run's, whose text is not shown
            yield from self.failed(execution.status, "The run failed.")
        else:
            yield from self.failed(execution.status, execution.error or execution.status)

    def failed(self, code: str, message: str) -> _Events:
        yield from self._stop_thinking()
        if self._reply and not self._reply.tool_calls:
            yield from self._retract()
        yield ui.RunErrorEvent(code=code, message=message)

    def _completed(self, execution: Execution[Any]) -> _Events:
        output = execution.model_dump(mode="json", include={"final_output"})["final_output"]
        text = output if isinstance(output, str) else to_json(output).decode()
        last = self._messages[-1] if self._messages else None
        is_shown = isinstance(last, ui.AssistantMessage) and last.content and not last.tool_calls
        if text and not is_shown:  # a tool's result ended the run, or the client lost the answer
            self._reply = None
            yield from self._write(text)
        yield from self._stop_writing()
        yield ui.RunFinishedEvent(
            **self._ids, result=output, outcome=ui.RunFinishedSuccessOutcome()
        )

    def _paused(self, execution: Execution[Any]) -> _Events:
        """End with the interrupts. A run that waits only for the front end's tools is a success."""
        requests = [self._requests[item.id] for item in execution.pending]
        for request in requests:
            yield from self._waits(request)  # for a client that has lost them
        yield self._snapshot()
        outcome: ui.RunFinishedInterruptOutcome | ui.RunFinishedSuccessOutcome
        if approvals := [item for item in execution.pending if item.kind == "approval"]:
            interrupts = list(map(self._interrupt, approvals))
            outcome = ui.RunFinishedInterruptOutcome(interrupts=interrupts)
        else:
            calls = list(map(shown_id, requests))
            outcome = ui.RunFinishedSuccessOutcome(pending_tool_call_ids=calls)
        yield ui.RunFinishedEvent(**self._ids, outcome=outcome)

    def _interrupt(self, item: Approval) -> ui.Interrupt:
        call_id = shown_id(self._requests[item.id])
        is_shown = call_id in self._shown
        return ui.Interrupt(
            id=item.id,
            reason="tool_call" if is_shown else "confirmation",
            tool_call_id=call_id if is_shown else None,
            message=item.message or f"Allow {item.tool}?",
            response_schema=_DECISION,
            metadata={"tool": item.tool, "arguments": item.arguments},
        )

    def _waits(self, request: r.ApprovalRequested) -> _Events:
        """Show a waiting call, but not an unapproved one of the front end's, which it would run."""
        self._requests[request.id] = request
        if request.kind == "result" or not (request.tool in self._external or request.parent_id):
            yield from self._call(shown_id(request), request.tool, request.arguments)

    def _call(self, id: str, tool: str, arguments: dict[str, Any]) -> _Events:
        if id in self._shown:
            return
        self._shown.add(id)
        reply, text = self._current_reply(), to_json(arguments).decode()
        call = ui.ToolCall(id=id, function=ui.FunctionCall(name=tool, arguments=text))
        reply.tool_calls = [*(reply.tool_calls or ()), call]
        yield ui.ToolCallStartEvent(
            tool_call_id=id, tool_call_name=tool, parent_message_id=reply.id
        )
        yield ui.ToolCallArgsEvent(tool_call_id=id, delta=text)
        yield ui.ToolCallEndEvent(tool_call_id=id)

    def _result(self, result: r.ToolFinished) -> _Events:
        id = result.call_id
        if result.tool not in self._external and id in self._proposed:  # also one that was refused
            yield from self._call(id, result.tool, self._proposed[id])
        given = next((m for m in self._messages if getattr(m, "tool_call_id", None) == id), None)
        if given and result.tool not in self._external and given.content != result.observation:
            self._messages.remove(given)  # CopilotKit puts the user's decision in a result's place
            given = None
            yield self._snapshot()
        if id in self._shown and not given:
            message = ui.ToolMessage(id=new_id(), tool_call_id=id, content=result.observation)
            self._messages.append(message)
            yield ui.ToolCallResultEvent(
                message_id=message.id, tool_call_id=id, content=message.content, role="tool"
            )

    def _current_reply(self) -> ui.AssistantMessage:
        if self._reply is None:
            self._reply = ui.AssistantMessage(id=new_id())
            self._messages.append(self._reply)
        return self._reply

    def _write(self, text: str) -> _Events:
        reply = self._current_reply()
        if not self._is_writing:
            self._is_writing = True
            yield ui.TextMessageStartEvent(message_id=reply.id, role="assistant")
        reply.content = (reply.content or "") + text
        yield ui.TextMessageContentEvent(message_id=reply.id, delta=text)

    def _stop_writing(self) -> _Events:
        if self._is_writing and self._reply:
            self._is_writing = False
            yield ui.TextMessageEndEvent(message_id=self._reply.id)

    def _retract(self) -> _Events:
        yield from self._stop_writing()
        if self._reply:
            self._messages.remove(self._reply)
            self._reply = None
            yield self._snapshot()

    def _snapshot(self) -> _Event:
        """The client keeps its reasoning and activity messages only if the snapshot has none."""
        own = [message.model_dump(mode="json", by_alias=True) for message in self._messages]
        every = (*self._asked.raw[: self._earlier], *own)
        shown = [message for message in every if message["role"] not in ("reasoning", "activity")]
        return {"type": ui.EventType.MESSAGES_SNAPSHOT, "messages": shown}

    def _think(self, text: str) -> _Events:
        if self._thinking is None:
            self._thinking = new_id()
            yield ui.ReasoningStartEvent(message_id=self._thinking)
            yield ui.ReasoningMessageStartEvent(message_id=self._thinking)
        yield ui.ReasoningMessageContentEvent(message_id=self._thinking, delta=text)

    def _stop_thinking(self) -> _Events:
        if self._thinking:
            id, self._thinking = self._thinking, None
            yield ui.ReasoningMessageEndEvent(message_id=id)
            yield ui.ReasoningEndEvent(message_id=id)
