"""The few blocking steps in which stores differ."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence


class SessionLog(ABC):
    """One session in a store: its lines, its attachments, a lock and perhaps a snapshot.

    The methods may block, and are called from any thread, one at a time for each object.
    `append`, `erase` and `save_snapshot` are called only between `lock` and `unlock`. Reading
    takes no lock. An exception reaches the application as an `AgentError` with the code `store`.
    """

    def __init__(self, session_id: str) -> None:
        self.session_id = session_id

    def __str__(self) -> str:
        """How errors name it."""
        return f"The session {self.session_id!r}"

    @abstractmethod
    def read(self, last: int | None = None) -> Sequence[bytes]:
        """The lines in order: all, or the `last` so many. A session that is not there has none."""

    @abstractmethod
    def append(self, lines: Sequence[bytes], attachments: Mapping[str, bytes], sync: bool) -> None:
        """Add all of these or none, so that they survive this process.

        A line is ASCII without a line break. Attachments go by their hash, and may be there
        already. With `sync`, the whole log must also survive a power cut.
        """

    @abstractmethod
    def read_attachment(self, sha256: str) -> bytes | None: ...

    @abstractmethod
    def erase(self) -> None:
        """Remove the lines, the attachments and the snapshot, if there are any."""

    @abstractmethod
    def lock(self) -> bool:
        """Become the only writer, or give `False` if there is one. It ends with its process."""

    @abstractmethod
    def unlock(self) -> None: ...

    @abstractmethod
    def is_locked(self) -> bool: ...

    def save_snapshot(self, snapshot: str) -> None:  # noqa: B027
        """Keep this text until the log changes. Without it, each turn and listing reads the log."""

    def load_snapshot(self) -> str | None:
        """The saved snapshot, unless the log has changed since."""
        return None
