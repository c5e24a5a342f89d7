"""How a run begins or goes on, and how each way of ending is recorded."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.events import RunEnded
from ai_sdk.core.execution import INTERRUPTED, Execution, ExecutionStatus
from ai_sdk.core.records import (
    WITHHELD,
    ApprovalDecided,
    Ended,
    RunResumed,
    RunStarted,
    ToolFinished,
    Warned,
)
from ai_sdk.core.report import execution_of
from ai_sdk.core.state import RunState
from ai_sdk.core.step import Step
from ai_sdk.runtime.executor import abandoned
from ai_sdk.runtime.loop import take_steps
from ai_sdk.runtime.run import Hook, Run
from ai_sdk.runtime.screening import screened_task
from ai_sdk.runtime.signals import Stop

_MOVED_ON = "A new task began before this call was approved."
_Opening = Callable[[], Awaitable[None]]


async def start(run: Run, started: RunStarted, warning: str | None = None) -> Execution[Any]:
    async def opening() -> None:
        await record_start(run, started)
        if warning:
            await run.record(Warned(message=warning))

    return await _conduct(run, opening)


async def record_start(run: Run, started: RunStarted) -> None:
    """Close the session's unfinished run and record this one. Blocked input raises `Stop`."""
    previous = None if run.parent else run.session.state.latest
    if previous and not started.restarts and (handoffs := run.stay_with_receiver(previous)):
        started = replace(started, handoffs=handoffs)
    if started.attachments:
        await run.agent.model.prepare()
        run.agent.model.check_attachments(started.attachments)
    if previous:
        for record in giving_up(previous):
            await run.session.append(record)
    try:
        screened = await screened_task(run, started)
    except Stop:
        await run.record(replace(started, task=WITHHELD, history=(), attachments=()))
        raise
    await run.record(screened)


async def resume(run: Run, decisions: Sequence[ApprovalDecided] = ()) -> Execution[Any]:
    run.follow_handoffs(len(run.state.steps) or 1)
    if run.state.ended and run.state.is_finished:
        return await _report(run, run.state.ended)

    async def opening() -> None:
        await run.record(RunResumed())
        for decision in decisions:
            await run.session.append(decision)
            await run.session.publish(decision, run.observers)
        if run.state.started.task == WITHHELD:
            raise Stop(ExecutionStatus.BLOCKED, "A guardrail blocked the input.")

    return await _conduct(run, opening)


async def _conduct(run: Run, opening: _Opening) -> Execution[Any]:
    try:
        ended = await _conclude(run, opening)
        while ended.status is ExecutionStatus.COMPLETED and run.inbox and run.inbox._unread:
            ended = await _conclude(run, None)  # it came while the end hooks were at work
    except BaseException as error:
        ended = _ending_of(run, error)
        try:
            if _is_failure_of_the_work(error):
                await _tell_hooks(run, ended)
        finally:
            with contextlib.suppress(AgentError):  # the first failure is the one to report
                await _end(run, ended)
        if isinstance(error, AgentError):
            error.execution = await _report(run, ended)
        raise
    return await _end(run, ended)


async def _conclude(run: Run, opening: _Opening | None) -> Ended:
    try:
        async with _watching(run):
            if opening:
                await opening()
            step = await take_steps(run)
            ended = await _ending_with(run, step, Ended(status=ExecutionStatus.COMPLETED))
    except Stop as stop:
        ended = Ended(status=stop.status, error=stop.reason)
        ended = await _ending_with(run, stop.best, ended) if stop.best else ended
    if ended.status not in INTERRUPTED:
        await _tell_hooks(run, ended)
    return ended


async def _ending_with(run: Run, step: Step, ended: Ended) -> Ended:
    if step.number < run.first_step:
        return ended  # another agent's answer, from before a handoff, may be of another type
    output = await run.as_stored(step.proposed_output)
    return replace(ended, output=output, confidence=step.confidence)


def _watching(run: Run) -> contextlib.AbstractAsyncContextManager[None]:
    return run.interrupts.watching() if run.interrupts else contextlib.nullcontext()


async def _tell_hooks(run: Run, ended: Ended) -> None:
    """The run's time and token also bind the end hooks, but no longer change how it ended."""
    every = dict.fromkeys((*run.hooks, *(hook for agent in run.agents for hook in agent.hooks)))
    hooks = [hook for hook in every if type(hook).end is not Hook.end]
    if not hooks or run.agent.program:
        return
    execution = await _report(run, ended)
    try:
        async with _watching(run):
            for hook in hooks:
                await hook.end(run, execution)
    except (Stop, AgentError) as error:
        if run.session.failure:
            raise
        reason = "was cancelled" if isinstance(error, Stop) else "ran out of time"
        await run.record(Warned(message=f"This run may not be remembered: it {reason} first."))


def _is_failure_of_the_work(error: BaseException) -> bool:
    """A tool gave up, and no outage made it: neither its own, nor that of an agent it ran."""
    if not isinstance(error, AgentError) or "tool" not in error.metadata or error.retryable:
        return False
    is_of_inner_run = error.execution and error.execution.status is ExecutionStatus.FAILED
    return not is_of_inner_run and not error.code.endswith("_unavailable")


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
        return await _report(run, ended)
    failure = None
    try:
        await run.session.append(run.stamp(ended))
    except AgentError as error:
        failure = error
        ended = ended if ended.status is ExecutionStatus.FAILED else _ending_of(run, error)
    execution = await _report(run, ended)
    try:
        await run.emit(RunEnded(execution=execution, error_code=ended.error_code))
    except AgentError as error:
        failure = failure or error
    if failure:
        failure.execution = execution
        raise failure
    return execution


async def _report(run: Run, ended: Ended) -> Execution[Any]:
    if not run.has_started:
        return Execution(
            id=run.id, session_id=run.session.id, status=ended.status, error=ended.error
        )
    execution = execution_of(run.state, ended)
    if run.agent.output is None:
        return execution
    return execution.model_copy(update={"final_output": await run.typed(ended.output)})


def giving_up(run: RunState) -> Iterator[ApprovalDecided | ToolFinished | Ended]:
    """The records that give each open call a result, so that the conversation can go on."""
    if run.is_finished:
        return
    for child in run.children:
        yield from giving_up(child)
    records: list[ApprovalDecided | ToolFinished | Ended] = []
    for step in run.steps[-1:]:
        records.extend(_closing(step))
    if run.ended is None or run.ended.status is ExecutionStatus.PAUSED:
        records.append(Ended(status=ExecutionStatus.CANCELLED, error="A new task took its place."))
    # Stamped with the run's last moment: the time it lay idle is not part of its duration.
    for record in records:
        yield replace(record, run_id=run.id, parent_id=run.started.parent_id, at=run.latest_at)


def _closing(step: Step) -> Iterator[ApprovalDecided | ToolFinished]:
    for action in step.unfinished:
        if step.pending(action.id) and action.id not in step.started:
            yield ApprovalDecided(call_id=action.id, approved=False, reason=_MOVED_ON)
            yield abandoned(step, action, f"Denied. {_MOVED_ON}")
        else:
            yield abandoned(step, action, "Not run: the task was interrupted before this call.")
