"""Sessions that last as long as their process."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ai_sdk.stores.base import StateStore
from ai_sdk.stores.log import SessionLog


@dataclass(eq=False)
class _Session:
    lines: list[bytes] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
    snapshot: str | None = None


class InMemoryStateStore(StateStore):
    """Keeps sessions until the process ends, in the same form as the other stores."""

    def __init__(self) -> None:
        self._sessions: dict[str, _Session] = {}
        self._holders: dict[str, SessionLog] = {}

    def log(self, session_id: str) -> SessionLog:
        return _Log(session_id, self)

    def session_ids(self) -> Iterable[str]:
        return list(self._sessions)

    def _is_quick(self, sync: bool) -> bool:
        return True


class _Log(SessionLog):
    def __init__(self, session_id: str, store: InMemoryStateStore) -> None:
        super().__init__(session_id)
        self._sessions, self._holders = store._sessions, store._holders

    @property
    def _session(self) -> _Session:
        return self._sessions.get(self.session_id) or _Session()

    def read(self, last: int | None = None) -> Sequence[bytes]:
        return self._session.lines[-(last or 0) :]

    def append(self, lines: Sequence[bytes], attachments: Mapping[str, bytes], sync: bool) -> None:
        session = self._sessions[self.session_id] = self._session
        session.snapshot = None
        session.attachments.update(attachments)
        session.lines += lines

    def read_attachment(self, sha256: str) -> bytes | None:
        return self._session.attachments.get(sha256)

    def erase(self) -> None:
        self._sessions.pop(self.session_id, None)

    def lock(self) -> bool:
        return self._holders.setdefault(self.session_id, self) is self

    def unlock(self) -> None:
        del self._holders[self.session_id]

    def is_locked(self) -> bool:
        return self.session_id in self._holders

    def save_snapshot(self, snapshot: str) -> None:
        self._session.snapshot = snapshot

    def load_snapshot(self) -> str | None:
        return self._session.snapshot
