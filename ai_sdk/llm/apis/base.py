"""What the wire formats have in common."""

import base64
import codecs
import hashlib
import json
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import from_json

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolCall
from ai_sdk.core.model import ModelReply
from ai_sdk.core.text import well_formed
from ai_sdk.llm.backend import Chunks
from ai_sdk.llm.providers import Json, Rule

# What reading JSON of the wrong shape raises.
MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)

# In a result of a provider's own tool, what the model wrote and what only a machine can read.
_NO_EVIDENCE = frozenset(
    {"args", "arguments", "code", "input", "query", "supported_text", "webSearchQueries"}
    | {"encrypted_content", "encrypted_index", "id", "searchEntryPoint", "thought_signature"}
    | {"name", "tool_type", "tool_use_id", "type"}
)
_LONGEST_SHORT_ID = 40


class ReportedError(Exception):
    """A provider reported a failure inside a response whose status was 200."""


class Reader(ABC):
    """Builds one reply from a whole response, or from the events of a stream.

    Attributes:
        counts: The provider's `usage`, in the words of Chat Completions.
        cost: What the call cost, if the client knows better than the price list.
        is_complete: Whether the provider has said how the reply ended.
        is_last: Whether it has also said that no more events follow.
    """

    def __init__(self, chunks: Chunks) -> None:
        self.chunks = chunks
        self.counts: Json = {}
        self.cost: float | None = None
        self.is_complete = self.is_last = False
        self._found: dict[str, None] = {}
        self._unfinished: list[bytes] = []
        self._is_error_event = False

    @abstractmethod
    def read(self, body: Json) -> None:
        """Take in a whole response or one event."""

    @abstractmethod
    def reply(self) -> ModelReply:
        """Return the reply without its usage, or raise `ValueError` if there is none."""

    def read_json(self, data: bytes) -> None:
        try:
            body = from_json(data)
        except ValueError:  # it is faster than `json`, but takes no lone surrogate and no BOM
            text = data.decode("utf-8-sig", "replace")
            try:
                body = json.loads(text)
            except ValueError:
                raise ValueError(text or "an empty body") from None
        if error := body if body.get("object") == "error" else body.get("error"):
            raise ReportedError(error)
        self.read(body)

    def read_events(self, data: bytes) -> None:
        """Take in the next bytes of a stream of server-sent events."""
        self._unfinished.append(data)
        if b"\n" not in data:
            return
        *lines, rest = b"".join(self._unfinished).split(b"\n")
        self._unfinished = [rest]
        for line in filter(None, lines):
            field, _, value = line.partition(b":")
            value = value.strip()
            if self.is_last or not value:
                continue
            if field == b"event":
                self._is_error_event = value == b"error"
            elif field == b"error" or (field == b"data" and self._is_error_event):
                raise ReportedError(value.decode(errors="replace"))
            elif value == b"[DONE]":
                self.is_last = True
            elif field == b"data":
                self.read_json(value)

    def _note_found(self, found: Any) -> None:
        """Keep what a provider's own tool found, as one text of evidence for each result."""
        for result in found if isinstance(found, list) else [found]:
            if text := "\n".join(_texts(result)):
                self._found[well_formed(text)] = None


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        value = [inner for name, inner in value.items() if name not in _NO_EVIDENCE]
    if isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif value and isinstance(value, str):
        yield value


@dataclass(frozen=True, eq=False)
class Api:
    """One wire format.

    Attributes:
        field: The field of a request that holds the conversation.
        tool: Wraps a function's name, description and parameters.
        items: Writes a message, given the `provider_fields` that this model left on it.
        options: Translates all the rest of a request.
    """

    path: str
    field: str
    tool: Callable[[Json], Json]
    items: Callable[[Message, Json, frozenset[Rule]], list[Json]]
    options: Callable[[Json], Json]
    reader: Callable[[Chunks], Reader]


def kept_in_order(key: str, items: list[Json], content: str) -> Json:
    """Return the `provider_fields` from which `replayed` writes a reply as it came."""
    return {key: items, "text_checksum": _checksum(content)}


def replayed(
    message: Message, own: Json, key: str, call_type: str, write: Callable[[ToolCall], Json]
) -> list[Json]:
    """Return a reply's items in their order, or none if the message no longer says the same.

    The calls are the message's, because an id or the arguments may have been mended.
    """
    items = own.get(key)
    if not items or own["text_checksum"] != _checksum(message.content):
        return []
    if sum(item["type"] == call_type for item in items) != len(message.tool_calls):
        return []
    calls = map(write, message.tool_calls)
    return [item | next(calls) if item["type"] == call_type else item for item in items]


def _checksum(content: str) -> int:
    return zlib.crc32(well_formed(content).strip().encode())


def call_id(id: str, rules: frozenset[Rule]) -> str:
    """Return the id, or a stand-in that is the same for a call and its result in every request."""
    is_nine = len(id) == 9 and id.isascii() and id.isalnum()
    is_refused = len(id) > _LONGEST_SHORT_ID and Rule.SHORT_IDS in rules
    if is_refused or (not is_nine and Rule.NINE_CHARACTER_IDS in rules):
        digest = hashlib.sha256(id.encode(errors="replace")).digest()
        return base64.b32encode(digest)[:9].decode()
    return id


def as_text(file: Attachment) -> str:
    """Write a text file as part of a message."""
    is_wide = file.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = file.data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = file.data.decode("cp1252", "replace")
    return f"Attached file {well_formed(file.name)}:\n{text}"


def as_base64(file: Attachment) -> str:
    return base64.b64encode(file.data).decode()
