"""Runs one arm on the sample. Each result is saved at once, and a restart goes on from there."""

import argparse
import asyncio
import json
from importlib import import_module
from pathlib import Path

from benchmarks.office.applications import Office
from benchmarks.office.data import results, sample

PEERS = ["pydantic-ai", "openai-agents", "pydantic-ai+example", "openai-agents+example"]
OURS = ["plain", "unreviewed", "defaults", "examples", "programs"]
AT_ONCE = 4  # each may hold two of the server's slots: its own, and its judge's


async def measure(arm, url, folder, tasks):
    folder.mkdir(parents=True, exist_ok=True)
    done = results(folder, arm)
    waiting = (task for task in tasks if task.id not in done)

    async def work(solve):
        for task in waiting:
            office = Office(task.domains)
            ending = await solve(task, office)
            result = {"task": task.id, **task.grade(office.writes), **ending}
            with (folder / f"{arm}.jsonl").open("a") as file:
                print(json.dumps(result | {"writes": office.writes}), file=file)
            print(arm, task.id, ending["status"], task.grade(office.writes), flush=True)

    # The peers are installed apart from the SDK.
    module = import_module(f"benchmarks.office.{'peers' if arm in PEERS else 'ours'}")
    async with module.solver(arm, url, folder) as solve:
        await asyncio.gather(*(work(solve) for _ in range(AT_ONCE)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("arm", choices=OURS + PEERS)
    parser.add_argument("--round", type=int, default=3, help="the first two were tuned on")
    parser.add_argument("--first", type=int, help="only so many of the sample")
    options = parser.parse_args()
    tasks = sample(options.round)[: options.first]
    asyncio.run(measure(options.arm, options.url, options.folder, tasks))
