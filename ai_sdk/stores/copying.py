"""Writing a whole session at once: a copy in another store, or a fork."""

from collections.abc import Sequence

from ai_sdk.core.errors import AgentError
from ai_sdk.core.records import Record
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.codec import encode
from ai_sdk.stores.loading import LoadedSession
from ai_sdk.stores.locks import SessionLock
from ai_sdk.stores.snapshot import Snapshot


async def copy_session(session_id: str, source: StateStore, target: StateStore) -> int:
    """Add what the target lacks, and return how many records that was."""
    async with source.open(session_id) as writer:
        return await write_session(target, session_id, writer.records)


async def write_session(store: StateStore, session_id: str, records: Sequence[Record]) -> int:
    """Add those of the records that the session lacks, all or none, and return how many."""

    def extend(lock: SessionLock) -> int:
        trial = LoadedSession(Snapshot(session_id))
        for record in records:
            trial.check(record)
            trial.state.apply(record)
        loaded, present = lock.read_whole()
        # Compared as lines, because a record with NaN in it does not equal itself.
        if any(encode(a, {}) != encode(b, {}) for a, b in zip(present, records, strict=False)):
            message = f"The target has a different session named {session_id!r}; delete one."
            raise AgentError(message, code="store")
        if missing := records[len(present) :]:
            lock.append(missing, sync=True)
            for record in missing:
                loaded.state.apply(record)
        return len(missing)

    return await store._with_lock(session_id, extend, writer=True)
