"""Is a task shown an example of its own kind, and none if memory knows only other kinds?"""

from dataclasses import replace

from ai_sdk import MemoryManager
from benchmarks.learning.marks import halves, teach
from benchmarks.replay.player import replay, without_gate


class Partial(MemoryManager):
    """Stores no tested run, and can leave one kind out of what it recalls."""

    left_out = frozenset()

    async def _relevant(self, task, scope, k=0):
        matches = await super()._relevant(task, scope, 30 if self.left_out else k)
        return [match for match in matches if match.episode.id not in self.left_out]

    async def _remember_ended(self, execution):
        pass


def measure(folder, has_one_run):
    """Memory holds one right run of each kind, or the right runs of every second task."""
    taught, tested = halves()
    taught = [run for run in taught if run.is_correct]
    if has_one_run:
        taught = list({run.kind: run for run in taught}.values())
    with Partial("kinds", folder) as memory:
        kinds = teach(memory, taught)

        def shown(run, left_out=()):
            memory.left_out = frozenset(left_out)
            idle = replace(run, steps=[])
            played = replay(idle, lambda builder: without_gate(builder).with_memory_manager(memory))
            examples = (each for each in played.execution.recalled if each.used_as == "example")
            return next((kinds[example.id] for example in examples), None)

        return [
            {
                "is_unread": run.is_unread,
                "own": shown(run) == run.kind if run.kind in kinds.values() else None,
                "other": bool(shown(run, [id for id, kind in kinds.items() if kind == run.kind])),
            }
            for run in {run.task: run for run in tested}.values()
        ]
