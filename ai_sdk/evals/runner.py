"""Runs agents on tasks, and grades each run."""

import asyncio
import hashlib
import sys
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, ParamSpec

from ai_sdk.agents import Agent
from ai_sdk.agents.builder import Builder
from ai_sdk.core.bridge import resolve, wait
from ai_sdk.core.errors import AgentError, ConfigurationError, describe, expect_count
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.text import well_formed
from ai_sdk.evals.checks import label_of
from ai_sdk.evals.report import Report
from ai_sdk.evals.results import BREAKDOWNS, Result, open_results
from ai_sdk.evals.tasks import Task, checks_of
from ai_sdk.tools import Tool

P = ParamSpec("P")
Configuration = Agent[Any] | Builder[Any]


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
    expect_count("repeats", repeats, 1)
    expect_count("concurrency", concurrency, 1)
    runs = list(_planned_runs(_named(agents), _checked(tasks), repeats, feedback))
    with open_results(results) as store:
        pending = [(agent, task, blank) for agent, task, blank in runs if not store.has(blank)]
        with _progress_bar(len(runs), len(runs) - len(pending), progress) as advance:
            queue = iter(pending)

            async def work() -> None:
                for agent, task, blank in queue:
                    store.add(await _run(agent, task, blank, timeout))
                    advance()

            try:
                async with asyncio.TaskGroup() as workers:
                    for _ in pending[:concurrency]:
                        workers.create_task(work())
            except ExceptionGroup as errors:
                raise errors.exceptions[0] from None
        return Report(store.results[blank.key] for *_, blank in runs)


def _blocking(function: Callable[P, Coroutine[Any, Any, Report]]) -> Callable[P, Report]:
    @wraps(function, assigned=("__module__", "__doc__"))
    def evaluate(*args: P.args, **kwargs: P.kwargs) -> Report:
        return wait(function(*args, **kwargs))

    return evaluate


evaluate = _blocking(aevaluate)


def _planned_runs(
    agents: Mapping[str, Agent[Any]], tasks: Sequence[Task], repeats: int, feedback: bool
) -> Iterator[tuple[Agent[Any], Task, Result]]:
    """Yield each run to make, with a blank result that names it.

    They go task by task, so that an interrupted evaluation still has pairs to compare.
    """
    if feedback and (lacking := [name for name, agent in agents.items() if agent.memory is None]):
        raise ConfigurationError(f"feedback needs a memory to teach; {lacking[0]!r} has none.")
    digests = {name: _agent_digest(agent) for name, agent in agents.items()}
    for repeat, task, name in product(range(1, repeats + 1), tasks, agents):
        blank = Result(
            configuration=well_formed(name),
            task=well_formed(task.id),
            repeat=repeat,
            kind=well_formed(task.kind),
            passed=False,
            correct=False,
            feedback=feedback,
            digests=(_task_digest(task), digests[name]),
        )
        yield agents[name], task, blank


async def _run(agent: Agent[Any], task: Task, blank: Result, seconds: float | None) -> Result:
    agent = agent.to_builder().with_tools(task.tools).build() if task.tools else agent
    try:
        execution = await agent.aexecute(task.input, timeout=seconds)
        result = await _graded(blank.measured(execution), task, execution)
        if result.feedback and result.failure not in BREAKDOWNS:
            await agent.afeedback(execution, result.correct)
    except ConfigurationError:
        raise  # it would be the same for every task
    except AgentError as error:
        result = blank.measured(error.execution) if error.execution else blank
        failure = "timeout" if error.code == "timeout" else "error"
        return result.changed(failure=failure, detail=error.message)
    return result


async def _graded(result: Result, task: Task, execution: Execution[Any]) -> Result:
    try:
        failed = await _failed_check(task, execution) if result.answer is not None else None
    except Exception as error:
        return result.changed(failure="check_error", detail=describe(error))
    result = result.changed(correct=result.answer is not None and failed is None)
    if execution.status is not ExecutionStatus.COMPLETED:
        return result.changed(failure=execution.status.value, detail=execution.error or "")
    return result.changed(failure="wrong", detail=failed) if failed else result.changed(passed=True)


async def _failed_check(task: Task, execution: Execution[Any]) -> str | None:
    for check in checks_of(task):
        verdict: object = await resolve(check(execution))
        if verdict not in (True, False):  # a text such as "FAIL" would count as true
            raise TypeError(f"{label_of(check)} must return True or False, not {verdict!r:.40}")
        if not verdict:
            return label_of(check)
    return None


def _named(agents: Configuration | Mapping[str, Configuration]) -> dict[str, Agent[Any]]:
    if not isinstance(agents, Mapping):
        agent = _built(agents)
        return {agent.name: agent}
    if not agents:
        raise ConfigurationError("There is no agent to evaluate.")
    return {str(name): _built(agent) for name, agent in agents.items()}


def _built(agent: object) -> Agent[Any]:
    built = agent.build() if isinstance(agent, Builder) else agent
    if not isinstance(built, Agent):
        raise ConfigurationError(
            f"Evaluate an agent, a builder, or a dict of them by name, not {agent!r:.80}."
        )
    return built


def _checked(given: Iterable[Task]) -> Sequence[Task]:
    tasks = list(given) if isinstance(given, Iterable) else []
    if not tasks or not all(isinstance(task, Task) for task in tasks):
        raise ConfigurationError("Give a list of Task objects; load_tasks reads them from a file.")
    [(id, count)] = Counter(task.id for task in tasks).most_common(1)
    if count > 1:
        raise ConfigurationError(f"{count} tasks are called {id!r:.80}; give each its own id.")
    return tasks


def _task_digest(task: Task) -> str:
    return _digest(task.input, [label_of(check) for check in checks_of(task)], _specs(task.tools))


def _agent_digest(agent: Agent[Any]) -> str:
    """Digest the settings that are data. A change in a tool's code goes unseen."""
    settings, config = agent._settings, agent._config
    return _digest(
        type(agent.to_builder()).__name__,
        config.model.name,
        config.prompt("json", None, tuple(agent.tools), ()).system,
        _specs(agent.tools.values()),
        (config.protocol, config.temperature, sorted(config.model_params.items())),
        (config.max_iterations, config.confidence_threshold, config.budget),
        (settings.preset, settings.reflection_interval, settings.reflection_triggers),
        settings.reflection_engine and settings.reflection_engine.criteria,
        agent.memory is None,
    )


def _specs(tools: Iterable[object]) -> list[object]:
    return [tool.spec if isinstance(tool, Tool) else label_of(tool) for tool in tools]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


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
