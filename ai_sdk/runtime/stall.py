"""Ends a run that makes no progress, or has used its steps."""

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.outcomes import is_pending
from ai_sdk.core.step import Step
from ai_sdk.core.vocabulary import has, name_words
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import Stop

_PATIENCE = 3  # steps in a row without progress, after which a run has stalled


def stop_if_stuck(run: Run) -> None:
    steps, max_iterations = run.state.steps, run.agent.max_iterations
    recent = steps[-_PATIENCE:]
    is_last = len(steps) >= max_iterations
    if (len(recent) == _PATIENCE or is_last) and all(step.reply.problem for step in recent):
        reason = f"The model's replies could not be used. The last: {steps[-1].reply.problem}"
        raise Stop(ExecutionStatus.STALLED, reason)
    if len(recent) == _PATIENCE and all(is_idle(step) or step.reply.problem for step in recent):
        reason = f"The model learnt nothing new in {_PATIENCE} steps: it repeated earlier calls."
        results = (result for step in recent for result in step.results.values())
        if held := next((result for result in results if result.outcome == "held"), None):
            reason = f"The model kept making a held call of {held.tool}. {held.observation}"
        raise Stop(ExecutionStatus.STALLED, reason)
    if is_last:
        reason = f"There was no answer after {len(steps)} steps, which is the limit."
        raise Stop(ExecutionStatus.MAX_ITERATIONS, reason)


def is_idle(step: Step) -> bool:
    """Whether it only repeated earlier calls. Asking after work that is under way is waiting."""
    return step.is_repeat and not any(
        is_pending(result.observation) or has("waits", name_words(result.tool))
        for result in step.results.values()
        if result.outcome in ("ok", "empty")
    )
