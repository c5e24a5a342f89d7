"""A conversation and its tools as JSON in a wire format, obeying a provider's rules.

Requests grow only at the end, so what was encoded for one step is kept for the next.
"""

import json
import weakref
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic_core import PydanticSerializationError, to_json

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolSpec
from ai_sdk.core.text import well_formed
from ai_sdk.llm.apis.base import Api
from ai_sdk.llm.providers import Json, Rule
from ai_sdk.llm.schemas import tool_parameters

# Keys of a reply's `provider_fields`.
PREFIX = "prefix"  # the checksum of the request that it answered
STARTS_AFRESH = "starts_afresh"  # the thinking before it was refused, and is never sent again

_RESULTS_READ = Message("assistant", "(I have read the results.)")
_HANDING_OVER = "The tools returned these attachments."
_MOST_TOOLS = 4096


@dataclass(frozen=True, slots=True)
class Encoded:
    """The insides of the two JSON arrays, and a checksum of both where thinking is bound to it."""

    tools: bytes
    messages: bytes
    checksum: int | None


@dataclass(frozen=True, slots=True)
class _Kept:
    """A conversation up to one of the model's replies. It lives as long as that reply."""

    reply: weakref.ref[Message]
    before: Sequence[Message]
    seed: int | None
    encoded: Encoded


class Encoder:
    def __init__(self, model: str, api: Api, rules: frozenset[Rule]) -> None:
        """A provider's own fields go back only to the `model` that wrote them."""
        self._rules = rules
        self._model = model
        self._api = api
        self._kept: dict[int, _Kept] = {}
        self._each_tool: dict[str, tuple[ToolSpec, bytes]] = {}
        self._last_tools: tuple[Sequence[ToolSpec], bytes] = (), b""

    def encode(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        own_tools: Sequence[Json] = (),
        *,
        afresh: bool = False,
    ) -> Encoded:
        """`own_tools` are the provider's. `afresh` leaves out all earlier thinking."""
        listed = b",".join(filter(None, (self._tools(tools), *map(encode, own_tools))))
        seed = zlib.crc32(listed) if Rule.THINKING_BOUND_TO_PREFIX in self._rules else None
        encoded = Encoded(listed, b"", seed)
        if Rule.NO_SYSTEM_ROLE in self._rules:
            messages = _without_system_role(messages)
        if afresh:
            return self._extended(encoded, messages, len(messages))
        end = len(messages)
        while end and messages[end - 1].role != "assistant":
            end -= 1
        if end:
            encoded = self._up_to_reply(encoded, messages[:end])
        return self._extended(encoded, messages[end:], 0)

    def _tools(self, tools: Sequence[ToolSpec]) -> bytes:
        last, listed = self._last_tools
        if tools and tools != last:
            if len(self._each_tool) > _MOST_TOOLS:
                self._each_tool = {}
            self._last_tools = tools, (listed := b",".join(map(self._tool, tools)))
        return listed if tools else b""

    def _tool(self, tool: ToolSpec) -> bytes:
        known = self._each_tool.get(tool.name)
        if known is None or known[0] != tool:
            function: Json = {"name": tool.name, "description": tool.description}
            function["parameters"] = tool_parameters(tool.parameters)
            known = tool, encode(self._api.tool(function))
            self._each_tool[tool.name] = known
        return known[1]

    def _up_to_reply(self, empty: Encoded, messages: Sequence[Message]) -> Encoded:
        encoded, done, stale = empty, 0, 0
        for at in reversed(range(len(messages))):
            kept = None if stale else self._kept.pop(id(messages[at]), None)
            if kept and kept.seed == empty.checksum and kept.before == messages[:at]:
                encoded = Encoded(empty.tools, kept.encoded.messages, kept.encoded.checksum)
                done = at + 1
                break
            if not stale and self._own(messages[at]).get(STARTS_AFRESH):
                stale = at
        encoded = self._extended(encoded, messages[done:], stale)
        key, cache = id(messages[-1]), self._kept
        reply = weakref.ref(messages[-1], lambda _: cache.pop(key, None))
        cache[key] = _Kept(reply, messages[:-1], empty.checksum, encoded)
        return encoded

    def _extended(self, encoded: Encoded, messages: Sequence[Message], stale: int) -> Encoded:
        """The first `stale` messages go without their thinking."""
        parts, checksum = [encoded.messages] if encoded.messages else [], encoded.checksum
        for at, message in _in_legal_order(messages, self._rules):
            own = self._own(message)
            if at < stale or (checksum is not None and own.get(PREFIX, checksum) != checksum):
                own = {}
            parts.append(part := encode(self._api.items(message, own, self._rules))[1:-1])
            checksum = None if checksum is None else zlib.crc32(part, checksum)
        return Encoded(encoded.tools, b",".join(parts), checksum)

    def _own(self, message: Message) -> Json:
        fields = message.provider_fields
        return fields if fields and fields.get("model") == self._model else {}


def _without_system_role(messages: Sequence[Message]) -> Sequence[Message]:
    if [message.role for message in messages[:2]] != ["system", "user"]:
        return messages
    system, first, *rest = messages
    return [replace(first, content=f"{system.content}\n\n{first.content}"), *rest]


def _in_legal_order(
    messages: Sequence[Message], rules: frozenset[Rule]
) -> Iterator[tuple[int, Message]]:
    """Each turn to send, with its position. Only a user's turn may hold a result's attachments."""
    held: tuple[Attachment, ...] = ()
    for at, message in enumerate(messages):
        if held and message.role == "user":
            text = f"{_HANDING_OVER}\n\n{message.content}"
            message, held = Message("user", text, attachments=held + message.attachments), ()
        yield at, message
        if message.role != "tool":
            continue
        held += message.attachments
        following = messages[at + 1].role if at + 1 < len(messages) else None
        hands_over = held and following not in ("tool", "user")
        if (hands_over or following == "user") and Rule.NO_USER_AFTER_RESULT in rules:
            yield at, _RESULTS_READ
        if hands_over:
            yield at, Message("user", _HANDING_OVER, attachments=held)
            held = ()


def encode(value: object) -> bytes:
    try:
        return to_json(value)
    except PydanticSerializationError:  # a lone surrogate
        return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()
