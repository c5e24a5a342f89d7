"""Sessions in PostgreSQL, for many processes and machines."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from types import EllipsisType
from typing import TYPE_CHECKING

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.history import Stored
from ai_sdk.stores.holding import LockedLog
from ai_sdk.stores.summary import SessionSummary

if TYPE_CHECKING:
    from ai_sdk.stores.tables import Tables


class PostgresStateStore(StateStore):
    """Keeps sessions in PostgreSQL 14 or newer. It connects, and makes its tables, on first use.

    Args:
        dsn: A libpq address, such as `postgresql://user@host/database`.
        lease: Seconds after which a process that has stopped responding loses its sessions.
            One that has died loses them at once.
    """

    _appends_block = True

    def __init__(self, dsn: str, *, lease: float = 15.0) -> None:
        if not 1 <= lease <= 86400:
            raise ConfigurationError(f"lease is 1 to 86,400 seconds, not {lease}.")
        self._place = self._dsn = dsn
        self._lease = lease
        self._mutex = threading.Lock()
        self._by_process: dict[int, Tables] = {}  # a forked child must not use its parent's

    def __repr__(self) -> str:
        return "PostgresStateStore(...)"

    async def aclose(self) -> None:
        if tables := self._by_process.pop(os.getpid(), None):
            await in_thread(tables.close)

    @property
    def _tables(self) -> Tables:
        if tables := self._by_process.get(os.getpid()):
            return tables
        try:
            from ai_sdk.stores.tables import Tables
        except ImportError as error:
            message = f"PostgresStateStore needs `pip install 'ai-sdk[cluster]'`: {error}"
            raise ConfigurationError(message) from error
        with self._mutex:
            if os.getpid() not in self._by_process:
                self._by_process[os.getpid()] = Tables(self._dsn, self._lease)
            return self._by_process[os.getpid()]

    def _lock(self, session_id: str) -> LockedLog:
        return self._tables.lock(session_id)

    def _is_locked(self, session_id: str) -> bool:
        return self._tables.is_locked(session_id)

    def _read(self, session_id: str) -> Stored:
        return self._tables.read(session_id)

    def _summaries(self, scope: str | EllipsisType | None) -> Iterable[SessionSummary]:
        return self._tables.summaries(scope)
