"""The interface between the SDK and a model."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.messages import Message, ToolCall, ToolSpec
from ai_sdk.core.usage import Usage

StopReason = Literal["end", "length", "refusal"]

# The two `AgentError` codes from a back end that the loop mends instead of failing.
CONTEXT_OVERFLOW = "context_overflow"
TOOLS_UNSUPPORTED = "tools_unsupported"
# The code with which a `TextStream` fails when the application's event handler does.
HANDLER_FAILED = "event_handler"


@dataclass(frozen=True, slots=True)
class ModelRequest:
    """One call to a model.

    Attributes:
        tools: Offered for native tool calls; empty in the text and JSON protocols.
        json_schema: The shape that the reply should have, for back ends that can enforce it.
        output_schema: The type of the answer, for providers that can hold a reply to it.
        params: The user's own parameters, passed on as they are.
        task_attachments: Those that came with the task. If the model cannot take one of these,
            the call fails. Any other may be left out, so that the session can go on.
    """

    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    temperature: float | None = None
    stop: Sequence[str] = ()
    json_schema: dict[str, Any] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    output_schema: dict[str, Any] | None = None
    task_attachments: Sequence[Attachment] = ()


@dataclass(frozen=True, slots=True)
class ModelReply:
    """A model's reply as it came. Without `usage`, the tokens are estimated.

    Attributes:
        thinking: The reasoning that the provider gave apart from the content.
        provider_results: What the provider's own tools, such as web search, found.
    """

    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    stop_reason: StopReason = "end"
    usage: Usage | None = None
    provider_fields: dict[str, Any] | None = None
    thinking: str = ""
    provider_results: tuple[str, ...] = ()


class ModelBackend(ABC):
    """A way to reach a model. Implement `complete`; `LLMManager` adds retries and the rest.

    Attributes:
        name: Stands in records, logs and metrics.
        context_window: Tokens that a request and its reply may take up, if known.
        prices: Dollars for a million input tokens and a million output tokens, if known.
        supports_tools: Whether the model makes native tool calls.
        is_scripted: It plays a fixed script, so it is not asked to judge its own undoubted calls.
    """

    name: str = "custom"
    context_window: int | None = None
    prices: tuple[float, float] | None = None
    supports_tools: bool = True
    is_scripted: bool = False

    @abstractmethod
    async def complete(
        self, request: ModelRequest, on_text: Callable[[str], Awaitable[None]] | None = None
    ) -> ModelReply:
        """Make one attempt, passing text to `on_text` as it arrives if that is given.

        Raise `AgentError` on failure, with `retryable=True` if another attempt may succeed.
        """


@dataclass(frozen=True, slots=True)
class Completion:
    """A reply after retries and fallbacks, with who gave it and what it cost."""

    reply: ModelReply
    model: str
    usage: Usage
    duration: float


class TextStream(Protocol):
    """Where a reply's text goes while it is being written."""

    async def write(self, text: str) -> None: ...

    async def think(self, text: str) -> None:
        """The next piece of the reasoning that comes apart from the text."""

    async def retract(self) -> None:
        """Take back what was written, because the attempt failed."""
