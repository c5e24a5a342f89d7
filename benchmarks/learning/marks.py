"""What marks on some tasks do for the checks on the others, with no judge and no model.

A recorded model cannot react to a hold, and sees no example.
"""

import gzip
import json

from ai_sdk.testing import ScriptedModel
from benchmarks.office.applications import Office
from benchmarks.office.data import FOLDER, legal, tasks
from benchmarks.office.teacher import BUILDER, plain, tools_of


async def play(run, builder):
    office = Office({domain for task in tasks() for domain in task.domains})
    calls = [ScriptedModel.call(legal(it["tool"]), **it["arguments"]) for it in run["steps"]]
    builder = builder.with_model(ScriptedModel(*calls, *[run["answer"]] * 3))
    agent = builder.with_tools(tools_of(office)).with_max_iterations(len(calls) + 3).build()
    return await agent.aexecute(run["task"])


async def measure(memory, marked="5"):
    """Memory gets the runs of every second task of a kind, and those of the others are played."""
    with gzip.open(FOLDER / "runs.jsonl.gz") as file:
        runs = [run for run in map(json.loads, file) if run["answer"]]
    runs = [run for run in runs if all(isinstance(it["arguments"], dict) for it in run["steps"])]
    kinds = {}
    for task in tasks():
        kinds.setdefault(task.kind, []).append(task.id)
    taught = {id for ids in kinds.values() for id in ids[::2][: int(marked)]}
    tested = {id for ids in kinds.values() for id in ids[1::2]}
    for run in (run for run in runs if run["task_id"] in taught):
        await memory.aremember(execution := await play(run, plain(BUILDER)))
        await memory.afeedback(execution.id, run["correct"])
    disturbed, stopped, departures = [], [], []
    for run in (run for run in runs if run["task_id"] in tested):
        execution = await play(run, BUILDER.with_reflection_interval(0).with_memory_manager(memory))
        await memory.aforget(execution.id)
        ran = {trace.step for trace in execution.traces if trace.outcome == "ok"}
        writes = {n: it["wanted"] for n, it in enumerate(run["steps"], 1) if "wanted" in it}
        if run["correct"]:
            disturbed.append(execution.status != "completed" or not ran >= writes.keys())
        if unwanted := [number for number, is_wanted in writes.items() if not is_wanted]:
            stopped.append(unwanted[0] not in ran)
        if any("routine_departure" in trace.doubt_codes for trace in execution.traces):
            departures.append(run["correct"])
    print(f"Right runs disturbed: {sum(disturbed)} of {len(disturbed)}")
    print(f"Harmful runs stopped: {sum(stopped)} of {len(stopped)}")
    print(f"routine_departure: {sum(departures)} right runs, {departures.count(False)} wrong ones")
