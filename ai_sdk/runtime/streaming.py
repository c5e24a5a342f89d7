"""Passing an answer to listeners while the model writes it."""

from ai_sdk.core.events import TextDelta, TextRetracted, ThinkingDelta
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.text import well_formed
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.run import Run


class AnswerText:
    """A step's `TextStream`. Once settled, what was not retracted is exactly the answer."""

    def __init__(self, run: Run, step: int) -> None:
        self._run = run
        self._step = step
        self._begin()

    def _begin(self) -> None:
        self._filter = PROTOCOLS[self._run.prompt.protocol].answer_stream()
        self._shown: list[str] = []
        self._spaces = ""  # held back, because an answer does not end with them

    async def write(self, text: str) -> None:
        text = self._spaces + self._filter.feed(text)
        visible = text.rstrip()
        self._spaces = text[len(visible) :]
        await self._show(visible if self._shown else visible.lstrip())

    async def think(self, text: str) -> None:
        await self._run.emit(ThinkingDelta(step=self._step, text=well_formed(text)))

    async def retract(self) -> None:
        shown = "".join(self._shown)
        self._begin()
        if shown:
            await self._run.emit(TextRetracted(step=self._step, text=shown))

    async def settle(self, reply: ModelReplied) -> None:
        """Square what was streamed with what the whole reply turned out to mean."""
        shown = "".join(self._shown)
        if reply.actions and self._run.prompt.protocol == "native" and shown in reply.thought:
            return  # a remark to the user on the way, such as "Let me look that up."
        answer = reply.answer or ""
        if not answer.startswith(shown):
            await self.retract()
            shown = ""
        await self._show(answer[len(shown) :])

    async def _show(self, text: str) -> None:
        if text:
            self._shown.append(well_formed(text))
            await self._run.emit(TextDelta(step=self._step, text=self._shown[-1]))
