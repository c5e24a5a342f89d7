"""Runs every tool call: validate, check, judge, ask the policies, gate, run, and cap the result."""

import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from difflib import get_close_matches
from typing import Any, NamedTuple

from ai_sdk.core.bridge import together
from ai_sdk.core.errors import AgentError, ToolError, describe
from ai_sdk.core.execution import ExecutionStatus
from ai_sdk.core.messages import Action
from ai_sdk.core.outcomes import outcome_of
from ai_sdk.core.records import WITHHELD, ToolFinished, ToolStarted
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.step import Step
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.runtime.calls import invoke
from ai_sdk.runtime.compaction import observation_limit
from ai_sdk.runtime.config import Handoff
from ai_sdk.runtime.effects import outcome_for
from ai_sdk.runtime.permission import ask, denial, is_permitted, require_pause
from ai_sdk.runtime.prompt import callable_tool
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.signals import CallError, Stop
from ai_sdk.tools import Tool
from ai_sdk.tools.results import arender_result

_OUTCOME_UNKNOWN = (
    "The call was interrupted and its outcome is unknown: it may or may not have taken effect. "
    "Check before you repeat it."
)
_MAX_AT_ONCE = 64
_NEEDS = {"approval": "approval of", "result": "the result of"}
_Tool = Tool[..., Any]


class _Call(NamedTuple):
    action: Action
    tool: _Tool
    arguments: dict[str, Any]  # as the function takes them


async def run_actions(run: Run, step: Step) -> None:
    """Finish the step's calls, or pause the run if one waits for a person or a result."""
    waiting: list[str] = []
    for batch in _batches(run, step.unfinished):
        try:
            await _run_batch(run, step, batch, waiting)
        except Stop as stop:
            if stop.status is ExecutionStatus.BUDGET_EXCEEDED:  # there was none left for the judge
                await _refuse_the_rest(run, step, stop.reason)
            raise
        waiting += [action.id for action in batch if action.id not in step.results]
    if waiting:
        needs = (f"{_NEEDS[request.kind]} {request.tool}" for request in run.state.pending())
        raise Stop(ExecutionStatus.PAUSED, f"It waits for {', '.join(needs)}.")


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


async def _run_batch(run: Run, step: Step, batch: list[Action], waiting: list[str]) -> None:
    """`waiting` has the ids of the step's earlier calls that have no result yet."""
    calls = list(filter(None, await together([_check(run, step, action) for action in batch])))
    actions = [call.action for call in calls]
    for hook in run.hooks:
        await hook.review_calls(run, step, actions)
    await together([_execute(run, step, call, waiting) for call in calls])


async def _check(run: Run, step: Step, action: Action) -> _Call | None:
    """Return the call validated and checked, or `None` if it has nothing left to run."""
    try:
        if action.id in step.awaited:
            await _take_result(run, step, _result_of(step, action))
            return None
        tool, arguments = await validate(run, step, action)
        for hook in run.hooks:
            await hook.check_call(run, step, action, arguments)
    except CallError as refusal:
        await _finish(run, _failed(_result_of(step, action), refusal))
        return None
    return _Call(action, tool, arguments)


async def _execute(run: Run, step: Step, call: _Call, waiting: list[str]) -> None:
    action, tool, arguments = call
    result = _result_of(step, action)
    try:
        if not await is_permitted(run, step, action, arguments):
            return
        if tool.is_external:  # the application is given all such calls at once, in their order
            require_pause(run, "a result from outside")
            waiting = [call_id for call_id in waiting if call_id not in step.awaited]
        if waiting and action.id not in step.decisions:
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
    if isinstance(tool.func, Handoff) and not _handoff_in(run, step):
        await run.record(tool.func.record(step.number, tool.name))
    if tool.is_external:
        await ask(run, action, "result")
    else:
        await _run(run, tool, arguments, result)


async def _refuse_the_rest(run: Run, step: Step, reason: str) -> None:
    """Give each call a result, so that the session's next turn has a valid conversation."""
    for action in step.unfinished:
        await _finish(run, abandoned(step, action, f"Not run. {reason}"))


def abandoned(step: Step, action: Action, reason: str) -> ToolFinished:
    """Return the result of a call that is given up: unknown if it had begun, and else denied."""
    if action.id in step.started:
        return _failed(_result_of(step, action), CallError("unknown", _OUTCOME_UNKNOWN))
    return _failed(_result_of(step, action), CallError("denied", reason))


def _result_of(step: Step, action: Action) -> ToolFinished:
    return ToolFinished(step=step.number, call_id=action.id, tool=action.tool, observation="")


async def validate(run: Run, step: Step, action: Action) -> tuple[_Tool, dict[str, Any]]:
    """Return the call's tool and its arguments, or raise the `CallError` that refuses it."""
    tool = await callable_tool(run, step.number, action.tool)
    if action.id in step.started and not (tool and _may_run_again(run, tool, action.id)):
        raise CallError("unknown", _OUTCOME_UNKNOWN)
    if step.output is not None or step.blocked:
        raise CallError("invalid", "Not run: an earlier call ended the run.")
    if tool is None:
        raise CallError("invalid", _unknown_tool(action.tool[:100], run.offered_tools))
    if action.error:
        raise CallError("invalid", action.error)
    if isinstance(tool.func, Handoff) and _handoff_in(run, step) not in (None, tool.name):
        raise CallError("invalid", "Not run: the conversation was already handed over.")
    try:
        return tool, validated(tool, action.arguments)
    except ToolError as error:
        raise CallError("invalid", str(error)) from error


def validated(tool: _Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the function takes them, or a `ToolError` with their faults."""
    try:
        return tool.validate(deepcopy(arguments))
    except (AgentError, ToolError):
        raise
    except Exception as error:  # from a validator of the user's own
        raise ToolError(describe(error)) from error


def _may_run_again(run: Run, tool: _Tool, call_id: str) -> bool:
    return tool.idempotent or tool.is_external or _has_paused_child(run, call_id)


def _has_paused_child(run: Run, call_id: str) -> bool:
    endings = (child.ended for child in run.state.children if child.started.call_id == call_id)
    return any(ended and ended.status is ExecutionStatus.PAUSED for ended in endings)


def _handoff_in(run: Run, step: Step) -> str | None:
    return next((each.tool for each in run.state.handoffs if each.step == step.number), None)


def _unknown_tool(name: str, known: list[str]) -> str:
    if not known:
        return f"Unknown tool {name!r}: there are no tools. Answer without one."
    near = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, n=1))
    return f"Unknown tool {name!r}.{near} The tools are: {', '.join(known)}."


async def _run(run: Run, tool: _Tool, arguments: dict[str, Any], result: ToolFinished) -> None:
    began = time.perf_counter()
    fatal = None
    try:
        value = await invoke(run, result.step, result.call_id, tool, arguments)
        text, attachments = await arender_result(value)
        run.agent.model.check_attachments(attachments)
        outcome = "ok" if attachments else outcome_for(tool, arguments, text)
        duration = time.perf_counter() - began
        result = replace(
            result, observation=text, attachments=attachments, outcome=outcome, duration=duration
        )
    except Stop as stop:
        if stop.status is not ExecutionStatus.PAUSED:
            raise
    except (Exception, SystemExit) as error:
        if isinstance(error, AgentError) or run.session.failure:
            run.session.checkpoint()
        fatal = error if isinstance(error, AgentError) else None
        result = replace(_failed(result, error), duration=time.perf_counter() - began)
    if _has_paused_child(run, result.call_id):
        return  # the call goes on when the run is resumed, even if the tool caught the pause
    await _finish(run, result, is_output=tool.terminate and not result.is_error)
    if fatal:
        fatal.metadata["tool"] = tool.name
        raise fatal


async def _take_result(run: Run, step: Step, result: ToolFinished) -> None:
    """Finish an external tool's call, if the application has answered."""
    given, tool = step.supplied.get(result.call_id), run.agent.tools.get(result.tool)
    if given is None:
        return
    if given.blocked:
        await _withhold(run, result, given.blocked)
    elif given.result is None:
        raise denial(given)
    else:
        outcome = outcome_for(tool, {}, given.result) if tool else outcome_of(given.result)
        result = replace(result, observation=given.result, outcome=outcome)
        await _finish(run, result, is_output=bool(tool and tool.terminate))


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
        await _withhold(run, result, stop.reason)
        return
    if is_output:
        try:
            await run.typed(text)
            result = replace(result, output=text)
        except ValueError as problem:
            text = f"Error: {problem} The tool returned: {text}"
            result = replace(result, is_error=True, outcome="failed")
    text = shorten(text, observation_limit(run))
    await run.record(result if text == result.observation else replace(result, observation=text))


async def _withhold(run: Run, result: ToolFinished, reason: str) -> None:
    withheld = replace(result, observation=WITHHELD, attachments=(), is_error=True, blocked=reason)
    await run.record(replace(withheld, outcome=result.outcome or "unknown"))
