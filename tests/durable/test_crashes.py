"""A real process is killed on each side of every record that it writes."""

import contextlib
import itertools
import os
import signal
from collections import Counter

import pytest

from tests.durable import office
from tests.stores.samples import Child
from tests.support.chat_server import ChatServer


@pytest.fixture
def server():
    def numbered(body):
        """The log keeps a reply's token count, which so tells the request that it answered."""
        usage = {"prompt_tokens": 1, "completion_tokens": len(server.requests)}
        return {**office.model(body), "usage": usage}

    with ChatServer(numbered) as server:
        yield server


@pytest.fixture
def ledger(tmp_path):
    return office.Ledger(tmp_path)


def see_through(agent, session):
    """What an application does after any crash: begin or resume, and approve what is asked."""
    if agent.state_store.read(session):
        execution = agent.resume(session)
    else:
        execution = agent.execute(office.TASK, session_id=session)
    while execution.status == "paused":
        execution = agent.resume(session, approve=[it.id for it in execution.pending])
    return execution


def is_killed(agent, session, boundary):
    """Work in another process, which dies at this boundary: each record has one on each side."""
    store, boundaries = agent.state_store, itertools.count()
    really_open = store.open

    def cross():
        if next(boundaries) == boundary:
            os.kill(os.getpid(), signal.SIGKILL)

    @contextlib.asynccontextmanager
    async def fatal_open(id, **how):
        async with really_open(id, **how) as writer:
            really_append = writer.append

            async def append(record):
                cross()
                await really_append(record)
                cross()

            writer.append = append
            yield writer

    def work(ready):
        ready()
        store.open = fatal_open
        see_through(agent, session)

    with Child(work) as child:
        assert child.join() in (0, -signal.SIGKILL)
    return child.status != 0


def check_replies(server, records, first_request):
    """Once a reply is in the log, its request is never sent again."""
    for record in records:
        # Of the calls that one request judges, only the first has its usage.
        if record.type == "model_replied" or (record.type == "reflected" and record.question):
            number = record.usage.output_tokens
            assert number > first_request
            assert server.requests[number - 1] not in server.requests[number:]
    assert server.refused == []


def crashes(agent, server):
    """Each crash's session and the execution that it was resumed to."""
    see_through(agent, "warm")  # what is imported on first use is then not imported in each child
    for boundary in itertools.count():
        session, first_request = f"s{boundary}", len(server.requests)
        if not is_killed(agent, session, boundary):
            assert boundary == 2 * len(agent.state_store.read(session))
            return
        before = agent.state_store.read(session)
        execution = see_through(agent, session)
        records = agent.state_store.read(session)
        assert (execution.status, execution.final_output) == ("completed", office.ANSWER)
        assert records[: len(before)] == before
        assert execution == agent.get_execution(execution.id)
        check_replies(server, records, first_request)
        yield session, execution


def test_a_run_survives_a_kill_at_every_record(durable_store, server, ledger):
    agent = office.traveller(server.url, ledger).with_state_store(durable_store).build()
    unknown = 0
    for session, execution in crashes(agent, server):
        assert ledger.entries(session) == office.TRIP
        assert [child.status for child in execution.children] == ["completed"]
        assert execution.reflections
        unknown += any("outcome is unknown" in (it.observation or "") for it in execution.traces)
    assert unknown, "some kills fell between a tool's start and its result"
    # The traveller's three writes have a verdict each, and so have two of its steps.
    kinds = Counter(it.type for it in durable_store.read("warm"))
    assert (kinds["approval_decided"], kinds["reflected"], kinds["run_started"]) == (2, 5, 2)


def test_a_plan_survives_a_kill_at_every_record(durable_store, server, ledger):
    agent = office.planner(server.url, ledger).with_state_store(durable_store).build()
    for session, execution in crashes(agent, server):
        assert ledger.entries(session) == sorted(step["task"] for step in office.PLAN)
        assert [step.status for step in execution.plan.steps] == ["completed"] * 3
        assert (len(execution.children), execution.plan.replans) == (3, 0)


def test_a_run_that_is_killed_after_every_few_records_still_ends(durable_store, server, ledger):
    builder = office.traveller(server.url, ledger).with_max_iterations(30)
    agent = builder.with_state_store(durable_store).build()
    see_through(agent, "warm")
    first_request = len(server.requests)
    kills = next(n for n in range(100) if not is_killed(agent, "s", boundary=(5, 13, 8)[n % 3]))
    assert kills > 5
    assert agent.resume("s").final_output == office.ANSWER
    assert ledger.entries("s") == office.TRIP
    check_replies(server, durable_store.read("s"), first_request)
