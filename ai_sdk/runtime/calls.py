"""One call of a tool's function: the context that it is handed, its reports and its time limit."""

import asyncio
import contextlib
from collections import deque
from dataclasses import dataclass, field
from typing import Any

from ai_sdk.core.context import ToolContext
from ai_sdk.core.errors import AgentError, ConfigurationError, ToolError
from ai_sdk.core.events import ToolProgress
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import CallError, Stop
from ai_sdk.tools import Tool


class Progress:
    def __init__(self, run: Run, step: int, call_id: str) -> None:
        self._run, self._step, self._call_id = run, step, call_id
        self._loop = asyncio.get_running_loop()
        self._unsent: deque[str] = deque()
        self._sender: asyncio.Task[None] | None = None
        self._is_open = bool(run.observers or run.session.on_event)

    def report(self, text: str) -> None:
        if self._is_open:
            self._unsent.append(well_formed(text))
            self._loop.call_soon_threadsafe(self._wake)

    async def flush(self) -> None:
        """Return once all is sent, so that no report comes after the call's result."""
        self._is_open = False
        if self._sender:
            await self._sender
        await self._send()

    def close(self) -> None:
        self._is_open = False
        if self._sender:
            self._sender.cancel()

    def _wake(self) -> None:
        if self._is_open and (self._sender is None or self._sender.done()):
            self._sender = asyncio.create_task(self._send())

    async def _send(self) -> None:
        while self._unsent:
            # A blocked report is left out. A handler's failure is the session's to raise.
            with contextlib.suppress(Stop, AgentError):
                text = await self._run.screen("tool_result", self._unsent.popleft())
                await self._run.emit(
                    ToolProgress(step=self._step, call_id=self._call_id, text=text)
                )


@dataclass(frozen=True, kw_only=True)
class RunningCall(ToolContext[Any]):
    """A `ToolContext` with the live run behind it, for the SDK's own tools.

    Attributes:
        children: The ids of the child runs that this call has begun or taken up again.
        tasks: Its children's tasks that a thread of the tool waits for.
    """

    run: Run
    tool: Tool[..., Any]
    progress: Progress
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)
    children: set[str] = field(default_factory=set)
    tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def report(self, text: str) -> None:
        self.progress.report(str(text))

    @property
    def is_over(self) -> bool:
        state = self.run.state
        return bool(state.ended) or self.call_id in state.steps[self.step - 1].results


def running_call(context: object) -> RunningCall:
    if not isinstance(context, RunningCall):
        raise ConfigurationError(f"Expected a running tool's ToolContext, not {context!r:.80}.")
    return context


async def invoke(
    run: Run, step: int, call_id: str, tool: Tool[..., Any], arguments: dict[str, Any]
) -> Any:
    """What the function returns. Nothing that it began in the run outlasts it."""
    progress = Progress(run, step, call_id)
    call = RunningCall(
        **run.context_fields(step), call_id=call_id, run=run, tool=tool, progress=progress
    )
    try:
        try:
            result = await _in_time(call, arguments)
        except Exception:
            await progress.flush()
            raise
        await progress.flush()
        return result
    finally:
        progress.close()
        for task in call.tasks:
            task.cancel()
        if call.tasks:
            await asyncio.wait(call.tasks)


async def _in_time(call: RunningCall, arguments: dict[str, Any]) -> Any:
    tool = call.tool
    try:
        async with asyncio.timeout(tool.timeout) as limit:
            return await tool.invoke(arguments, call)
    except TimeoutError:
        if not limit.expired():
            raise
        message = f"{tool.name} timed out after {tool.timeout:g} s."
        if not tool.side_effect:
            raise ToolError(message) from None
        caution = "Its outcome is unknown: it may still take effect."
        raise CallError("unknown", f"{message} {caution}") from None
    except asyncio.CancelledError:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise ToolError(f"Something that {tool.name} waited for was cancelled.") from None
