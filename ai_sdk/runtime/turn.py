"""One model turn: ask, read the reply, screen it and record it."""

from dataclasses import replace

from ai_sdk.core.errors import AgentError
from ai_sdk.core.messages import Message, Turn
from ai_sdk.core.model import CONTEXT_OVERFLOW, TOOLS_UNSUPPORTED, Completion
from ai_sdk.core.records import ModelReplied, ProtocolName
from ai_sdk.core.step import Step
from ai_sdk.core.text import well_formed
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.runtime.compaction import fit_window, shrink_after_overflow
from ai_sdk.runtime.hooks import WITHHELD, Stop
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.streaming import AnswerText


async def set_prompt(run: Run, protocol: ProtocolName | None = None) -> None:
    """Record the system text and the tools, unless the conversation already has these."""
    agent = run.agent
    await agent.model.prepare()
    default: ProtocolName = "native" if agent.model.supports_tools else "text"
    wanted = agent.prompts[protocol or agent.protocol or default]
    current = run.state.conversation.prompt
    if current is None or replace(current, run_id="", parent_id=None, at=0.0) != wanted:
        await run.record(wanted)


async def take_turn(run: Run) -> Step:
    number = len(run.state.steps) + 1
    completion, text = await _ask(run, number)
    reply = _read(run, number, completion)
    if run.screens_output:
        reply = await _screened(run, reply)
    if run.agent.output and reply.answer is not None:
        problem = run.agent.output.problem(reply.answer)
        reply = replace(reply, answer=None, problem=problem) if problem else reply
    if text:
        await text.settle(reply)
    await run.record(reply)
    return run.state.steps[-1]


async def _ask(run: Run, number: int) -> tuple[Completion, AnswerText | None]:
    """Call the model, mending the two refusals that the loop can: no tools, and no room."""
    agent, conversation = run.agent, run.state.conversation
    may_live_stream = not any(it.screens_output for it in run.lineage())
    may_resend = True
    while True:
        await fit_window(run)
        request = PROTOCOLS[run.prompt.protocol].request(run.prompt, conversation.messages)
        request = replace(request, temperature=agent.temperature, params=agent.model_params)
        if agent.output and run.prompt.protocol == "native":
            request = replace(request, output_schema=agent.output.schema)
        text = AnswerText(run, number) if run.session.on_event else None
        try:
            stream = text if may_live_stream else None
            return await run.complete(request, purpose="step", stream=stream), text
        except AgentError as error:
            if text:
                await text.retract()
            if error.code == TOOLS_UNSUPPORTED and request.tools and agent.protocol is None:
                await set_prompt(run, "text")
            elif error.code != CONTEXT_OVERFLOW:
                raise
            elif not await shrink_after_overflow(run, error):
                # A server whose slots share one cache also says this when it is merely busy.
                if not may_resend:
                    raise
                may_resend = False


def _read(run: Run, number: int, completion: Completion) -> ModelReplied:
    raw = completion.reply
    if raw.stop_reason == "refusal":
        turn = Turn(Message("assistant", well_formed(raw.content) or "(no reason given)"))
    else:
        used_ids = run.state.conversation.call_ids
        turn = PROTOCOLS[run.prompt.protocol].parse(raw, run.prompt.tools, used_ids)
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


async def _screened(run: Run, reply: ModelReplied) -> ModelReplied:
    """A blocked answer ends the run. Other blocked text, such as a thought, is left out."""
    thought = await run.screen_aside(reply.thought)
    if reply.answer is None:
        content = reply.message.content
        content = thought if content == reply.thought else await run.screen_aside(content)
        return replace(reply, thought=thought, message=replace(reply.message, content=content))
    try:
        answer = await run.screen("output", reply.answer)
    except Stop as stop:
        nothing = replace(reply, message=Message("assistant", WITHHELD), thought="", answer=None)
        return replace(nothing, problem=stop.reason, stop_reason="guardrail")
    if (answer, thought) == (reply.answer, reply.thought):
        return reply
    # The provider's own fields, such as thinking blocks, may repeat the text, so they go too.
    message = Message("assistant", answer, thought=thought)
    return replace(reply, message=message, thought=thought, answer=answer)
