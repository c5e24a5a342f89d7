"""Limits on calls. They hold across event loops: blocking and async calls run on different ones."""

import asyncio
import contextlib
import threading
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from concurrent.futures import Future
from dataclasses import dataclass
from typing import ClassVar

from ai_sdk.core.bridge import blocked_loops

MINUTE = 60.0
MAX_CONNECTIONS = 512  # half of the usual limit on descriptors
_LONGEST_NAP = 0.25  # a call in flight may turn out smaller than its estimate


class Slots:
    """A semaphore, first come first served."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[Future[None]] = deque()
        self._users: Counter[asyncio.AbstractEventLoop] = Counter()  # holding or waiting
        self._lock = threading.RLock()  # the collector may end an abandoned call at any moment

    @contextlib.asynccontextmanager
    async def held(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        turn: Future[None] = Future()
        with self._lock:
            if not self._free and any(map(self._users.get, blocked_loops.get())):
                turn.cancel()  # it takes the place of a call that cannot go on until it returns
            else:
                self._waiting.append(turn)
                self._hand_out()
            self._users[loop] += 1
        try:
            if not turn.done():
                await asyncio.wrap_future(turn)
            yield
        finally:
            with self._lock:
                self._users -= Counter([loop])
                self._free += not turn.cancel()
                self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._waiting:
            turn = self._waiting.popleft()
            if turn.set_running_or_notify_cancel():
                self._free -= 1
                turn.set_result(None)


class Connections:
    """One event loop's room for calls over the network."""

    _of_loop: ClassVar[dict[asyncio.AbstractEventLoop, "Connections"]] = {}

    def __init__(self) -> None:
        self._room = asyncio.Semaphore(MAX_CONNECTIONS)
        self._door = asyncio.Lock()

    @classmethod
    def shared(cls) -> "Connections":
        loop = asyncio.get_running_loop()
        if loop not in cls._of_loop:
            for closed in [other for other in list(cls._of_loop) if other.is_closed()]:
                cls._of_loop.pop(closed, None)
            cls._of_loop[loop] = cls()
        return cls._of_loop[loop]

    async def acquire(self, *, is_follow_up: bool) -> None:
        """In a crowd, runs under way go first: they end sooner, and fewer are in memory at once."""
        async with contextlib.nullcontext() if is_follow_up else self._door:
            await self._room.acquire()

    def release(self) -> None:
        self._room.release()


@dataclass
class Booking:
    """A call that counts against the limits per minute."""

    at: float
    tokens: int


class Rate:
    """Lets no more than so many requests and tokens begin within any sixty seconds."""

    def __init__(self, requests: int | None, tokens: int | None) -> None:
        self._most_requests = requests or float("inf")
        self._most_tokens = tokens or float("inf")
        self._bookings: deque[Booking] = deque()
        self._tokens = 0
        self._queue = Slots(1)
        self._lock = threading.Lock()

    async def book(self, tokens: int) -> Booking:
        """Wait for room. A request that is over the limit by itself gets a minute of its own."""
        async with self._queue.held():
            while True:
                with self._lock:
                    now = time.monotonic()
                    if self._has_room(tokens, now):
                        self._bookings.append(booking := Booking(now, tokens))
                        self._tokens += tokens
                        return booking
                    wait = self._bookings[0].at + MINUTE - now
                await asyncio.sleep(min(wait, _LONGEST_NAP))

    def correct(self, booking: Booking, tokens: int) -> None:
        """Put the provider's count in place of the estimate."""
        with self._lock:
            if self._bookings and self._bookings[0].at <= booking.at:
                self._tokens += tokens - booking.tokens
                booking.tokens = tokens

    def _has_room(self, tokens: int, now: float) -> bool:
        while self._bookings and self._bookings[0].at <= now - MINUTE:
            self._tokens -= self._bookings.popleft().tokens
        fits = self._tokens + tokens <= self._most_tokens
        return not self._bookings or (fits and len(self._bookings) < self._most_requests)
