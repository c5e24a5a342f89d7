"""The calls with effects that a run and its sub-agents made, and what became of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ai_sdk.checks.arguments import leaves
from ai_sdk.checks.statements import Statement
from ai_sdk.core.messages import Action
from ai_sdk.core.outcomes import Effect
from ai_sdk.core.records import ToolFinished
from ai_sdk.core.state import RunState
from ai_sdk.core.vocabulary import kinds_of_action
from ai_sdk.runtime.effects import effect_of
from ai_sdk.runtime.run import Run
from ai_sdk.tools import Tool

_LONGEST_COMMAND = 200


@dataclass(frozen=True)
class Attempt:
    action: Action
    result: ToolFinished
    effect: Effect

    @property
    def worked(self) -> bool:
        is_quiet_command = self.result.outcome == "empty" and self.effect == "write"
        return self.result.outcome == "ok" or is_quiet_command

    @property
    def brief_arguments(self) -> str:
        """The arguments that say what it acted on, without long texts."""
        texts = (str(leaf) for _, leaf in leaves(self.action.arguments))
        return " ".join(text for text in texts if len(text) <= _LONGEST_COMMAND)

    def may_have_done(self, kinds: frozenset[str], run: Run) -> bool:
        """A shell or a general tool says what it did in its arguments or its result."""
        tool = run.agent.tools.get(self.action.tool)
        described = tool.description[:200] if tool else ""
        said = (
            f"{self.action.tool} {described} {self.brief_arguments} {self.result.observation[:200]}"
        )
        return not kinds.isdisjoint(kinds_of_action(said))


def attempts_of(state: RunState, run: Run) -> Iterator[Attempt]:
    """In order. A call that was not valid has no record of its effect, so its tool is asked."""
    for step in state.steps:
        for action in step.actions:
            result, checked = step.results.get(action.id), step.checks.get(action.id)
            tool = (
                None if checked or action.id in step.started else run.agent.tools.get(action.tool)
            )
            effect = checked.effect if checked else effect_of(tool) if tool else "read"
            if result and effect != "read":
                yield Attempt(action, result, effect)
            for child in state.children:
                if child.started.call_id == action.id:
                    yield from attempts_of(child, run)


def writing_tools(run: Run) -> list[Tool[..., Any]]:
    offered = filter(None, map(run.agent.tools.get, run.offered_tools))
    return [tool for tool in offered if effect_of(tool) == "write"]


def request_of(run: Run) -> Statement:
    """What the user has asked of this run."""
    added = (message.text for message in run.state.received)
    return Statement("\n".join([run.state.own_task, *added]))


def own_words(state: RunState) -> str | None:
    """The last step's answer, if the model wrote it: a terminating tool may only pass it on."""
    step = state.steps[-1]
    if step.reply.answer is not None or (output := step.proposed_output) is None:
        return step.reply.answer
    texts = (str(leaf) for action in step.actions for _, leaf in leaves(action.arguments))
    return output if any(" " in text and text in output for text in texts) else None
