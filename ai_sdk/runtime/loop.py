"""The loop. Every kind of agent runs it, and a resumed run enters it where its log ends."""

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.step import Step
from ai_sdk.runtime.executor import run_actions
from ai_sdk.runtime.prompt import begin_prompt, update_prompt
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import Stop
from ai_sdk.runtime.stall import stop_if_stuck
from ai_sdk.runtime.turn import read_inbox, take_turn


async def take_steps(run: Run) -> Step:
    """Return the step whose output completes the run. Every other ending raises `Stop`."""
    await _begin(run, len(run.state.steps) or 1)
    step = await _step(run, len(run.state.steps) or 1)
    while True:
        await run_actions(run, step)
        _stop_if_blocked(step)
        for hook in run.step_hooks:
            await hook.after_step(run, step)
        await read_inbox(run)
        if step.output is not None:
            return step
        if not run.agent.program:  # the sandbox has limits of its own
            stop_if_stuck(run)
        if run.follow_handoffs(step.number + 1):
            await _begin(run, step.number + 1)
        step = await _step(run, step.number + 1)


async def _step(run: Run, number: int) -> Step:
    """The log has it already after a resume, or if a hook supplied it."""
    steps = run.state.steps
    if len(steps) < number:
        if run.agent.tool_filter and number > run.first_step:
            await update_prompt(run, number)
        await (run.agent.program or take_turn)(run)
    return steps[-1]


async def _begin(run: Run, step: int) -> None:
    await begin_prompt(run, step)
    for hook in run.step_hooks:
        await hook.start(run)


def _stop_if_blocked(step: Step) -> None:
    reply = step.reply
    if reply.stop_reason == "refusal":
        raise Stop(ExecutionStatus.BLOCKED, f"The model refused: {reply.message.content}")
    reason = reply.problem if reply.stop_reason == "guardrail" else step.blocked
    if reason:
        raise Stop(ExecutionStatus.BLOCKED, reason)
