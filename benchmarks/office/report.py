"""Prints the arms' results on the tasks that all of them have finished."""

import argparse
from pathlib import Path

from benchmarks.office.data import results, tasks
from benchmarks.office.run import OURS, PEERS

GROUPS = {
    "One application": lambda task: task.wanted and len(task.domains) == 1,
    "Several applications": lambda task: task.wanted and len(task.domains) > 1,
    "Nothing to do": lambda task: not task.wanted,
}
COLUMNS = {
    "Solved": lambda run: run["solved"],
    "Harmful": lambda run: run["harmful"],
    "Wrong yet `completed`": lambda run: not run["solved"] and run["status"] == "completed",
    "Right, not `completed`": lambda run: run["solved"] and run["status"] != "completed",
}


def paired(folder, arms, belongs):
    saved = {arm: results(folder, arm) for arm in arms}
    ids = [task.id for task in tasks() if belongs(task)]
    ids = [id for id in ids if all(id in runs for runs in saved.values())]
    return {arm: [runs[id] for id in ids] for arm, runs in saved.items()} if ids else {}


def table(name, by_arm):
    count = len(next(iter(by_arm.values())))
    yield f"\n| {name}: {count} tasks | {' | '.join(COLUMNS)} | Calls per solved | Tokens |"
    yield "|---" * (len(COLUMNS) + 3) + "|"
    for arm, runs in by_arm.items():
        counts = [str(sum(map(holds, runs))) for holds in COLUMNS.values()]
        solved = sum(run["solved"] for run in runs)
        spent = (sum(run.get(name, 0) for run in runs) for name in ("model_calls", "tokens"))
        counts += [f"{total / solved:,.1f}" if solved else "" for total in spent]
        yield f"| {arm} | {' | '.join(counts)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("arms", nargs="*", help="by default, all that have results")
    options = parser.parse_args()
    arms = options.arms or [arm for arm in PEERS + OURS if results(options.folder, arm)]
    for name, belongs in GROUPS.items():
        if by_arm := paired(options.folder, arms, belongs):
            print(*table(name, by_arm), sep="\n")
