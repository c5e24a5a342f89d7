"""A run's events as an iterator."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable

from ai_sdk.core.bridge import outcome_of, resolve
from ai_sdk.core.events import Event, EventHandler, RunEnded

# Else a dropped stream would take its waiting run into the garbage, where nothing can be awaited.
_open_streams: set[object] = set()


def events_of(
    work: Callable[[EventHandler], Awaitable[object]], on_event: EventHandler | None
) -> AsyncGenerator[Event, None]:
    """The run waits at each event for the consumer. Closing this, as one must, cancels the run."""
    events: asyncio.Queue[Event | None] = asyncio.Queue()
    last: list[Event] = []
    is_abandoned = False

    async def hand_over(event: Event) -> None:
        if on_event and not is_abandoned:
            await resolve(on_event(event))
        if isinstance(event, RunEnded) and event.parent_id is None:
            last.append(event)  # kept until the session is released, so that it can be used at once
        elif not is_abandoned:
            events.put_nowait(event)
            await events.join()

    async def generate() -> AsyncGenerator[Event, None]:
        nonlocal is_abandoned
        _open_streams.add(stream)
        task = asyncio.create_task(outcome_of(work(hand_over)))
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while event := await events.get():
                yield event
                events.task_done()
        finally:
            is_abandoned = True
            _open_streams.discard(stream)
            if task.cancel():
                await asyncio.wait([task])
        for event in last:
            yield event
        task.result().result()

    stream = generate()
    return stream
