"""Prints the figures of the checks. Usage: python -m benchmarks.replay [FOLDER with the runs]"""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.replay import figures
from benchmarks.replay.conversations import extra_calls, right_conversations, swaps_caught
from benchmarks.replay.player import Replay, replay, with_approving_judge, without_gate
from benchmarks.replay.recordings import DATA, Recording, applications, workbench

Measure = Callable[[Sequence[Replay]], figures.Share]


def report(title: str, recordings: list[Recording], *measures: Measure) -> None:
    checked = [replay(recording) for recording in recordings]
    unread = [run for run in checked if run.recording.is_unread]
    control = [replay(recording, without_gate) for recording in recordings]
    print(f"\n| {title}, no judge | Third set aside | All | Control: no gate |\n|---|---|---|---|")
    for measure in measures:
        shares = " | ".join(str(measure(runs)) for runs in (unread, checked, control))
        print(f"| {measure.__name__.replace('_', ' ')} | {shares} |", flush=True)


def main(folder: Path) -> None:
    report(
        "WorkBench",
        workbench(folder),
        figures.right_disturbed,
        figures.right_with_any_hold,
        figures.wrong_completed,
        figures.harm_stopped,
    )
    runs = applications(folder)
    report(
        "Applications",
        runs,
        figures.right_disturbed,
        figures.inventions_caught,
        figures.wrong_completed,
    )
    judged = [replay(run, with_approving_judge) for run in runs]
    print(f"\nRight ones that fail although the judge approves: {figures.right_disturbed(judged)}")
    chats = right_conversations(folder)
    print(f"Extra model calls in {len(chats)} right GPT-4o conversations: {extra_calls(chats)}")
    for kind, share in swaps_caught(chats).items():
        print(f"Swapped {kind} noticed: {share}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else DATA)
