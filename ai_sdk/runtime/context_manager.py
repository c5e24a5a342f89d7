"""The application's say in what a model sees of a conversation."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from ai_sdk.core.bridge import call
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.messages import Message, history_fault
from ai_sdk.core.model import ModelRequest
from ai_sdk.llm.model import is_count, require
from ai_sdk.runtime.trimming import trim

_Messages = Sequence[Message] | Awaitable[Sequence[Message]]
Shrink = Callable[[Sequence[Message], int], _Messages]
Transform = Callable[[list[Message]], _Messages]


@dataclass(frozen=True)
class ContextManager:
    """When and how a conversation is made shorter, and what is sent of it.

    Attributes:
        max_tokens: A window to keep to where the model's is larger or unknown.
        summarize: Have the agent's model summarise the turns that are dropped.
        shrink: Your own way, sync or async: from the messages and the tokens that they may
            take up, to the messages to keep.
        transform: From each request's messages to those that are sent. The log is unchanged.
    """

    max_tokens: int | None = None
    summarize: bool = False
    shrink: Shrink = trim
    transform: Transform | None = None

    def __post_init__(self) -> None:
        limit, transform = self.max_tokens, self.transform
        require(limit is None or is_count(limit, 1), "max_tokens", "a whole number above 0", limit)
        require(callable(self.shrink), "shrink", "a function", self.shrink)
        require(transform is None or callable(transform), "transform", "a function", transform)


async def transformed(request: ModelRequest, transform: Transform) -> ModelRequest:
    try:
        messages = await call(transform, list(request.messages))
        if not isinstance(messages, Sequence) or not all(isinstance(m, Message) for m in messages):
            fault: str | None = "transform must give a list of Messages"
        else:
            fault = history_fault(messages) if messages else "transform left no message"
    except Exception as error:
        fault = describe(error)
    if fault:
        raise AgentError(f"The context manager failed: {fault}.", code="context_manager")
    return replace(request, messages=messages)
