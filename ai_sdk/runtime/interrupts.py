"""What reaches a run from outside: a cancel, the end of its time, or a message from its user."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager

from ai_sdk.core.errors import AgentError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.records import MessageReceived
from ai_sdk.core.text import checked_text
from ai_sdk.runtime.signals import Stop

_OVERTIME = 0.5  # seconds


class CancelToken:
    """Pass it as `cancel`; then `cancel()`, from any thread, ends those runs as `cancelled`."""

    def __init__(self) -> None:
        self._cancelled = False
        self._watchers: set[Callable[[], None]] = set()

    @property
    def cancelled(self) -> bool:
        return self._cancelled

    def cancel(self) -> None:
        self._cancelled = True
        for watcher in self._watchers.copy():
            watcher()


class Interrupts:
    """A run's timeout and token, which also bind its children."""

    def __init__(self, timeout: float | None, token: CancelToken | None) -> None:
        self._timeout = timeout
        self._token = token or CancelToken()
        self._began = time.monotonic()
        self._expired = False

    def check(self) -> None:
        """Raise if no further model call or tool may begin."""
        if self._token.cancelled:
            raise Stop(ExecutionStatus.CANCELLED, "It was cancelled.")
        if self._expired or (self._timeout and time.monotonic() - self._began >= self._timeout):
            message = f"The run timed out after {self._timeout:g} s; give it a longer timeout."
            raise AgentError(message, code="timeout", retryable=True)

    @contextlib.asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Break off whatever the block is waiting for, and raise as `check` does."""
        try:
            async with self._limit(0) as scope:
                yield
        except TimeoutError:
            self._expired = scope.expired()
            self.check()
            raise

    def overtime(self) -> AbstractAsyncContextManager[asyncio.Timeout]:
        """For what is done however the run ends: `TimeoutError` a moment after it had to end."""
        return self._limit(_OVERTIME)

    def store_too_slow(self) -> AgentError:
        message = "The state store had not answered when the run had to end. Check it, then resume."
        has_timed_out = self._timeout and not self._token.cancelled
        return AgentError(message, code="timeout" if has_timed_out else "store", retryable=True)

    @contextlib.asynccontextmanager
    async def _limit(self, grace: float) -> AsyncIterator[asyncio.Timeout]:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        left = self._timeout and max(self._timeout - (time.monotonic() - self._began), 0)
        if self._token.cancelled or (grace and task and task.cancelling()):
            left = 0
        scope = asyncio.timeout(None if left is None else left + grace)

        def expire() -> None:
            with contextlib.suppress(RuntimeError):  # the block has just ended
                scope.reschedule(loop.time() + grace)

        def on_cancel() -> None:
            with contextlib.suppress(RuntimeError):  # and its loop has closed
                loop.call_soon_threadsafe(expire)

        self._token._watchers.add(on_cancel)
        try:
            async with scope:
                yield scope
        finally:
            self._token._watchers.discard(on_cancel)


class Inbox:
    """Pass it as `inbox`; then `send`, from any thread, speaks to the run as its user.

    A message that comes after the run has ended stays here for the next run that is given it.
    """

    def __init__(self) -> None:
        self._unread: deque[MessageReceived] = deque()

    def send(self, text: str) -> None:
        """Put a user's message into the run's next request."""
        self._unread.append(MessageReceived(text=checked_text(text, "A message")))

    def _take(self) -> MessageReceived | None:
        try:
            return self._unread.popleft()
        except IndexError:
            return None
