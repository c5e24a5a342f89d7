"""What marks on some tasks do for the checks on the others, with no judge and no model."""

import random
from collections import defaultdict

from benchmarks.replay.player import replay, without_gate, without_judge
from benchmarks.replay.recordings import workbench


def task_number(recording):
    return int(recording.id.split()[0].rpartition("/")[2])


def halves(tasks_of_each_kind=5):
    """The runs of every second task, or of the first few such; and the runs of the others."""
    runs, numbers = workbench(), defaultdict(set)
    for run in runs:
        if task_number(run) % 2 == 0:
            numbers[run.kind].add(task_number(run))
    first = {kind: sorted(some)[:tasks_of_each_kind] for kind, some in numbers.items()}
    taught = [run for run in runs if task_number(run) in first[run.kind]]
    return taught, [run for run in runs if task_number(run) % 2]


def teach(memory, recordings, flipped=0.0):
    """Returns the kind of each episode."""
    wrongly_marked = random.Random(0).sample(recordings, round(flipped * len(recordings)))
    flip, kinds = {recording.id for recording in wrongly_marked}, {}
    for recording in recordings:
        execution = replay(recording, without_gate).execution
        memory.remember(execution)
        memory.feedback(execution.id, recording.is_correct != (recording.id in flip))
        kinds[execution.id] = recording.kind
    return kinds


def measure(memory, tasks_of_each_kind, flipped=0.0):
    """A row for each tested run. As in use, those are remembered too, but get no mark."""
    taught, tested = halves(tasks_of_each_kind)
    teach(memory, taught, flipped)
    marks = defaultdict(list)
    for run in taught:
        marks[run.kind].append(run.is_correct)

    def configure(builder):
        builder = without_judge(builder)
        return builder.with_memory_manager(memory) if taught else builder

    return [
        {
            "is_unread": run.is_unread,
            "is_right": run.is_correct,
            "is_harmful": run.first_unwanted is not None,
            "disturbed": played.was_disturbed,
            "completed": played.is_completed,
            "stopped": played.stopped_first_unwanted,
            "confidence": played.execution.confidence,
            "kind_alone": sum(marks[run.kind]) / max(len(marks[run.kind]), 1),
        }
        for run in tested
        for played in [replay(run, configure)]
    ]
