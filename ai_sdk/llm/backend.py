"""What the route asks of a back end, and how a reply's chunks get from there to a listener."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable
from concurrent.futures import Future
from dataclasses import replace
from typing import Self

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.bridge import outcome_of
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.messages import ToolCall, estimate_tokens, text_tokens
from ai_sdk.core.model import ModelBackend, ModelReply, ModelRequest, TextStream


class Chunks:
    """What has arrived of one attempt. Without a listener, only the time of it is kept.

    The model's call runs in a task of its own and never waits for the listener, so that it holds no
    slot and no connection for the sake of user code.
    """

    def __init__(self, listener: TextStream | None) -> None:
        self.listener = listener
        self.heard_at = 0.0
        self.has_text = False
        self._waiting: deque[tuple[Callable[[str], Awaitable[None]], str]] = deque()
        self._arrived = asyncio.Event()

    def heard(self) -> None:
        """Note a sign of life, which holds off the timeout."""
        self.heard_at = time.monotonic()

    def write(self, text: str) -> None:
        if text and self.listener:
            self._waiting.append((self.listener.write, text))
            self.has_text = True
            self._arrived.set()

    def think(self, text: str) -> None:
        if text and self.listener:
            self._waiting.append((self.listener.think, text))
            self._arrived.set()

    async def relay(self, call: Callable[[Self], Awaitable[ModelReply]]) -> ModelReply:
        """Make the call, and pass on all its chunks before its reply or its error."""
        if not self.listener:
            return await call(self)

        async def calling() -> Future[ModelReply]:
            return await outcome_of(call(self))

        task = asyncio.create_task(calling())
        task.add_done_callback(lambda _: self._arrived.set())
        try:
            while self._waiting or not task.done():
                await self._arrived.wait()
                self._arrived.clear()
                while self._waiting:
                    tell, text = self._waiting.popleft()
                    await tell(text)
        finally:
            task.cancel()
        return task.result().result()


class Backend(ABC):
    name: str
    provider: str  # in litellm's words
    has_timeout = True
    uses_network = False  # and so needs room among the event loop's connections

    @property
    @abstractmethod
    def context_window(self) -> int | None: ...

    @property
    @abstractmethod
    def prices(self) -> tuple[float, float] | None: ...

    @property
    @abstractmethod
    def supports_tools(self) -> bool: ...

    async def prepare(self) -> None:  # noqa: B027
        """Load what is needed to know the model's window and abilities. Cheap once done."""

    @abstractmethod
    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        """Make one attempt, writing to `chunks` what arrives."""

    def takes(self, media_type: str) -> bool:
        """False only if the model is known not to take this kind of attachment."""
        return True

    def check_attachments(self, attachments: Iterable[Attachment]) -> None:
        for file in attachments:
            if not self.takes(file.media_type):
                raise AgentError(
                    f"{self.name} cannot take {file.name or 'the attachment'} ({file.media_type}): "
                    "choose a model that can, or pass the content as text.",
                    code="attachments_unsupported",
                )

    def without_unreadable(
        self, request: ModelRequest, refused: Collection[str] = ()
    ) -> ModelRequest:
        """Put a note in place of each attachment that the model cannot take or has `refused`.

        The task's own attachments are never left out: without them the task would be another.
        """
        self.check_attachments(request.task_attachments)

        def is_kept(file: Attachment) -> bool:
            is_readable = self.takes(file.media_type) and file.sha256 not in refused
            return is_readable or file in request.task_attachments

        messages = list(request.messages)
        for at, message in enumerate(messages):
            if lost := [file for file in message.attachments if not is_kept(file)]:
                names = ", ".join(f"{file.name} ({file.media_type})".lstrip() for file in lost)
                text = f"{message.content}\n\n[Left out, as you cannot read it: {names}]"
                kept = tuple(filter(is_kept, message.attachments))
                messages[at] = replace(message, content=text, attachments=kept)
        return replace(request, messages=messages)


class CustomBackend(Backend):
    """A user's own `ModelBackend`, as the route sees it."""

    def __init__(self, own: ModelBackend) -> None:
        self.name = own.name
        self.provider = own.name.partition("/")[0]
        self._own = own

    @property
    def context_window(self) -> int | None:
        return self._own.context_window

    @property
    def prices(self) -> tuple[float, float] | None:
        return self._own.prices

    @property
    def supports_tools(self) -> bool:
        return self._own.supports_tools

    async def complete(self, request: ModelRequest, chunks: Chunks) -> ModelReply:
        async def on_text(text: str) -> None:
            chunks.heard()
            chunks.write(text)
            await asyncio.sleep(0)

        await asyncio.sleep(0)  # a back end that never waits must not starve the other tasks
        reply = await self._own.complete(request, on_text if chunks.listener else None)
        if wanted := _wanted_instead(reply):
            raise ConfigurationError(f"The back end {self.name} must return {wanted}.")
        self.name = self._own.name  # it may name the model that answered
        chunks.think(reply.thinking)
        return reply


def _wanted_instead(reply: ModelReply) -> str | None:
    """A provider's own word, such as `max_tokens`, would pass a cut reply off as a whole one."""
    if not isinstance(reply, ModelReply):
        return f"a ModelReply, not a {type(reply).__name__}"
    if not (isinstance(reply.content, str) and isinstance(reply.thinking, str)):
        return 'text as the content and the thinking, or "" for none'
    if reply.stop_reason not in ("end", "length", "refusal"):
        return f"'end', 'length' or 'refusal' as the stop_reason, not {reply.stop_reason!r:.80}"
    for call in reply.tool_calls:
        if not (isinstance(call, ToolCall) and isinstance(call.arguments, str)):
            return "ToolCalls whose arguments are JSON text"
    return None


def request_tokens(request: ModelRequest) -> int:
    """A cautious guess at the size of a request."""
    tools = sum(text_tokens(repr(tool)) for tool in request.tools)
    return estimate_tokens(request.messages) + tools
