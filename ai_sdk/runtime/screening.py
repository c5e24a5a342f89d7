"""Shows a task and a reply to the guardrails, before either is recorded."""

from dataclasses import replace
from typing import Any

from ai_sdk.core.messages import Message
from ai_sdk.core.records import WITHHELD, ModelReplied, RunStarted
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import Stage, Stop


async def screened_task(run: Run, started: RunStarted) -> RunStarted:
    """Raises `Stop` if the task or its history is blocked."""
    task = await run.screen("input", started.task)
    history = []
    for message in started.history:
        if message.role == "assistant":
            content = await run.screen_aside(message.content)
        else:
            stage: Stage = "input" if message.role == "user" else "tool_result"
            content = await run.screen(stage, message.content)
        history.append(replace(message, content=content))
    return replace(started, task=task, history=tuple(history))


async def screened_reply(run: Run, reply: ModelReplied) -> ModelReplied:
    """A blocked answer or argument ends the run. Other blocked text is only left out."""
    try:
        if run.screens_arguments:
            reply = await _with_screened_arguments(run, reply)
        return await _with_screened_text(run, reply) if run.screens_output else reply
    except Stop as stop:
        nothing = replace(reply, message=Message("assistant", WITHHELD), thought="", answer=None)
        return replace(nothing, actions=(), problem=stop.reason, stop_reason="guardrail")


async def _with_screened_text(run: Run, reply: ModelReplied) -> ModelReplied:
    """Where text changes, the provider's own fields go too, since they may repeat it."""
    thought = await run.screen_aside(reply.thought)
    if reply.answer is None:
        content = reply.message.content
        content = thought if content == reply.thought else await run.screen_aside(content)
        if (content, thought) == (reply.message.content, reply.thought):
            return reply
        message = replace(reply.message, content=content, provider_fields=None)
        return replace(reply, thought=thought, message=message)
    answer = await run.screen("output", reply.answer)
    if (answer, thought) == (reply.answer, reply.thought):
        return reply
    message = Message("assistant", answer, thought=thought)
    return replace(reply, message=message, thought=thought, answer=answer)


async def _with_screened_arguments(run: Run, reply: ModelReplied) -> ModelReplied:
    actions = [
        replace(action, arguments=await screened_arguments(run, action.arguments))
        for action in reply.actions
    ]
    if tuple(actions) == reply.actions:
        return reply
    calls = tuple(action.as_tool_call() for action in actions)
    message = replace(reply.message, tool_calls=calls, provider_fields=None)
    return replace(reply, actions=tuple(actions), message=message)


async def screened_arguments(run: Run, value: Any) -> Any:
    """Each text and number at any depth, as the guardrails leave it. May raise `Stop`."""
    if isinstance(value, dict):
        return {key: await screened_arguments(run, item) for key, item in value.items()}
    if isinstance(value, list):
        return [await screened_arguments(run, item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    screened = await run.screen("tool_arguments", str(value))
    return value if screened == str(value) else screened
