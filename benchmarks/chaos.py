"""Runs on real workers while processes die: `python -m benchmarks.chaos`. Exits 1 on any harm.

The runs go in waves, and each wave meets one fault. The model holds back its last reply until
the fault has struck, so that every run of the wave is under way when it does.
"""

import argparse
import asyncio
import logging
import os
import random
import re
import signal
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ai_sdk import AgentBuilder, AgentError, Decision, LLMManager, MemoryManager, PostgresStateStore
from ai_sdk.cluster import ClusterClient
from benchmarks.cluster import start_worker, started_services
from tests.support.chat_server import ChatServer, call, calls

PARTS = 3  # payments in a run
SILENCE = 5  # seconds: the heartbeat and the lease


def payer():
    """Pays an invoice in parts. The second part of each third invoice needs approval."""

    def pay(invoice: int, part: int) -> str:
        """Pay one part of an invoice."""
        time.sleep(0.05)
        with open(os.environ["LEDGER"], "a") as ledger:
            ledger.write(f"{invoice} {part} {os.getpid()}\n")
        time.sleep(0.1)
        return "Paid."

    def policy(request):
        is_asked = request.arguments["invoice"] % 3 == 0 and request.arguments["part"] == 2
        return Decision.ask("Pay?") if is_asked else Decision.allow()

    def embed(texts):
        return [[1.0, zlib.crc32(text.encode()) / 2**34] for text in texts]

    return (
        AgentBuilder("payer")
        .with_llm_manager(LLMManager(base_url=os.environ["MODEL_URL"]))
        .with_model("mock")
        .with_tools(pay)
        .with_policy(policy)
        .with_state_store(PostgresStateStore(os.environ["DATABASE_URL"], lease=SILENCE))
        .with_memory_manager(MemoryManager("payer", url=os.environ["CHROMA_URL"], embedder=embed))
        .build()
    )


class Model:
    """Asks for each part once, whatever became of it: any second payment is the SDK's."""

    def __init__(self):
        self.may_answer = False

    async def __call__(self, body):
        messages = body["messages"]
        task = max(n for n, it in enumerate(messages) if it["role"] == "user")
        invoice = int(re.findall(r"Settle invoice (\d+)", messages[task]["content"])[-1])
        part = sum(it["role"] == "tool" for it in messages[task:]) + 1
        await asyncio.sleep(random.Random(f"{invoice} {part}").uniform(0, 0.3))
        if part <= PARTS:
            return calls(call("pay", {"invoice": invoice, "part": part}))
        await until(lambda: self.may_answer)
        return f"Invoice {invoice} is settled."


async def until(condition):
    while not (result := condition()):  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    return result


async def patiently(action, *arguments, **options):
    """As an application would: repeat a call whose error says that it may succeed later."""
    while True:
        try:
            return await action(*arguments, **options)
        except AgentError as error:
            if not error.retryable:
                raise
            await asyncio.sleep(0.2)


class Chaos:
    def __init__(self, services, model, workers):
        self.postgres, self.temporal, self.chroma = services
        self.model, self.agent = model, payer()
        self.store = self.agent.state_store
        self.client = ClusterClient(self.agent, heartbeat=SILENCE)
        self.ledger = Path(os.environ["LEDGER"])
        self.ledger.touch()
        self.workers = workers
        self.executions, self.logs_at_the_fault = {}, {}

    def payments(self):
        """The invoice, the part and the process of each."""
        return [tuple(map(int, it.split())) for it in self.ledger.read_text().splitlines()]

    async def hire(self):
        self.workers.append(await asyncio.to_thread(start_worker, "benchmarks.chaos:payer"))

    async def settle(self, invoice):
        client, session = self.client, str(invoice)
        for _ in range(2):
            await patiently(client.asubmit, f"Settle invoice {invoice}.", session_id=session)
        while (execution := await patiently(client.aresult, session)).pending:
            await patiently(client.aresume, session, approve=[execution.pending[0].id])
        self.executions[invoice] = execution

    async def wave(self, invoices, fault):
        self.model.may_answer = False
        settling = asyncio.gather(*map(self.settle, invoices))
        invoice, _, pid = await until(
            lambda: next((it for it in self.payments() if it[0] in invoices and it[0] % 3), None)
        )
        await fault(next(it for it in self.workers if it.pid == pid), invoice)
        self.model.may_answer = True
        await settling

    async def note_logs(self):
        for session in await patiently(self.store.alist_sessions):
            if int(session.id) not in self.executions:
                self.logs_at_the_fault[session.id] = await patiently(self.store.aread, session.id)

    async def kill_a_worker(self, worker, invoice):
        worker.kill()
        await self.note_logs()
        await self.hire()

    async def freeze_a_worker(self, worker, invoice):
        """It wakes once another worker has one of its runs, and while that run is under way."""
        worker.send_signal(signal.SIGSTOP)
        await self.note_logs()
        before = _attempts(self.logs_at_the_fault[str(invoice)])
        while _attempts(await patiently(self.store.aread, str(invoice))) == before:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        worker.send_signal(signal.SIGCONT)

    async def restart_postgresql(self, worker, invoice):
        await self.restart(self.postgres)

    async def restart_temporal(self, worker, invoice):
        await self.restart(self.temporal)

    async def restart(self, service):
        await asyncio.to_thread(service.stop)
        await asyncio.sleep(1)
        await asyncio.to_thread(service.start)
        await self.note_logs()

    async def restart_chroma(self, worker, invoice):
        """The runs end while it is away."""
        await asyncio.to_thread(self.chroma.stop)
        self.model.may_answer = True
        await until(lambda: invoice in self.executions)
        await asyncio.to_thread(self.chroma.start)

    def harms(self, invoices) -> Iterator[str]:
        paid = Counter((invoice, part) for invoice, part, _ in self.payments())
        remembered = {it.id for it in self.agent.memory.query()}
        yield from (f"Paid twice: {it}" for it, times in paid.items() if times > 1)
        for invoice in invoices:
            execution, log = self.executions[invoice], self.store.read(str(invoice))
            if execution.final_output != f"Invoice {invoice} is settled.":
                yield f"Lost: {invoice} ended {execution.status}: {execution.error}"
            if _is_forked(log, self.logs_at_the_fault.get(str(invoice), [])):
                yield f"Forked: {invoice} has {[it.type for it in log]}"
            for part, trace in enumerate(execution.traces[:PARTS], 1):
                is_paid = trace.observation == "Paid." and paid[invoice, part]
                if not (is_paid or "outcome is unknown" in trace.observation):
                    yield f"Misreported: {invoice}, part {part}: {trace.observation}"
            if execution.id not in remembered and "not remembered" not in str(execution.warnings):
                yield f"Forgotten without a warning: {invoice}"

    def tally(self):
        executions = self.executions.values()
        observations = [str(it.observation) for run in executions for it in run.traces]
        planned = {id: 1 + (id % 3 == 0) for id in self.executions}  # an approval takes a second
        return {
            "runs completed": sum(it.status == "completed" for it in executions),
            "runs taken up again after a fault": sum(
                _attempts(self.store.read(str(id))) > number for id, number in planned.items()
            ),
            "payments made": len(self.payments()),
            "calls reported as unknown": sum("outcome is unknown" in it for it in observations),
            "runs that warned of memory": sum(bool(it.warnings) for it in executions),
        }


def _attempts(log):
    return sum(it.type == "run_resumed" for it in log)


def _is_forked(log, earlier):
    """Two writers would record a step or a result twice, or write past the end."""

    def steps(type):
        return [it.step for it in log if it.type == type]

    ends = [n for n, it in enumerate(log, 1) if it.type == "ended" and it.status == "completed"]
    return not (
        log[: len(earlier)] == earlier
        and len({it.run_id for it in log}) == 1
        and steps("model_replied") == list(range(1, PARTS + 2))
        and steps("tool_finished") == list(range(1, PARTS + 1))
        and len(set(steps("tool_started"))) == len(steps("tool_started"))
        and ends == [len(log)]
    )


async def wreak(chaos, runs, workers, rounds):
    faults = [
        chaos.kill_a_worker,
        chaos.freeze_a_worker,
        chaos.restart_postgresql,
        chaos.restart_chroma,
        chaos.restart_temporal,
    ] * rounds
    await asyncio.gather(*(chaos.hire() for _ in range(workers)))
    for number, fault in enumerate(faults):
        began = time.monotonic()
        invoices = range(runs * number // len(faults), runs * (number + 1) // len(faults))
        await asyncio.wait_for(chaos.wave(invoices, fault), 300)
        print(
            f"{fault.__name__}: {len(invoices)} runs, {time.monotonic() - began:.0f} s", flush=True
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault strikes")
    options, model = parser.parse_args(), Model()
    if options.runs < 10 * options.rounds or options.workers < 2:
        parser.error("It takes at least 2 workers, and 10 runs for each round.")
    logging.getLogger("psycopg.pool").setLevel(logging.ERROR)  # it notes each lost connection
    with started_services() as (folder, services, workers), ChatServer(model) as server:
        os.environ.update(MODEL_URL=server.url, LEDGER=f"{folder}/ledger")
        chaos = Chaos(services, model, workers)
        asyncio.run(wreak(chaos, options.runs, options.workers, options.rounds))
        harms = [*chaos.harms(range(options.runs)), *server.refused]
        for name, number in {**chaos.tally(), "harms": len(harms)}.items():
            print(f"{name}: {number}")
    sys.exit("\n".join(harms) or None)


if __name__ == "__main__":
    main()
