"""Runs the checks on each call and each answer, and records what they found."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.actions import own_words
from ai_sdk.checks.arguments import leaves, values_to_check
from ai_sdk.checks.chain import run_checks
from ai_sdk.checks.confidence import CLEAN, call_confidence, confidence_with, progress_doubts
from ai_sdk.checks.proposal import Check, Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.checks.tracing import Traced, trace, trace_prose
from ai_sdk.core.messages import Action
from ai_sdk.core.outcomes import Effect
from ai_sdk.core.records import CallChecked, StepScored
from ai_sdk.core.step import Step
from ai_sdk.runtime.children import Delegation
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.permission import as_the_tool_reads
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.tools import Tool


@dataclass(eq=False)
class InheritedChecks(Hook):
    """Carries the application's checks to the calls of sub-agents, whose `ChecksHook` runs them."""

    checks: Sequence[Check]

    def for_child(self) -> Hook:
        return self


@dataclass(eq=False)
class ChecksHook(Hook):
    built_in: Sequence[Check]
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
        effect = effect_of(tool)
        # The application's own calls are trusted, and a sub-agent checks what it does with a brief.
        is_traced = step.reply.model and not isinstance(tool, Delegation)
        traced = await _trace_call(run, tool, action.arguments, effect) if is_traced else []
        proposal = Proposal(
            **run.context_fields(step.number),
            tool=tool.name,
            arguments=_as_checks_read(action.arguments, arguments),
            side_effect=tool.side_effect,
            _run=run,
            _traced=tuple(traced),
        )
        inherited = (hook.checks for hook in run.hooks if isinstance(hook, InheritedChecks))
        own = {id(check): check for checks in (self.own, *inherited) for check in checks}
        doubts = await run_checks(proposal, self.built_in, own.values(), self.disabled)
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
        doubts = (
            await run_checks(proposal, self.built_in, self.own, self.disabled) if proposal else []
        )
        doubts += [
            each for each in progress_doubts(run.state.steps) if each.code not in self.disabled
        ]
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


async def _proposed_answer(run: Run, step: Step) -> Proposal[Any] | None:
    answer = step.proposed_output
    if answer is None:
        return None
    # An agent without tools says what it knows; a terminating tool's words were traced as a call.
    is_traced = step.reply.answer is not None and run.agent.tools
    words = own_words(run.state)
    return Proposal(
        **run.context_fields(step.number),
        answer=answer,
        _statement=None if words is None else Statement(words),
        output=await run.typed(answer),
        _run=run,
        _traced=tuple(await trace_prose(run, answer) if is_traced else ()),
    )


async def _trace_call(
    run: Run, tool: Tool[..., Any], arguments: dict[str, Any], effect: Effect
) -> list[Traced]:
    traced = await trace(run, values_to_check(tool, arguments, effect))
    if tool.terminate and len(run.agent.tools) > 1:  # its words are the run's last
        words = "\n".join(leaf for _, leaf in leaves(arguments) if isinstance(leaf, str))
        seen = {each.value.text for each in traced}
        traced += [each for each in await trace_prose(run, words) if each.value.text not in seen]
    return traced


def _as_checks_read(written: dict[str, Any], validated: dict[str, Any]) -> dict[str, Any]:
    is_plain = all(type(value) is str for value in validated.values()) and written == validated
    return dict(written) if is_plain else as_the_tool_reads(written, validated)
