"""Takes the application's verdict on a run to memory and to the log."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

from ai_sdk.core.errors import AgentError, ConfigurationError, expect
from ai_sdk.core.execution import SAYS_NOTHING, Execution
from ai_sdk.core.ids import session_of
from ai_sdk.core.records import FeedbackGiven, Reach
from ai_sdk.core.secrets import redact_keys
from ai_sdk.stores import StateStore

if TYPE_CHECKING:
    from ai_sdk.memory import MemoryManager


async def give_feedback(
    memory: MemoryManager | None,
    store: StateStore | None,
    execution: Execution[Any] | str,
    success: bool,
    note: str,
    reach: Reach | None,
) -> None:
    if memory is None and store is None:
        raise ConfigurationError(
            "Feedback needs somewhere to go: give the agent a memory or store."
        )
    expect(success in (True, False), "success", "True or False", success)
    expect(isinstance(note, str), "note", "text", note)
    expect(reach in (None, *get_args(Reach)), "reach", "'run', 'scope' or 'shared'", reach)
    id = execution if isinstance(execution, str) else execution.id
    # Dated first: the viewer takes a mark that is newer in the log for one that memory missed.
    record = FeedbackGiven(
        run_id=id, at=time.time(), success=bool(success), note=redact_keys(note), reach=reach
    )
    is_remembered = bool(memory and await memory.afeedback(id, record.success, note, reach=reach))
    try:
        is_logged = store is not None and await _log(store, record)
    except AgentError as error:
        # The next turn may be running by now; what matters is that memory has learnt.
        if error.code == "session_busy" and is_remembered:
            return
        raise
    teaches_nothing = not isinstance(execution, str) and execution.status in SAYS_NOTHING
    if not (is_remembered or is_logged or teaches_nothing):
        raise AgentError(f"This agent knows no execution {id!r:.80}.", code="not_found")


async def _log(store: StateStore, record: FeedbackGiven) -> bool:
    if not (session_id := session_of(record.run_id)):
        return False
    async with store.open(session_id, run_id=record.run_id) as writer:
        if (run := writer.state.runs.get(record.run_id)) is None:
            return False
        if (earlier := run.feedback) and not record.note:
            record = replace(record, note=earlier.note, reach=record.reach or earlier.reach)
        await writer.append(record)
        return True
