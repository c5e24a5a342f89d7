"""Runs agents on tasks."""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ParamSpec

from ai_sdk.core.bridge import wait
from ai_sdk.core.errors import AgentError, ConfigurationError
from ai_sdk.evals.grading import broken, graded
from ai_sdk.evals.jobs import Configuration, Job, jobs_for
from ai_sdk.evals.report import Report
from ai_sdk.evals.results import BREAKDOWNS, Result, open_log
from ai_sdk.evals.tasks import Task

P = ParamSpec("P")


async def aevaluate(
    agents: Configuration | Mapping[str, Configuration],
    tasks: Iterable[Task],
    *,
    repeats: int = 1,
    concurrency: int = 1,
    timeout: float | None = None,
    results: str | Path | None = None,
    feedback: bool = False,
    progress: bool = True,
) -> Report:
    """Run each agent on each task, and report how they did.

    Args:
        agents: An agent or a builder, or several by name. The first is the baseline.
        timeout: Seconds for each run.
        results: A JSONL file that each result is appended to. Runs found there are not repeated.
        feedback: Tell each agent whether its run was right, so that its memory learns.
        progress: Show a bar, if standard error is a terminal.
    """
    for name, count in {"repeats": repeats, "concurrency": concurrency}.items():
        if type(count) is not int or count < 1:
            raise ConfigurationError(f"{name} must be a whole number above 0, not {count!r:.40}.")
    jobs = jobs_for(agents, tasks, repeats, feedback)
    with open_log(results) as log:
        pending = [job for job in jobs if not job.is_done(log)]
        with _progress_bar(len(jobs), len(jobs) - len(pending), progress) as advance:
            queue = iter(pending)

            async def work() -> None:
                for job in queue:
                    log.add(await _run(job, timeout))
                    advance()

            await _together([asyncio.create_task(work()) for _ in pending[:concurrency]])
        return Report(log.results[job.blank.key] for job in jobs)


def _blocking(function: Callable[P, Coroutine[Any, Any, Report]]) -> Callable[P, Report]:
    @wraps(function, assigned=("__module__", "__doc__"))
    def evaluate(*args: P.args, **kwargs: P.kwargs) -> Report:
        return wait(function(*args, **kwargs))

    return evaluate


evaluate = _blocking(aevaluate)


async def _run(job: Job, seconds: float | None) -> Result:
    agent = job.equipped()
    try:
        execution = await agent.aexecute(job.task.input, timeout=seconds)
        result = await graded(job.blank, job.task, execution)
        if result.feedback and result.failure not in BREAKDOWNS:
            await agent.afeedback(execution, result.correct)
    except ConfigurationError:
        raise  # it would be the same for every task
    except AgentError as error:
        return broken(job.blank, error)
    return result


async def _together(workers: Sequence[asyncio.Task[None]]) -> None:
    """Like a task group, but the first error comes out as itself."""
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, return_exceptions=True)


@contextmanager
def _progress_bar(total: int, done: int, is_wanted: bool) -> Iterator[Callable[[], None]]:
    if not (is_wanted and sys.stderr and sys.stderr.isatty() and find_spec("rich")):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        runs = bar.add_task("Evaluating", total=total, completed=done)
        yield lambda: bar.advance(runs)
