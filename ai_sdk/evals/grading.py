"""Turns a finished run into a result."""

import inspect
from typing import Any

from ai_sdk.core.errors import AgentError, describe
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import shorten, well_formed
from ai_sdk.evals.checks import Check, answer_of, label_of
from ai_sdk.evals.results import Result
from ai_sdk.evals.tasks import Task, checks_of

_MAX_TEXT = 2_000


async def graded(blank: Result, task: Task, execution: Execution[Any]) -> Result:
    """`blank`, which names the run, with the verdict and the figures of `execution`."""
    result = _measured(blank, execution)
    try:
        failed = await _first_failed(task, execution) if result.answer is not None else None
    except Exception as error:
        return _with(result, failure="check_error", detail=describe(error))
    result = _with(result, correct=result.answer is not None and failed is None)
    if execution.status is not ExecutionStatus.COMPLETED:
        return _with(result, failure=execution.status.value, detail=execution.error or "")
    if failed:
        return _with(result, failure="wrong", detail=label_of(failed))
    return _with(result, passed=True)


def broken(blank: Result, error: AgentError) -> Result:
    """The result of a run that raised."""
    result = _measured(blank, error.execution) if error.execution else blank
    failure = "timeout" if error.code == "timeout" else "error"
    return _with(result, failure=failure, detail=error.message)


async def _first_failed(task: Task, execution: Execution[Any]) -> Check | None:
    for check in checks_of(task):
        verdict: object = check(execution)
        if inspect.isawaitable(verdict):
            verdict = await verdict
        if verdict not in (True, False):  # a text such as "FAIL" would count as true
            raise TypeError(f"{label_of(check)} must return True or False, not {verdict!r:.40}")
        if not verdict:
            return check
    return None


def _measured(blank: Result, execution: Execution[Any]) -> Result:
    has_answer = execution.final_output is not None or execution.status is ExecutionStatus.COMPLETED
    return _with(
        blank,
        answer=answer_of(execution) if has_answer else None,
        confidence=execution.confidence,
        steps=_steps(execution),
        model_calls=execution.usage.model_calls,
        tokens=execution.usage.total_tokens,
        cost=execution.usage.cost,
        seconds=round(execution.duration, 3),
        execution_id=execution.id,
    )


def _steps(execution: Execution[Any]) -> int:
    return len({trace.step for trace in execution.traces}) + sum(map(_steps, execution.children))


def _with(result: Result, **fields: object) -> Result:
    for name, value in fields.items():
        if isinstance(value, str) and value:
            fields[name] = well_formed(shorten(redact_keys(value), _MAX_TEXT))
    return result.model_copy(update=fields)
