"""An open session: the one way into its log, and out to its listeners."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.bridge import resolve
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.events import Event, EventHandler, RunEnded
from ai_sdk.core.model import HANDLER_FAILED
from ai_sdk.core.records import Ended, Record
from ai_sdk.core.state import SessionState
from ai_sdk.runtime.interrupts import Interrupts
from ai_sdk.runtime.signals import Observer
from ai_sdk.stores.writer import Writer


class LaggingHandler(ABC):
    """An event handler that may return before it has dealt with the pieces of a reply."""

    @abstractmethod
    async def catch_up(self) -> None: ...


@dataclass(eq=False)
class Session:
    """What a run shares with all its descendants. With a writer, `state` is the writer's."""

    id: str
    state: SessionState
    writer: Writer | None
    scope: str | None
    deps: Any
    on_event: EventHandler | None
    interrupts: Interrupts
    failure: Exception | None = None  # ends every run of the session, not only the one it hit
    _handler_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def checkpoint(self) -> None:
        """Raise if no further model call or tool may begin."""
        if self.failure:
            raise self.failure
        self.interrupts.check()

    async def append(self, record: Record) -> None:
        try:
            if self.writer is None:
                self.state.apply(record)
            elif isinstance(record, Ended):
                await self._write_end(self.writer, record)
            else:
                await self.writer.append(record)
        except AgentError as error:
            self.failure = error
            raise

    async def _write_end(self, writer: Writer, ended: Ended) -> None:
        try:
            async with self.interrupts.overtime():
                await writer.append(ended)
        except TimeoutError:
            if self.state.runs[ended.run_id].ended is not ended:
                raise self.interrupts.store_too_slow() from None

    async def publish(self, event: Event, observers: Iterable[Observer]) -> None:
        try:
            for observer in observers:
                observer(event, self.state.runs[event.run_id])
            if self.on_event and isinstance(event, RunEnded):
                await self._tell_handler_of_end(event)
            elif self.on_event:
                await self._tell_handler(event)
        except Exception as error:
            self.on_event = None
            message = f"The event handler failed on {event.type}: {describe(error)}"
            self.failure = AgentError(message, code=HANDLER_FAILED)
            raise self.failure from error

    async def catch_up(self) -> None:
        """Wait until the handler has dealt with every event so far."""
        if isinstance(self.on_event, LaggingHandler):
            await self.on_event.catch_up()

    async def _tell_handler(self, event: Event) -> None:
        async with self._handler_lock:  # parallel calls must not enter a handler together
            if self.on_event:
                await resolve(self.on_event(event))

    async def _tell_handler_of_end(self, event: RunEnded) -> None:
        """The run is over, so a handler that outlasts its time is only left behind."""
        try:
            async with self.interrupts.overtime() as scope:
                await self._tell_handler(event)
        except TimeoutError:
            if not scope.expired():
                raise
