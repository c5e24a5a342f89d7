"""Runs the built-in checks and the application's on one proposal."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from ai_sdk.checks.proposal import Check, Proposal
from ai_sdk.core.bridge import call
from ai_sdk.core.doubts import Doubt
from ai_sdk.core.errors import describe
from ai_sdk.core.records import Warned
from ai_sdk.core.text import well_formed


async def run_checks(
    proposal: Proposal[Any],
    built_in: Iterable[Check],
    own: Iterable[Check],
    disabled: Collection[str],
) -> list[Doubt]:
    """The built-in checks are quick, and run on the event loop. The application's may block."""
    doubts, faults = [], []
    for check in built_in:
        if findings := check(proposal):
            doubts += _as_doubts(findings)
    for check in own:
        try:
            for doubt in _as_doubts(await call(check, _with_defaults(proposal))):
                # A reason is logged and shown, and may quote whatever its check can reach.
                reason = await proposal._run.screen_aside(well_formed(doubt.reason))
                doubts.append(replace(doubt, reason=reason))
        except Exception as error:
            failed = f"The check {getattr(check, '__name__', type(check).__name__)} failed"
            await proposal._run.record(Warned(message=f"{failed}: {describe(error)}"))
            faults.append(Doubt("check_failed", f"{failed}.", 0))
    return [doubt for doubt in dict.fromkeys(doubts) if doubt.code not in disabled] + faults


def _with_defaults(proposal: Proposal[Any]) -> Proposal[Any]:
    """The tool runs with its defaults too, so an application's check must find them."""
    if proposal.tool is None:
        return proposal
    described = proposal._run.agent.tools[proposal.tool].parameters.get("properties", {})
    defaults = {
        name: schema["default"]
        for name, schema in described.items()
        if isinstance(schema, dict) and "default" in schema
    }
    return replace(proposal, arguments=defaults | proposal.arguments)


def _as_doubts(findings: object) -> list[Doubt]:
    is_several = isinstance(findings, Iterable) and not isinstance(findings, str)
    doubts = []
    for finding in findings if is_several else [findings]:  # type: ignore[attr-defined]
        if isinstance(finding, Doubt):
            doubts.append(finding)
        elif finding is not None:
            raise TypeError(f"it gave a {type(finding).__name__}, not a Doubt")
    return doubts
