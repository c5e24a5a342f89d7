"""The client, against one worker that stays up."""

import asyncio
import re

import httpx
import pytest
from temporalio.client import Client

from ai_sdk import AgentError, Attachment, ConfigurationError
from ai_sdk.cluster.services import free_port
from tests.cluster import served
from tests.cluster.conftest import new_cluster, until
from tests.durable import office

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def cluster(services, tmp_path_factory):
    with new_cluster(services, tmp_path_factory.mktemp("ledger")) as cluster:
        port = free_port()
        cluster.metrics = lambda: httpx.get(f"http://127.0.0.1:{port}/metrics").text
        options = ("--metrics-port", port, "--deps", "tests.cluster.served:DEPS")
        with cluster.worker(*options, names=("clerk", "counter", "desk", "traveller")) as worker:
            yield cluster
            assert "Traceback" not in worker.log.read_text()


def active_runs(cluster, agent):
    return float(re.search(f'active_runs{{agent="{agent}"}} (.*)', cluster.metrics())[1])


def runs_in(cluster, session):
    return [it.task for it in cluster.store.read(session) if it.type == "run_started"]


async def workflow_of(cluster, agent, session):
    temporal = await Client.connect(cluster.services["TEMPORAL_ADDRESS"])
    return temporal.get_workflow_handle(f"{cluster.queue}/{agent}/{session}")


def test_a_run_has_its_scope_and_the_workers_deps(cluster):
    client = cluster.client()
    session = client.submit("call context", scope="ann")
    execution = cluster.client().result(session, scope="ann")
    assert (execution.status, execution.final_output) == ("completed", "ann violet")
    assert execution == cluster.agents["clerk"].get_execution(execution.id)
    for attempt in (
        client.result,
        client.resume,
        client.cancel,
        lambda id: list(client.follow(id)),
    ):
        with pytest.raises(AgentError, match="another scope"):
            attempt(session)
    assert 'ai_sdk_runs_total{agent="clerk",status="completed"}' in cluster.metrics()


def test_the_output_has_its_type(cluster):
    client = cluster.client("counter")
    assert client.result(client.submit('say {"count": 3}')).final_output == served.Count(count=3)


def test_a_session_goes_on_with_its_history_and_attachments(cluster):
    client, history = cluster.client(), [{"role": "user", "content": "Earlier."}]
    image = Attachment(b"\x89PNG\r\n\x1a\n", "image/png")
    session = client.submit("say One.", history=history, attachments=[image])
    client.result(session)
    client.submit("say Two.", session_id=session)
    assert client.result(session).final_output == "Two."
    first, answer, _ = (it["content"] for it in cluster.model.requests[-1]["messages"][-3:])
    assert ("Earlier." in str(first), "image_url" in str(first), answer) == (True, True, "One.")


async def test_submitting_twice_runs_once(cluster):
    async def submit(task, **options):
        return await cluster.client().asubmit(task, session_id="twice", **options)

    before = len(cluster.model.requests)
    await asyncio.gather(*(submit("call wait") for _ in range(5)))
    await asyncio.to_thread(until, lambda: cluster.holders("twice"))
    await submit("call wait")
    with pytest.raises(AgentError, match="in use by another run"):
        await submit("say Something else.")
    cluster.release("twice")
    await cluster.client().aresult("twice")
    await submit("call wait")
    assert (runs_in(cluster, "twice"), len(cluster.model.requests)) == (["call wait"], before + 2)

    for key in ("a", "b", "a"):
        await submit("say Yes.", key=key)
        await cluster.client().aresult("twice")
    assert runs_in(cluster, "twice") == ["call wait", "say Yes.", "say Yes."]


async def test_a_waiting_approval_holds_no_worker_and_temporal_holds_no_text(cluster):
    client = cluster.client("traveller")
    session = await client.asubmit(office.TASK)
    asked = []
    while (execution := await client.aresult(session)).status == "paused":
        workflow = await workflow_of(cluster, "traveller", session)
        assert (await workflow.describe()).status.name == "COMPLETED"
        assert (active_runs(cluster, "traveller"), cluster.store.is_running(session)) == (0, False)
        (pending,) = execution.pending
        asked.append(pending.arguments["what"])
        decision = {"approve": [pending.id]} if asked[1:] else {"deny": {pending.id: "pay airline"}}
        with pytest.raises(ConfigurationError, match="not pending"):
            await client.aresume(session, approve=["wrong"])
        for _ in range(2):
            await cluster.client("traveller").aresume(session, **decision)
    assert (asked, execution.final_output) == (["airline", "innkeeper"], office.ANSWER)
    assert cluster.ledger.entries(session) == ["book flight", "book hotel", "pay innkeeper"]
    history = "".join(map(str, (await workflow.fetch_history()).events))
    assert session in history
    assert not re.search("trip|hotel|innkeeper", history)


def test_following_gives_the_events_as_they_are_stored(cluster):
    client = cluster.client()
    session, events = client.submit("call wait"), []
    for event in client.follow(session):
        events.append(event)
        if event.type == "tool_started":
            assert active_runs(cluster, "clerk") == 1
            cluster.release(session)
    assert events[:-1] == cluster.store.read(session)[:-1]
    assert events[-1].execution.final_output == "Waited."
    assert list(client.follow(session)) == events


def test_following_includes_a_child_and_stops_at_a_pause(cluster):
    client = cluster.client("traveller")
    session = client.submit(office.TASK)
    ends = [it.execution for it in client.follow(session) if it.type == "run_ended"]
    assert [(it.agent_name, it.status) for it in ends] == [
        ("cashier", "paused"),
        ("traveller", "paused"),
    ]
    assert client.cancel(session).status == client.result(session).status == "cancelled"


async def test_a_cancel_stops_the_worker_and_a_resume_goes_on(cluster):
    client = cluster.client()
    session = await client.asubmit("call wait")
    await asyncio.to_thread(until, lambda: cluster.holders(session))
    with pytest.raises(AgentError, match="It goes on"):
        await client.aresult(session, timeout=0.2)
    waiting = asyncio.create_task(cluster.client().aresult(session))
    assert (await client.acancel(session)).status == (await waiting).status == "cancelled"
    assert not cluster.store.is_running(session)

    cluster.release(session)
    await client.aresume(session)
    assert (await client.aresult(session)).final_output == "Waited."
    assert (await client.acancel(session)).status == "completed"


async def test_a_failure_is_raised_and_its_words_stay_out_of_temporal(cluster):
    client = cluster.client()
    session = await client.asubmit("fail 401")
    with pytest.raises(AgentError, match="quotes a secret") as caught:
        await client.aresult(session)
    assert caught.value.execution.status == "failed"
    history = await (await workflow_of(cluster, "clerk", session)).fetch_history()
    assert "secret" not in "".join(map(str, history.events))
    await client.asubmit("say Again.", session_id=session)
    assert (await client.aresult(session)).final_output == "Again."


def test_an_outage_of_the_provider_is_ridden_out(cluster, monkeypatch):
    client = cluster.client()
    session = client.submit("fail 503")
    until(lambda: any(it.type == "ended" for it in cluster.store.read(session)))
    monkeypatch.setattr(cluster.model, "script", lambda body: "Back.")
    assert client.result(session).final_output == "Back."


def test_guardrails_screen_a_task_before_it_is_stored(cluster):
    client = cluster.client()
    blocked, redacted = client.submit("say What is forbidden."), client.submit("say 123456789")
    client.submit("say 123456789", session_id=redacted)
    assert client.result(blocked).status == "blocked"
    assert "What is" not in repr(cluster.store.read(blocked))
    assert (client.result(redacted).final_output, runs_in(cluster, redacted)) == (
        "[id]",
        ["say [id]"],
    )


def test_an_unknown_namespace_is_an_error(cluster, monkeypatch):
    monkeypatch.setenv("TEMPORAL_NAMESPACE", "typo")
    with pytest.raises(AgentError, match="typo is not found") as caught:
        cluster.client().submit("say Hello.", session_id="astray")
    assert (caught.value.retryable, cluster.store.read("astray")) == (False, [])


def test_an_unknown_session_is_an_error(cluster):
    client = cluster.client()
    for attempt in (client.result, client.resume, client.cancel):
        with pytest.raises(AgentError) as caught:
            attempt("unknown")
        assert caught.value.code == "not_found"


def test_edited_arguments_are_validated_here_and_run_there(cluster):
    client = cluster.client("desk")
    paused = client.result(client.submit("call greet"))
    id = paused.pending[0].id
    with pytest.raises(ConfigurationError, match="not valid"):
        client.resume(paused.id, approve={id: {"name": []}})
    for _ in range(2):
        client.resume(paused.id, approve={id: {"name": "Bo"}})
    assert client.result(paused.session_id).final_output.endswith("Hello, Bo.")


def test_an_external_result_passes_the_guardrails_and_reaches_a_worker(cluster):
    client = cluster.client("desk")
    session = client.submit("call locate")
    (waiting,) = client.result(session).pending
    for _ in range(2):
        client.resume(session, results={waiting.id: "At 123456789."})
    assert (waiting.kind, client.result(session).final_output) == ("result", "At [id].")


def test_a_handoff_is_followed(cluster):
    client = cluster.client("desk")
    events = list(client.follow(client.submit("call expert")))
    assert "handed_off" in [event.type for event in events]
    assert events[-1].execution.answered_by == "expert"
