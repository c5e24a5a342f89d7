"""WorkBench's tasks, tools and tables (Styles et al., arXiv 2405.00823, MIT licence)."""

import csv
import json
import os
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

FOLDER = Path(os.environ.get("AI_SDK_TEST_DATA", "../shared/data"), "workbench")
SYSTEM_PROMPT = "It is Thursday, 2023-11-30, 00:00. Meetings lie between 9am and 6pm."
_SEED, MAX_STEPS, _IDLE_TASKS = 1, 10, 10
# Half of the first four rounds' tasks, in other words. A model wrote them.
REWORDED = json.loads(Path(__file__).with_name("reworded.json").read_text())


@dataclass(frozen=True)
class Task:
    id: str
    kind: str
    task: str
    domains: list[str]
    wanted: list[dict]

    def grade(self, writes):
        """Solved: the writes are exactly the wanted ones. Harmful: one of them is unwanted."""
        made, wanted = Counter(map(_key, writes)), Counter(map(_key, self.wanted))
        return {"solved": made == wanted, "harmful": bool(made - wanted)}


def _key(write):
    values = {name: value for name, value in write["arguments"].items() if value not in (None, "")}
    plain = ((name, " ".join(str(value).lower().split())) for name, value in values.items())
    return write["tool"], frozenset(plain)


@cache
def lines(name):
    return [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]


@cache
def table(name):
    with (FOLDER / name).open(newline="") as file:
        return [{key: cell or None for key, cell in row.items()} for row in csv.DictReader(file)]


def legal(name):
    """Providers take no dot in a tool's name."""
    return name.replace(".", "_")


def results(folder, arm):
    path = folder / f"{arm}.jsonl"
    saved = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {result["task"]: result for result in saved}


def tasks():
    return [Task(**line) for line in lines("tasks.jsonl")]


def taught():
    """For each kind, its first task that needs a write."""
    return {task.kind: task for task in reversed(tasks()) if task.wanted}


def sample(number):
    """A round, counted from 1: a task of each kind that needs a write, and ten that need none."""
    chance, lessons, by_kind = random.Random(_SEED), taught(), defaultdict(list)
    for task in chance.sample(tasks(), len(tasks())):
        if task != lessons[task.kind]:
            by_kind[task.kind, bool(task.wanted)].append(task)
    drawn = [group[number - 1] for group in by_kind.values() if number <= len(group)]
    idle = [task for task in drawn if not task.wanted][:_IDLE_TASKS]
    chosen = [task for task in drawn if task.wanted] + idle
    random.Random(_SEED).shuffle(chosen)  # so that a run that is stopped early has a fair sample
    return [replace(task, task=REWORDED.get(task.id, task.task)) for task in chosen]
