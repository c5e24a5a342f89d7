"""An MCP result as text and attachments."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from ai_sdk.core.attachments import MAX_ATTACHMENT_BYTES, Attachment
from ai_sdk.core.errors import ToolError
from ai_sdk.core.text import as_json

if TYPE_CHECKING:
    from mcp import types

_VALUES_TO_COMPARE = 200
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]\d+)?")


def read_result(result: types.CallToolResult) -> str | list[str | Attachment]:
    parts = [_read_block(block) for block in result.content]
    attachments = [part for part in parts if isinstance(part, Attachment)]
    text = "\n".join(part for part in parts if isinstance(part, str))
    data = result.structured_content
    if data is not None and not _repeats_content(result):
        text = f"{text}\n{as_json(data)}".removeprefix("\n")
    if result.is_error:
        raise ToolError(text or "The MCP tool failed and gave no reason. Try another way.")
    if not result.content and data is None:
        return "[]"  # servers send a list as one block for each item
    return [text, *attachments] if attachments else text


def _read_block(block: types.ContentBlock) -> str | Attachment:
    if block.type == "text":
        return block.text
    if block.type == "resource_link":
        return f"{block.name}: {block.uri}"
    if block.type != "resource":
        return _file(block.data, block.mime_type)
    if hasattr(block.resource, "text"):
        return block.resource.text
    return _file(block.resource.blob, block.resource.mime_type or "application/octet-stream")


def _file(encoded: str, media_type: str) -> str | Attachment:
    data = base64.b64decode(encoded)
    viewable = media_type.startswith("image/") or media_type == "application/pdf"
    if viewable and len(data) <= MAX_ATTACHMENT_BYTES:
        return Attachment(data, media_type)
    return f"[{len(data):,} bytes of {media_type}, which cannot be shown]"


def _repeats_content(result: types.CallToolResult) -> bool:
    """Whether the content has the structured result's values, as the protocol recommends."""
    content = "\n".join(map(str, _values([block.model_dump() for block in result.content])))
    sample = islice(_values(result.structured_content), _VALUES_TO_COMPARE)
    numbers = set(_NUMBER.findall(content))
    return bool(content) and all(_states(content, numbers, value) for value in sample)


def _states(content: str, numbers: set[str], value: object) -> bool:
    if type(value) in (int, float):  # "Order 1042" does not state the amount 4
        return str(value) in numbers
    return str(value) in content or json.dumps(value) in content


def _values(data: object) -> Iterator[object]:
    if data and isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    elif data is not None:
        yield data
