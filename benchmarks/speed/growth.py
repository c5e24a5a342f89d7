"""Measurements of ai_sdk alone: what a session's length, large results and many tools cost."""

import asyncio
import functools
import json
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict

from chain import TOOL_SCHEMA, lookup
from measure import asolve, cpu, solve

import ai_sdk

SAMPLES = 10


def long_session(make):
    """The last turns before the first trim, beside a round from trim to trim in long sessions."""
    agent, filled = make(), 0
    while not any(record.type == "compacted" for record in agent.agent.state_store.read("3000")):
        solve(agent, 2, "3000")
        filled += 1
    short = filled - SAMPLES - 1
    lengths = {"3000": 3000 - filled, "1000": 1000, "filled": short, "also": short}
    for session, turns in lengths.items():
        for _ in range(turns):
            solve(agent, 2, session)
    command = [sys.executable, *sys.argv[:2], "turns_in_a_new_process", sys.argv[3]]
    samples = defaultdict(list)
    for _ in range(SAMPLES):
        for session in ["filled", *["1000", "3000"] * (filled // SAMPLES)]:
            samples[f"turn_{session}"].append(cpu(solve, agent, 2, session))
        for figure, value in json.loads(subprocess.check_output(command)).items():
            samples[figure].append(value)
        for session in ("1000", "3000"):  # this process reads what the other has added
            solve(agent, 2, session)
    return {"filled_at": filled} | {name: statistics.mean(samples[name]) for name in samples}


def turns_in_a_new_process(make):
    """It is warmed up on another session, so that its start does not hide a difference."""
    agent = make()
    agent.agent.state_store.read("filled")
    solve(agent, 2, f"warm{os.getpid()}")
    sessions = {"fresh_filled": "also", "fresh_1000": "1000", "fresh_3000": "3000"}
    return {figure: cpu(solve, agent, 2, session) for figure, session in sessions.items()}


def blocked_loop(make):
    """The most CPU that the event loop spends between two ticks, in 100 turns of 20 KB results."""

    @functools.wraps(lookup)
    def with_rows(key):
        job = int(key[3:].split("-")[0])
        rows = (f"Order R{job}x{n} of Customer{n} came to ${job + n}.50.\n" for n in range(450))
        return "".join(rows) + lookup(key)

    async def watch():
        agent, longest = make(with_rows), 0.0
        await asolve(agent, 2)

        async def turns():
            for _ in range(100):
                await asolve(agent, 2, "large")

        running = asyncio.create_task(turns())
        while not running.done():
            began = time.thread_time()
            await asyncio.sleep(0.001)
            longest = max(longest, time.thread_time() - began)
        await running
        return {"blocked": longest * 1000}

    return asyncio.run(watch())


def many_tools(make):
    schema = TOOL_SCHEMA["function"]["parameters"]

    def define(count):
        for n in range(count):
            own = {**schema, "properties": {**schema["properties"], f"n{n}": {"type": "integer"}}}
            ai_sdk.Tool(f"tool_{n}", "Find a key.", lambda **_: "", parameters=own)

    define(1)
    return {"tools_300": cpu(define, 300)}
