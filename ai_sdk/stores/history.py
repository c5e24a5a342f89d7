"""A session's records, folded into its state and its snapshot."""

from __future__ import annotations

from typing import NamedTuple

from ai_sdk.core import records as r
from ai_sdk.core.ids import new_id
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.stores.codec import encode, to_json
from ai_sdk.stores.snapshot import Snapshot
from ai_sdk.stores.summary import summarise_run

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


class _Start(NamedTuple):
    """What stands before a run: turns, records, and bytes of the history."""

    turn: int
    records: int
    size: int


class History:
    """The state holds every run, or the recent ones. The snapshot covers the whole log."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.state = SessionState()
        self.size = 0  # of the lines and attachments that the state came from
        self.changed: set[str] = set()  # the runs whose summaries are out of date
        self._starts: dict[str, _Start] = {}  # of the runs that have no parent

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
            self._starts[record.run_id] = _Start(len(snapshot.runs), snapshot.records, self.size)
            snapshot.runs.append("")
        if not isinstance(record, r.ApplicationRecord):
            self.changed.add(record.run_id)
        snapshot.count(record)
        self.size += size

    def continue_from(self, saved: Snapshot) -> None:
        """Take over the snapshot of a log whose last runs are the ones that were read."""
        earlier = len(saved.runs) - len(self._starts)
        self._starts = {
            id: start._replace(turn=start.turn + earlier) for id, start in self._starts.items()
        }
        self.snapshot = saved
        self.changed.clear()

    def update_snapshot(self) -> Snapshot:
        snapshot, state = self.snapshot, self.state
        if not self.changed:
            return snapshot
        for root in {_root(state.runs[id]) for id in self.changed}:
            snapshot.runs[self._starts[root.id].turn] = to_json(summarise_run(root))
        self.changed.clear()
        snapshot.version = new_id()
        if (run := state.last_compacted) and (start := self._starts[run.id]).turn:
            prompt = run.conversation.prompt
            snapshot.recent_run, snapshot.recent_from = run.id, start.records
            snapshot.prompt = encode(prompt, {}).decode() if prompt else None
            snapshot.window = run.conversation.learnt_window
        return snapshot

    def drop_old_runs(self) -> None:
        """Keep what a turn needs. The result is the same however much of the log was read."""
        self.update_snapshot()
        self.state.drop_old_runs()
        if self._starts and next(iter(self._starts)) not in self.state.runs:
            kept = {id: start for id, start in self._starts.items() if id in self.state.runs}
            dropped = next(iter(kept.values())).size
            self._starts = {
                id: start._replace(size=start.size - dropped) for id, start in kept.items()
            }
            self.size -= dropped


def _root(run: RunState) -> RunState:
    return _root(run.parent) if run.parent else run
