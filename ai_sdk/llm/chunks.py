"""A reply's chunks on their way from the model to a listener.

The model's call runs in a task of its own and never waits for the listener, so that it holds no
slot and no connection for the sake of user code.
"""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Self

from ai_sdk.core.bridge import outcome_of
from ai_sdk.core.model import ModelReply, TextStream


class ListenerFailed(BaseException):
    """Carries the listener's own error past the code that handles a provider's."""


class Chunks:
    """What has arrived of one attempt. Without a listener, only the time of it is kept."""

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
        except Exception as error:
            raise ListenerFailed(error) from None
        finally:
            task.cancel()
        return task.result().result()
