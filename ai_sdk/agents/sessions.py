"""Opens a session for an agent, and starts or resumes a run in it."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from ai_sdk.agents.history import read_history
from ai_sdk.agents.options import (
    ResumeOptions,
    RunOptions,
    TaskOptions,
    check_options,
    decisions_in,
)
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import Execution
from ai_sdk.core.ids import check_session_id, new_id, new_run_id
from ai_sdk.core.state import SessionState
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.cancel import Interrupts
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.unfinished import decisions_for
from ai_sdk.stores import StateStore

MAX_TASK_CHARACTERS = 10_000_000
_NOT_KEPT = "The agent has no state store, so this session is not kept: use with_state_store."


async def run_task(
    agent: Blueprint, store: StateStore | None, task: str, options: TaskOptions
) -> Execution[Any]:
    check_options(options, TaskOptions)
    attachments = tuple(options.get("attachments") or ())
    task = checked_task(task, may_be_blank=bool(attachments))
    history = read_history(options.get("history") or ())
    named = options.get("session_id")
    async with open_session(store, new_id() if named is None else named, options) as session:
        run = Run(new_run_id(session.id), agent, session)
        started = replace(run.starting(task), attachments=attachments, history=history)
        return await start(run, started, _NOT_KEPT if named and store is None else None)


async def resume_session(
    agent: Blueprint, store: StateStore, session_id: str, options: ResumeOptions
) -> Execution[Any]:
    check_options(options, ResumeOptions)
    async with open_session(store, session_id, options) as session:
        run = latest_run(agent, session)
        return await resume(run, decisions_for(run.state, *decisions_in(options)))


def checked_task(task: str, *, may_be_blank: bool = False) -> str:
    if not isinstance(task, str) or not (may_be_blank or task.strip()):
        raise ConfigurationError(f"The task must be text that is not empty, not {task!r:.80}.")
    if len(task) > MAX_TASK_CHARACTERS:
        raise ConfigurationError(
            f"The task has {len(task):,} characters; the limit is {MAX_TASK_CHARACTERS:,}."
        )
    return well_formed(task)


@contextlib.asynccontextmanager
async def open_session(
    store: StateStore | None, session_id: str, options: RunOptions
) -> AsyncIterator[Session]:
    check_session_id(session_id)
    scope = options.get("scope")
    interrupts = Interrupts(options.get("timeout"), options.get("cancel"))
    async with contextlib.nullcontext() if store is None else store.open(session_id) as writer:
        state = SessionState(writer.records if writer else ())
        if state.latest and state.latest.started.scope != scope:
            raise AgentError(
                f"The session {session_id} belongs to another scope: pass the scope that began it.",
                code="scope_mismatch",
            )
        deps, on_event = options.get("deps"), options.get("on_event")
        yield Session(session_id, state, writer, scope, deps, on_event, interrupts)


def latest_run(agent: Blueprint, session: Session) -> Run:
    latest = session.state.latest
    if latest is None:
        raise AgentError(f"The store has no run in a session {session.id}.", code="not_found")
    if latest.started.agent_name != agent.name:
        raise ConfigurationError(
            f"The last run in the session {session.id} is {latest.started.agent_name}'s; "
            f"resume it with that agent, not {agent.name}."
        )
    return Run(latest.id, agent, session)
