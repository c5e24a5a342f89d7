"""Measurements of ai_sdk alone: what a session's length, large results and many tools cost."""

import asyncio
import functools
import json
import os
import statistics
import subprocess
import sys
import time

from chain import TOOL_SCHEMA, lookup
from measure import asolve, cpu, solve

import ai_sdk

NEAR = 10  # turns, whose median is a figure


def long_session(make):
    """The turns up to the first that is trimmed, and those around turn 1,000 and 3,000."""
    agent, turns, filled = make(), [], None
    for turn in range(1, 3001):
        turns.append(cpu(solve, agent, 2, "long"))
        if filled is None and _is_trimmed(agent):
            filled = turn
    for _ in range(filled - NEAR):
        solve(agent, 2, "short")
    for _ in range(1000):
        solve(agent, 2, "middle")
    # Taking turns, over a whole round from one trim to the next.
    rounds = [(cpu(solve, agent, 2, "middle"), cpu(solve, agent, 2, "long")) for _ in range(filled)]
    figures = {"filled_at": filled, "turn_filled": statistics.median(turns[filled - NEAR : filled])}
    figures["turn_1000"], figures["turn_3000"] = map(statistics.mean, zip(*rounds, strict=True))
    command = [sys.executable, *sys.argv[:2], "turns_in_a_new_process", sys.argv[3]]
    fresh = [json.loads(subprocess.check_output(command)) for _ in range(NEAR)]
    return figures | {name: statistics.median(each[name] for each in fresh) for name in fresh[0]}


def _is_trimmed(agent):
    return any(record.type == "compacted" for record in agent.agent.state_store.read("long"))


def turns_in_a_new_process(make):
    """The process is warmed up on another session, so that its imports do not hide a difference."""
    agent = make()
    agent.agent.state_store.read("short")
    solve(agent, 2, f"warm{os.getpid()}")
    sessions = {"fresh_filled": "short", "fresh_1000": "middle", "fresh_3000": "long"}
    return {name: cpu(solve, agent, 2, session) for name, session in sessions.items()}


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
