"""Loads a session from its log: whole, or from the run in which it was last compacted."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ai_sdk.core import records as r
from ai_sdk.core.errors import AgentError
from ai_sdk.core.ids import new_id
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.stores.codec import FORMAT, NewerFormat, decode, encode, to_json
from ai_sdk.stores.log import SessionLog
from ai_sdk.stores.snapshot import SessionSummary, Snapshot, summarise_run

_ABOUT_A_STEP = (
    r.CallChecked,
    r.ApprovalRequested,
    r.ApprovalDecided,
    r.ToolStarted,
    r.ToolFinished,
    r.StepScored,
    r.Reflected,
)
_LATEST_TIME = 253_402_000_000  # in the year 9999, where `datetime` ends


class LoadedSession:
    """A session in memory. Its state has all runs or the recent ones; its snapshot covers all."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.state = SessionState()
        self._changed: set[str] = set()  # the runs whose summaries are out of date
        self._starts: dict[str, tuple[int, int]] = {}  # the turns and records before each turn
        self._sizes: Counter[str] = Counter()  # by run

    def check(self, record: r.Record) -> None:
        """Raise `ValueError` if the record cannot follow those before it."""
        runs = self.state.runs
        if not 0 <= record.at < _LATEST_TIME:
            raise ValueError("its time is out of range")
        if isinstance(record, r.RunStarted):
            if record.run_id in runs:
                raise ValueError(f"the run {record.run_id!r:.80} starts a second time")
            has_place = record.parent_id is None or record.parent_id in runs
        elif run := runs.get(record.run_id):
            has_place = bool(run.steps) or not isinstance(record, _ABOUT_A_STEP)
        else:
            has_place = isinstance(record, r.ApplicationRecord)
        if not has_place:
            raise ValueError(f"{record.type} belongs to no run or step before it")

    def count(self, record: r.Record, size: int) -> None:
        """Note that the record is in the log. Applying it to the state is a step of its own."""
        snapshot = self.snapshot
        if isinstance(record, r.RunStarted) and record.parent_id is None:
            if not snapshot.runs:
                snapshot.scope = record.owner
            self._starts[record.run_id] = len(snapshot.runs), snapshot.records
            snapshot.runs.append("")
        if not isinstance(record, r.ApplicationRecord):
            self._changed.add(record.run_id)
            self._sizes[record.run_id] += size
        snapshot.records += 1
        snapshot.updated_at = record.at

    def continue_from(self, saved: Snapshot) -> None:
        """Take over the snapshot of a log whose last runs are the ones that were read."""
        earlier = len(saved.runs) - len(self._starts)
        self._starts = {id: (turn + earlier, at) for id, (turn, at) in self._starts.items()}
        self.snapshot = saved
        self._changed.clear()

    def update_snapshot(self) -> Snapshot:
        snapshot, state = self.snapshot, self.state
        if not self._changed:
            return snapshot
        for root in {_root(state.runs[id]) for id in self._changed}:
            turn, _ = self._starts[root.id]
            snapshot.runs[turn] = to_json(summarise_run(root))
        self._changed.clear()
        snapshot.version = new_id()
        if run := state.last_compacted:
            prompt = run.conversation.prompt
            snapshot.recent_run, snapshot.recent_from = run.id, self._starts[run.id][1]
            snapshot.prompt = encode(prompt, {}).decode() if prompt else None
            snapshot.window = run.conversation.learnt_window
        return snapshot

    def drop_old_runs(self) -> None:
        """Keep only the runs that the next turn needs, as if no more had been read."""
        self.update_snapshot()
        self.state.drop_old_runs()
        self._sizes = Counter({id: self._sizes[id] for id in self.state.runs})

    @property
    def size(self) -> int:
        """The bytes of the lines and attachments that the state came from."""
        return self._sizes.total()


def _root(run: RunState) -> RunState:
    return _root(run.parent) if run.parent else run


def read_whole(log: SessionLog) -> tuple[LoadedSession, list[r.Record]]:
    loaded = LoadedSession(Snapshot(log.session_id))
    return loaded, _fold(loaded, log.read(), _Attachments(log))


def read_recent(log: SessionLog, saved: Snapshot | None) -> LoadedSession | None:
    """Load the runs that the next turn needs, unless the snapshot is missing or does not fit."""
    if saved is None:
        return None
    loaded = LoadedSession(replace(saved, records=saved.recent_from, runs=[]))
    lines = log.read(saved.records - saved.recent_from if saved.recent_run else None)
    try:
        _fold(loaded, lines, _Attachments(log), is_part=bool(saved.recent_run))
    except AgentError:
        return None
    first = next(iter(loaded.state.runs.values()), None)
    is_whole = loaded.snapshot.records == saved.records
    if not (first and is_whole and saved.recent_run in (None, first.id)):
        return None
    loaded.continue_from(saved)
    conversation = first.conversation
    conversation.learnt_window = conversation.learnt_window or saved.window
    if conversation.prompt is None and saved.prompt:
        prompt = decode(saved.prompt.encode(), {})
        assert isinstance(prompt, r.PromptSet)
        conversation.prompt = prompt
    return loaded


def summary_of(log: SessionLog, snapshot: str | None) -> SessionSummary:
    """Summarise a session from its snapshot or, failing that, its log up to the first fault."""
    if saved := Snapshot.parse(snapshot, log.session_id):
        return saved.summary()
    loaded, fault = LoadedSession(Snapshot(log.session_id)), None
    lines = log.read()
    try:
        _fold(loaded, lines, _Attachments(log, are_wanted=False))
    except AgentError as error:
        fault = error.message
    return loaded.update_snapshot().summary(fault)


class _Attachments(dict[str, bytes]):
    """Reads and verifies an attachment when a record first refers to it."""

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
    loaded: LoadedSession,
    lines: Sequence[bytes],
    attachments: _Attachments,
    *,
    is_part: bool = False,
) -> list[r.Record]:
    records = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        attachments.size = 0
        try:
            record = decode(line, attachments)
            is_feedback = isinstance(record, r.FeedbackGiven | r.FeedbackWithdrawn)
            if not (is_part and is_feedback and record.run_id not in loaded.state.runs):
                loaded.check(record)
                loaded.state.apply(record)
        except (ValueError, LookupError) as problem:
            raise _unreadable(attachments.log, number, problem) from None
        loaded.count(record, len(line) + attachments.size)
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
