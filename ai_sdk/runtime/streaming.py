"""Passing an answer to listeners while the model writes it."""

from ai_sdk.core.events import OutputDelta, TextDelta, TextRetracted, ThinkingDelta
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.text import well_formed
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.run import Run

# Each `output_delta` reads the whole answer so far, so a long one waits until it has grown by this.
_OUTPUT_GROWTH = 1.02


class AnswerText:
    """A step's `TextStream`. Once settled, what was not retracted is exactly the answer."""

    def __init__(self, run: Run, step: int) -> None:
        self._run = run
        self._step = step
        self._has_thought = False
        self._begin()

    def _begin(self) -> None:
        protocol = PROTOCOLS[self._run.prompt.protocol]
        self._filter = protocol.answer_stream(self._run.agent.output_schema)
        self._shown: list[str] = []
        self._spaces = ""  # held back, because an answer does not end with them
        self._length = self._length_read = 0
        self._output: object = None

    async def write(self, text: str) -> None:
        text = self._spaces + self._filter.feed(text)
        if thinking := self._filter.take_thinking():
            await self.think(thinking)
        visible = text.rstrip()
        self._spaces = text[len(visible) :]
        await self._show(visible if self._shown else visible.lstrip())

    async def think(self, text: str) -> None:
        if text:
            self._has_thought = True
            await self._run.emit(ThinkingDelta(step=self._step, text=well_formed(text)))

    async def retract(self) -> None:
        shown = "".join(self._shown)
        self._begin()
        if shown:
            await self._run.emit(TextRetracted(step=self._step, text=shown))

    async def settle(self, reply: ModelReplied, thinking: str) -> None:
        """Square what was streamed with what the whole reply turned out to mean."""
        if thinking and not self._has_thought and reply.stop_reason != "guardrail":
            await self.think(await self._run.screen_aside(thinking))
        shown = "".join(self._shown)
        if reply.actions and self._run.prompt.protocol == "native" and shown in reply.thought:
            return  # a remark to the user on the way, such as "Let me look that up."
        answer = reply.answer or ""
        if not answer.startswith(shown):
            await self.retract()
            shown = ""
        await self._show(answer[len(shown) :])
        await self._show_output()

    async def _show(self, text: str) -> None:
        if text:
            self._shown.append(well_formed(text))
            await self._run.emit(TextDelta(step=self._step, text=self._shown[-1]))
            self._length += len(text)
            if self._run.agent.output and self._length > self._length_read * _OUTPUT_GROWTH:
                await self._show_output()

    async def _show_output(self) -> None:
        if output_type := self._run.agent.output:
            self._length_read = self._length
            output = output_type.partial("".join(self._shown))
            if output is not None and output != self._output:
                self._output = output
                await self._run.emit(OutputDelta(step=self._step, output=output))
