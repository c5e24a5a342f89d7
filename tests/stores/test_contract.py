"""What every store does alike."""

import asyncio
import itertools
import math
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ai_sdk import AgentError, Attachment, ConfigurationError, Message, Usage
from ai_sdk.core import records as r
from ai_sdk.core.bridge import wait
from ai_sdk.core.messages import Action
from tests.stores.samples import Child, awrite, started, warned, whole_run, write

AWKWARD = "nul\x00 lone\ud800 \udfff lines\u2028\u2029\x85\r\n \\u0000 '); -- %s 😀 \ufeff"


def test_a_session_continues_where_it_stopped(store):
    first, second = whole_run("s"), whole_run("s", "2", at=200)
    write(store, "s", first)

    async def go_on():
        async with store.open("s") as writer:
            assert writer.records == first
            for record in second:
                await writer.append(record)
            assert writer.records == first
            assert await store.aread("s") == first + second

    wait(go_on())
    assert store.read("s") == first + second


def test_a_session_exists_from_its_first_record(store):
    write(store, "s", [])
    assert (store.read("s"), store.list_sessions(), store.delete("s")) == ([], [], 0)


def test_any_text_and_any_number_survives(store):
    nested = []
    for _ in range(300):
        nested = [nested]
    arguments = {AWKWARD: [AWKWARD, 10**60, -math.inf, 0.1, -0.0, True, None], "deep": nested}
    action = Action(AWKWARD, "t", {**arguments, "nan": math.nan})
    message = Message("assistant", AWKWARD, provider_fields={"signature": AWKWARD})
    first = started("s", task=AWKWARD, scope=AWKWARD)
    reply = r.ModelReplied(run_id="s.1", step=1, message=message, actions=(action,))
    write(store, "s", [first, reply])

    read_first, read_reply = store.read("s")
    assert (read_first, read_reply.message) == (first, message)
    assert math.isnan(read_reply.actions[0].arguments.pop("nan"))
    assert read_reply.actions[0] == Action(AWKWARD, "t", arguments)
    assert [it.scope for it in store.list_sessions(AWKWARD)] == [AWKWARD]


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
_numbers = itertools.count()


@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(name=st.text(), data=JSON)
def test_application_data_comes_back_as_it_was(store, name, data):
    session = f"s{next(_numbers)}"
    store.append(session, name, data)
    [record] = store.read(session)
    assert repr((record.name, record.data)) == repr((name, data))


def test_data_that_is_not_json_is_refused(store):
    with pytest.raises(ConfigurationError, match="must be JSON.*set"):
        store.append("s", "tags", {"a"})
    assert store.list_sessions() == []


def test_attachments_survive(store):
    image = Attachment(bytes(range(256)) * 9, "image/png", "a.png")
    compacted = r.Compacted(run_id="s.1", messages=(Message("user", attachments=(image,)),))
    records = [started("s", attachments=(image, image)), compacted]
    write(store, "s", records)
    assert store.read("s") == records


def test_a_record_that_would_damage_the_log_is_refused(store):
    async def misuse():
        async with store.open("s") as writer:
            with pytest.raises(AgentError, match="belongs to no run"):
                await writer.append(warned("s", "too early"))
            await writer.append(started("s"))

    wait(misuse())
    assert store.read("s") == [started("s")]


@pytest.mark.parametrize("id", ["", "..", "a/b", "a\\b", ".lock", "a\x00", "x" * 201, 7])
def test_an_id_is_one_path_segment(store, id):
    for use in (store.read, store.delete, store.is_running, lambda id: store.append(id, "n")):
        with pytest.raises(ConfigurationError, match="not a session id"):
            use(id)


def test_unusual_ids_are_kept_apart(store):
    ids = ["a b", "a%20b", "用户:7", "o'neil; --", "x" * 200, "a.b"]
    for id in ids:
        store.append(id, id)
    assert [store.read(id)[0].name for id in ids] == ids
    assert sorted(it.id for it in store.list_sessions()) == sorted(ids)


def test_listing_gives_top_level_runs_with_the_latest_session_first(store):
    child = started("old", "c", parent_id="old.2", at=151.0)
    unfinished = started("old", "2", task="x" * 999, at=150.0)
    write(store, "new", whole_run("new", at=200, scope="ann"))
    write(store, "old", [*whole_run("old"), unfinished, child])

    new, old = store.list_sessions()
    assert (new.id, new.scope, new.records, new.updated_at.timestamp()) == ("new", "ann", 3, 202)
    [run] = new.runs
    assert (run.id, run.agent_name, run.task, run.steps) == ("new.1", "clerk", "Count.", 1)
    assert (run.status, run.confidence, run.duration) == ("completed", 0.9, 2)
    assert (run.usage, run.started_at.timestamp()) == (Usage(7, 2, 1), 200)
    assert [(it.status, len(it.task)) for it in old.runs] == [("completed", 6), (None, 200)]

    store.append("old", "note")
    assert [(it.id, it.records) for it in store.list_sessions()] == [("old", 6), ("new", 3)]


def test_no_scope_is_a_scope_of_its_own(store):
    for id, scope in {"a1": "ann", "a2": "ann", "b": "bob", "n": None, "null": "null"}.items():
        write(store, id, whole_run(id, scope=scope))
    assert [it.id for it in store.list_sessions(None)] == ["n"]
    assert (store.delete(scope="ann"), store.delete(scope=None), store.delete("b")) == (2, 1, 1)
    assert [it.id for it in store.list_sessions()] == ["null"]
    assert store.read("b") == []
    with pytest.raises(ConfigurationError):
        store.delete()


async def test_a_held_session_refuses_writers_and_deletion(store):
    await awrite(store, "idle", whole_run("idle"))
    async with store.open("s") as writer:
        await writer.append(started("s"))
        assert await store.ais_running("s")
        for attempt in (awrite(store, "s", []), store.adelete("s"), store.adelete(scope=None)):
            with pytest.raises(AgentError) as caught:
                await attempt
            assert (caught.value.code, caught.value.retryable) == ("session_busy", True)
        await writer.append(warned("s", "still mine"))
        assert [(it.id, it.records) for it in await store.alist_sessions()] == [("s", 2)]
    assert not await store.ais_running("s")


async def test_the_application_appends_beside_its_run_from_any_thread(store):
    async with store.open("s") as writer:
        await writer.append(started("s"))
        store.append("s", "from the loop", -1)
        with ThreadPoolExecutor(4) as threads:
            appends = [threads.submit(store.append, "s", "n", n) for n in range(20)]
            for number in range(20):
                await writer.append(warned("s", str(number)))
        assert not any(it.exception() for it in appends)
    records = store.read("s")
    assert sorted(it.data for it in records if it.type == "application") == list(range(-1, 20))
    assert [it.message for it in records if it.type == "warned"] == list(map(str, range(20)))
    assert store.list_sessions()[0].records == 42


def test_the_application_never_finds_itself_in_the_way(store):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda number: store.append("s", "n", number), range(40)))
    assert sorted(it.data for it in store.read("s")) == list(range(40))
    assert store.list_sessions()[0].records == 40


@pytest.mark.parametrize("turns", range(1, 12, 2))
async def test_a_cancel_leaves_whole_records_and_no_lock(store, turns):
    records = whole_run("s") + whole_run("s", "2")
    task = asyncio.create_task(awrite(store, "s", records))
    for _ in range(turns):
        await asyncio.sleep(0.0005)
    task.cancel()
    await asyncio.wait([task])
    await awrite(store, "s", records[len(store.read("s")) :])
    assert store.read("s") == records


def test_another_process_holds_a_session_until_it_dies(durable_store):
    async def hold(ready):
        async with durable_store.open("s") as writer:
            await writer.append(started("s"))
            ready()
            await asyncio.sleep(60)

    with Child(lambda ready: wait(hold(ready))):
        assert durable_store.is_running("s")
        assert durable_store.read("s") == [started("s")]
        for attempt in (lambda: durable_store.append("s", "n"), lambda: durable_store.delete("s")):
            with pytest.raises(AgentError) as caught:
                attempt()
            assert caught.value.code == "session_busy"
    write(durable_store, "s", [warned("s", "mine now")])
    assert not durable_store.is_running("s")


async def test_a_forked_child_neither_shares_nor_keeps_the_lock(durable_store):
    def try_and_linger(ready):
        with pytest.raises(AgentError, match="in use"):
            durable_store.append("s", "n")
        ready()
        time.sleep(60)

    holding = durable_store.open("s")
    await (await holding.__aenter__()).append(started("s"))
    with Child(try_and_linger) as child:
        await holding.__aexit__(None, None, None)
        await awrite(durable_store, "s", [warned("s", "free")])
        os.kill(child.pid, signal.SIGKILL)
        assert child.join() == -signal.SIGKILL


def test_processes_that_contend_never_interleave(durable_store):
    def contend(ready):
        ready()
        for _ in range(15):
            while True:
                try:
                    wait(count_up())
                    break
                except AgentError as error:
                    assert error.code == "session_busy"

    async def count_up():
        async with durable_store.open("s") as writer:
            await writer.append(r.ApplicationRecord(name="n", data=len(writer.records)))

    with Child(contend) as one, Child(contend) as two, Child(contend) as three:
        assert [one.join(), two.join(), three.join()] == [0, 0, 0]
    assert [it.data for it in durable_store.read("s")] == list(range(45))
