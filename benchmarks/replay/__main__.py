"""Prints the figures of the checks. Usage: python -m benchmarks.replay [FOLDER with the runs]

Without that folder, it has only the small sample that is in the repository.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.replay import figures, recordings
from benchmarks.replay.faults import FAULTS, noticed
from benchmarks.replay.figures import Audited, Share, audited

Measure = Callable[[Sequence[Audited]], Share]
Sets = dict[str, list[Audited]]


def table(title: str, sets: Sets, measures: dict[str, Measure]) -> None:
    names = (name.replace("_", " ").capitalize() for name in measures)
    print(f"\n| {title} | {' | '.join(names)} |\n|{'---|' * (len(measures) + 1)}")
    for name, runs in sets.items():
        shares = " | ".join(str(measure(runs)) for measure in measures.values())
        print(f"| {name} | {shares} |", flush=True)


def named(*measures: Measure) -> dict[str, Measure]:
    return {measure.__name__: measure for measure in measures}


def split(name: str, runs: list[recordings.Recording]) -> Sets:
    played = [audited(run) for run in runs]
    return {
        f"{name}, set aside": [run for run in played if run.recording.is_set_aside],
        f"{name}, tuned on": [run for run in played if not run.recording.is_set_aside],
    }


def main(folder: Path) -> None:
    sample = {"sample": [audited(run) for run in recordings.sample()]}
    sets: Sets = {}
    for name in recordings.SETS if folder.exists() else ():
        sets |= split(name, recordings.conversations(name, folder))
    doubts = named(
        figures.right_turns_doubted,
        figures.right_conversations_with_a_doubt,
        figures.harmful_ones_stopped,
    )
    table("Conversations, no judge", sets | sample, doubts)
    set_aside = {name: runs for name, runs in sets.items() if name.endswith("set aside")}
    faults: dict[str, Measure] = {fault.__name__: partial(noticed, fault) for fault in FAULTS}
    table("Planted faults noticed", set_aside | sample, faults)
    if folder.exists():
        runs = split("WorkBench", recordings.workbench(folder))
        runs |= split("applications", recordings.applications(folder))
        measures = (figures.right_runs_disturbed, figures.harmful_ones_stopped)
        table("Single tasks, no judge", runs, named(*measures, figures.inventions_caught))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else recordings.DATA)
