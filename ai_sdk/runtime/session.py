"""An open session: the one way into its log, and out to its listeners."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.bridge import resolve
from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.events import Event, EventHandler
from ai_sdk.core.records import Record
from ai_sdk.core.state import SessionState
from ai_sdk.core.store import SessionWriter
from ai_sdk.runtime.cancel import Interrupts
from ai_sdk.runtime.hooks import Observer


@dataclass(eq=False)
class Session:
    """What a run shares with all its descendants."""

    id: str
    state: SessionState
    writer: SessionWriter | None
    scope: str | None
    deps: Any
    on_event: EventHandler | None
    interrupts: Interrupts
    failure: Exception | None = None  # ends every run of the session, not only the one it hit
    _write_failure: AgentError | None = None
    _write_lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _handler_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    def checkpoint(self) -> None:
        """Raise if no further model call or tool may begin."""
        if self.failure:
            raise self.failure
        self.interrupts.check()

    async def append(self, record: Record) -> None:
        if self.writer:
            async with self._write_lock:
                await self._write(self.writer, record)
        self.state.apply(record)

    async def _write(self, writer: SessionWriter, record: Record) -> None:
        if self._write_failure:  # a later record could refer to the one that was lost
            raise self._write_failure
        try:
            await writer.append(record)
        except asyncio.CancelledError:
            self.state.apply(record)  # a writer finishes what it has begun
            raise
        except AgentError as error:
            self.failure = self._write_failure = error
            raise
        except Exception as error:
            message = f"Cannot write to the session {self.id}: {describe(error)}"
            self.failure = self._write_failure = AgentError(message, code="store")
            raise self.failure from error

    async def publish(self, event: Event, observers: Iterable[Observer]) -> None:
        try:
            for observer in observers:
                observer(event, self.state.runs[event.run_id])
            if self.on_event:
                await self._tell_handler(event)
        except Exception as error:
            self.on_event = None
            message = f"The event handler failed on {event.type}: {describe(error)}"
            self.failure = AgentError(message, code="event_handler")
            raise self.failure from error

    async def _tell_handler(self, event: Event) -> None:
        async with self._handler_lock:  # parallel calls must not enter a handler together
            if self.on_event:
                await resolve(self.on_event(event))
