"""Runs one agent inside another's tool call, in the same session and log."""

from dataclasses import replace
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ToolError
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_run_id
from ai_sdk.core.plan import PlanStep
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.hooks import Stop
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run
from ai_sdk.tools import Tool

MAX_DEPTH = 16


class Delegation(Tool[..., Any]):
    """A tool whose arguments are only a brief for other agents, whose own calls are checked."""


async def run_child(
    context: ToolContext[Any],
    agent: Blueprint,
    task: str,
    plan_step: PlanStep | None = None,
    attachments: tuple[Attachment, ...] = (),
) -> str:
    """The child's answer. Called again for the same call, it goes on with the same child.

    Raises `ToolError` if the child did not complete, and `Stop` if it paused.
    """
    parent: Run = running_call(context).run
    session = parent.session
    if sum(1 for _ in parent.lineage()) > MAX_DEPTH:
        raise ToolError(f"Agents may be nested {MAX_DEPTH} deep, and {agent.name} would be deeper.")
    if not task.strip():
        raise ToolError(f"The task is empty: say what {agent.name} is to do.")
    step_id, own_task = (plan_step.id, plan_step.task) if plan_step else (None, None)
    earlier = parent.state.child(context.call_id, step_id)
    run = Run(earlier.id if earlier else new_run_id(session.id), agent, session, parent)
    try:
        if earlier:
            execution = await resume(run)
        else:
            started = run.starting(task, context.call_id, step_id)
            started = replace(started, attachments=attachments, own_task=own_task)
            execution = await start(run, started)
    except AgentError as error:
        session.checkpoint()
        raise ToolError(f"{agent.name} failed: {error.message}") from error
    if execution.status is ExecutionStatus.COMPLETED and run.state.ended:
        return run.state.ended.output or ""
    session.checkpoint()
    if execution.status is ExecutionStatus.PAUSED:
        raise Stop(ExecutionStatus.PAUSED, f"{agent.name} waits for approval.")
    raise ToolError(f"{agent.name} did not complete ({execution.status}). {execution.error}")
