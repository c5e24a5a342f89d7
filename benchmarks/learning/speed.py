"""The time from a run's start to its recall, routine included, among 50,000 episodes."""

import random
import statistics
import time

from ai_sdk import AgentBuilder, Tool
from ai_sdk.testing import ScriptedModel
from benchmarks import memory as store
from benchmarks.learning.kinds import Partial


def measure(folder=str(store.KEPT)):
    store._fill(folder)
    look_up = Tool("look_up", "Looks it up.", lambda **_: "found", parameters={}, side_effect=False)
    rng, rows = random.Random(1), []
    with Partial("speed", folder) as memory:
        builder = AgentBuilder("speed").with_tools(look_up).with_memory_manager(memory)
        for number in range(201):
            _, _, wordings = store.KINDS[number % len(store.KINDS)]
            task = f"{wordings[0]} #{number}".format(**store._fresh_values(rng))
            rows.append(_timed(builder.with_model(ScriptedModel("No.")), task))
    return rows[1:]  # the first loads the embedder and the index


def _timed(builder, task):
    seen = {}

    def note(event):
        seen[event.type] = event, time.perf_counter(), time.process_time()

    builder.with_confidence_threshold(0).build().execute(task, scope="large", on_event=note)
    (_, *start), (recalled, *end) = seen["run_started"], seen["recalled"]
    wall, cpu = (1000 * (after - before) for before, after in zip(start, end, strict=True))
    return {"wall": wall, "cpu": cpu, "has_routine": recalled.routine is not None}


def report(rows):
    for clock in ("wall", "cpu"):
        times = [row[clock] for row in rows]
        median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"  {clock}: median {median:.0f} ms, 95% {slow:.0f} ms")
    print(f"  with a routine: {sum(row['has_routine'] for row in rows)} of {len(rows)}")
