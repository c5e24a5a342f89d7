"""Carries out a plan: checks it, runs its steps as soon as each is ready, and replans."""

import asyncio
import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ai_sdk.core.bridge import together
from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import ToolError
from ai_sdk.core.execution import PLAN_TOOL, ExecutionStatus, PlanStep, PlanStepState
from ai_sdk.core.ids import new_id
from ai_sdk.core.messages import Action, Message, ToolCall
from ai_sdk.core.records import ModelReplied, Planned
from ai_sdk.core.report import plan_of
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.reflection.gate import Direction
from ai_sdk.runtime.calls import running_call
from ai_sdk.runtime.children import Delegation, run_child
from ai_sdk.runtime.config import AgentConfig
from ai_sdk.runtime.prompt import FIND_TOOLS
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import Stop
from ai_sdk.tools import Tool, ToolRegistry

MAX_PLAN_STEPS = 100


class PlanArguments(BaseModel):
    model_config = ConfigDict(defer_build=True)
    tool_names: ClassVar[Collection[str]] = ()

    steps: list[PlanStep] = Field(min_length=1, max_length=MAX_PLAN_STEPS)

    @model_validator(mode="after")
    def _check(self) -> Self:
        (id, count), *_ = Counter(step.id for step in self.steps).most_common()
        if count > 1:
            raise ValueError(f"{count} steps have the id {id!r}")
        for step in self.steps:
            for name in set(step.tools or ()) - set(self.tool_names):
                known = ", ".join(self.tool_names) or "none"
                raise ValueError(
                    f"step {step.id!r} names the unknown tool {name!r}; tools: {known}"
                )
        try:
            TopologicalSorter({step.id: step.depends_on for step in self.steps}).prepare()
        except CycleError as cycle:
            raise ValueError(f"the steps form a cycle: {' -> '.join(cycle.args[1])}") from None
        return self

    def check_dependencies(self, finished: Collection[str]) -> None:
        known = {*finished, *(step.id for step in self.steps)}
        for step in self.steps:
            for id in set(step.depends_on) - known:
                raise ValueError(f"step {step.id!r} depends on the unknown step {id!r}")


def plan_schema(tools: Collection[str]) -> Any:
    class Plan(PlanArguments):
        tool_names = tuple(tools)

    return Plan


def plan_tool(worker: AgentConfig) -> Tool[..., Any]:
    async def execute_plan(steps: list[PlanStep], context: ToolContext[Any]) -> str:
        if not any(plan.call_id == context.call_id for plan in context._state.plans):
            _check_against_finished(steps, _finished(context._state))
            planned = Planned(call_id=context.call_id, steps=tuple(steps))
            await running_call(context).run.record(planned)
        return await _PlanRun(worker, steps, context).carry_out()

    return Delegation(
        PLAN_TOOL,
        "Carry out a plan and return each step's result.",
        execute_plan,
        args_schema=plan_schema(worker.tools),
        idempotent=True,  # called again after a crash, it goes on with the same children
        side_effect=False,
    )


def _finished(run: RunState) -> dict[str, PlanStepState]:
    plan = plan_of(run)
    return {it.id: it for it in plan.steps if it.status == "completed"} if plan else {}


def _check_against_finished(steps: list[PlanStep], finished: dict[str, PlanStepState]) -> None:
    try:
        PlanArguments.model_construct(steps=steps).check_dependencies(finished)
    except ValueError as error:
        raise ToolError(f"The plan is not valid: {error}.") from None
    for step in steps:
        if step.id in finished and step.task != finished[step.id].task:
            raise ToolError(f"The step {step.id!r} is finished. Give new work a new id.")


def _with_only(worker: AgentConfig, names: Collection[str]) -> AgentConfig:
    """Tools that a step names need no search. A step that names the search may use any."""
    if worker.kept_tools is not None and FIND_TOOLS in names:
        return replace(worker, kept_tools=tuple(names))
    named = (tool for name, tool in worker.tools.items() if name in names)
    return replace(worker, tools=ToolRegistry(named), kept_tools=None)


class _PlanRun:
    """One pass over a plan. All that it holds is rebuilt from the log on a resume."""

    def __init__(
        self, worker: AgentConfig, steps: list[PlanStep], context: ToolContext[Any]
    ) -> None:
        self._worker, self._steps, self._context = worker, steps, context
        self._results = {id: step.output or "" for id, step in _finished(context._state).items()}
        self._settled = {step.id: asyncio.Event() for step in steps}
        self._setbacks: list[str] = []
        self._is_paused = False

    async def carry_out(self) -> str:
        await together([self._settle(step) for step in self._steps])
        if self._is_paused:
            raise Stop(ExecutionStatus.PAUSED, "A step waits for approval.")
        planned = [step.id for step in self._steps]
        in_order = [id for id in self._results if id not in planned] + planned
        results = "\n".join(f"{id}: {self._results[id]}" for id in in_order if id in self._results)
        if not self._setbacks:
            return results
        raise ToolError(
            f"{' '.join(self._setbacks)}\nFinished steps, which are kept:\n{results or '(none)'}\n"
            "Make a new plan for the rest. Its steps may depend on the finished ones."
        )

    async def _settle(self, step: PlanStep) -> None:
        try:
            for id in self._settled.keys() & step.depends_on:
                await self._settled[id].wait()
            is_ready = self._results.keys() >= set(step.depends_on) and not self._setbacks
            if self._child(step) or (is_ready and step.id not in self._results):
                await self._work_on(step)
        except ToolError as error:
            self._setbacks.append(f"The step {step.id!r} failed: {error}")
        except Stop as stop:
            if stop.status is not ExecutionStatus.PAUSED:
                raise
            self._is_paused = True
        finally:
            self._settled[step.id].set()

    async def _work_on(self, step: PlanStep) -> None:
        worker = self._worker if step.tools is None else _with_only(self._worker, step.tools)
        brief, attachments = self._brief(step), self._context._state.started.attachments
        self._results[step.id] = await run_child(self._context, worker, brief, step, attachments)
        child = self._child(step)
        if child and (reason := child.steps[-1].replan_reason):
            self._setbacks.append(f"After the step {step.id!r}, the plan must change: {reason}")

    def _child(self, step: PlanStep) -> RunState | None:
        return self._context._state.child(self._context.call_id, step.id)

    def _brief(self, step: PlanStep) -> str:
        results = (f"Result of the step {id}: {self._results[id]}" for id in step.depends_on)
        background = f"Your step is part of this larger task: {self._context.task}"
        return "\n\n".join((background, *results, f"Do only this step: {step.task}"))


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
