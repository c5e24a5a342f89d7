"""A run in progress, and the hooks by which checks, memory and guardrails take part in it."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, Literal, TypeVar

from ai_sdk.core.bridge import in_thread
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.events import Event, ModelStarted, TextRetracted
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.model import Completion, ModelRequest, TextStream
from ai_sdk.core.records import (
    WITHHELD,
    Advised,
    HandedOff,
    PromptSet,
    RunRecord,
    RunStarted,
    Stamped,
    Warned,
)
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.core.text import printable
from ai_sdk.llm import ModelRoute
from ai_sdk.runtime.config import AgentConfig
from ai_sdk.runtime.context_manager import transformed
from ai_sdk.runtime.interrupts import Inbox
from ai_sdk.runtime.session import Session
from ai_sdk.runtime.signals import Observer, Stage, Stop
from ai_sdk.tools import Tool, ToolRegistry

E = TypeVar("E", bound=Stamped)
_LOG = logging.getLogger("ai_sdk.run")
_NO_STORE = "an agent without a state store cannot pause to wait for one."


class Run:
    """Joins an agent's config to a session. All that changes is in `state`."""

    def __init__(self, id: str, agent: AgentConfig, session: Session, parent: Run | None = None):
        self.id = id
        self.session = session
        self.parent = parent
        inherited = [hook.for_child() for hook in parent.hooks] if parent else []
        self._inherited_hooks = tuple(filter(None, inherited))
        self.agents: list[AgentConfig] = []  # the one that began the run, then each that took over
        self.passed_on: Sequence[Tool[..., Any]] = ()  # tools that each receiver gets as well
        self._take_over(agent, first_step=1)
        self.observers: tuple[Observer, ...] = tuple(
            dict.fromkeys((*agent.observers, *(parent.observers if parent else ())))
        )
        self.deps: Any = parent.deps if parent else session.deps
        self.interrupts = None if parent else session.interrupts  # a child is in its parent's
        self.inbox: Inbox | None = None
        self.cannot_pause = None if session.writer else _NO_STORE  # why not, if it cannot
        self._outputs: dict[str, Any] = {}  # by their text, so that validators run once

    def _take_over(self, agent: AgentConfig, first_step: int) -> None:
        self.agents.append(agent)
        self.agent = agent
        if lacking := [tool for tool in self.passed_on if tool.name not in agent.tools]:
            self.add_tools(lacking)
        self.first_step = first_step
        self.hooks: tuple[Hook, ...] = (*agent.hooks, *self._inherited_hooks)
        # A program takes no advice and gives no answer of its own, so hooks see only its calls.
        self.step_hooks = () if agent.program else self.hooks
        self.screens_output = any(hook.screens_output for hook in self.hooks)
        self.screens_arguments = any(hook.screens_arguments for hook in self.hooks)

    def add_tools(self, tools: Sequence[Tool[..., Any]]) -> None:
        """Give this run's agent further tools, which are on offer without a search."""
        agent = self.agent
        kept = agent.kept_tools and (*agent.kept_tools, *(tool.name for tool in tools))
        every = ToolRegistry((*agent.tools.values(), *tools))
        self.agent = self.agents[-1] = replace(agent, tools=every, kept_tools=kept)

    def stay_with_receiver(self, previous: RunState) -> tuple[HandedOff, ...]:
        """If the last turn's handoff stays, begin as its receiver, and return the way there."""
        handoffs = previous.handoffs
        if not (handoffs and handoffs[-1].stay and previous.started.agent_name == self.agent.name):
            return ()
        held = tuple(replace(handoff, step=0) for handoff in handoffs)
        try:
            _, *receivers = accumulate(held, AgentConfig.after, initial=self.agent)
        except ConfigurationError:  # the application has since removed the handoff
            return ()
        for receiver in receivers:
            self._take_over(receiver, first_step=1)
        return held

    def follow_handoffs(self, step: int) -> bool:
        """Go on as the agent whose turn `step` is. True if that is another one."""
        due = [each for each in self.state.handoffs[len(self.agents) - 1 :] if each.step < step]
        for handoff in due:
            self._take_over(self.agent.after(handoff), handoff.step + 1)
        return bool(due)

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

    @property
    def system_prompt(self) -> str:
        """The application's own part of the system text."""
        own = self.agent.system_prompt
        return own if isinstance(own, str) else self.prompt.instructions or ""

    @property
    def offered_tools(self) -> list[str]:
        return [spec.name for spec in self.prompt.tools]

    def starting(
        self, task: str, call_id: str | None = None, plan_step: str | None = None
    ) -> RunStarted:
        """This run's first record."""
        latest = self.session.state.latest
        anonymous = latest.started if latest and latest.started.is_anonymous else None
        return RunStarted(
            agent_id=self.agent.id,
            agent_name=self.agent.name,
            task=task,
            scope=anonymous.scope if anonymous else self.session.scope,
            is_anonymous=anonymous is not None,
            confidence_threshold=self.agent.confidence_threshold,
            call_id=call_id,
            plan_step=plan_step,
            memory=self.agent.memory_folder,
        )

    def context_fields(self, step: int) -> dict[str, Any]:
        """The fields of a `RunContext`, for it or a class that extends it."""
        session, state = self.session, self.state
        return {
            "deps": self.deps,
            "scope": session.scope,
            "session_id": session.id,
            "run_id": self.id,
            "task": state.caller.started.task,
            "step": step,
            "_state": state,
        }

    async def typed(self, text: str | None) -> Any:
        """Text as the agent's output type. Raises `ValueError` with what to tell the model."""
        if self.agent.output is None or text is None:
            return text
        if text not in self._outputs:
            self._outputs[text] = await in_thread(self.agent.output.parse, text)
        return self._outputs[text]

    async def as_stored(self, text: str | None) -> str | None:
        """An output's text with its defaults written out, so that it reads the same later."""
        if self.agent.output is None or text is None:
            return text
        value = await self.typed(text)
        stored = self.agent.output.stored(text, value)
        self._outputs[stored] = value
        return stored

    def lineage(self) -> Iterator[Run]:
        """This run, its parent, and so on upward."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def governing(self) -> Iterator[AgentConfig]:
        """The agents whose policies and budgets hold here."""
        return (agent for run in self.lineage() for agent in run.agents)

    def stamp(self, event: E) -> E:
        parent_id = self.parent.id if self.parent else None
        stamped = object.__new__(type(event))  # `dataclasses.replace` takes four times as long
        vars(stamped).update(vars(event), run_id=self.id, parent_id=parent_id, at=time.time())
        return stamped

    async def record(self, record: RunRecord) -> None:
        """Append to the log, which updates `state`, then tell the listeners."""
        record = self.stamp(record)
        await self.session.append(record)
        if isinstance(record, Warned):  # in a served run, nobody may read the execution
            _LOG.warning("Run %s of %s: %s", self.id, self.agent.name, printable(record.message))
        if self.observers or self.session.on_event:
            await self.session.publish(record, self.observers)

    async def emit(self, event: Event) -> None:
        """Tell the listeners of something that the log does not keep."""
        if self.observers or self.session.on_event:
            await self.session.publish(self.stamp(event), self.observers)

    async def advise(self, step: Step, text: str) -> None:
        """Add `text` to the next request. If the step proposed an answer, this rejects it."""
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
        self.session.checkpoint()
        self._check_budgets(model)
        if transform := self.agent.context_manager.transform:
            request = await transformed(request, transform)
        step = len(self.state.steps) + (purpose != "reflection")
        await self.emit(
            ModelStarted(step=step, model=model.name, providers=model.providers, purpose=purpose)
        )
        return await model.complete(request, stream)

    def spent_budget(self) -> str | None:
        """Why no further model call may be made, by this run's budget or an ancestor's."""
        reasons = (
            agent.budget.spent_by(run.state.usage) for run in self.lineage() for agent in run.agents
        )
        return next(filter(None, reasons), None)

    def _check_budgets(self, model: ModelRoute) -> None:
        has_cost_budget = any(agent.budget.cost is not None for agent in self.governing())
        if has_cost_budget and (problem := model.missing_prices()):
            raise ConfigurationError(problem)
        if reason := self.spent_budget():
            raise Stop(ExecutionStatus.BUDGET_EXCEEDED, reason)


class Hook:
    """Acts on a run by appending records or raising `Stop`, and keeps no state of its own.

    A resumed run calls `start` again, and `after_step` for its last step, so a hook first
    looks in `run.state` for what it has already recorded. A handoff calls `start` too.
    """

    screens_output = False  # if so, no text is streamed before `screen` has seen it
    screens_arguments = False  # if so, `screen` sees each text among a call's arguments
    joins_plan_steps = False  # if so, a planner's steps have it too
    joins_programs = True  # if not, a program has only what `for_child` gives

    async def start(self, run: Run) -> None:
        """Before the first step."""

    async def screen(self, run: Run, stage: Stage, text: str) -> str:
        """Before text is recorded: return it, rewritten or not, or raise `Stop`."""
        return text

    async def check_call(
        self, run: Run, step: Step, action: Action, arguments: dict[str, Any]
    ) -> None:
        """Once a call's `arguments` are validated, and before the policy sees it."""

    async def review_calls(self, run: Run, step: Step, checked: Sequence[Action]) -> None:
        """Once the calls that run next are all `checked`, and before the policy sees them."""

    async def gate_call(self, run: Run, step: Step, action: Action) -> None:
        """Once the policy lets a call pass, and just before it runs: may raise `CallError`."""

    async def after_step(self, run: Run, step: Step) -> None:
        """After a step's calls have finished, and before its answer is accepted."""

    async def end(self, run: Run, execution: Execution[Any]) -> None:
        """Before the end is recorded, unless the run was paused, cancelled or hit an outage."""

    def for_child(self) -> Hook | None:
        """The hook that sub-agents inherit, if any."""
        return None

    def for_handoff(self) -> Hook | None:
        """The hook that goes on beside those of an agent that takes over, if any."""
        return self.for_child()
