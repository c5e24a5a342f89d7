"""What the loop needs from a store. `ai_sdk.stores.StateStore` adds what users need."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from ai_sdk.core.records import Record


class SessionWriter(Protocol):
    """The sole right to append to a session."""

    @property
    def records(self) -> Sequence[Record]:
        """What the session held when it was opened."""

    async def append(self, record: Record) -> None:
        """Return once the record would survive this process. Calls never overlap.

        If cancelled, finish the write before raising. After an `AgentError`, nothing is written.
        """


class SessionSource(Protocol):
    def open(self, session_id: str) -> AbstractAsyncContextManager[SessionWriter]:
        """Hold a session, which comes to exist with its first record.

        Raises `AgentError` with the code `session_busy` if another writer holds it.
        """
