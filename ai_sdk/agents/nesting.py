"""Runs an agent that a tool calls with `parent=context` as a child of the calling run."""

import asyncio
from dataclasses import replace
from typing import Any

from ai_sdk.agents.options import TaskOptions
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.messages import Message
from ai_sdk.core.state import RunState
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.calls import RunningCall, running_call
from ai_sdk.runtime.cancel import Interrupts
from ai_sdk.runtime.children import carry_out, child_run
from ai_sdk.runtime.signals import Stop


async def run_nested(
    agent: Blueprint, task: str, history: tuple[Message, ...], options: TaskOptions
) -> Execution[Any]:
    call = running_call(options.get("parent"))
    _check_options(call, options)
    running = _run(call, agent, task, history, options)
    # A sync tool's thread, or a loop of its own, may be the caller; the session has one loop.
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(running, call.loop))


def refuse_blocking(options: TaskOptions) -> None:
    """`execute` in an async tool would wait for the very loop that it blocks."""
    parent = options.get("parent")
    if isinstance(parent, RunningCall) and asyncio._get_running_loop() is parent.loop:
        raise ConfigurationError("In an async tool, use `await agent.aexecute(..., parent=...)`.")


def _check_options(call: RunningCall, options: TaskOptions) -> None:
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


async def _run(
    call: RunningCall,
    agent: Blueprint,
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


def _earlier_child(call: RunningCall, agent: Blueprint, task: str) -> RunState | None:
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
