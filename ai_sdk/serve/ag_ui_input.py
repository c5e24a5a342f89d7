"""Reads an AG-UI request, and finds where its conversation meets the session's.

The session's log is the conversation. Of the client's copy, only what is new is believed.
"""

import base64
import contextlib
import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ag_ui import core as ui
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from ai_sdk.agents.options import ResumeOptions
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import Message
from ai_sdk.core.records import ApprovalRequested, ChatCursor
from ai_sdk.core.state import RunState
from ai_sdk.tools import Tool

_MESSAGES: TypeAdapter[list[ui.Message]] = TypeAdapter(list[ui.Message])


class ChatRequest:
    """The body of an AG-UI request. An invalid one raises `ValueError`.

    A client sends the whole conversation each time, so a message is validated only when used.
    """

    def __init__(self, body: bytes) -> None:
        match data := from_json(body, allow_inf_nan=False):
            case {"messages": list(messages)}:
                data["messages"] = []
        self.input = ui.RunAgentInput.model_validate(data)
        self.raw: list[dict[str, Any]] = messages
        try:
            self._positions = [n for n, message in enumerate(messages) if message["role"] == "user"]
            self._said = [_gist(messages[n]) for n in self._positions]
        except (KeyError, TypeError, AttributeError):
            raise ValueError("each message needs an id, a role and its content") from None

    def messages(self, start: int) -> list[ui.Message]:
        return _MESSAGES.validate_python(self.raw[start:])

    def start_of(self, run: RunState) -> int:
        """The position at which the client shows what this run did."""
        return self._after(run.started.cursor.last_id) if run.started.cursor else 0

    def _after(self, message_id: str) -> int:
        """The position after the user's message with this id, or 0 if there is none."""
        found = (n for n in reversed(self._positions) if str(self.raw[n]["id"]) == message_id)
        return next(found, -1) + 1

    def cursor(self) -> ChatCursor:
        """What a run keeps of this request, to know it again."""
        first, last, context = self._said[0][0], self._said[-1][0], _digest(self.context())
        return ChatCursor(len(self._said), _digest(self._said), first, last, context)

    def cursor_like(self, run: RunState) -> ChatCursor | None:
        """The run's own cursor, with this request's context."""
        cursors = cursors_of(run)
        return replace(cursors[-1], context=_digest(self.context())) if cursors else None

    def repeats(self, cursor: ChatCursor) -> bool:
        """Whether it begins with the user's messages of that earlier request, unchanged."""
        said = self._said[: cursor.count]
        is_possible = len(said) == cursor.count and said[-1][0] == cursor.last_id
        return is_possible and _digest(said) == cursor.digest

    def begins_like(self, run: RunState) -> bool:
        """Whether its first user message has the same id as that of the run's request."""
        return any(id == each.first_id for id, _ in self._said[:1] for each in cursors_of(run))

    def place_after(self, latest: RunState) -> int | None:
        """Where the new messages begin, if the request simply follows the latest run."""
        cursor = next(reversed(cursors_of(latest)), None)
        return self._positions[cursor.count - 1] + 1 if cursor and self.repeats(cursor) else None

    def place_in(self, runs: Sequence[RunState]) -> tuple[RunState | None, int]:
        """The run that the request repeats or follows, and where its new messages begin."""
        found: tuple[RunState, int] | None = None
        for run in runs:
            cursors = cursors_of(run)
            for cursor in filter(self.repeats, cursors):
                end = self._positions[cursor.count - 1] + 1
                is_usable = cursor.count == len(self._said) or cursor.digest == cursors[-1].digest
                if is_usable and (found is None or end >= found[1]):
                    found = run, end
            if found and not cursors and run.previous is found[0] and self.has_news(found[1]):
                found = run, found[1]  # the application took a turn of its own
        if found:
            return found
        if edited := next(filter(self.begins_like, runs), None):
            return edited.previous, 0
        return (runs[-1], self._place_in_excerpt(runs[-1])) if runs else (None, 0)

    def _place_in_excerpt(self, latest: RunState) -> int:
        """Where the new messages begin, for a client that sends only its last few."""
        if (cursors := cursors_of(latest)) and (position := self._after(cursors[-1].last_id)):
            return position
        position = len(self.raw)
        while position and self.raw[position - 1]["role"] not in ("assistant", "tool"):
            position -= 1
        is_old_retry = not cursors and not latest.is_finished and bool(self._said)
        return len(self.raw) if is_old_retry and self._said[-1][1] == latest.own_task else position

    def has_news(self, start: int) -> bool:
        return any(position >= start for position in self._positions[-1:])

    def news(self, start: int) -> tuple[list[Message], str, list[Attachment]]:
        """The earlier text that the log lacks, then the user's last words and their files.

        A client's system and tool messages prove nothing, and are left out.
        """
        if start:  # what stands before the user's next message is a known run's
            start = self._positions[bisect_left(self._positions, start)]
        messages = self.messages(start)[: self._positions[-1] + 1 - start]
        earlier = [m for m in messages if isinstance(m, ui.UserMessage | ui.AssistantMessage)]
        said: list[ui.UserMessage] = []
        while earlier and isinstance(last := earlier[-1], ui.UserMessage):
            said.insert(0, last)
            earlier.pop()
        files: list[Attachment] = []
        for message in said[:-1]:  # one that was refused must not fail the thread for good
            with contextlib.suppress(ConfigurationError):
                files += _attachments(message.content)
        history = [Message(m.role, text) for m in earlier if (text := _text(m.content or ""))]
        task = "\n\n".join(_text(message.content) for message in said)
        return history, task, [*files, *_attachments(said[-1].content)]

    def context(self) -> str:
        lines = [f"{entry.description}: {entry.value}" for entry in self.input.context or ()]
        return "\n".join(["Context from the application:", *lines]) if lines else ""

    def changed_context(self, run: RunState | None) -> str:
        """What the front end shows, unless the model was last told the same."""
        told = [cursor.context for cursor in cursors_of(run)[-1:]] if run else []
        return "" if told == [_digest(self.context())] else self.context()

    def tools(self) -> list[Tool[..., Any]]:
        """The front end's own tools, as external ones."""
        return [
            Tool(tool.name, tool.description or tool.name, None, None, tool.parameters or {})
            for tool in self.input.tools or ()
        ]

    def answers(self, run: RunState) -> ResumeOptions:
        """The answered interrupts, and the results of the front end's tools."""
        approve, deny, results = {}, {}, {}
        for entry in self.input.resume or ():
            match {"approved": False} if entry.status == "cancelled" else _parsed(entry.payload):
                case {"approved": True, **rest}:
                    approve[entry.interrupt_id] = rest.get("editedArgs")
                case {"approved": False, **rest}:
                    deny[entry.interrupt_id] = str(rest.get("reason") or "")
                case _:
                    raise ConfigurationError('An interrupt takes {"approved": true} or false.')
        messages = self.messages(self.start_of(run)) if any(run.pending()) else []
        given = {m.tool_call_id: m for m in messages if isinstance(m, ui.ToolMessage)}
        for item in run.pending():
            if item.kind == "result" and (result := given.get(shown_id(item))):
                if result.error:
                    deny[item.id] = f"The tool failed: {result.error}"
                else:
                    results[item.id] = _text(result.content)
        return {"approve": approve, "deny": deny, "results": results}


def cursors_of(run: RunState) -> list[ChatCursor]:
    return list(filter(None, [run.started.cursor, *(each.cursor for each in run.received)]))


def shown_id(request: ApprovalRequested) -> str:
    """The id of a waiting call on the screen. A sub-agent's own may be its parent's too."""
    return request.id if request.parent_id else request.call_id


def _gist(message: dict[str, Any]) -> tuple[str, str]:
    """A message's id and content as text, since a client may reorder or wrap its parts."""
    if not isinstance(content := message["content"], str):
        parts = (part.get("source", part) for part in content)
        content = "\n".join(part.get("text") or part.get("value", "") for part in parts)
    return str(message["id"]), content


def _digest(value: object) -> str:
    return hashlib.sha256(to_json(value)).hexdigest()[:32]


def _parsed(payload: Any) -> Any:
    """CopilotKit passes on a tool message's text as the answer."""
    with contextlib.suppress(ValueError):
        return from_json(payload) if isinstance(payload, str) else payload


def _text(content: str | Sequence[Any]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part.text for part in content if isinstance(part, ui.TextPart))


def _attachments(content: str | Sequence[Any]) -> Iterator[Attachment]:
    parts: Sequence[Any] = () if isinstance(content, str) else content
    for part in parts:
        if isinstance(part, ui.TextPart):
            continue
        if not isinstance(part.source, ui.DataSource):
            raise ConfigurationError("Send a file's data in the message: no address is fetched.")
        try:
            data = base64.b64decode(part.source.value, validate=True)
        except ValueError:
            raise ConfigurationError("A file's data is not base64.") from None
        yield Attachment(data, part.source.mime_type)
