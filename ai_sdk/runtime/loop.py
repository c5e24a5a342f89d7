"""The loop. Every kind of agent runs it, and a resumed run enters it where its log ends."""

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.step import Step
from ai_sdk.runtime.executor import run_actions
from ai_sdk.runtime.hooks import Stop
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.stall import stop_if_stuck
from ai_sdk.runtime.turn import set_prompt, take_turn


async def take_steps(run: Run) -> Step:
    """Return the step whose output completes the run. Every other ending raises `Stop`."""
    await set_prompt(run)
    for hook in run.hooks:
        await hook.start(run)
    step = run.state.steps[-1] if run.state.steps else await take_turn(run)
    while True:
        await run_actions(run, step)
        _stop_if_blocked(step)
        for hook in run.hooks:
            await hook.after_step(run, step)
        if step.output is not None:
            return step
        stop_if_stuck(run)
        step = await take_turn(run)


def _stop_if_blocked(step: Step) -> None:
    reply = step.reply
    if reply.stop_reason == "refusal":
        raise Stop(ExecutionStatus.BLOCKED, f"The model refused: {reply.message.content}")
    reason = reply.problem if reply.stop_reason == "guardrail" else step.blocked
    if reason:
        raise Stop(ExecutionStatus.BLOCKED, reason)
