"""What PostgreSQL and a worker add to a run and a step: `python -m benchmarks.cluster`.

The model answers at once over loopback HTTP, and each step has one tool with a side effect.
"""

import asyncio
import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ai_sdk import AgentBuilder, JsonlStateStore, LLMManager, PostgresStateStore
from ai_sdk.cluster import ClusterClient
from ai_sdk.cluster.services import Chroma, Postgres, Temporal
from tests.support.chat_server import ChatServer, call, calls

STEPS = 10
SAMPLES = 20
CROWD = 100


@contextlib.contextmanager
def started_services():
    """A folder, the servers, whose addresses are in the environment, and a list for workers."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, contextlib.ExitStack() as running:
        os.chmod(folder, 0o711)  # under root, PostgreSQL runs as another account
        services = [running.enter_context(it(Path(folder))) for it in (Postgres, Temporal, Chroma)]
        names = ("DATABASE_URL", "TEMPORAL_ADDRESS", "CHROMA_URL")
        os.environ.update(zip(names, (it.address for it in services), strict=True))
        workers = []
        try:
            yield folder, services, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def start_worker(reference):
    with tempfile.NamedTemporaryFile() as log:
        command = [Path(sys.executable).with_name("ai-sdk"), "worker", reference]
        worker = subprocess.Popen(command, stdout=log, stderr=log)
        while "Serving" not in (said := Path(log.name).read_text()):
            if worker.poll() is not None:
                sys.exit(said)
            time.sleep(0.05)
    return worker


async def tick(number: int) -> str:
    """Count."""
    return f"Counted {number}."


def model(body):
    messages = body["messages"]
    done, wanted = sum(it["role"] == "tool" for it in messages), int(messages[0]["content"])
    return calls(call("tick", {"number": done})) if done < wanted else "Done."


def builder():
    base = AgentBuilder("counter").with_llm_manager(LLMManager(base_url=os.environ["MODEL_URL"]))
    return base.with_model("mock").with_tools(tick).with_max_iterations(STEPS + 1)


def on_postgres():
    return builder().with_state_store(PostgresStateStore(os.environ["DATABASE_URL"])).build()


async def milliseconds(execute, steps):
    began = time.perf_counter()
    execution = (await execute(str(steps))).raise_for_status()
    assert len(execution.traces) == steps + 1
    return (time.perf_counter() - began) * 1000


def cpu_seconds(pid):
    """Of a process and its children, living or not. Linux only."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_seconds, children))


async def measure(folder, processes):
    client = ClusterClient(on_postgres())

    async def on_a_worker(task):
        return await client.aresult(await client.asubmit(task))

    ways = {
        "In process, no store": builder().build().aexecute,
        "In process, JSONL": builder().with_state_store(JsonlStateStore(folder)).build().aexecute,
        "In process, PostgreSQL": on_postgres().aexecute,
        "On a worker": on_a_worker,
    }
    times = {(name, steps): [] for name in ways for steps in (0, STEPS)}
    for _ in range(SAMPLES):  # taking turns, so that other load falls on all alike
        for (name, steps), samples in times.items():
            samples.append(await milliseconds(ways[name], steps))
    print("Median ms for a run of one reply, and for each further step:")
    for name in ways:
        short, long = (statistics.median(times[name, steps]) for steps in (0, STEPS))
        print(f"  {name}: {short:.1f}, {(long - short) / STEPS:.2f}")

    used = {name: [] for name in processes}
    for steps in (0, STEPS):
        before = {name: cpu_seconds(it.pid) for name, it in processes.items()}
        await asyncio.gather(*(milliseconds(on_a_worker, steps) for _ in range(CROWD)))
        for name, process in processes.items():
            used[name].append((cpu_seconds(process.pid) - before[name]) * 1000 / CROWD)
    print(f"CPU ms for the same, with {CROWD} runs at once:")
    for name, (short, long) in used.items():
        print(f"  {name}: {short:.1f}, {(long - short) / STEPS:.2f}")


if __name__ == "__main__":
    with started_services() as (folder, services, workers), ChatServer(model) as server:
        os.environ["MODEL_URL"] = server.url
        workers.append(start_worker("benchmarks.cluster:on_postgres"))
        servers = {it.name: it.process for it in services[:2]}
        asyncio.run(measure(f"{folder}/state", {"Worker": workers[0], **servers}))
