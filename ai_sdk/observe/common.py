"""What logs, metrics and spans agree on."""

from typing import Any

from ai_sdk.core.doubts import Doubt
from ai_sdk.core.events import Event
from ai_sdk.core.records import CallChecked, Reflected, StepScored, ToolFinished
from ai_sdk.core.secrets import redact_data, redact_keys
from ai_sdk.core.state import RunState
from ai_sdk.core.text import as_json, well_formed


class Targeted:
    """Equal to another with the same target, so that a sub-agent's events are not told twice."""

    def __init__(self, target: object) -> None:
        self._target = target

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other._target is self._target

    def __hash__(self) -> int:
        return id(self._target)


def has_run(result: ToolFinished, run: RunState) -> bool:
    """Whether the tool was called, as opposed to the call being refused."""
    return result.call_id in run.steps[-1].started


def tool_name(result: ToolFinished, run: RunState) -> str:
    """The name of one of the agent's tools. Any other is the model's text, and is withheld."""
    offered = run.conversation.prompt.tools if run.conversation.prompt else ()
    is_real = has_run(result, run) or any(tool.name == result.tool for tool in offered)
    return result.tool if is_real else "unknown"


def content_text(value: Any) -> str:
    """Run text or JSON data as it may leave the process: well formed, with keys masked."""
    if isinstance(value, str):
        return well_formed(redact_keys(value))
    # Masked before JSON escapes are added, behind which a key would go unnoticed.
    return well_formed(as_json(redact_data(value)))


def doubts_in(event: Event) -> tuple[Doubt, ...]:
    """Each doubt is in one event only: that of its verdict, its call or else its step."""
    if isinstance(event, Reflected):
        return (event.objection,) if event.objection else ()
    if isinstance(event, CallChecked):
        return event.doubts
    return event.findings if isinstance(event, StepScored) else ()
