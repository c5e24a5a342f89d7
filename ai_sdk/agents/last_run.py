"""Each agent's last run in the calling thread or task. The agent itself holds no run state."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from ai_sdk.core.errors import AgentError
from ai_sdk.core.execution import Execution

_Runs: TypeAlias = "WeakKeyDictionary[object, Execution[Any] | None]"
_in_task: ContextVar[_Runs] = ContextVar("ai_sdk_last_runs")
_in_thread = threading.local()  # lets plain code see a run that it awaited in `asyncio.run`


def note(agent: object, execution: Execution[Any] | None) -> None:
    runs: _Runs = WeakKeyDictionary(_in_task.get({}))  # a copy: other tasks share the original
    runs[agent] = execution
    _in_task.set(runs)
    vars(_in_thread).setdefault("runs", WeakKeyDictionary())[agent] = execution


@contextlib.contextmanager
def noting_failure(agent: object) -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        if error.execution:
            note(agent, error.execution)
        raise
    except BaseException:  # such as Ctrl-C: an earlier run must not pass for this one
        note(agent, None)
        raise


def find(agent: object) -> Execution[Any] | None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        runs: _Runs | None = getattr(_in_thread, "runs", None)
    else:
        runs = _in_task.get(None)
    return runs.get(agent) if runs else None
