"""Sessions in a folder, one subfolder each."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ai_sdk.core.errors import AgentError, ConfigurationError, describe
from ai_sdk.stores.base import StateStore
from ai_sdk.stores.folder import SessionFolder, Stamp
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.reading import summary_of
from ai_sdk.stores.snapshot import Snapshot
from ai_sdk.stores.summary import SessionSummary


class JsonlStateStore(StateStore):
    """Keeps each session in `path/<session id>/records.jsonl`, for its owner's eyes only."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike) or not path or "://" in str(path):
            raise ConfigurationError(
                "JsonlStateStore takes a folder's path. For an address, use PostgresStateStore."
            )
        self.path = Path(path).expanduser().resolve()
        self._place = self._root = str(self.path)
        self._listed: dict[str, tuple[Stamp, SessionSummary]] = {}

    def __repr__(self) -> str:
        return f"JsonlStateStore({self._root!r})"

    def log(self, session_id: str) -> SessionLog:
        folder = SessionFolder(self._root, session_id)
        folder.check()
        return folder

    def session_ids(self) -> Iterable[str]:
        return [id for id in self._folders() if SessionFolder(self._root, id).stamp()[0]]

    def _folders(self) -> list[str]:
        with contextlib.suppress(FileNotFoundError), os.scandir(self._root) as entries:
            folders = (entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
            return [name for name in folders if not name.startswith(".")]
        return []

    def _is_quick(self, sync: bool) -> bool:
        return not sync

    def _summaries(self, scope: object) -> Iterable[SessionSummary]:
        listed = self._listed = {id: self._look_at(id) for id in self._folders()}
        return [summary for _, summary in listed.values()]

    def _look_at(self, session_id: str) -> tuple[Stamp, SessionSummary]:
        folder = SessionFolder(self._root, session_id)
        try:
            stamp = folder.stamp()
            if (known := self._listed.get(session_id)) and known[0] == stamp:
                return known
            if saved := Snapshot.parse(folder.snapshot_at(stamp), session_id):
                return stamp, saved.summary()
            return stamp, summary_of(self.log(session_id), None)
        except (OSError, AgentError) as error:
            return (-1, -1), Snapshot(session_id).summary(describe(error))
