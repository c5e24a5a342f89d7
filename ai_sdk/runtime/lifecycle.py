"""How a run begins or goes on, and how each way of ending is recorded."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.events import RunEnded
from ai_sdk.core.execution import INTERRUPTED, Execution, ExecutionStatus
from ai_sdk.core.records import ApprovalDecided, Ended, RunResumed, RunStarted, Warned
from ai_sdk.core.report import execution_of
from ai_sdk.runtime.hooks import WITHHELD, Stage, Stop
from ai_sdk.runtime.loop import take_steps
from ai_sdk.runtime.run import Run
from ai_sdk.runtime.unfinished import giving_up


async def start(run: Run, started: RunStarted, warning: str | None = None) -> Execution[Any]:
    async def opening() -> None:
        await record_start(run, started)
        if warning:
            await run.record(Warned(message=warning))

    return await _conduct(run, opening)


async def record_start(run: Run, started: RunStarted) -> None:
    """Close the session's unfinished run and record this one. Blocked input raises `Stop`."""
    if started.attachments:
        await run.agent.model.prepare()
        run.agent.model.check_attachments(started.attachments)
    if run.parent is None and (previous := run.session.state.latest):
        for record in giving_up(previous):
            await run.session.append(record)
    try:
        screened = await _screened(run, started)
    except Stop:
        await run.record(replace(started, task=WITHHELD, history=(), attachments=()))
        raise
    await run.record(screened)


async def resume(run: Run, decisions: Sequence[ApprovalDecided] = ()) -> Execution[Any]:
    if run.state.is_finished:
        return run.agent.typed(execution_of(run.state))

    async def opening() -> None:
        await run.record(RunResumed())
        for decision in decisions:
            await run.session.append(decision)
            await run.session.publish(decision, run.observers)
        if run.state.started.task == WITHHELD:
            raise Stop(ExecutionStatus.BLOCKED, "A guardrail blocked the input.")

    return await _conduct(run, opening)


async def _screened(run: Run, started: RunStarted) -> RunStarted:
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


async def _conduct(run: Run, opening: Callable[[], Awaitable[None]]) -> Execution[Any]:
    try:
        ended = await _work(run, opening)
        if ended.status not in INTERRUPTED:
            execution = _report(run, ended)
            for hook in run.hooks:
                await hook.end(run, execution)
    except BaseException as error:
        ended = _ending_of(run, error)
        with contextlib.suppress(AgentError):  # the first failure is the one to report
            await _end(run, ended)
        if isinstance(error, AgentError):
            error.execution = _report(run, ended)
        raise
    return await _end(run, ended)


async def _work(run: Run, opening: Callable[[], Awaitable[None]]) -> Ended:
    try:
        async with contextlib.nullcontext() if run.parent else run.session.interrupts.watching():
            await opening()
            step = await take_steps(run)
    except Stop as stop:
        ended = Ended(status=stop.status, error=stop.reason)
        if stop.best:
            return replace(ended, output=stop.best.proposed_output, confidence=stop.best.confidence)
        return ended
    return Ended(status=ExecutionStatus.COMPLETED, output=step.output, confidence=step.confidence)


def _ending_of(run: Run, error: BaseException) -> Ended:
    if isinstance(error, asyncio.CancelledError | KeyboardInterrupt):
        return Ended(status=ExecutionStatus.CANCELLED, error="It was cancelled.")
    if isinstance(error, AgentError):
        return Ended(status=ExecutionStatus.FAILED, error=error.message, error_code=error.code)
    if isinstance(error, Exception):
        run.session.failure = error  # a bug must not reach a parent's model as a tool's error
    return Ended(status=ExecutionStatus.FAILED, error=describe(error), error_code="internal")


async def _end(run: Run, ended: Ended) -> Execution[Any]:
    """Record the end. Listeners hear of it even if the store cannot keep it."""
    if not run.has_started:
        return _report(run, ended)
    failure = None
    try:
        await run.session.append(run.stamp(ended))
    except AgentError as error:
        failure = error
        ended = ended if ended.status is ExecutionStatus.FAILED else _ending_of(run, error)
    execution = _report(run, ended)
    try:
        await run.emit(RunEnded(execution=execution, error_code=ended.error_code))
    except AgentError as error:
        failure = failure or error
    if failure:
        failure.execution = execution
        raise failure
    return execution


def _report(run: Run, ended: Ended) -> Execution[Any]:
    if run.has_started:
        return run.agent.typed(execution_of(run.state, ended))
    return Execution(id=run.id, session_id=run.session.id, status=ended.status, error=ended.error)
