"""Reads an AG-UI request, and finds where its conversation meets the session's.

The session's log is the conversation. Of the client's copy, only what is new is believed.
"""

import base64
import contextlib
import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ag_ui import core as ui
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from ai_sdk.agents.options import ResumeOptions
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.messages import Message
from ai_sdk.core.records import WITHHELD, ApprovalRequested, ChatCursor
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
        # Placing the request sets these two.
        self.new: list[int] = []  # which of the user's messages no run has taken
        self._start = 0  # the position from which the log lacks the conversation

    def messages(self, start: int) -> list[ui.Message]:
        return _MESSAGES.validate_python(self.raw[start:])

    def start_of(self, run: RunState) -> int:
        """The position at which the client shows what this run did."""
        taken = run.started.cursor.taken if run.started.cursor else ()
        last = {id for id, _ in taken[-1:]}
        found = (n for n in reversed(self._positions) if str(self.raw[n]["id"]) in last)
        return next(found, -1) + 1

    def cursor(self, previous: RunState | None) -> ChatCursor:
        """What a run keeps of this request, to know it again."""
        return ChatCursor(
            count=len(self._said),
            digest=_digest(self._said),
            context=_digest(self.context()),
            taken=tuple(map(self._key, self.new)),
            follows=previous.id if previous else "",
        )

    def cursor_like(self, run: RunState) -> ChatCursor | None:
        """The run's own cursor, with this request's context."""
        cursors = cursors_of(run)
        return replace(cursors[-1], context=_digest(self.context())) if cursors else None

    def _key(self, number: int) -> tuple[str, str]:
        id, content = self._said[number]
        return id, _digest(content)

    def place_after(self, latest: RunState) -> bool:
        """Place a request that only adds to the latest run's, which needs no older run."""
        cursor = next(reversed(cursors_of(latest)), None)
        if not cursor or latest.started.restarts:
            return False
        self._begin_at(cursor.count)
        return _digest(self._said[: cursor.count]) == cursor.digest

    def begins_in(self, runs: Sequence[RunState]) -> bool:
        """Whether one of these runs took the first of the user's messages."""
        return bool(self._said) and self._key(0) in _takers(runs)

    def place_in(self, runs: Sequence[RunState]) -> RunState | None:
        """Match the user's messages by id, and give the run that the request repeats or follows."""
        takers, keys = _takers(runs), list(map(self._key, range(len(self._said))))
        by_id = {id: runs[turn] for (id, _), turn in takers.items()}
        first = next((n for n, (id, _) in enumerate(keys) if id in by_id), None)
        if first is None:
            return self._place_excerpt(runs)
        known = list(takewhile(takers.__contains__, keys[first:]))
        self._begin_at(first + len(known))
        self.new = [number for number in self.new if keys[number] not in takers]
        if not known:  # its first message was edited
            return _followed_by(by_id[keys[first][0]], runs)
        run = runs[max(takers[key] for key in known)]
        if not self.new:
            return run
        taken = run.started.cursor.taken if run.started.cursor else ()
        if known[-1] in taken[:-1] and self.raw[self._start - 1]["role"] != "user":
            # The edit is in earlier text that this run took over from the client.
            self._start = self._positions[next(n for n, key in enumerate(keys) if key in taken)]
            return _followed_by(run, runs)
        return _to_follow(run, runs)

    def _place_excerpt(self, runs: Sequence[RunState]) -> RunState | None:
        """With no message known, those after the last reply follow the latest run."""
        if not runs:
            self.new, self._start = list(range(len(self._said))), 0
            return None
        latest = runs[-1]
        replies = (n for n, it in enumerate(self.raw) if it["role"] in ("assistant", "tool"))
        self._begin_at(bisect_left(self._positions, max(replies, default=0)))
        is_old_retry = not cursors_of(latest) and not latest.is_finished and bool(self._said)
        if is_old_retry and self._said[-1][1] == latest.own_task:
            self.new = []
        return _to_follow(latest, runs) if self.new else latest

    def _begin_at(self, number: int) -> None:
        self.new = list(range(number, len(self._said)))
        self._start = self._positions[number] if self.new else len(self.raw)

    def news(self) -> tuple[list[Message], str, list[Attachment]]:
        """The earlier text that the log lacks, then the user's last new words and their files.

        A client's system and tool messages prove nothing, and are left out.
        """
        messages = self.messages(self._start)[: self._positions[self.new[-1]] + 1 - self._start]
        earlier = [m for m in messages if isinstance(m, ui.UserMessage | ui.AssistantMessage)]
        new_ids = {self._said[number][0] for number in self.new}
        said: list[ui.UserMessage] = []
        while earlier and isinstance(last := earlier[-1], ui.UserMessage):
            earlier.pop()
            if last.id in new_ids:  # one that has run must not run again
                said.insert(0, last)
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


def _takers(runs: Sequence[RunState]) -> dict[tuple[str, str], int]:
    """For the id and hash of each message that has run, the number of the run that took it."""
    return {key: n for n, run in enumerate(runs) for it in cursors_of(run) for key in it.taken}


def _followed_by(run: RunState, runs: Sequence[RunState]) -> RunState | None:
    """The run after which this one began, also if it began a fork."""
    follows = run.started.cursor.follows if run.started.cursor else ""
    return run.previous or next((earlier for earlier in runs if earlier.id == follows), None)


def _to_follow(run: RunState, runs: Sequence[RunState]) -> RunState | None:
    """The run after which a new turn goes, if the client's last known message was this one's."""
    if run.started.restarts and run.started.task == WITHHELD:
        # A guardrail that blocks a task drops its history too, so no turn can follow such a fork.
        return _followed_by(run, runs)
    for later in runs:
        if later.previous is run and not cursors_of(later):
            run = later  # the application took a turn of its own
    return run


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
