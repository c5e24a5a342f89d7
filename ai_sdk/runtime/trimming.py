"""The default way to shrink a conversation. It calls no model."""

from collections.abc import Sequence
from dataclasses import replace

from ai_sdk.core.messages import Message, estimate_tokens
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
