"""How the JSONL store's CPU time grows: `python benchmarks/stores.py`. Exits 1 on a miss."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice

from ai_sdk import JsonlStateStore, Message, ToolCall, Usage
from ai_sdk.core import records as r
from ai_sdk.core.messages import Action

SAMPLES = 300


def endless_run(session: str) -> Iterator[r.Record]:
    """Steps of four records, each step with one call and a result of 500 characters."""
    yield r.RunStarted(run_id=f"{session}.1", agent_id="a", agent_name="a", task="Look it up.")
    for step in count(1):
        id, arguments = f"call_{step}", {"query": f"item {step}"}
        shared = {"run_id": f"{session}.1", "at": time.time(), "step": step}
        call = {**shared, "call_id": id, "tool": "search"}
        message = Message("assistant", "Next.", (ToolCall(id, "search", '{"query": "item"}'),))
        actions = (Action(id, "search", arguments),)
        yield r.ModelReplied(**shared, message=message, actions=actions, usage=Usage(900, 30, 1))
        yield r.ToolStarted(**call, arguments=arguments, side_effect=False)
        yield r.ToolFinished(**call, observation="word " * 100, outcome="ok")
        yield r.StepScored(**shared, confidence=0.9)


async def fill(store: JsonlStateStore, session: str, size: int) -> Iterator[r.Record]:
    records = endless_run(session)
    async with store.open(session) as writer:
        for record in islice(records, size):
            await writer.append(record)
    return records


async def seconds(work) -> float:
    began = time.process_time()
    await work
    return time.process_time() - began


async def opening(store: JsonlStateStore) -> float:
    async def open_and_replay() -> None:
        await store.aread_state("open")

    await fill(store, "open", 10_000)
    return statistics.median([await seconds(open_and_replay()) for _ in range(5)])


async def appending(store: JsonlStateStore) -> dict[str, list[float]]:
    """Median seconds in a short and in a long session, taking turns."""
    sources = [await fill(store, "short", 100), await fill(store, "long", 100_000)]
    async with store.open("short") as short, store.open("long") as long:
        pairs = list(zip((short, long), sources, strict=True))
        run = [[await seconds(w.append(next(s))) for w, s in pairs] for _ in range(SAMPLES)]
    own = [[await seconds(store.aappend(id, "n")) for id in ("short", "long")] for _ in range(100)]
    return {
        name: [statistics.median(column) for column in zip(*rows, strict=True)]
        for name, rows in {"A run's append": run, "store.append (synced)": own}.items()
    }


async def listing(path: str) -> list[float]:
    for number in range(10_000):
        await fill(JsonlStateStore(path), f"s{number}", 5)
    store = JsonlStateStore(path)
    return [await seconds(store.alist_sessions()) for _ in range(2)]


async def main(folder: str) -> bool:
    opened = await opening(JsonlStateStore(f"{folder}/a"))
    print(f"Open and replay 10,000 records: {opened:.2f} s (target: under 1)")
    ratios = []
    for name, (short, long) in (await appending(JsonlStateStore(f"{folder}/a"))).items():
        ratios.append(long / short)
        print(f"{name}: {short * 1e6:.0f} µs at 100 records, {long * 1e6:.0f} µs at 100,000")
    first, again = await listing(f"{folder}/b")
    print(f"List 10,000 sessions: {first:.2f} s, then {again:.2f} s (target: under 1)")
    return opened < 1 and first < 1 and max(ratios) < 1.2


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not asyncio.run(main(folder)))
