"""Turns the application's answers to a paused run into records."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.records import WITHHELD, ApprovalDecided, ApprovalRequested
from ai_sdk.core.state import RunState
from ai_sdk.runtime.executor import validated
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.screening import screened_arguments
from ai_sdk.runtime.signals import Stop


@dataclass(frozen=True)
class Answer:
    """What the application says to one pending item."""

    approved: bool
    reason: str = ""
    arguments: dict[str, Any] | None = None
    result: str | None = None


async def decisions_for(run: Run, answers: Mapping[str, Answer]) -> list[ApprovalDecided]:
    """The records for these pending ids. Repeating an answer, as a retry does, adds none.

    A faulty answer raises `ConfigurationError`, and all stays pending.
    """
    run.follow_handoffs(len(run.state.steps) or 1)
    pending = {request.id: request for request in run.state.pending()}
    earlier = dict(_earlier_decisions(run.state))
    decisions = []
    for id, answer in answers.items():
        if id in pending:
            decisions.append(await _decision(run, pending[id], answer))
        elif id not in earlier or not _repeats(await _screened(run, "", answer), earlier[id]):
            state = "was already decided otherwise" if id in earlier else "is not pending"
            raise ConfigurationError(
                f"The approval {id!r:.80} {state}. Pending: {', '.join(pending) or 'none'}."
            )
    return decisions


async def _decision(run: Run, request: ApprovalRequested, answer: Answer) -> ApprovalDecided:
    if request.kind == "result" and answer.approved and answer.result is None:
        raise ConfigurationError(
            f"{request.tool} waits for its result: pass results={{{request.id!r}: value}}."
        )
    if request.kind == "approval" and answer.result is not None:
        raise ConfigurationError(
            f"{request.tool} waits for approval, not for a result: pass approve=[{request.id!r}]."
        )
    # A sub-agent's tools are out of reach here; faulty arguments go back to its model.
    tool = run.agent.tools.get(request.tool) if request.run_id == run.id else None
    if tool and answer.arguments is not None:
        try:
            validated(tool, answer.arguments)
        except ToolError as error:
            raise ConfigurationError(f"The edited arguments are not valid. {error}") from None
    decision = await _screened(run, request.call_id, answer)
    return replace(decision, run_id=request.run_id, parent_id=request.parent_id, at=time.time())


async def _screened(run: Run, call_id: str, answer: Answer) -> ApprovalDecided:
    decision = ApprovalDecided(call_id=call_id, approved=answer.approved, reason=answer.reason)
    try:
        if answer.result is not None:
            return replace(decision, result=await run.screen("tool_result", answer.result))
        return replace(decision, arguments=await screened_arguments(run, answer.arguments))
    except Stop as stop:
        if answer.result is None:
            raise ConfigurationError(f"The edited arguments are refused. {stop.reason}") from None
        return replace(decision, result=WITHHELD, blocked=stop.reason)


def _repeats(new: ApprovalDecided, old: ApprovalDecided) -> bool:
    return (new.approved, new.arguments, new.result) == (old.approved, old.arguments, old.result)


def _earlier_decisions(run: RunState) -> Iterator[tuple[str, ApprovalDecided]]:
    for step in run.steps:
        for requests, decisions in (step.approvals, step.decisions), (step.awaited, step.supplied):
            for call_id, decision in decisions.items():
                yield requests[call_id].id, decision
    for child in run.children:
        yield from _earlier_decisions(child)
