"""What the loop needs from a store. `ai_sdk.stores.StateStore` adds what users need."""

from typing import Protocol

from ai_sdk.core.records import Record
from ai_sdk.core.state import SessionState


class SessionWriter(Protocol):
    """The sole right to append to a session."""

    @property
    def state(self) -> SessionState:
        """The session, with all that was appended."""

    async def append(self, record: Record) -> None:
        """Return once the record would survive this process.

        If cancelled, wait a moment for the write before raising. Once a write has failed, with an
        `AgentError`, all later ones do.
        """
