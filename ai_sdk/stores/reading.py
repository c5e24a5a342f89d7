"""Reading a log, whole or from its recent runs on. Each record is checked against those before."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from ai_sdk.core import records as r
from ai_sdk.core.errors import AgentError
from ai_sdk.stores.codec import FORMAT, NewerFormat, decode
from ai_sdk.stores.history import History
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import Snapshot
from ai_sdk.stores.summary import SessionSummary


def read_whole(log: SessionLog) -> tuple[History, list[r.Record]]:
    history, attachments = History(Snapshot(log.session_id)), _Attachments(log)
    return history, _fold(history, log.read(), attachments)


def read_recent(log: SessionLog, saved: Snapshot | None) -> History | None:
    """`None` if the snapshot is missing or does not fit the log."""
    if saved is None:
        return None
    history = History(replace(saved, records=saved.recent_from, runs=[]))
    lines = log.read(saved.records - saved.recent_from if saved.recent_run else None)
    try:
        _fold(history, lines, _Attachments(log), is_part=bool(saved.recent_run))
    except AgentError:
        return None
    first = next(iter(history.state.runs.values()), None)
    if not first or history.snapshot.records != saved.records:
        return None
    if saved.recent_run not in (None, first.id):
        return None
    history.continue_from(saved)
    conversation = first.conversation
    conversation.learnt_window = conversation.learnt_window or saved.window
    if conversation.prompt is None and saved.prompt:
        prompt = decode(saved.prompt.encode(), {})
        assert isinstance(prompt, r.PromptSet)
        conversation.prompt = prompt
    return history


def summary_of(log: SessionLog, snapshot: str | None) -> SessionSummary:
    """From the snapshot or, without a sound one, from the log up to its first fault."""
    if saved := Snapshot.parse(snapshot, log.session_id):
        return saved.summary()
    history, fault = History(Snapshot(log.session_id)), None
    lines = log.read()
    try:
        _fold(history, lines, _Attachments(log, are_wanted=False))
    except AgentError as error:
        fault = error.message
    return history.update_snapshot().summary(fault)


class _Attachments(dict[str, bytes]):
    def __init__(self, log: SessionLog, *, are_wanted: bool = True) -> None:
        self.log = log
        self.size = 0
        self._are_wanted = are_wanted

    def __missing__(self, sha256: str) -> bytes:
        if not self._are_wanted:
            return b""
        data = self.log.read_attachment(sha256)
        if data is None or hashlib.sha256(data).hexdigest() != sha256:
            raise KeyError(sha256)
        self.size += len(data)
        return self.setdefault(sha256, data)


def _fold(
    history: History, lines: Sequence[bytes], attachments: _Attachments, *, is_part: bool = False
) -> list[r.Record]:
    records = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        attachments.size = 0
        try:
            record = decode(line, attachments)
            is_feedback = isinstance(record, r.FeedbackGiven | r.FeedbackWithdrawn)
            if not (is_part and is_feedback and record.run_id not in history.state.runs):
                history.check(record)
                history.state.apply(record)
        except (ValueError, LookupError) as problem:
            raise _unreadable(attachments.log, number, problem) from None
        history.count(record, len(line) + attachments.size)
        records.append(record)
    return records


def _unreadable(log: SessionLog, line: int, problem: Exception) -> AgentError:
    if isinstance(problem, NewerFormat):
        message = (
            f"{log} has the newer format {problem} at line {line}, and this version of ai_sdk "
            f"reads format {FORMAT}. Upgrade ai_sdk to open it."
        )
        return AgentError(message, code="newer_format", metadata={"line": line})
    message = (
        f"{log} is damaged at line {line}: {problem}. Nothing was changed; "
        "repair that line, restore a backup, or delete the session."
    )
    return AgentError(message, code="session_damaged", metadata={"line": line})
