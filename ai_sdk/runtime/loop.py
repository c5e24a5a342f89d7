"""The loop. Every kind of agent runs it, and a resumed run enters it where its log ends."""

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.state import Step
from ai_sdk.runtime.executor import run_actions
from ai_sdk.runtime.hooks import Stop
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.turn import set_prompt, take_turn

_PATIENCE = 3  # steps in a row without progress, after which a run has stalled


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
        _stop_if_stuck(run.state.steps, run.agent.max_iterations)
        step = await take_turn(run)


def _stop_if_blocked(step: Step) -> None:
    reply = step.reply
    if reply.stop_reason == "refusal":
        raise Stop(ExecutionStatus.BLOCKED, f"The model refused: {reply.message.content}")
    reason = reply.problem if reply.stop_reason == "guardrail" else step.blocked
    if reason:
        raise Stop(ExecutionStatus.BLOCKED, reason)


def _stop_if_stuck(steps: list[Step], max_iterations: int) -> None:
    recent = steps[-_PATIENCE:]
    is_last = len(steps) >= max_iterations
    if (len(recent) == _PATIENCE or is_last) and all(step.reply.problem for step in recent):
        reason = f"The model's replies could not be used. The last: {steps[-1].reply.problem}"
        raise Stop(ExecutionStatus.STALLED, reason)
    if len(recent) == _PATIENCE and all(step.is_repeat or step.reply.problem for step in recent):
        reason = f"The model learnt nothing new in {_PATIENCE} steps: it repeated earlier calls."
        raise Stop(ExecutionStatus.STALLED, reason)
    if is_last:
        reason = f"There was no answer after {len(steps)} steps, which is the limit."
        raise Stop(ExecutionStatus.MAX_ITERATIONS, reason)
