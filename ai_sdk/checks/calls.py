"""The calls that a conversation has made, and what became of them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.core.messages import Message
from ai_sdk.core.outcomes import Effect, Outcome, outcome_of
from ai_sdk.core.state import RunState
from ai_sdk.core.vocabulary import has
from ai_sdk.runtime.effects import effect_of
from ai_sdk.tools import ToolRegistry

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Call:
    """A finished call. `proposed` are its arguments before a person edited them, if one did."""

    tool: str
    arguments: dict[str, Any]
    effect: Effect
    outcome: Outcome | None
    observation: str
    run_id: str = ""
    step: int = 0
    proposed: dict[str, Any] | None = None
    is_handoff: bool = False

    @property
    def worked(self) -> bool:
        return self.outcome == "ok" or (self.outcome == "empty" and self.effect == "write")

    @property
    def command(self) -> str:
        """The command line, if the tool is a shell."""
        return " ".join(str(leaf) for name, leaf in leaves(self.arguments) if has("commands", name))

    @property
    def subject(self) -> str:
        """The arguments that say what it acted on, without long texts."""
        texts = (str(leaf) for _, leaf in leaves(self.arguments))
        return " ".join(text for text in texts if len(text) <= _LONGEST_NAME)


def calls_of(state: RunState, tools: ToolRegistry) -> Iterator[Call]:
    """Yield a run's calls in order, with those of its sub-agents."""
    handoffs = {(handoff.step, handoff.tool) for handoff in state.handoffs}
    for step in state.steps:
        for proposed, action in zip(step.reply.actions, step.actions, strict=True):
            for child in state.children:
                if child.started.call_id == action.id:
                    yield from calls_of(child, tools)
            if result := step.results.get(action.id):
                # A clean look-up has no record of a check, and neither has an invalid call.
                checked = step.checks.get(action.id)
                tool = None if action.id in step.started else tools.get(action.tool)
                yield Call(
                    action.tool,
                    action.arguments,
                    checked.effect if checked else effect_of(tool) if tool else "read",
                    result.outcome,
                    result.observation,
                    state.id,
                    step.number,
                    proposed.arguments if proposed.arguments != action.arguments else None,
                    (step.number, action.tool) in handoffs,
                )


def calls_in(history: Sequence[Message], tools: ToolRegistry) -> Iterator[Call]:
    """Yield the calls of a history that the application passed in, which has only messages."""
    made = {}
    for message in history:
        made.update({call.id: call for call in message.tool_calls})
        if call := made.get(message.tool_call_id or ""):
            tool, arguments = tools.get(call.name), {}
            with suppress(ValueError, TypeError, RecursionError):
                arguments = dict(json.loads(call.arguments))
            effect = effect_of(tool) if tool else "undeclared"
            outcome = outcome_of(message.content, effect, call.name)
            yield Call(call.name, arguments, effect, outcome, message.content)
