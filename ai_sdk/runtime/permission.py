"""Asking the policies, and through them a person, whether a call may run."""

from copy import deepcopy
from dataclasses import replace
from decimal import Decimal
from typing import Any, Literal

from pydantic_core import to_jsonable_python

from ai_sdk.core.bridge import call
from ai_sdk.core.context import Decision, Policy, PolicyRequest
from ai_sdk.core.errors import describe
from ai_sdk.core.ids import new_id
from ai_sdk.core.messages import Action
from ai_sdk.core.records import ApprovalDecided, ApprovalRequested, Warned
from ai_sdk.core.step import Step
from ai_sdk.runtime.config import ProgramTool
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import CallError


async def is_permitted(run: Run, step: Step, action: Action, validated: dict[str, Any]) -> bool:
    """True if the call may run, false if it waits for a person. A denial raises `CallError`."""
    verdict = step.decisions.get(action.id)
    if verdict and not verdict.approved:
        raise denial(verdict)
    if action.id in step.approvals and not verdict:
        return False
    question = await _consult_policies(run, action, validated)
    if question is None or verdict:
        return True
    require_pause(run, "approval", question)
    await ask(run, action, "approval", question)
    return False


def denial(decision: ApprovalDecided) -> CallError:
    return CallError("denied", f"Denied by the user. {decision.reason}".strip())


def require_pause(run: Run, needed: str, question: str = "") -> None:
    """Refuse a call that has to wait, if the run could not go on afterwards."""
    reasons = (ancestor.cannot_pause for ancestor in run.lineage())
    if reason := next(filter(None, reasons), None):
        message = f"Denied: the call needs {needed}, and {reason} {question}"
        raise CallError("denied", message.strip())


async def ask(
    run: Run, action: Action, kind: Literal["approval", "result"], message: str = ""
) -> None:
    checked = run.state.steps[-1].checks.get(action.id)
    await run.record(
        ApprovalRequested(
            id=new_id(6),
            call_id=action.id,
            tool=action.tool,
            arguments=action.arguments,
            message=message,
            kind=kind,
            doubts=checked.doubts if checked else (),
        )
    )


async def _consult_policies(run: Run, action: Action, validated: dict[str, Any]) -> str | None:
    """The question for a person, if a policy has one. Any policy's denial outweighs it."""
    question = None
    policies = {id(agent.policy): agent.policy for agent in run.governing() if agent.policy}
    for policy in policies.values():
        decision = await _decide(run, policy, action, validated)
        if decision.kind == "deny":
            raise CallError("denied", f"Denied by policy. {decision.message}".strip())
        if decision.kind == "ask":
            question = question or decision.message
    return question


async def _decide(run: Run, policy: Policy, action: Action, validated: dict[str, Any]) -> Decision:
    session, tool = run.session, run.agent.tools[action.tool]
    # A program's own calls come here one by one.
    side_effect = tool.side_effect and not isinstance(tool, ProgramTool)
    try:
        arguments = as_the_tool_reads(action.arguments, validated)
        request = PolicyRequest(
            action.tool, arguments, side_effect, session.id, session.scope, run.deps
        )
        if checked := run.state.steps[-1].checks.get(action.id):
            request = replace(
                request,
                doubts=checked.doubts,
                confidence=checked.confidence,
                sources=checked.sources,
            )
        decision = await call(policy, request)
        if isinstance(decision, Decision):
            return decision
        raise TypeError(f"it returned a {type(decision).__name__}, not a Decision")
    except Exception as error:
        await run.record(Warned(message=f"The policy failed on {action.tool}: {describe(error)}"))
        return Decision.deny("The policy failed, and so allows nothing.")


def as_the_tool_reads(written: dict[str, Any], validated: dict[str, Any]) -> dict[str, Any]:
    """Validation turns "500" into 500 and "yes" into True; a policy must judge the same values."""
    arguments = deepcopy(written)
    for name in written.keys() & validated.keys():
        value = validated[name]
        arguments[name] = (
            value if isinstance(value, Decimal) else to_jsonable_python(value, fallback=str)
        )
    return arguments
