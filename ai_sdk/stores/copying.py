"""Copying a session from one store to another."""

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import Record
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.codec import encode
from ai_sdk.stores.holding import Hold


async def copy_session(session_id: str, source: StateStore, target: StateStore) -> int:
    """Add what the target lacks, all of it or none, and return how many records that was."""

    def extend(hold: Hold, records: list[Record]) -> int:
        present = hold.records()
        # Compared as lines, because a record with NaN in it does not equal itself.
        if any(encode(a).line != encode(b).line for a, b in zip(present, records, strict=False)):
            message = f"The target has a different session named {session_id!r}; delete one."
            raise AgentError(message, code="store")
        if missing := records[len(present) :]:
            hold.append(missing, durable=True)
        return len(missing)

    async with source.open(session_id) as held:
        records = list(held.records)
        return await target._holding(session_id, lambda hold: extend(hold, records), writer=True)
