"""One measurement in a process of its own: `measure.py CONTENDER MEASURE URL` prints JSON."""

import asyncio
import importlib
import itertools
import json
import os
import re
import statistics
import sys
import time

from chain import PIECES, answer, task

SAMPLE_SECONDS = 0.5  # whole runs are repeated until they have taken this much CPU
STREAMED_STEPS = 3
JOBS = itertools.count(1)


def megabytes(field):
    with open("/proc/self/status") as status:
        return int(re.search(rf"{field}:\s*(\d+)", status.read())[1]) / 1024


def check(given, job, steps):
    if not given.endswith(answer(job, steps)):
        raise SystemExit(f"Run {job} gave {given[-200:]!r}.")


def check_pieces(pieces, job, steps):
    if len(pieces) < (PIECES - 2) * steps:
        raise SystemExit(f"Run {job} came in only {len(pieces)} pieces.")
    check("".join(pieces), job, steps)


def solve(agent, steps, session=None):
    job = next(JOBS)
    check(agent.run(task(job, steps), session or f"s{job}"), job, steps)


async def asolve(agent, steps, session=None):
    job = next(JOBS)
    check(await agent.arun(task(job, steps), session or f"s{job}"), job, steps)


def stream(agent, steps):
    job = next(JOBS)
    check_pieces(list(agent.stream(task(job, steps), f"s{job}")), job, steps)


async def astream(agent, steps):
    job = next(JOBS)
    check_pieces([text async for text in agent.astream(task(job, steps), f"s{job}")], job, steps)


def cpu(call, *arguments):
    """Milliseconds, over all threads."""
    began = time.process_time()
    call(*arguments)
    return (time.process_time() - began) * 1000


def cpu_a_step(call, steps):
    runs = []
    while sum(runs) < SAMPLE_SECONDS * 1000:
        runs.append(cpu(call, steps))
    return statistics.mean(runs) / steps


def ways(make, blocking, not_blocking, *, methods=("run", "arun")):
    """Each of the contender's two calls, warmed up. Some clients cannot change their event loop."""
    run = asyncio.new_event_loop().run_until_complete
    calls = {"blocking": blocking, "async": lambda *given: run(not_blocking(*given))}
    for (way, call), method in zip(calls.items(), methods, strict=True):
        if hasattr(agent := make(), method):
            call(agent, 2)
            yield way, lambda *given, call=call, agent=agent: call(agent, *given)


def first_answer(make):
    solve(make(), 1)
    return {"answered_at": time.time(), "start_cpu": time.process_time()}


def steps(make):
    return {
        f"{way}_{length}": cpu_a_step(call, length)
        for way, call in ways(make, solve, asolve)
        for length in (10, 100)
    }


def streamed(make):
    calls = ways(make, stream, astream, methods=("stream", "astream"))
    return {f"{way}_streamed": cpu_a_step(call, STREAMED_STEPS) for way, call in calls}


def chat(make):
    """A turn has one call and an answer. The figure is the median of turns 95 to 105."""
    return {
        f"{way}_chat": statistics.median([cpu(call, 2, way) for _ in range(105)][94:])
        for way, call in ways(make, solve, asolve)
    }


async def at_once(agent, runs):
    await asolve(agent, 5)
    began = time.process_time()
    await asyncio.gather(*(asolve(agent, 5) for _ in range(runs)))
    each = (time.process_time() - began) * 1000 / runs
    return {f"each_of_{runs}": each, f"megabytes_{runs}": megabytes("VmHWM")}


def in_a_row(make):
    agent, figures = make(), {}
    for run in range(1, 10_001):
        solve(agent, 3)
        if run in (1000, 10_000):
            figures[f"megabytes_after_{run}"] = megabytes("VmRSS")
            figures[f"descriptors_after_{run}"] = len(os.listdir("/proc/self/fd"))
    return figures


MEASURES = {
    "start": first_answer,
    "steps": steps,
    "streamed": streamed,
    "chat": chat,
    "500": lambda make: asyncio.run(at_once(make(), 500)),
    "5000": lambda make: asyncio.run(at_once(make(), 5000)),
    "row": in_a_row,
}

if __name__ == "__main__":
    contender, what, url = sys.argv[1:]
    module, name = contender.split(":")
    kind = getattr(importlib.import_module(f"contenders.{module}"), name)
    measure = MEASURES.get(what) or getattr(importlib.import_module("growth"), what)
    print(f"\n{json.dumps(measure(lambda *more: kind(url, *more)))}", flush=True)
    os._exit(0)  # a peer's database thread would keep the process alive
