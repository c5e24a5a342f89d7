"""Runs every tool call: validate, check, ask the policies, gate, run, and cap the result."""

import asyncio
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from ai_sdk.core.bridge import together
from ai_sdk.core.errors import AgentError, ToolError, describe
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.outcomes import outcome_of
from ai_sdk.core.records import ToolFinished, ToolStarted
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.step import Step
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.runtime.calls import RunningCall
from ai_sdk.runtime.compaction import observation_limit
from ai_sdk.runtime.hooks import WITHHELD, CallError, Stop
from ai_sdk.runtime.permission import is_permitted
from ai_sdk.runtime.run import Run
from ai_sdk.tools import Tool, render_result

OUTCOME_UNKNOWN = (
    "The call was interrupted and its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
_MAX_AT_ONCE = 64
_Tool = Tool[..., Any]


async def run_actions(run: Run, step: Step) -> None:
    """Finish the step's calls, or pause the run if one waits for a person."""
    is_paused = False
    for batch in _batches(run, step.unfinished):
        await together([_execute(run, step, action, is_paused) for action in batch])
        is_paused = is_paused or any(action.id not in step.results for action in batch)
    if is_paused:
        waiting = ", ".join(request.tool for request in run.state.pending())
        raise Stop(ExecutionStatus.PAUSED, f"It waits for approval of {waiting}.")


def _batches(run: Run, actions: list[Action]) -> Iterator[list[Action]]:
    """Neighbouring parallel calls run together; any other call runs alone, in its place."""
    batch: list[Action] = []
    for action in actions:
        tool = run.agent.tools.get(action.tool)
        is_parallel = tool is not None and tool.parallel
        if batch and (not is_parallel or len(batch) == _MAX_AT_ONCE):
            yield batch
            batch = []
        if is_parallel:
            batch.append(action)
        else:
            yield [action]
    if batch:
        yield batch


async def _execute(run: Run, step: Step, action: Action, is_paused: bool) -> None:
    result = ToolFinished(step=step.number, call_id=action.id, tool=action.tool, observation="")
    try:
        tool, arguments = _validate(run, step, action)
        for hook in run.hooks:
            await hook.check_call(run, step, action, arguments)
        if not await is_permitted(run, step, action, arguments):
            return
        if is_paused and action.id not in step.decisions:
            return  # it keeps its place behind a call that waits
        for hook in () if action.id in step.started else run.hooks:
            await hook.gate_call(run, step, action)
    except CallError as refusal:
        await _finish(run, _failed(result, refusal))
        return
    run.session.checkpoint()
    await run.record(
        ToolStarted(
            step=step.number,
            call_id=action.id,
            tool=tool.name,
            arguments=action.arguments,
            side_effect=tool.side_effect,
        )
    )
    await _run(run, tool, arguments, result)


def _validate(run: Run, step: Step, action: Action) -> tuple[_Tool, dict[str, Any]]:
    tool = run.agent.tools.get(action.tool)
    if action.id in step.started and not (tool and tool.idempotent):
        raise CallError("unknown", OUTCOME_UNKNOWN)
    if step.output is not None or step.blocked:
        raise CallError("invalid", "Not run: an earlier call ended the run.")
    if tool is None:
        raise CallError("invalid", _unknown_tool(action.tool[:100], list(run.agent.tools)))
    if action.error:
        raise CallError("invalid", action.error)
    try:
        return tool, tool.validate(deepcopy(action.arguments))
    except AgentError:
        raise
    except ToolError as error:
        raise CallError("invalid", str(error)) from error
    except Exception as error:  # from a validator of the user's own
        raise CallError("invalid", describe(error)) from error


def _unknown_tool(name: str, known: list[str]) -> str:
    if not known:
        return f"Unknown tool {name!r}: there are no tools. Answer without one."
    near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
    return f"Unknown tool {name!r}.{near} The tools are: {', '.join(known)}."


async def _run(run: Run, tool: _Tool, arguments: dict[str, Any], result: ToolFinished) -> None:
    began = time.perf_counter()
    fatal = None
    try:
        text, attachments = render_result(await _invoke(run, tool, arguments, result))
        run.agent.model.check_attachments(attachments)
        result = replace(result, observation=text, attachments=attachments)
        result = replace(result, outcome="ok" if attachments else outcome_of(text))
    except Stop as stop:
        if stop.status is ExecutionStatus.PAUSED:
            return  # a child waits; the call goes on when the run is resumed
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, AgentError) or run.session.failure:
            run.session.checkpoint()
        fatal = error if isinstance(error, AgentError) else None
        result = _failed(result, error)
    result = replace(result, duration=time.perf_counter() - began)
    await _finish(run, result, is_output=tool.terminate and not result.is_error)
    if fatal:
        raise fatal


async def _invoke(run: Run, tool: _Tool, arguments: dict[str, Any], call: ToolFinished) -> Any:
    context = RunningCall(**run.context_fields(call.step), call_id=call.call_id, run=run)
    try:
        async with asyncio.timeout(tool.timeout) as limit:
            return await tool.invoke(arguments, context)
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


def _failed(result: ToolFinished, error: BaseException) -> ToolFinished:
    message = redact_keys(str(error)) if isinstance(error, ToolError) else describe(error)
    outcome = error.outcome if isinstance(error, CallError) else "failed"
    observation = well_formed(f"Error: {message}")
    return replace(result, observation=observation, is_error=True, outcome=outcome)


async def _finish(run: Run, result: ToolFinished, *, is_output: bool = False) -> None:
    try:
        text = await run.screen("tool_result", result.observation)
        text = await run.screen("output", text) if is_output else text
    except Stop as stop:
        withheld = replace(result, observation=WITHHELD, attachments=(), is_error=True)
        await run.record(replace(withheld, blocked=stop.reason))
        return
    if is_output:
        if run.agent.output and (problem := run.agent.output.problem(text)):
            text = f"Error: {problem} The tool returned: {text}"
            result = replace(result, is_error=True, outcome="failed")
        else:
            result = replace(result, output=text)
    text = shorten(text, observation_limit(run))
    await run.record(result if text == result.observation else replace(result, observation=text))
