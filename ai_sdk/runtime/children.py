"""Runs one agent inside another's tool call, in the same session and log."""

from dataclasses import replace
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ToolError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_run_id
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.hooks import Stop
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run

MAX_DEPTH = 16


async def run_child(
    context: ToolContext[Any],
    agent: Blueprint,
    task: str,
    plan_step: str | None = None,
    attachments: tuple[Attachment, ...] = (),
) -> str:
    """The child's answer. Called again for the same call, it goes on with the same child.

    Raises `ToolError` if the child did not complete, and `Stop` if it paused.
    """
    parent: Run = context._run
    session = parent.session
    if sum(1 for _ in parent.lineage()) > MAX_DEPTH:
        raise ToolError(f"Agents may be nested {MAX_DEPTH} deep, and {agent.name} would be deeper.")
    if not task.strip():
        raise ToolError(f"The task is empty: say what {agent.name} is to do.")
    earlier = parent.state.child(context.call_id, plan_step)
    run = Run(earlier.id if earlier else new_run_id(session.id), agent, session, parent)
    try:
        if earlier:
            execution = await resume(run)
        else:
            started = run.starting(task, context.call_id, plan_step)
            execution = await start(run, replace(started, attachments=attachments))
    except AgentError as error:
        session.checkpoint()
        raise ToolError(f"{agent.name} failed: {error.message}") from error
    if execution.status is ExecutionStatus.COMPLETED and run.state.ended:
        return run.state.ended.output or ""
    session.checkpoint()
    if execution.status is ExecutionStatus.PAUSED:
        raise Stop(ExecutionStatus.PAUSED, f"{agent.name} waits for approval.")
    raise ToolError(f"{agent.name} did not complete ({execution.status}). {execution.error}")
