"""The three ways to ask a model for tool calls and to read its replies."""

from collections.abc import Mapping
from types import MappingProxyType

from ai_sdk.core.records import ProtocolName
from ai_sdk.protocols.base import Protocol
from ai_sdk.protocols.native import NativeProtocol
from ai_sdk.protocols.outputs import field_names
from ai_sdk.protocols.prompts import check_reasoning_prompt
from ai_sdk.protocols.streams import AnswerStream
from ai_sdk.protocols.written import JsonProtocol, TextProtocol

PROTOCOLS: Mapping[ProtocolName, Protocol] = MappingProxyType(
    {"native": NativeProtocol(), "text": TextProtocol(), "json": JsonProtocol()}
)

__all__ = ["PROTOCOLS", "AnswerStream", "Protocol", "check_reasoning_prompt", "field_names"]
