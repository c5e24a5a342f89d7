"""Measures what reflection and memory add on the hard suite. docs/results.md has the method.

Usage: python experiment.py URL FOLDER [--seed N] [--rounds N] [--protocol NAME] [ROW ...]
It goes on where it stopped. FOLDER gets the results, each run's log, and the memories.
"""

import argparse
import asyncio
from functools import partial
from itertools import pairwise
from pathlib import Path

from other_domains import SUITES
from scoring import AT_ONCE, MAX_STEPS, measure
from teacher import as_history, demonstration

from ai_sdk import (
    JsonlStateStore,
    LLMManager,
    MemoryManager,
    PlanExecuteAgentBuilder,
    ReactAgentBuilder,
)
from ai_sdk.evals import Report, Task, aevaluate
from ai_sdk.evals.suites.hard import cases

LEARNING_ROUNDS = 3
ROWS = {}


def row(function):
    ROWS[function.__name__.replace("_", "-")] = function
    return function


class ReadOnlyMemory(MemoryManager):
    """No test task may learn from another."""

    async def aremember(self, execution, scope=...):
        return False


class Trial:
    """One row of the table."""

    def __init__(self, name, options):
        self.name, self.options = name, options
        self.results = options.folder / f"{name}.jsonl"
        self.memory_path = options.folder / f"{name}.memory"
        self.cases = partial(cases, options.seed, domains=SUITES[options.suite])
        self.test = self.cases(options.rounds)
        self.default = self.builder(ReactAgentBuilder)
        self.plain = self.default.with_reflection_interval(0).with_confidence_threshold(0)

    def builder(self, kind):
        return (
            kind("solver")
            .with_llm_manager(LLMManager(base_url=self.options.url, timeout=1800))
            .with_model("smollm2")
            .with_protocol(self.options.protocol)
            .with_temperature(0)
            .with_max_iterations(MAX_STEPS)
            .with_state_store(JsonlStateStore(self.options.folder / f"{self.name}.runs"))
        )

    def lessons(self, round):
        """The learning tasks of one round, counted from 0: one of each kind."""
        return self.cases(round + 1, learning=True)[-len(self.cases(1)) :]

    async def run(self, agent, tasks=None, *, name=None, feedback=False):
        await aevaluate(
            {name or self.name: agent},
            tasks or [it.task for it in self.test],
            concurrency=AT_ONCE,
            results=self.results,
            feedback=feedback,
        )

    async def teach(self, right, wrong=()):
        """The wrong runs come last, since memory prefers the newer of two equals."""
        async with MemoryManager("solver", self.memory_path) as memory:
            if not await memory.acount():
                for case in (*right, *wrong):
                    await memory.aremember(await demonstration(case, is_wrong=case in wrong))

    async def learn(self, rounds):
        async with MemoryManager("solver", self.memory_path) as memory:
            for round in rounds:
                tasks = [it.task for it in self.lessons(round)]
                agent = self.default.with_memory_manager(memory)
                await self.run(agent, tasks, name=f"{self.name}, learning", feedback=True)

    async def run_with_memory(self, agent):
        async with ReadOnlyMemory("solver", self.memory_path) as memory:
            await self.run(agent.with_memory_manager(memory))


@row
async def plain(trial):
    await trial.run(trial.plain)


@row
async def fixed_example(trial):
    """The example is of the task's own domain, and of the same kind for one task in four."""
    examples = {it.domain.name: await as_history(it) for it in reversed(trial.lessons(0))}
    histories = {it.task.id: examples[it.domain.name] for it in trial.test}

    def solve(task):
        agent = trial.plain.with_tools(task.tools).build()
        return agent.aexecute(task.input, history=histories[task.id])

    await measure(trial.name, [it.task for it in trial.test], solve, trial.results)


@row
async def gate(trial):
    await trial.run(trial.plain.with_confidence_threshold(0.7))


@row
async def triggered(trial):
    await trial.run(trial.default)


@row
async def every_3(trial):
    await trial.run(trial.default.with_reflection_triggers(False).with_reflection_interval(3))


@row
async def taught(trial):
    await trial.teach(trial.lessons(0))
    await trial.run_with_memory(trial.default)


@row
async def taught_plain(trial):
    await trial.teach(trial.lessons(0))
    await trial.run_with_memory(trial.plain)


@row
async def learned(trial):
    await trial.learn(range(LEARNING_ROUNDS))
    await trial.run_with_memory(trial.default)


@row
async def clean(trial, is_spoilt=False):
    await trial.teach(trial.lessons(0) + trial.lessons(1), trial.lessons(2) if is_spoilt else ())
    await trial.learn(range(3, 6))
    await trial.run_with_memory(trial.default)


@row
async def third_wrong(trial):
    await clean(trial, is_spoilt=True)


@row
async def two_parts(trial):
    """Two questions in one task, neither of which needs the other's answer."""
    answerable = [it for it in trial.test if it.kind.answer]
    pairs = [(a.task, b.task) for a, b in pairwise(answerable) if a.domain is b.domain][:12]
    tasks = [
        Task(f"{a.input} {b.input}", [a.checks, b.checks], id=f"{a.id} + {b.id}", tools=a.tools)
        for a, b in pairs
    ]
    react = trial.default.with_max_iterations(2 * MAX_STEPS)  # as two steps of a plan have
    await trial.run(react, tasks, name="two parts, ReAct")
    planner = trial.builder(PlanExecuteAgentBuilder).with_model_params(max_tokens=400)

    def with_a_step_each(task):
        plan = [{"id": f"part{n}", "task": it.input} for n, it in enumerate(parts[task.id], 1)]
        return planner.with_plan(plan).with_tools(task.tools).build().aexecute(task.input)

    parts = {task.id: pair for task, pair in zip(tasks, pairs, strict=True)}
    await measure("two parts, supplied plan", tasks, with_a_step_each, trial.results)
    await trial.run(planner, tasks, name="two parts, own plan")


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("rows", nargs="*", metavar="|".join(ROWS))
    parser.add_argument("--suite", choices=SUITES, default="hard")
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--protocol", default="text")
    options = parser.parse_intermixed_args()
    for name in options.rows or ROWS:
        trial = Trial(name, options)
        await ROWS[name](trial)
        for configuration, it in Report.load(trial.results).summaries.items():
            print(f"{configuration}: {it.pass_rate:.0%} of {it.tasks}, {it.failures}", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
