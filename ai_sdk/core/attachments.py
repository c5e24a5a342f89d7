"""Images and files that travel with a task or a tool result."""

from __future__ import annotations

import base64
import hashlib
import mimetypes
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar

from pydantic_core import SchemaSerializer, core_schema

from ai_sdk.core.errors import ConfigurationError

MAX_ATTACHMENT_BYTES = 50 * 1024 * 1024


@dataclass(frozen=True)
class Attachment:
    """An image or a file for the model to look at, 50 MiB at most."""

    data: bytes = field(repr=False)
    media_type: str
    name: str = ""
    __pydantic_serializer__: ClassVar[SchemaSerializer]

    def __post_init__(self) -> None:
        if not (isinstance(self.data, bytes | bytearray) and isinstance(self.media_type, str)):
            raise ConfigurationError(
                'Write Attachment(data, "image/png") with raw bytes, or Attachment.from_path(path).'
            )
        _check_size(len(self.data), self.name or "The attachment")

    @classmethod
    def from_path(cls, path: str | PathLike[str], media_type: str | None = None) -> Attachment:
        """Read a file; its ending gives the media type unless one is passed."""
        file = Path(path)
        media_type = media_type or mimetypes.guess_type(file)[0]
        if media_type is None:
            raise ConfigurationError(f"Cannot tell what kind of file {file} is; pass media_type.")
        _check_size(file.stat().st_size, file.name)
        return cls(file.read_bytes(), media_type, file.name)

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            _from_reference,
            serialization=core_schema.plain_serializer_function_ser_schema(
                _to_reference, info_arg=True
            ),
        )


def _check_size(size: int, name: str) -> None:
    if size > MAX_ATTACHMENT_BYTES:
        raise ConfigurationError(f"{name} has {size:,} bytes; an attachment may have 50 MiB.")


# In a log line an attachment is a reference. Its bytes pass through pydantic's `context`,
# a mapping from hash to bytes, so that a store keeps them once and elsewhere.
# In a tool's result it is a mention, and the context is a list that collects it.
# Without a context, as in a saved history, its bytes are written in base64.
def _to_reference(attachment: Attachment, info: Any) -> dict[str, str] | str:
    if isinstance(info.context, list):
        info.context.append(attachment)
        return f"[attached: {attachment.name or attachment.media_type}]"
    fields = {key: getattr(attachment, key) for key in ("sha256", "media_type", "name")}
    if info.context is None:
        return {**fields, "data": base64.b64encode(attachment.data).decode()}
    info.context[attachment.sha256] = attachment.data
    return fields


def _from_reference(value: Any, info: Any) -> Attachment:
    if isinstance(value, Attachment):
        return value
    data = value["data"] if "data" in value else info.context[value["sha256"]]
    data = base64.b64decode(data, validate=True) if isinstance(data, str) else data
    return Attachment(data, value["media_type"], value.get("name", ""))


# pydantic finds this on a value that no annotation leads it to, such as one in a plain dict.
Attachment.__pydantic_serializer__ = SchemaSerializer(Attachment.__get_pydantic_core_schema__())
