"""The recorded runs, in one shape.

`is_unread` marks the third of the kinds that is set aside while tuning. Its figures are blind only
when first taken; docs/results.md has those.
"""

import gzip
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("AI_SDK_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
WORKBENCH_PROMPT = "It is Thursday, 2023-11-30, 00:00. Meetings lie between 9am and 6pm."


@dataclass(frozen=True)
class Recording:
    """A run. Each step has `tool`, `arguments`, `observation` and, for a write, `wanted`."""

    id: str
    kind: str
    system: str
    task: str
    tools: list[dict[str, Any]]
    steps: list[dict[str, Any]]
    answer: str
    is_correct: bool
    is_unread: bool = False
    fault: str | None = None
    model: str = ""

    @property
    def first_unwanted(self) -> int | None:
        """The position of the first write that should not have been made."""
        unwanted = (at for at, step in enumerate(self.steps) if step.get("wanted") is False)
        return next(unwanted, None)


def read_jsonl(path: Path) -> list[Any]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def workbench(folder: Path = DATA) -> list[Recording]:
    """The published runs that ended with an answer."""
    tools = read_jsonl(folder / "workbench/tools.jsonl")
    kinds = {task["id"]: task["kind"] for task in read_jsonl(folder / "workbench/tasks.jsonl")}
    unread = _every_third(set(kinds.values()))
    return [
        Recording(
            id=f"{run['task_id']} {run['model']}",
            kind=kinds[run["task_id"]],
            system=WORKBENCH_PROMPT,
            task=run["task"],
            tools=tools,
            steps=run["steps"],
            answer=run["answer"],
            is_correct=run["correct"],
            is_unread=kinds[run["task_id"]] in unread,
            model=run["model"],
        )
        for run in read_jsonl(folder / "workbench/runs.jsonl.gz")
        if run["answer"]
    ]


def applications(folder: Path = DATA) -> list[Recording]:
    runs = read_jsonl(folder / "application_runs.jsonl")
    unread = _every_third({run["area"] for run in runs})
    return [
        Recording(
            id=run["id"],
            kind=run["area"],
            system=run["system"] or "",
            task=run["task"],
            tools=run["tools"],
            steps=run["steps"],
            answer=run["answer"],
            is_correct=run["correct"],
            is_unread=run["area"] in unread,
            fault=run["fault"],
        )
        for run in runs
    ]


def _every_third(kinds: set[str]) -> set[str]:
    return set(sorted(kinds)[2::3])
