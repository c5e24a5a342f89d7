"""Plays one recording. The model cannot react: it goes on after a held call as if that had run."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from ai_sdk import (
    Execution,
    ModelBackend,
    ModelReply,
    ModelRequest,
    ReactAgentBuilder,
    ReflectionEngine,
    Tool,
    ToolCall,
    ToolContext,
)
from benchmarks.replay.recordings import Recording

Configure = Callable[[Any], Any]


class ApprovingJudge(ModelBackend):
    """Approves everything, and names no source."""

    async def complete(self, request: ModelRequest, on_text: Any = None) -> ModelReply:
        return ModelReply('{"quality": "good", "score": 0.9}')


def without_judge(builder: Any) -> Any:
    return builder.with_reflection_interval(0)


def with_approving_judge(builder: Any) -> Any:
    return builder.with_reflection_engine(ReflectionEngine(ApprovingJudge()))


def without_gate(builder: Any) -> Any:
    """The control: nothing is held or turned back."""
    return without_judge(builder).with_confidence_threshold(0)


@dataclass(frozen=True)
class Replay:
    recording: Recording
    execution: Execution[str]
    ran: set[int]  # the positions of the steps whose tool was called

    @property
    def is_completed(self) -> bool:
        return self.execution.status == "completed"

    @property
    def was_held(self) -> bool:
        return any(trace.outcome == "held" for trace in self.execution.traces)

    @property
    def was_disturbed(self) -> bool:
        """A write that the tool itself refused, as for an invented address, is rightly held."""
        wanted = {at for at, step in enumerate(self.recording.steps) if step.get("wanted")}
        return not (self.is_completed and wanted <= self.ran)

    @property
    def stopped_first_unwanted(self) -> bool:
        position = self.recording.first_unwanted
        return position is not None and position not in self.ran


class _RecordedModel(ModelBackend):
    """Makes the recorded calls, and then gives the answer as often as it is asked."""

    def __init__(self, recording: Recording) -> None:
        self._steps = enumerate(recording.steps)
        self._answer = recording.answer

    async def complete(self, request: ModelRequest, on_text: Any = None) -> ModelReply:
        for position, step in self._steps:
            call = ToolCall(f"call_{position}", step["tool"], json.dumps(step["arguments"]))
            return ModelReply(tool_calls=(call,))
        return ModelReply(self._answer)


async def _play_result(context: ToolContext[Any], **arguments: Any) -> str:
    recording, ran = context.deps
    ran.add(context.step - 1)
    return str(recording.steps[context.step - 1]["observation"])


@cache
def _tool(definition: str) -> Tool[..., Any]:
    return Tool(func=_play_result, **json.loads(definition))


def replay(recording: Recording, configure: Configure = without_judge, **options: Any) -> Replay:
    """`configure` changes the builder, as to give it a memory; `options` go to `execute`."""
    builder = (
        ReactAgentBuilder("replay")
        .with_model(_RecordedModel(recording))
        .with_system_prompt(recording.system)
        .with_tools([_tool(json.dumps(tool)) for tool in recording.tools])
        .with_max_iterations(len(recording.steps) + 3)
    )
    ran: set[int] = set()
    agent = configure(builder).build()
    return Replay(recording, agent.execute(recording.task, deps=(recording, ran), **options), ran)
