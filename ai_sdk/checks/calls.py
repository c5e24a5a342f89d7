"""The calls that a conversation has made, and what became of them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.core.messages import Action, Message
from ai_sdk.core.outcomes import Effect, Outcome, outcome_of
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.core.vocabulary import has, name_words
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
    at: float = 0.0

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
    """Yield a run's calls, newest first, with those of its sub-agents and programs."""
    for step in reversed(state.steps):
        for proposed, action in reversed([*zip(step.reply.actions, step.actions, strict=True)]):
            children = [child for child in state.children if child.started.call_id == action.id]
            if result := step.results.get(action.id):
                is_handoff = any(each.tool == action.tool for each in state.handoffs)
                # What a program did is in its own calls, whatever it is named.
                is_program = result.outcome == "ok" and any(it.started.program for it in children)
                yield Call(
                    action.tool,
                    action.arguments,
                    "read" if is_handoff or is_program else _effect(step, action, tools),
                    result.outcome,
                    result.observation,
                    state.id,
                    step.number,
                    proposed.arguments if proposed.arguments != action.arguments else None,
                    is_handoff,
                    result.at,
                )
            for child in reversed(children):
                yield from calls_of(child, tools)


def _effect(step: Step, action: Action, tools: ToolRegistry) -> Effect:
    """Return a call's effect. A clean look-up and an invalid call have no check that records it."""
    checked = step.checks.get(action.id)
    tool = None if action.id in step.started else tools.get(action.tool)
    effect = checked.effect if checked else effect_of(tool) if tool else "read"
    # A tool such as `transfer_to_human` does something, though it may declare no effect.
    is_transfer = has("handoffs", name_words(action.tool).partition(" ")[0])
    return "undeclared" if effect == "read" and is_transfer else effect


def calls_in(history: Sequence[Message], tools: ToolRegistry) -> Iterator[Call]:
    """Yield the calls, newest first, of a history that has only messages."""
    made = {call.id: call for message in history for call in message.tool_calls}
    for message in reversed(history):
        if call := made.get(message.tool_call_id or ""):
            tool, arguments = tools.get(call.name), {}
            with suppress(ValueError, TypeError, RecursionError):
                arguments = dict(json.loads(call.arguments))
            effect = effect_of(tool) if tool else "undeclared"
            outcome = outcome_of(message.content, effect, call.name)
            yield Call(call.name, arguments, effect, outcome, message.content)
