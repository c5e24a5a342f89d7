"""Passes a running tool's reports, made in any thread, to the run's listeners in order."""

import asyncio
import contextlib
from collections import deque

from ai_sdk.core.errors import AgentError
from ai_sdk.core.events import ToolProgress
from ai_sdk.core.text import well_formed
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import Stop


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
