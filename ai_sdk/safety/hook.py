"""Applies guardrails to text before the loop records it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from ai_sdk.core.bridge import call
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.signals import Stage, Stop
from ai_sdk.safety.guardrails import EVERY_STAGE, Block, Check, Guardrail


@dataclass(eq=False)
class GuardrailHook(Hook):
    checks: Mapping[Stage, Sequence[Check]]
    joins_programs = False

    def __post_init__(self) -> None:
        self.screens_output = bool(self.checks["output"])
        self.screens_arguments = bool(self.checks["tool_arguments"])

    @classmethod
    def of(cls, guardrails: Sequence[Guardrail]) -> Self:
        return cls(
            {
                stage: [rail.check for rail in guardrails if stage in rail.stages]
                for stage in EVERY_STAGE
            }
        )

    async def screen(self, run: Run, stage: Stage, text: str) -> str:
        for check in self.checks.get(stage, ()):
            verdict = await _verdict(check, text)
            if isinstance(verdict, Block):
                reason = f"A guardrail blocked the {stage.replace('_', ' ')}. {verdict.reason}"
                raise Stop(ExecutionStatus.BLOCKED, reason)
            text = text if verdict is None else verdict
        return text

    def for_child(self) -> Hook | None:
        """A child writes to the same log, and its answer is its parent's tool result."""
        results, arguments = self.checks["tool_result"], self.checks["tool_arguments"]
        inherited = GuardrailHook(
            {"input": (), "tool_arguments": arguments, "tool_result": results, "output": results}
        )
        return inherited if results or arguments else None

    def for_handoff(self) -> Hook | None:
        return self


async def _verdict(check: Check, text: str) -> str | Block | None:
    try:
        verdict = await call(check, text)
    except Exception as error:  # its message could quote the text
        return Block(f"Its check raised {type(error).__name__}.")
    if verdict is None or isinstance(verdict, str | Block):
        return verdict
    return Block(f"Its check returned a {type(verdict).__name__}, not text, Block or None.")
