"""Reads what an AG-UI request asks for: a new task, or answers to a paused run.

The session's log is the conversation. Of the client's copy, only what is new is believed.
"""

import base64
from collections.abc import AsyncGenerator, Sequence
from itertools import takewhile
from typing import Any

from ag_ui import core as ui

from ai_sdk.agents import Agent
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event
from ai_sdk.core.messages import Message
from ai_sdk.core.state import RunState
from ai_sdk.runtime.inbox import Inbox
from ai_sdk.serve.ag_ui_output import shown_id
from ai_sdk.tools import Tool


def events_for(
    agent: Agent[Any],
    asked: ui.RunAgentInput,
    session_id: str,
    latest: RunState | None,
    **options: Any,
) -> AsyncGenerator[Event, None]:
    agent = _with_tools(agent, asked.tools or ())
    said = _unheard(asked, latest)
    text = "\n\n".join(_text(message.content) for message in said)
    attachments = [attachment for message in said for attachment in _attachments(message.content)]
    answers = _answers(asked, latest)
    if latest and (not said or (answers and not latest.is_finished and not attachments)):
        inbox = Inbox()
        if said:
            inbox.send(text)
        return agent.astream_resume(session_id, inbox=inbox, **answers, **options)
    if not said:
        raise ConfigurationError("The thread is new, so its last message must be the user's.")
    if latest and not answers and any(item.kind == "approval" for item in latest.pending()):
        raise ConfigurationError("The thread waits for approval: answer its interrupts in resume.")
    history = _context(asked, latest) if latest else _earlier(asked, len(said)) + _context(asked)
    return agent.astream(
        text, session_id=session_id, history=history, attachments=attachments, **options
    )


def _with_tools(agent: Agent[Any], offered: Sequence[ui.Tool]) -> Agent[Any]:
    """The front end's tools are external ones. None can take the place of the agent's own."""
    if not offered:
        return agent
    no_arguments = {"type": "object", "properties": {}}
    tools: list[Tool[..., Any]] = [
        Tool(tool.name, tool.description or tool.name, None, None, tool.parameters or no_arguments)
        for tool in offered
    ]
    return agent.to_builder().with_tools(*tools).build()


def _unheard(asked: ui.RunAgentInput, latest: RunState | None) -> list[ui.UserMessage]:
    """The user's last messages, less those that a run which left no reply has had already."""
    said: list[ui.UserMessage] = []
    heard = {latest.started.task, *(each.text for each in latest.received)} if latest else set()
    for message in reversed(asked.messages):
        if message.role in ("assistant", "tool"):
            break
        if isinstance(message, ui.UserMessage):
            said.append(message)
    new = list(takewhile(lambda message: _text(message.content).strip() not in heard, said))
    asks_again = not new and latest is not None and latest.is_finished and not asked.resume
    return said[:1] if asks_again else new[::-1]


def _answers(asked: ui.RunAgentInput, latest: RunState | None) -> dict[str, Any]:
    """The options of `resume`, from the answered interrupts and the front end's tool results."""
    if asked.resume and latest is None:
        raise ConfigurationError("The thread is unknown, so it has no interrupt to answer.")
    answers: dict[str, dict[str, Any]] = {"approve": {}, "deny": {}, "results": {}}
    for entry in asked.resume or ():
        payload = {"approved": False} if entry.status == "cancelled" else entry.payload
        if not (isinstance(payload, dict) and isinstance(payload.get("approved"), bool)):
            raise ConfigurationError('Answer an interrupt with {"approved": true} or false.')
        if payload["approved"]:
            answers["approve"][entry.interrupt_id] = payload.get("editedArgs")
        else:
            answers["deny"][entry.interrupt_id] = payload.get("reason")
    results = {m.tool_call_id: m for m in asked.messages if isinstance(m, ui.ToolMessage)}
    for item in latest.pending() if latest else ():
        if item.kind == "result" and (result := results.get(shown_id(item))):
            if result.error:
                answers["deny"][item.id] = f"The tool failed: {result.error}"
            else:
                answers["results"][item.id] = _text(result.content)
    return {option: given for option, given in answers.items() if given}


def _earlier(asked: ui.RunAgentInput, new: int) -> list[Message]:
    """What was said before the store knew the thread. A client's tool results prove nothing."""
    spoken = [m for m in asked.messages if isinstance(m, ui.UserMessage | ui.AssistantMessage)]
    return [Message(m.role, text) for m in spoken[:-new] if (text := _text(m.content or ""))]


def _context(asked: ui.RunAgentInput, latest: RunState | None = None) -> list[Message]:
    """What the front end shows, as the user's words: it is no more to be trusted than they are."""
    lines = [f"{entry.description}: {entry.value}" for entry in asked.context or ()]
    while latest and not latest.started.history:
        latest = latest.previous
    message = Message("user", "\n".join(["Context from the application:", *lines]))
    is_known = latest is not None and latest.started.history[-1] == message
    return [message] if lines and not is_known else []


def _text(content: str | Sequence[Any]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.text for part in content if isinstance(part, ui.TextPart))


def _attachments(content: str | Sequence[Any]) -> list[Attachment]:
    parts: Sequence[Any] = () if isinstance(content, str) else content
    return [_attachment(part.source) for part in parts if not isinstance(part, ui.TextPart)]


def _attachment(source: object) -> Attachment:
    if not isinstance(source, ui.DataSource):
        raise ConfigurationError("Send a file's data in the message: no address is fetched.")
    try:
        return Attachment(base64.b64decode(source.value, validate=True), source.mime_type)
    except ValueError:
        raise ConfigurationError("A file's data is not base64.") from None
