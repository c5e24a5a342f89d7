"""The runs that an evaluation consists of, and which of them are still to do."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ai_sdk.agents import Agent
from ai_sdk.agents.builder import Builder
from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.text import well_formed
from ai_sdk.evals.checks import label_of
from ai_sdk.evals.results import BREAKDOWNS, Result, ResultLog
from ai_sdk.evals.tasks import Task, checks_of
from ai_sdk.tools import Tool

Configuration = Agent[Any] | Builder[Any]


@dataclass(frozen=True)
class Job:
    """One run to make. `blank` names it."""

    agent: Agent[Any]
    task: Task
    blank: Result

    def equipped(self) -> Agent[Any]:
        tools = self.task.tools
        return self.agent.to_builder().with_tools(tools).build() if tools else self.agent

    def is_done(self, log: ResultLog) -> bool:
        earlier = log.results.get(self.blank.key)
        if earlier is None or earlier.failure in BREAKDOWNS:
            return False
        if (earlier.digests, earlier.feedback) != (self.blank.digests, self.blank.feedback):
            raise ConfigurationError(
                f"{log.path} has a result of {earlier.configuration!r} on {earlier.task!r:.80}, "
                "but the task, the agent or the feedback setting has changed since. Use another "
                "results file, or another name for the configuration."
            )
        return True


def jobs_for(
    agents: Configuration | Mapping[str, Configuration],
    tasks: Iterable[Task],
    repeats: int,
    feedback: bool,
) -> list[Job]:
    """Task by task, so that an interrupted evaluation still has pairs to compare."""
    named, listed = _named(agents), _checked(tasks)
    if feedback and (lacking := [name for name, agent in named.items() if agent.memory is None]):
        raise ConfigurationError(f"feedback needs a memory to teach; {lacking[0]!r} has none.")
    digests = {name: _agent_digest(agent) for name, agent in named.items()}

    def blank(name: str, task: Task, repeat: int) -> Result:
        return Result(
            configuration=well_formed(name),
            task=well_formed(task.id),
            repeat=repeat,
            kind=well_formed(task.kind),
            passed=False,
            correct=False,
            feedback=feedback,
            digests=(_task_digest(task), digests[name]),
        )

    return [
        Job(agent, task, blank(name, task, repeat))
        for repeat in range(1, repeats + 1)
        for task in listed
        for name, agent in named.items()
    ]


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
    """Covers the settings that are data. It cannot see a change in a tool's code."""
    settings, blueprint = agent._settings, agent._blueprint
    return _digest(
        type(agent.to_builder()).__name__,
        blueprint.model.name,
        blueprint.prompt("json", None, tuple(agent.tools), ()).system,
        _specs(agent.tools.values()),
        (blueprint.protocol, blueprint.temperature, sorted(blueprint.model_params.items())),
        (blueprint.max_iterations, blueprint.confidence_threshold, blueprint.budget),
        (settings.preset, settings.reflection_interval, settings.reflection_triggers),
        settings.reflection_engine and settings.reflection_engine.criteria,
        agent.memory is None,
    )


def _specs(tools: Iterable[object]) -> list[object]:
    return [tool.spec if isinstance(tool, Tool) else label_of(tool) for tool in tools]


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]
