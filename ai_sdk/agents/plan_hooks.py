"""What a planner and its workers do differently between steps."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.ids import new_id
from ai_sdk.core.messages import Action, Message, ToolCall
from ai_sdk.core.plan import PLAN_TOOL, PlanStep
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.reflection.gate import Direction
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import Stop


@dataclass(eq=False)
class PlannerHook(Hook):
    supplied: Sequence[PlanStep] | None
    max_replans: int

    async def start(self, run: Run) -> None:
        """The application's plan stands in for the model's first reply."""
        if self.supplied is None or len(run.state.steps) >= run.first_step:
            return
        arguments = {"steps": [step.model_dump(exclude_defaults=True) for step in self.supplied]}
        call = ToolCall(f"call_{new_id()}", PLAN_TOOL, json.dumps(arguments))
        message = Message("assistant", tool_calls=(call,))
        action = Action(call.id, PLAN_TOOL, arguments)
        await run.record(ModelReplied(step=run.first_step, message=message, actions=(action,)))

    async def after_step(self, run: Run, step: Step) -> None:
        plans = run.state.plans
        result = step.results.get(plans[-1].call_id) if len(plans) > self.max_replans else None
        if result and result.is_error:
            limit = f"The plan failed after {self.max_replans} replans, which is the limit."
            reasons = _setbacks(run.state, result.call_id)
            raise Stop(ExecutionStatus.MAX_ITERATIONS, " ".join((limit, *reasons)))


@dataclass(eq=False)
class WorkerHook(Hook):
    direction: Direction

    async def after_step(self, run: Run, step: Step) -> None:
        """A worker cannot change the plan, so it hands such a verdict up, unless it is steered."""
        if step.replan_reason and step.output is None and not self.direction(run, step):
            raise Stop(ExecutionStatus.STALLED, f"The plan must change: {step.replan_reason}")


def _setbacks(planner: RunState, call_id: str) -> Iterator[str]:
    for child in planner.children:
        if child.started.call_id == call_id and child.ended:
            reason = child.ended.error or (child.steps[-1].replan_reason if child.steps else None)
            if reason:
                yield f"The step {child.started.plan_step!r} failed: {reason}"
