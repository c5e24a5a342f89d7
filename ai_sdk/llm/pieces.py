"""A streamed reply on its way from the model to a listener.

The model's call runs in a task of its own and never waits for the listener, so that it holds no
slot and no connection for the sake of user code.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Self

from ai_sdk.core.bridge import outcome_of
from ai_sdk.core.model import ModelReply, TextStream


class ListenerFailed(BaseException):
    """Carries the listener's own error past the code that handles a provider's."""


class Pieces:
    def __init__(self, stream: TextStream) -> None:
        self._stream = stream
        self._waiting: deque[tuple[bool, str]] = deque()
        self._arrived = asyncio.Event()
        self.heard_at = 0.0
        self.has_text = False

    def heard(self) -> None:
        """Note that the reply is still arriving, which holds off the timeout."""
        self.heard_at = asyncio.get_running_loop().time()

    def write(self, text: str) -> None:
        if text:
            self._waiting.append((False, text))
            self.has_text = True
            self._arrived.set()

    def think(self, text: str) -> None:
        if text:
            self._waiting.append((True, text))
            self._arrived.set()

    async def relay(self, call: Callable[[Self], Awaitable[ModelReply]]) -> ModelReply:
        """Make the call, and pass on all its pieces before its reply or its error."""

        async def calling() -> Future[ModelReply]:
            return await outcome_of(call(self))

        task = asyncio.create_task(calling())
        task.add_done_callback(lambda _: self._arrived.set())
        try:
            while self._waiting or not task.done():
                await self._arrived.wait()
                self._arrived.clear()
                while self._waiting:
                    is_thinking, text = self._waiting.popleft()
                    await (self._stream.think(text) if is_thinking else self._stream.write(text))
        except Exception as error:
            raise ListenerFailed(error) from None
        finally:
            task.cancel()
        return task.result().result()
