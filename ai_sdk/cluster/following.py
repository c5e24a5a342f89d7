"""A run's events, read from its log while a worker writes it."""

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from ai_sdk.core import records as r
from ai_sdk.core.events import Event, RunEnded
from ai_sdk.core.execution import Execution
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.stores import StateStore

_POLL_SECONDS = 0.25


async def logged_events(
    store: StateStore, run: RunState, until: asyncio.Future[Any]
) -> AsyncGenerator[Event, None]:
    """The events of a run and its children, from its start, but not its own end.

    The log may have several of those, because a worker that fails or shuts down records one and
    another worker goes on.
    """
    state, ours, seen, is_over = SessionState(), {run.id}, 0, False
    while not is_over:
        is_over = until.done()
        records = await store.aread(run.session_id)
        for record in records[seen:]:
            state.apply(record)
            if record.parent_id in ours:
                ours.add(record.run_id)
            if record.run_id not in ours:
                continue
            if isinstance(record, r.RunRecord):
                yield record
            elif isinstance(record, r.Ended) and record.parent_id:
                yield end_event(execution_of(state.runs[record.run_id]), record)
        seen = len(records)
        await asyncio.wait([until], timeout=_POLL_SECONDS)


def end_event(execution: Execution[Any], ended: r.Ended) -> RunEnded:
    return RunEnded(
        run_id=ended.run_id,
        parent_id=ended.parent_id,
        at=ended.at,
        execution=execution,
        error_code=ended.error_code,
    )
