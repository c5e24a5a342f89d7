"""Runs the checks on each call and each answer, and records what they found."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ai_sdk.checks.arguments import leaves, values_to_check
from ai_sdk.checks.confidence import CLEAN, call_confidence, confidence_with, progress_doubts
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.proposal import Check, Proposal
from ai_sdk.checks.tracing import MAX_VALUES, Traced, Tracer, values_claimed
from ai_sdk.checks.values import Value
from ai_sdk.core.bridge import call, in_thread
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.errors import describe
from ai_sdk.core.messages import Action
from ai_sdk.core.records import CallChecked, StepScored, Warned
from ai_sdk.core.step import Step
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.children import Delegation
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.hooks import Hook
from ai_sdk.runtime.permission import as_the_tool_reads
from ai_sdk.runtime.run import Run


@dataclass(eq=False)
class InheritedChecks(Hook):
    """Carries the application's checks to the calls of sub-agents, whose `ChecksHook` runs them."""

    checks: Sequence[Check]

    def for_child(self) -> Hook:
        return self


@dataclass(eq=False)
class ChecksHook(Hook):
    built_in: Sequence[Check]  # these are quick, and run on the event loop
    own: Sequence[Check]
    disabled: Collection[str]

    def for_child(self) -> Hook | None:
        return InheritedChecks(self.own) if self.own else None

    async def check_call(
        self, run: Run, step: Step, action: Action, arguments: dict[str, Any]
    ) -> None:
        if action.id in step.checks:
            return
        tool = run.agent.tools[action.tool]
        effect, traced = effect_of(tool), []
        if step.reply.model and not isinstance(tool, Delegation):
            traced = await _trace(run, list(values_to_check(tool, action.arguments, effect)))
            if tool.terminate and run.agent.tools.keys() != {tool.name}:  # its words are the answer
                words = "\n".join(
                    leaf for _, leaf in leaves(action.arguments) if isinstance(leaf, str)
                )
                seen = {each.value.text for each in traced}
                claimed = await _trace(run, values_claimed(words), words)
                traced += [each for each in claimed if each.value.text not in seen]
        proposal = Proposal(
            **run.context_fields(step.number),
            tool=tool.name,
            arguments=as_the_tool_reads(action.arguments, arguments),
            side_effect=tool.side_effect,
            _run=run,
            _traced=tuple(traced),
        )
        inherited = (hook.checks for hook in run.hooks if isinstance(hook, InheritedChecks))
        own = {id(check): check for checks in (self.own, *inherited) for check in checks}
        doubts = await self._doubts(proposal, own.values())
        if doubts or traced or effect != "read":
            await run.record(
                CallChecked(
                    step=step.number,
                    call_id=action.id,
                    tool=tool.name,
                    effect=effect,
                    confidence=confidence_with(doubts),
                    doubts=tuple(doubts),
                    sources=proposal._sources,
                )
            )

    async def after_step(self, run: Run, step: Step) -> None:
        if step.score:
            return
        proposal = await _proposed_answer(run, step)
        doubts = await self._doubts(proposal, self.own) if proposal else []
        doubts += self._enabled(progress_doubts(run.state.steps))
        weakest_call = min((call_confidence(step, each) for each in step.checks), default=CLEAN)
        await run.record(
            StepScored(
                step=step.number,
                confidence=confidence_with(doubts, weakest_call),
                doubts=tuple(doubt.reason for doubt in doubts),
                findings=tuple(doubts),
                sources=proposal._sources if proposal else (),
            )
        )

    async def _doubts(self, proposal: Proposal[Any], own: Iterable[Check]) -> list[Doubt]:
        doubts = [doubt for check in self.built_in for doubt in _as_doubts(check(proposal))]
        faults = []
        for check in own:
            try:
                doubts += [
                    await _screened(proposal._run, each)
                    for each in _as_doubts(await call(check, proposal))
                ]
            except Exception as error:
                name = getattr(check, "__name__", type(check).__name__)
                message = f"The check {name} failed: {describe(error)}"
                await proposal._run.record(Warned(message=message))
                faults.append(Doubt("check_failed", f"The check {name} failed.", 0))
        return self._enabled(doubts) + faults

    def _enabled(self, doubts: Iterable[Doubt]) -> list[Doubt]:
        return [doubt for doubt in dict.fromkeys(doubts) if doubt.code not in self.disabled]


async def _proposed_answer(run: Run, step: Step) -> Proposal[Any] | None:
    answer = step.proposed_output
    if answer is None:
        return None
    # An agent without tools says what it knows; a terminating tool's words were traced as a call.
    is_traced = step.reply.answer is not None and run.agent.tools
    return Proposal(
        **run.context_fields(step.number),
        answer=answer,
        output=await run.output_of(step),
        _run=run,
        _traced=tuple(await _trace(run, values_claimed(answer), answer) if is_traced else ()),
    )


async def _trace(run: Run, values: list[Value], text: str = "") -> list[Traced]:
    """Most values stand in the first sources. A longer search leaves the event loop."""
    if not values:
        return []
    tracer = Tracer(Evidence(run), values[:MAX_VALUES], text, run.state.started.at)
    traced = tracer.glance()
    return await in_thread(tracer.trace) if traced is None else traced


def _as_doubts(findings: Any) -> list[Doubt]:
    if findings is None:
        return []
    doubts = (
        list(findings)
        if isinstance(findings, Iterable) and not isinstance(findings, str)
        else [findings]
    )
    for doubt in doubts:
        if doubt is not None and not isinstance(doubt, Doubt):
            raise TypeError(f"it gave a {type(doubt).__name__}, not a Doubt")
    return list(filter(None, doubts))


async def _screened(run: Run, doubt: Doubt) -> Doubt:
    """An application's reason is logged and shown, and may quote whatever its check can reach."""
    return replace(doubt, reason=await run.screen_aside(well_formed(doubt.reason)))
