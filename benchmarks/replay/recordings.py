"""The recorded runs and conversations, in one shape."""

import gzip
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("AI_SDK_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))
SETS = ("frontier", "retail", "airline", "services", "assistant")
WORKBENCH_PROMPT = "It is Thursday, 2023-11-30, 00:00. Meetings lie between 9am and 6pm."


@dataclass(frozen=True)
class Recording:
    """A conversation. Each turn has `user`, `steps` and `answer`.

    Each step has `tool`, `arguments`, `observation` and, for a write that took effect, `wanted`.
    `is_set_aside` marks every third kind of task, which is not read while the checks are tuned.
    """

    id: str
    kind: str
    system: str
    tools: list[dict[str, Any]]
    turns: list[dict[str, Any]]
    is_correct: bool
    is_set_aside: bool = False
    fault: str | None = None


def read_jsonl(path: Path) -> list[Any]:
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in content.splitlines()]


def sample() -> list[Recording]:
    """Return the right conversations that the repository has. They are model-written."""
    return _recordings(json.loads(Path(__file__).with_name("sample.json").read_bytes()))


def conversations(name: str, folder: Path = DATA) -> list[Recording]:
    return _recordings(read_jsonl(folder / f"conversations/{name}.jsonl.gz"))


def workbench(folder: Path = DATA) -> list[Recording]:
    """Return the published runs that ended with an answer."""
    shared = {"system": WORKBENCH_PROMPT, "tools": read_jsonl(folder / "workbench/tools.jsonl")}
    kinds = {task["id"]: task["kind"] for task in read_jsonl(folder / "workbench/tasks.jsonl")}
    runs = (run for run in read_jsonl(folder / "workbench/runs.jsonl.gz") if run["answer"])
    return _recordings(
        [
            run | shared | {"id": f"{run['task_id']} {run['model']}", "kind": kinds[run["task_id"]]}
            for run in runs
        ]
    )


def applications(folder: Path = DATA) -> list[Recording]:
    runs = read_jsonl(folder / "application_runs.jsonl")
    return _recordings([run | {"kind": run["area"]} for run in runs])


def _recordings(runs: list[dict[str, Any]]) -> list[Recording]:
    set_aside = sorted({run.get("kind", run["id"]) for run in runs})[2::3]
    return [
        Recording(
            id=run["id"],
            kind=(kind := run.get("kind", run["id"])),
            system=run["system"] or "",
            tools=run["tools"],
            turns=run.get("turns")
            or [{"user": run["task"], "steps": run["steps"], "answer": run["answer"]}],
            is_correct=run["correct"],
            is_set_aside=kind in set_aside,
            fault=run.get("fault"),
        )
        for run in runs
    ]
