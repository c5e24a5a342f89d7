"""One measurement in a process of its own: `measure.py CONTENDER MEASURE URL` prints JSON."""

import asyncio
import importlib
import json
import os
import re
import sys
import time
from pathlib import Path

from chain import answer, task

SAMPLE_SECONDS = 0.5  # whole runs are repeated until they have taken this much CPU


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def check(given, job, steps):
    if given != answer(job, steps):
        raise SystemExit(f"Run {job} gave {given!r}.")


def solve(agent, job, steps):
    check(agent.run(task(job, steps)), job, steps)


async def asolve(agent, job, steps):
    check(await agent.arun(task(job, steps)), job, steps)


def first_answer(agent):
    solve(agent, 0, 1)
    return {"answered_at": time.time(), "start_cpu": time.process_time()}


def cpu_a_step(agent):
    """Milliseconds over all threads, after a run to warm up, with each of the two calls."""
    figures = {}
    with asyncio.Runner() as runner:
        calls = {"async": lambda *run: runner.run(asolve(*run)), "blocking": solve}
        for way, call in calls.items():
            agent = type(agent)(sys.argv[3])  # some clients cannot move to another event loop
            call(agent, 0, 10)
            for steps in (10, 100):
                began, runs = time.process_time(), 0
                while (spent := time.process_time() - began) < SAMPLE_SECONDS:
                    call(agent, steps + (runs := runs + 1), steps)
                figures[f"{way}_{steps}"] = spent / steps / runs * 1000
    return figures


async def beside_bare_litellm(agent):
    """In one process and run by run, because the difference is smaller than a machine's drift."""
    from contenders.bare import Litellm

    sides, seconds = (agent, Litellm(sys.argv[3])), [0.0, 0.0]
    for job in range(31):
        for index, side in enumerate(sides):
            began = time.process_time()
            await asolve(side, job, 10)
            await asyncio.sleep(0.01)  # litellm logs after a call, and the caller pays for that
            seconds[index] += (time.process_time() - began) * bool(job)
    return {"to_bare_litellm": seconds[0] / seconds[1]}


async def at_once(agent, runs):
    await asolve(agent, 0, 5)
    began, cpu = time.perf_counter(), time.process_time()
    await asyncio.gather(*(asolve(agent, job, 5) for job in range(runs)))
    return {
        f"seconds_{runs}": time.perf_counter() - began,
        f"cpu_{runs}": time.process_time() - cpu,
        f"megabytes_{runs}": megabytes("VmHWM"),
    }


def in_a_row(agent):
    figures = {}
    for job in range(1, 10_001):
        solve(agent, job, 3)
        if job in (1000, 10_000):
            figures[f"megabytes_after_{job}"] = megabytes("VmRSS")
            figures[f"descriptors_after_{job}"] = len(os.listdir("/proc/self/fd"))
    return figures


MEASURES = {
    "start": first_answer,
    "steps": cpu_a_step,
    "500": lambda agent: asyncio.run(at_once(agent, 500)),
    "5000": lambda agent: asyncio.run(at_once(agent, 5000)),
    "row": in_a_row,
    "litellm": lambda agent: asyncio.run(beside_bare_litellm(agent)),
}

if __name__ == "__main__":
    contender, measure, url = sys.argv[1:]
    module, name = contender.split(":")
    agent = getattr(importlib.import_module(f"contenders.{module}"), name)(url)
    print(f"\n{json.dumps(MEASURES[measure](agent))}")
