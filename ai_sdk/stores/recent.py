"""The sessions that this process has lately run, so that their next turn reads nothing."""

import threading
from collections.abc import Hashable

from ai_sdk.stores.history import History
from ai_sdk.stores.snapshot import Snapshot

_MAX_SESSIONS = 1000
_MAX_BYTES = 32 * 1024 * 1024  # of log; in memory it is a few times that


class RecentSessions:
    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._kept: dict[Hashable, tuple[History, str]] = {}  # the least recent first
        self._size = 0

    def take(self, key: Hashable, saved: Snapshot | None) -> History | None:
        """Give up the session's history. It is returned if no run has changed since."""
        with self._mutex:
            history, version = self._remove(key) if key in self._kept else (None, None)
        if history is None or saved is None or version != saved.version:
            return None
        history.snapshot = saved
        return history

    def keep(self, key: Hashable, history: History) -> None:
        if len(history.snapshot.runs) < 2 or history.size > _MAX_BYTES:
            return  # most sessions never get a second turn, and a first is quickly read
        self.take(key, None)
        with self._mutex:
            self._kept[key] = history, history.snapshot.version
            self._size += history.size
            while len(self._kept) > _MAX_SESSIONS or self._size > _MAX_BYTES:
                self._remove(next(iter(self._kept)))

    def _remove(self, key: Hashable) -> tuple[History, str]:
        history, version = self._kept.pop(key)
        self._size -= history.size
        return history, version
