"""Runs the checks on each call and each answer, and records what they found."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ai_sdk.checks.arguments import defaults_of, leaves, names_in, role_of, values_to_check
from ai_sdk.checks.confidence import CLEAN, call_confidence, confidence_with, progress_doubts
from ai_sdk.checks.evidence import Evidence
from ai_sdk.checks.proposal import Check, Proposal
from ai_sdk.checks.statements import Statement
from ai_sdk.checks.tracing import Traced, Tracer, claims_in
from ai_sdk.checks.values import Value
from ai_sdk.core.bridge import call, in_thread
from ai_sdk.core.doubts import Doubt, ValueSource
from ai_sdk.core.errors import describe
from ai_sdk.core.messages import Action
from ai_sdk.core.records import CallChecked, StepScored, Warned
from ai_sdk.core.step import Step
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.children import Delegation
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.permission import as_the_tool_reads
from ai_sdk.runtime.run import Hook, Run

_MAX_NAMES = 20  # in one write
_NAME_REACH = 64  # sources; most names stand nowhere, and would be sought in all
_QUICK_SEARCH = 100_000  # values times tokens; a longer search leaves the event loop
_SHORT_PROSE = 2_000
_LONGEST_PROSE = 60_000
_DIGIT = re.compile(r"[\d@]")


@dataclass(eq=False)
class ChecksHook(Hook):
    built_in: Sequence[Check]
    own: Sequence[Check]
    disabled: Collection[str]

    async def preview(
        self, run: Run, step: Step, action: Action, arguments: dict[str, Any]
    ) -> tuple[Proposal[Any], CallChecked]:
        """Return what the built-in checks find in a call, and record nothing."""
        proposal = await _proposed_call(run, step, action, arguments)
        doubts = self._built_in_doubts(proposal)
        return proposal, CallChecked(
            step=step.number,
            call_id=action.id,
            tool=action.tool,
            effect=effect_of(run.agent.tools[action.tool]),
            confidence=confidence_with(doubts),
            doubts=doubts,
            sources=proposal.sources,
        )

    async def check_call(
        self, run: Run, step: Step, action: Action, arguments: dict[str, Any]
    ) -> None:
        if action.id in step.checks:
            return
        proposal, checked = await self.preview(run, step, action, arguments)
        # A call also meets the application's checks of each agent that passed the work on.
        hooks = [hook for agent in run.governing() for hook in agent.hooks]
        inherited = (hook.own for hook in hooks if isinstance(hook, ChecksHook))
        own = {id(check): check for checks in (self.own, *inherited) for check in checks}
        if found := await self._own_doubts(run, proposal, own.values()):
            doubts = (*checked.doubts, *found)
            checked = replace(checked, doubts=doubts, confidence=confidence_with(doubts))
        if checked.doubts or checked.sources or checked.effect != "read":
            await run.record(checked)

    async def after_step(self, run: Run, step: Step) -> None:
        if step.score:
            return
        doubts: list[Doubt] = []
        if proposal := await _proposed_answer(run, step):
            doubts += self._built_in_doubts(proposal)
            doubts += await self._own_doubts(run, proposal, self.own)
        doubts += self._enabled(progress_doubts(run.state.steps))
        weakest_call = min((call_confidence(step, each) for each in step.checks), default=CLEAN)
        await run.record(
            StepScored(
                step=step.number,
                confidence=confidence_with(doubts, weakest_call),
                doubts=tuple(doubt.reason for doubt in doubts),
                findings=tuple(doubts),
                sources=proposal.sources if proposal else (),
            )
        )

    def _built_in_doubts(self, proposal: Proposal[Any]) -> tuple[Doubt, ...]:
        """These checks are quick, so they run on the event loop."""
        found = filter(None, (check(proposal) for check in self.built_in))
        return self._enabled(doubt for findings in found for doubt in _as_doubts(findings))

    async def _own_doubts(
        self, run: Run, proposal: Proposal[Any], checks: Iterable[Check]
    ) -> tuple[Doubt, ...]:
        """The application's checks may block or raise."""
        doubts, faults = [], []
        for check in checks:
            try:
                for doubt in _as_doubts(await call(check, proposal)):
                    # A reason is logged and shown, and may quote whatever its check can reach.
                    reason = await run.screen_aside(well_formed(doubt.reason))
                    doubts.append(replace(doubt, reason=reason))
            except Exception as error:
                failed = f"The check {getattr(check, '__name__', type(check).__name__)} failed"
                await run.record(Warned(message=f"{failed}: {describe(error)}"))
                faults.append(Doubt("check_failed", f"{failed}.", 0))
        return (*self._enabled(dict.fromkeys(doubts)), *faults)

    def _enabled(self, doubts: Iterable[Doubt]) -> tuple[Doubt, ...]:
        return tuple(doubt for doubt in doubts if doubt.code not in self.disabled)


def _as_doubts(findings: object) -> list[Doubt]:
    is_several = isinstance(findings, Iterable) and not isinstance(findings, str)
    doubts = []
    for finding in findings if is_several else [findings]:  # type: ignore[attr-defined]
        if isinstance(finding, Doubt):
            doubts.append(finding)
        elif finding is not None:
            raise TypeError(f"it gave a {type(finding).__name__}, not a Doubt")
    return doubts


async def _proposed_call(
    run: Run, step: Step, action: Action, validated: dict[str, Any]
) -> Proposal[Any]:
    tool = run.agent.tools[action.tool]
    effect, is_partial = effect_of(tool), False
    evidence = Evidence(run, effect)
    traced: list[Traced] = []
    names: list[Value] = []
    # The application's own calls are trusted, and a sub-agent checks what it does with a brief.
    if (step.reply.model or run.state.started.program) and not isinstance(tool, Delegation):
        values = values_to_check(tool, action.arguments, effect)
        traced, is_partial = await _trace(run, evidence, values)
        seen = {each.value.text for each in traced}
        if tool.terminate and len(run.agent.tools) > 1:  # Its words are the run's last.
            words = "\n".join(leaf for _, leaf in leaves(action.arguments) if isinstance(leaf, str))
            said, is_cut = await _trace_prose(run, evidence, words)
            traced += [each for each in said if each.value.text not in seen]
            is_partial |= is_cut
        elif effect != "read":
            names = [each for each in names_in(action.arguments) if each.text not in seen]
    sources = [each.record(run.id, is_argument=True) for each in traced]
    return Proposal(
        **run.context_fields(step.number),
        evidence=evidence,
        tool=tool.name,
        arguments=defaults_of(tool) | as_the_tool_reads(action.arguments, validated),
        side_effect=tool.side_effect,
        traced=tuple(traced),
        sources=(*sources, *await _sources_of_names(run, evidence, names[:_MAX_NAMES])),
        has_untraced_values=is_partial,
    )


async def _proposed_answer(run: Run, step: Step) -> Proposal[Any] | None:
    answer, evidence = step.proposed_output, Evidence(run)
    if answer is None:
        return None
    # An agent without tools says what it knows; a terminating tool's words were traced as a call.
    is_traced = step.reply.answer is not None and run.agent.tools
    traced, is_partial = await _trace_prose(run, evidence, answer) if is_traced else ([], False)
    # A terminating tool may pass on the model's words, or have its own.
    passed = (str(leaf) for action in step.actions for _, leaf in leaves(action.arguments))
    is_own = step.reply.answer is not None or any(" " in it and it in answer for it in passed)
    return Proposal(
        **run.context_fields(step.number),
        evidence=evidence,
        answer=answer,
        output=await run.typed(answer),
        statement=Statement(answer) if is_own else None,
        traced=tuple(traced),
        sources=tuple(each.record(run.id, is_argument=False) for each in traced),
        has_untraced_values=is_partial,
    )


async def _trace(
    run: Run, evidence: Evidence, values: Iterable[Value], text: str = ""
) -> tuple[list[Traced], bool]:
    """Return the values with their sources, and whether there were too many to trace all."""
    tracer = Tracer(evidence, values, text, run.state.started.at)
    traced = tracer.look_up() if _is_quick(run, len(tracer)) else None
    if traced is None:
        code = None
        if running := run.state.started.program:  # A routine's constants have been verified.
            code = "" if running.program.routine else running.program.source
        traced = await in_thread(tracer.trace, code)
    return traced, tracer.is_partial


async def _trace_prose(run: Run, evidence: Evidence, prose: str) -> tuple[list[Traced], bool]:
    text = prose[:_LONGEST_PROSE]
    claims = claims_in(text)
    values = claims if len(text) <= _SHORT_PROSE else await in_thread(list, claims)
    traced, is_partial = await _trace(run, evidence, values, text)
    return traced, is_partial or bool(_DIGIT.search(prose, _LONGEST_PROSE))


async def _sources_of_names(run: Run, evidence: Evidence, names: list[Value]) -> list[ValueSource]:
    """A name needs no source, but it matters who supplied it: the user, or a result's prose."""

    def search() -> list[ValueSource]:
        found = (Traced(name, evidence.find(name, _NAME_REACH)) for name in names)
        return [
            source
            for source in dict.fromkeys(each.record(run.id, is_argument=True) for each in found)
            if source.origin in ("user", "result")
            if source.in_free_text or role_of(source.argument or "") != "made_up"
        ]

    return search() if _is_quick(run, len(names)) else await in_thread(search)


def _is_quick(run: Run, count: int) -> bool:
    tokens = sum(each.state.conversation.estimated_tokens for each in run.lineage())
    return count * tokens <= _QUICK_SEARCH
