"""A run in progress: the handle through which the loop and the hooks act."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Iterator
from typing import Any, Literal, TypeVar

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, ModelStarted, TextRetracted
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.model import Completion, ModelRequest, TextStream
from ai_sdk.core.records import Advised, PromptSet, RunRecord, RunStarted, Stamped
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.llm import ModelRoute
from ai_sdk.runtime.blueprint import Blueprint
from ai_sdk.runtime.hooks import WITHHELD, Hook, Observer, Stage, Stop
from ai_sdk.runtime.session import Session

E = TypeVar("E", bound=Stamped)


class Run:
    """Joins an agent's blueprint to a session. All that changes is in `state`."""

    def __init__(self, id: str, agent: Blueprint, session: Session, parent: Run | None = None):
        self.id = id
        self.agent = agent
        self.session = session
        self.parent = parent
        inherited = [hook.for_child() for hook in parent.hooks] if parent else []
        self.hooks: tuple[Hook, ...] = (*agent.hooks, *filter(None, inherited))
        self.observers: tuple[Observer, ...] = tuple(
            dict.fromkeys((*agent.observers, *(parent.observers if parent else ())))
        )
        self.screens_output = any(hook.screens_output for hook in self.hooks)
        self.derived: dict[object, Any] = {}  # a cache for what can be worked out from `state`

    @property
    def state(self) -> RunState:
        return self.session.state.runs[self.id]

    @property
    def has_started(self) -> bool:
        return self.id in self.session.state.runs

    @property
    def prompt(self) -> PromptSet:
        prompt = self.state.conversation.prompt
        assert prompt, "the loop records the prompt before anything else"
        return prompt

    def starting(
        self, task: str, call_id: str | None = None, plan_step: str | None = None
    ) -> RunStarted:
        """This run's first record."""
        return RunStarted(
            agent_id=self.agent.id,
            agent_name=self.agent.name,
            task=task,
            scope=self.session.scope,
            confidence_threshold=self.agent.confidence_threshold,
            call_id=call_id,
            plan_step=plan_step,
        )

    def context_fields(self, step: int) -> dict[str, Any]:
        """The fields of a `RunContext`, for it or a class that extends it."""
        session, state = self.session, self.state
        return {
            "deps": session.deps,
            "scope": session.scope,
            "session_id": session.id,
            "run_id": self.id,
            "task": state.started.task,
            "step": step,
            "_state": state,
        }

    async def output_of(self, step: Step) -> Any:
        """The step's proposed output, as the agent's output type."""
        text = step.proposed_output
        return self.agent.output.parse(text) if self.agent.output and text is not None else text

    def lineage(self) -> Iterator[Run]:
        """This run, its parent, and so on upward."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def stamp(self, event: E) -> E:
        parent_id = self.parent.id if self.parent else None
        stamped = object.__new__(type(event))  # `dataclasses.replace` takes four times as long
        vars(stamped).update(vars(event), run_id=self.id, parent_id=parent_id, at=time.time())
        return stamped

    async def record(self, record: RunRecord) -> None:
        """Append to the log, which updates `state`, then tell the listeners."""
        record = self.stamp(record)
        await self.session.append(record)
        await self.session.publish(record, self.observers)

    async def emit(self, event: Event) -> None:
        """Tell the listeners of something that the log does not keep."""
        if self.observers or self.session.on_event:
            await self.session.publish(self.stamp(event), self.observers)

    async def advise(self, step: Step, text: str) -> None:
        """Add `text` to the next request. If the step proposed an answer, this turns it back."""
        await self.record(Advised(step=step.number, text=text))
        await self.retract_answer(step)

    async def retract_answer(self, step: Step) -> None:
        if step.reply.answer:
            await self.emit(TextRetracted(step=step.number, text=step.reply.answer))

    async def screen(self, stage: Stage, text: str) -> str:
        for hook in self.hooks:
            text = await hook.screen(self, stage, text)
        return text

    async def screen_aside(self, text: str) -> str:
        """Screen a model's text that is not the answer. If blocked, it is only left out."""
        try:
            return text and await self.screen("output", text)
        except Stop:
            return WITHHELD

    async def complete(
        self,
        request: ModelRequest,
        *,
        purpose: Literal["step", "reflection", "summary"],
        model: ModelRoute | None = None,
        stream: TextStream | None = None,
    ) -> Completion:
        """Call a model, by default the agent's, if the budgets allow. Record the usage after."""
        model = model or self.agent.model
        await asyncio.sleep(0)  # a model that never waits must not starve the other tasks
        self.session.checkpoint()
        self._check_budgets(model)
        step = len(self.state.steps) + (purpose != "reflection")
        await self.emit(ModelStarted(step=step, model=model.name, purpose=purpose))
        return await model.complete(request, stream)

    def spent_budget(self) -> str | None:
        """Why no further model call may be made, by this run's budget or an ancestor's."""
        reasons = (run.agent.budget.spent_by(run.state.usage) for run in self.lineage())
        return next(filter(None, reasons), None)

    def _check_budgets(self, model: ModelRoute) -> None:
        has_cost_budget = any(run.agent.budget.cost is not None for run in self.lineage())
        if has_cost_budget and (problem := model.missing_prices()):
            raise ConfigurationError(problem)
        if reason := self.spent_budget():
            raise Stop(ExecutionStatus.BUDGET_EXCEEDED, reason)
