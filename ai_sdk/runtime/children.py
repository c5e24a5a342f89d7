"""Runs one agent inside another's tool call, in the same session and log."""

from dataclasses import replace
from typing import Any

from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ToolError
from ai_sdk.core.execution import Execution, ExecutionStatus, PlanStep
from ai_sdk.core.ids import new_run_id
from ai_sdk.core.records import RunStarted
from ai_sdk.core.state import RunState
from ai_sdk.runtime.calls import RunningCall, running_call
from ai_sdk.runtime.config import AgentConfig
from ai_sdk.runtime.lifecycle import resume, start
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import Stop
from ai_sdk.tools import Tool

MAX_DEPTH = 16


class Delegation(Tool[..., Any]):
    """A tool whose arguments are only a brief for other agents, whose own calls are checked."""


async def run_child(
    context: ToolContext[Any],
    agent: AgentConfig,
    task: str,
    plan_step: PlanStep | None = None,
    attachments: tuple[Attachment, ...] = (),
) -> str:
    """The child's answer. Called again for the same call, it goes on with the same child.

    Raises `ToolError` if the child did not complete, and `Stop` if it paused.
    """
    call = running_call(context)
    if not task.strip():
        raise ToolError(f"The task is empty: say what {agent.name} is to do.")
    step_id, own_task = (plan_step.id, plan_step.task) if plan_step else (None, None)
    run = child_run(call, agent, call.run.state.child(call.call_id, step_id))
    started = run.starting(task, call.call_id, step_id)
    try:
        execution = await carry_out(
            run, replace(started, attachments=attachments, own_task=own_task)
        )
    except AgentError as error:
        run.session.checkpoint()
        raise ToolError(f"{agent.name} failed: {error.message}") from error
    if execution.status is ExecutionStatus.COMPLETED and run.state.ended:
        return run.state.ended.output or ""
    raise ToolError(f"{agent.name} did not complete ({execution.status}). {execution.error}")


def child_run(call: RunningCall, agent: AgentConfig, earlier: RunState | None) -> Run:
    """A new child of the call, or the handle of an `earlier` one."""
    parent = call.run
    if sum(1 for _ in parent.lineage()) > MAX_DEPTH:
        raise ToolError(f"Agents may be nested {MAX_DEPTH} deep, and {agent.name} would be deeper.")
    run_id = earlier.id if earlier else new_run_id(parent.session.id)
    call.children.add(run_id)
    return Run(run_id, agent, parent.session, parent)


async def carry_out(child: Run, started: RunStarted) -> Execution[Any]:
    """Begin the child or go on with it. If it pauses, `Stop` pauses its parent too."""
    execution = await (resume(child) if child.has_started else start(child, started))
    if execution.status is not ExecutionStatus.COMPLETED:
        child.session.checkpoint()
    if execution.status is ExecutionStatus.PAUSED:
        raise Stop(ExecutionStatus.PAUSED, f"{child.agent.name} has paused.")
    return execution
