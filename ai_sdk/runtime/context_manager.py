"""`ContextManager`, which sets what a model sees of a conversation, and its default, `trim`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace

from ai_sdk.core.bridge import call
from ai_sdk.core.errors import AgentError, describe, expect, is_count
from ai_sdk.core.messages import Message, estimate_tokens, history_fault
from ai_sdk.core.model import ModelRequest
from ai_sdk.core.text import shorten

STEPS_REMOVED = "[Earlier steps of this task were removed to save space.]"
_OLD_OBSERVATION_CHARACTERS = 200
_NOTICE_CHARACTERS = 80  # room for the notice that `shorten` adds


def trim(messages: Sequence[Message], room: int) -> list[Message]:
    """Shorten old observations, then drop old turns, until half of `room` tokens are free.

    Freeing that much makes trims rare, and between them prompt caches keep hitting. The task, what
    the user has added to it, and the latest turn always stay; the latest observations are cut
    only to fit `room` itself.
    """
    task = task_position(messages)
    replies = (i for i in range(len(messages) - 1, task, -1) if messages[i].role == "assistant")
    latest = next(replies, len(messages))
    kept = list(messages)
    excess = estimate_tokens(kept) - room // 2
    for position in range(latest):
        if excess > 0 and kept[position].role == "tool":
            shorter = _shortened(kept[position], _OLD_OBSERVATION_CHARACTERS)
            excess -= estimate_tokens([kept[position]]) - estimate_tokens([shorter])
            kept[position] = shorter
    earlier, excess = _drop_oldest(kept[:task], excess, resume_at="user")
    steps, _ = _drop_oldest(kept[task + 1 : latest], excess, resume_at="assistant")
    if dropped := kept[task + 1 : latest - len(steps)]:
        said = [message for message in dropped if message.tag == "received"]
        steps = [Message("user", STEPS_REMOVED), *said, *steps]
    head = [*earlier, kept[task], *steps]
    return head + _fit_observations(kept[latest:], room - estimate_tokens(head))


def task_position(messages: Sequence[Message]) -> int:
    """Where the current run's task stands."""
    return max(position for position, message in enumerate(messages) if message.tag == "task")


def _shortened(result: Message, limit: int) -> Message:
    text = result.content
    if len(text) > limit + _NOTICE_CHARACTERS:
        text = shorten(text, limit)
    if result.attachments:
        text += "\n[Its attachments were removed to save space.]"
    return replace(result, content=text, attachments=())


def _drop_oldest(messages: list[Message], excess: int, resume_at: str) -> tuple[list[Message], int]:
    """Cutting only before a message of the role `resume_at` parts no call from its result."""
    if excess <= 0:
        return messages, excess
    for position, message in enumerate(messages):
        if excess <= 0 and message.role == resume_at:
            return messages[position:], excess
        excess -= estimate_tokens([message])
    return [], excess


def _fit_observations(turn: list[Message], room: int) -> list[Message]:
    limit = max((len(message.content) for message in turn), default=0)
    fitted = turn
    while estimate_tokens(fitted) > room and limit > _OLD_OBSERVATION_CHARACTERS:
        limit = max(limit * 3 // 4, _OLD_OBSERVATION_CHARACTERS)
        fitted = [
            _shortened(message, limit) if message.role == "tool" else message for message in turn
        ]
    return fitted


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
        expect(limit is None or is_count(limit, 1), "max_tokens", "a whole number above 0", limit)
        expect(callable(self.shrink), "shrink", "a function", self.shrink)
        expect(transform is None or callable(transform), "transform", "a function", transform)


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
