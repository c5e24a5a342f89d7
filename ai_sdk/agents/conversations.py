"""Reads a stored session as a conversation, and branches one off it."""

from dataclasses import replace
from itertools import takewhile

from ai_sdk.agents.sessions import check_scope
from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.ids import new_id, session_of
from ai_sdk.core.messages import Message
from ai_sdk.core.records import Record, RunStarted
from ai_sdk.core.state import RunState
from ai_sdk.runtime.lifecycle import giving_up
from ai_sdk.stores import StateStore
from ai_sdk.stores.base import write_session


async def history_of(store: StateStore, session_id: str, scope: str | None) -> list[Message]:
    state = await store.aread_state(session_id)
    if state.latest is None:
        return []
    check_scope(state.latest.started, scope)
    for record in giving_up(state.latest):  # so that each call has a result
        state.apply(record)
    return transcript_to(state.latest)


def transcript_to(run: RunState | None) -> list[Message]:
    """The conversation up to the end of this run, without the turns that an edit left behind."""
    turns = run.turns() if run else []
    return [replace(message, tag=None) for turn in turns for message in turn.transcript()]


async def fork(store: StateStore, run_id: str, scope: str | None) -> str:
    session_id = session_of(run_id) if isinstance(run_id, str) else ""
    records = await store.aread(session_id) if session_id else []
    starts = [record for record in records if isinstance(record, RunStarted)]
    started = next((record for record in starts if record.run_id == run_id), None)
    if started is None:
        raise AgentError(f"The store has no execution {run_id!r:.80}.", code="not_found")
    check_scope(started, scope)
    if started.parent_id:
        raise ConfigurationError(f"{run_id} is a sub-agent's run: fork {started.parent_id}.")
    turns = [record for record in starts if record.parent_id is None]
    following = next(iter(turns[turns.index(started) + 1 :]), None)
    kept = takewhile(lambda record: record is not following, records)
    branch = new_id()
    moved = await in_thread(lambda: [_moved(record, session_id, branch) for record in kept])
    await write_session(store, branch, moved)
    return branch


def _moved(record: Record, old: str, new: str) -> Record:
    def moved(run_id: str) -> str:
        return run_id and new + run_id.removeprefix(old)

    parent_id = record.parent_id and moved(record.parent_id)
    return replace(record, run_id=moved(record.run_id), parent_id=parent_id)
