"""Grades runs that `evaluate` cannot make itself, with the same checks and the same file."""

import asyncio

from ai_sdk.evals import Result
from ai_sdk.evals.grading import graded
from ai_sdk.evals.results import open_log

AT_ONCE = 12
MAX_STEPS = 10


async def measure(name, tasks, solve, path):
    """`solve` is an async function from a task to an `Execution`."""
    turns = asyncio.Semaphore(AT_ONCE)

    async def run(task, log):
        blank = Result(
            configuration=name, task=task.id, kind=task.kind, passed=False, correct=False
        )
        if blank.key not in log.results:
            async with turns:
                log.add(await graded(blank, task, await solve(task)))

    with open_log(path) as log:
        await asyncio.gather(*(run(task, log) for task in tasks))
