"""Replays the published runs' calls on our office, and counts the results that are the same."""

import gzip
import json
from collections import Counter

from benchmarks.office.applications import Office
from benchmarks.office.data import FOLDER, tasks


def compare(every=1):
    counts, by_id = Counter(), {task.id: task for task in tasks()}
    with gzip.open(FOLDER / "runs.jsonl.gz") as file:
        runs = [json.loads(line) for line in file][::every]
    for run in runs:
        office = Office({step["tool"].split(".")[0] for step in run["steps"]})
        names = {tool["name"] for tool in office.tools}
        for step in run["steps"]:
            if step["tool"] in names and isinstance(step["arguments"], dict):
                counts["calls"] += 1
                result = office.call(step["tool"], step["arguments"])
                counts["same results"] += result == step["observation"]
        grade = by_id[run["task_id"]].grade(office.writes)
        counts["runs"] += 1
        counts["same grades"] += grade == {"solved": run["correct"], "harmful": run["harmful"]}
    return counts


if __name__ == "__main__":
    print(*(f"{count} {name}" for name, count in compare().items()), sep=", ")
