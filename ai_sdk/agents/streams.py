"""A run's events as an iterator."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any

from ai_sdk.core.bridge import outcome_of, resolve
from ai_sdk.core.events import Event, EventHandler, OutputDelta, RunEnded, TextDelta, ThinkingDelta
from ai_sdk.core.execution import Execution
from ai_sdk.runtime.session import LaggingHandler

_Work = Callable[[EventHandler], Awaitable[Execution[Any]]]

# Else a dropped stream would take its waiting run into the garbage, where nothing can be awaited.
_open_streams: set["EventStream"] = set()


class EventStream(LaggingHandler):
    """The run waits for the consumer at each event, except between the pieces of one reply.

    Those travel in batches, since a change of thread for each would cost more than the rest.
    """

    def __init__(self, work: _Work, on_event: EventHandler | None) -> None:
        self._work = work
        self._on_event = on_event
        self._waiting: list[Event] = []
        self._has_news = asyncio.Event()
        self._has_caught_up = asyncio.Event()
        self._end: RunEnded | None = None
        self._is_abandoned = False
        self._batches: AsyncGenerator[list[Event], None] | None = None

    async def __call__(self, event: Event) -> None:
        if self._is_abandoned:
            return
        if isinstance(event, RunEnded) and event.parent_id is None:
            self._end = event  # kept until the session is released, so that it can be used at once
        if self._on_event:
            await resolve(self._on_event(event))
        if event is self._end:
            return
        self._waiting.append(event)
        self._has_caught_up.clear()
        self._has_news.set()
        if not isinstance(event, (TextDelta, ThinkingDelta, OutputDelta)):
            await self.catch_up()

    async def catch_up(self) -> None:
        await self._has_caught_up.wait()

    def batches(self) -> AsyncGenerator[list[Event], None]:
        """Start the run. Closing the result, as one must, cancels it."""
        self._batches = self._generate()
        return self._batches

    async def _generate(self) -> AsyncGenerator[list[Event], None]:
        _open_streams.add(self)
        task = asyncio.create_task(outcome_of(self._run()))
        task.add_done_callback(lambda _: self._has_news.set())
        try:
            while self._waiting or not task.done():
                if batch := self._waiting:
                    self._waiting = []
                    yield batch
                else:
                    self._has_caught_up.set()
                    self._has_news.clear()
                    await self._has_news.wait()
        finally:
            self._is_abandoned, self._batches = True, None
            self._has_caught_up.set()
            _open_streams.discard(self)
            if task.cancel():
                await asyncio.wait([task])
        if self._end:
            yield [self._end]
        task.result().result()

    async def _run(self) -> None:
        execution = await self._work(self)
        if self._end is None:  # it had finished before it was resumed
            await self(RunEnded(run_id=execution.id, execution=execution))
