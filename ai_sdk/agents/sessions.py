"""Starts or resumes a run: in a session that it opens, or inside a tool call as a child run."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

from ai_sdk.agents.history import read_history
from ai_sdk.agents.options import ResumeOptions, RunOptions, TaskOptions, answers_in, check_options
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.ids import (
    check_session_id,
    is_session_id,
    looks_like_run_id,
    new_id,
    new_run_id,
    session_of,
)
from ai_sdk.core.messages import Message
from ai_sdk.core.records import RunStarted
from ai_sdk.core.state import RunState, SessionState
from ai_sdk.core.text import checked_text
from ai_sdk.runtime.calls import RunningCall, running_call
from ai_sdk.runtime.children import carry_out, child_run
from ai_sdk.runtime.config import AgentConfig
from ai_sdk.runtime.decisions import decisions_for
from ai_sdk.runtime.interrupts import Interrupts
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.signals import Stop
from ai_sdk.stores import StateStore

_NOT_KEPT = "The agent has no state store, so this session is not kept: use with_state_store."


async def run_task(
    agent: AgentConfig, store: StateStore | None, task: str, options: TaskOptions
) -> Execution[Any]:
    check_options(options, TaskOptions)
    attachments = tuple(options.get("attachments") or ())
    task = checked_text(task, "The task", may_be_blank=bool(attachments))
    history = read_history(options.get("history") or ())
    if (parent := options.get("parent")) is not None:
        call = running_call(parent)
        _check_nested_options(call, options)
        running = _run_as_child(call, agent, task, history, options)
        # A sync tool's thread, or a loop of its own, may be the caller; the session has one loop.
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(running, call.loop))
    named = options.get("session_id")
    async with open_session(store, new_id() if named is None else named, options) as session:
        run = Run(new_run_id(session.id), agent, session)
        run.inbox = options.get("inbox")
        started = replace(run.starting(task), attachments=attachments, history=history)
        return await start(run, started, _NOT_KEPT if named and store is None else None)


async def resume_session(
    agent: AgentConfig, store: StateStore, id: str, options: ResumeOptions
) -> Execution[Any]:
    """`id` is a session's, or its last run's."""
    check_options(options, ResumeOptions)
    answers = answers_in(options)
    session_id = await session_named(store, id)
    async with open_session(store, session_id, options) as session:
        run = latest_run(agent, session)
        if id not in (session_id, run.id):
            raise ConfigurationError(
                f"{id} is not the last run of its session, and only that one, {run.id}, can go "
                "on. To go on from an earlier one, fork it."
            )
        run.inbox = options.get("inbox")
        return await resume(run, await decisions_for(run, answers))


async def session_named(store: StateStore, id: str) -> str:
    """The session with this id or, if there is none, with a run of this id."""
    is_run_id = looks_like_run_id(id) and not (is_session_id(id) and await store.aread(id))
    return session_of(id) if is_run_id else id


def check_scope(started: RunStarted, scope: str | None) -> None:
    if scope not in (started.scope, started.owner):
        raise AgentError(
            f"The session {session_of(started.run_id)} belongs to another scope: "
            "pass the scope that began it.",
            code="scope_mismatch",
        )


@contextlib.asynccontextmanager
async def open_session(
    store: StateStore | None, session_id: str, options: RunOptions, *, recent: bool = True
) -> AsyncIterator[Session]:
    """The session with what its next turn needs or, if not `recent`, with every run."""
    check_session_id(session_id)
    scope, deps, on_event = options.get("scope"), options.get("deps"), options.get("on_event")
    interrupts = Interrupts(options.get("timeout"), options.get("cancel"))
    if store is None:
        yield Session(session_id, SessionState(), None, scope, deps, on_event, interrupts)
        return
    holding = contextlib.AsyncExitStack()
    try:
        async with interrupts.overtime():
            writer = await holding.enter_async_context(store.open(session_id, recent=recent))
    except TimeoutError:
        raise interrupts.store_too_slow() from None
    try:
        if writer.state.latest:
            check_scope(writer.state.latest.started, scope)
        yield Session(session_id, writer.state, writer, scope, deps, on_event, interrupts)
    finally:
        with contextlib.suppress(TimeoutError):  # the store lets go of it when it can
            async with interrupts.overtime():
                await holding.aclose()


def latest_run(agent: AgentConfig, session: Session) -> Run:
    latest = session.state.latest
    if latest is None:
        raise AgentError(f"The store has no run in a session {session.id}.", code="not_found")
    if latest.started.agent_name != agent.name:
        raise ConfigurationError(
            f"The last run in the session {session.id} is {latest.started.agent_name}'s; "
            f"resume it with that agent, not {agent.name}."
        )
    return Run(latest.id, agent, session)


def refuse_blocking(options: TaskOptions) -> None:
    """`execute` in an async tool would wait for the very loop that it blocks."""
    parent = options.get("parent")
    if isinstance(parent, RunningCall) and asyncio._get_running_loop() is parent.loop:
        raise ConfigurationError("In an async tool, use `await agent.aexecute(..., parent=...)`.")


def _check_nested_options(call: RunningCall, options: TaskOptions) -> None:
    if call.is_over:
        raise ConfigurationError("parent is the context of a tool call that has ended.")
    for name, own in (("scope", call.scope), ("session_id", call.session_id)):
        if options.get(name) not in (None, own):
            raise ConfigurationError(f"A run with parent= has its parent's {name}: leave it out.")
    if options.get("on_event"):
        raise ConfigurationError(
            "The events of a run with parent= reach its parent's listeners: "
            "use execute, without on_event, and stream the parent."
        )


async def _run_as_child(
    call: RunningCall,
    agent: AgentConfig,
    task: str,
    history: tuple[Message, ...],
    options: TaskOptions,
) -> Execution[Any]:
    call.tasks.update(filter(None, [asyncio.current_task()]))
    run = child_run(call, agent, _earlier_child(call, agent, task))
    run.deps, run.inbox = options.get("deps", run.deps), options.get("inbox")
    if options.get("timeout") or options.get("cancel"):
        run.interrupts = Interrupts(options.get("timeout"), options.get("cancel"))
    if call.tool.declares_side_effect and not call.tool.idempotent:
        run.cannot_pause = run.cannot_pause or (
            f"the run cannot pause inside {call.tool.name}, whose effect must not be repeated."
        )
    attachments = tuple(options.get("attachments") or ())
    started = replace(run.starting(task, call.call_id), attachments=attachments, history=history)
    try:
        return await carry_out(run, started)
    except Stop as stop:
        if stop.status is ExecutionStatus.PAUSED:
            await _wait_for_siblings(call)
        raise


async def _wait_for_siblings(call: RunningCall) -> None:
    """A pause ends the tool, which would cut its other children off in the middle of a call."""
    call.tasks.difference_update([asyncio.current_task()])
    while working := [task for task in call.tasks if not task.done()]:
        await asyncio.wait(working)


def _earlier_child(call: RunningCall, agent: AgentConfig, task: str) -> RunState | None:
    """A tool that runs again after a pause meets the children of its first time."""
    unmet = [
        child
        for child in call.run.state.children
        if (child.started.call_id, child.started.agent_name) == (call.call_id, agent.name)
        and child.id not in call.children
    ]
    same = [child for child in unmet if child.started.task == task]
    # A task that a guardrail rewrote, or with the time in it, differs: the unfinished one it is.
    return next(iter(same or [child for child in unmet if not child.is_finished]), None)
