"""One model turn: ask, pass the answer to listeners as it is written, read, screen and record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ai_sdk.core.errors import AgentError
from ai_sdk.core.events import OutputDelta, TextDelta, TextRetracted, ThinkingDelta
from ai_sdk.core.messages import Message, Turn
from ai_sdk.core.model import CONTEXT_OVERFLOW, TOOLS_UNSUPPORTED, Completion
from ai_sdk.core.records import ModelReplied
from ai_sdk.core.text import well_formed
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.compaction import fit_window, shrink_after_overflow
from ai_sdk.runtime.prompt import update_prompt
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.screening import screened_reply

# Each `output_delta` reads the whole answer so far, so a long one waits until it has grown by this.
_OUTPUT_GROWTH = 1.02


async def take_turn(run: Run) -> None:
    number = len(run.state.steps) + 1
    await read_inbox(run)
    completion, text = await _ask(run, number)
    reply = await screened_reply(run, _read(run, number, completion))
    try:
        await run.typed(reply.answer)
    except ValueError as problem:
        reply = replace(reply, answer=None, problem=str(problem))
    if text:
        await text.settle(reply, completion.reply.thinking)
        await run.session.catch_up()  # whoever leaves a stream halfway does not want the reply
    await run.record(reply)


async def read_inbox(run: Run) -> None:
    """Record what the user has said meanwhile. An answer written before that is set aside."""
    while run.inbox and (message := run.inbox._take()):
        text = await run.screen("input", message.text)
        answered = [step for step in run.state.steps[-1:] if step.output is not None]
        await run.record(replace(message, text=text))
        for step in answered:
            await run.retract_answer(step)


async def _ask(run: Run, number: int) -> tuple[Completion, AnswerText | None]:
    """Call the model, recovering from the two refusals that the loop can: no tools, and no room."""
    agent, conversation = run.agent, run.state.conversation
    may_live_stream = not any(each.screens_output for each in run.lineage())
    may_resend = True
    while True:
        await fit_window(run)
        request = PROTOCOLS[run.prompt.protocol].request(run.prompt, conversation.messages)
        schema = agent.output_schema if run.prompt.protocol == "native" else None
        request = replace(
            request, temperature=agent.temperature, params=_params(run), output_schema=schema
        )
        text = AnswerText(run, number) if run.session.on_event else None
        try:
            stream = text if may_live_stream else None
            return await run.complete(request, purpose="step", stream=stream), text
        except AgentError as error:
            if text:
                await text.retract()
            if error.code == TOOLS_UNSUPPORTED and request.tools and agent.protocol is None:
                await update_prompt(run, number, protocol="text")
            elif error.code != CONTEXT_OVERFLOW:
                raise
            elif not await shrink_after_overflow(run, error):
                # A server whose slots share one cache also says this when it is merely busy.
                if not may_resend:
                    raise
                may_resend = False


def _params(run: Run) -> Mapping[str, Any]:
    """A `tool_choice` that forces a call holds until the first; else no run could end."""
    params = run.agent.model_params
    choice = params.get("tool_choice", "auto")
    if choice in ("auto", "none"):
        return params
    has_called = any(step.reply.actions for step in run.state.steps[run.first_step - 1 :])
    if not has_called and not _names_a_withheld_tool(run, choice):
        return params
    return {name: value for name, value in params.items() if name != "tool_choice"}


def _names_a_withheld_tool(run: Run, choice: Any) -> bool:
    """Providers refuse to force a tool that the request does not offer."""
    match choice:
        case {"function": {"name": str(name)}} | {"name": str(name)}:
            return name in run.agent.tools and name not in run.offered_tools
    return False


def _read(run: Run, number: int, completion: Completion) -> ModelReplied:
    raw = completion.reply
    if raw.stop_reason == "refusal":
        turn = Turn(Message("assistant", well_formed(raw.content) or "(no reason given)"))
    else:
        used_ids = run.state.conversation.call_ids
        turn = PROTOCOLS[run.prompt.protocol].parse(
            raw, run.prompt.tools, used_ids, run.agent.output_schema
        )
    return ModelReplied(
        step=number,
        message=turn.message,
        thought=turn.thought,
        actions=turn.actions,
        answer=turn.answer,
        problem=turn.problem,
        stop_reason=raw.stop_reason,
        provider_results=raw.provider_results,
        model=completion.model,
        usage=completion.usage,
        duration=completion.duration,
    )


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
