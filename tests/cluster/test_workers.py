"""Workers that come, drain, die and learn from each other."""

import asyncio
import signal

import pytest

from ai_sdk import AgentError
from tests.cluster.conftest import new_cluster, until

pytestmark = pytest.mark.system


@pytest.fixture
def cluster(services, tmp_path):
    with new_cluster(services, tmp_path) as cluster:
        yield cluster


def test_without_a_worker_a_run_waits_and_can_be_cancelled(cluster):
    client = cluster.client()
    cancelled, kept = client.submit("say Never."), client.submit("say Later.")
    assert client.cancel(cancelled).status == client.result(cancelled).status == "cancelled"
    with cluster.worker():
        assert client.result(kept).final_output == "Later."
        asyncio.run(client._workflows.wake(cancelled))  # as if a worker had it before the cancel
        asyncio.run(client._workflows.closed(cancelled))
    assert len(cluster.model.requests) == 1


def test_a_run_that_never_reached_temporal_is_queued_by_submitting_again(cluster, monkeypatch):
    async def unreachable(session):
        raise AgentError("Temporal failed.")

    monkeypatch.setattr("ai_sdk.cluster.client.BUSY_SECONDS", 0.1)
    client, unlucky = cluster.client(), cluster.client()
    unlucky._workflows.wake = unreachable
    with pytest.raises(AgentError):
        unlucky.submit("say Once.", session_id=cluster.queue)
    with pytest.raises(AgentError, match="not queued"):
        client.result(cluster.queue)
    with cluster.worker():
        assert (
            client.result(client.submit("say Once.", session_id=cluster.queue)).status
            == "completed"
        )
    assert len(cluster.model.requests) == 1


def test_on_sigterm_a_worker_finishes_its_runs_and_takes_no_more(cluster):
    client = cluster.client()
    with cluster.worker("--drain", 120) as worker:
        held = client.submit("call wait")
        until(lambda: cluster.holders(held))
        worker.terminate()
        until(lambda: "Draining" in worker.log.read_text())
        later = client.submit("say Later.")
        cluster.release(held)
        assert worker.wait() == 0
    assert client.result(held).final_output == "Waited."
    assert [it.type for it in cluster.store.read(later)] == ["run_started"]


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_a_run_goes_to_another_worker(cluster, blow):
    client = cluster.client()
    with cluster.worker("--drain", 0) as first:
        session = client.submit("call wait")
        until(lambda: cluster.holders(session))
        first.send_signal(blow)
        with cluster.worker() as second:
            until(lambda: second.pid in cluster.holders(session))
            cluster.release(session)
            assert client.result(session).final_output == "Waited."
            records = cluster.store.read(session)
            first.send_signal(signal.SIGCONT)
            first.terminate()
            assert first.wait() == (-blow if blow == signal.SIGKILL else 0)
    assert cluster.store.read(session) == records
    assert len(cluster.model.requests) == 2


async def test_what_one_worker_learns_the_next_recalls_and_no_feedback_is_lost(cluster):
    client, agent = cluster.client("learner"), cluster.agents["learner"]

    async def run():
        return await client.aresult(await client.asubmit("say Greetings to all of you"))

    with cluster.worker(names=["learner"]):
        first = await run()
    with cluster.worker(names=["learner"]), cluster.worker(names=["learner"]):
        second = await run()
        later = await asyncio.gather(*(run() for _ in range(8)))
    assert [it.id for it in second.recalled] == [first.id]
    await asyncio.gather(*(agent.afeedback(it, True, f"On {it.id}") for it in later))
    episodes = {it.id: it for it in await agent.memory.aquery()}
    assert [episodes[it.id].feedback.note for it in later] == [f"On {it.id}" for it in later]
    for execution in later:
        assert all(execution.id in episodes[it.id].uses for it in execution.recalled)


def test_a_write_is_judged_on_the_worker(cluster):
    client = cluster.client("refunder")
    with cluster.worker(names=["refunder"]) as worker:
        right, wrong = (client.submit(f"refund {name}") for name in ("Ann", "Mallory"))
        client.result(right)
        held = client.result(wrong).traces[0]
    assert cluster.ledger.entries(right) == [f"Ann {worker.pid}"]
    assert cluster.ledger.entries(wrong) == [] and "Mallory is not owed." in held.observation


def test_a_program_pauses_on_one_worker_and_ends_on_another(cluster):
    client = cluster.client("refunder")
    with cluster.worker(names=["refunder"]) as first:
        session = client.submit("run_code len([refund(to=it) for it in ('Ann', 'Bo', 'Cy')])")
        (waiting,) = client.result(session).pending
    assert (waiting.tool, waiting.arguments) == ("refund", {"to": "Bo"})
    with cluster.worker(names=["refunder"]) as second:
        client.resume(session, approve=[waiting.id])
        *events, end = client.follow(session)
    entries = [f"Ann {first.pid}", f"Bo {second.pid}", f"Cy {second.pid}"]
    assert cluster.ledger.entries(session) == entries
    assert end.execution.traces[0].observation.startswith("3")
    assert sum(it.type == "tool_started" and it.tool == "refund" for it in events) == 3
