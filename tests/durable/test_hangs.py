"""Nothing waits for ever: not for a dropped stream, a store that is stuck, or a handler."""

import asyncio
import gc
import threading
import time
from itertools import product

import pytest

from ai_sdk import AgentError, CancelToken, InMemoryStateStore, JsonlStateStore, LLMManager
from ai_sdk.core.bridge import in_thread, wait
from ai_sdk.stores import StateStore
from ai_sdk.stores.locks import LOCKS
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain

pytestmark = [pytest.mark.timeout(30), pytest.mark.filterwarnings("error")]


@pytest.fixture
def store(tmp_path):
    gc.disable()
    yield JsonlStateStore(tmp_path)
    gc.enable()


def clerk(store, *turns):
    return plain(ScriptedModel(*turns)).with_state_store(store).build()


def ending_of(store):
    while store.is_running("s"):
        time.sleep(0.01)
    return store.list_sessions()[0].runs[0].status


async def collect():
    gc.collect()


def collect_under_a_lock():
    with LOCKS._mutex:
        gc.collect()


@pytest.mark.parametrize(
    "collector",
    [lambda: wait(collect()), lambda: wait(in_thread(gc.collect)), collect_under_a_lock],
    ids=["on the loop", "in a tool's thread", "under a lock"],
)
def test_a_collected_stream_is_cancelled(store, collector, caplog):
    agent = clerk(store, "Hello.")
    cycle = [agent.stream("Hello?", session_id="s")]
    cycle.append(cycle)
    next(cycle[0])
    del cycle
    collector()
    assert ending_of(store) == "cancelled"
    assert agent.resume("s").final_output == "Hello."
    assert not caplog.records


async def test_a_collected_async_stream_is_cancelled(store, caplog):
    cycle = [clerk(store).astream("Hello?", session_id="s")]
    cycle.append(cycle)
    await anext(cycle[0])
    del cycle
    await in_thread(gc.collect)
    assert await in_thread(ending_of, store) == "cancelled"
    gc.collect()
    assert not caplog.records


def test_a_stream_that_an_async_tool_lets_go_of_is_cancelled(store):
    streams = [clerk(store).stream("Hello?", session_id="s")]
    next(streams[0])

    async def tidy() -> str:
        """Tidy up."""
        streams.clear()
        return "Done."

    assert plain(ScriptedModel(call("tidy"), "Done."), tidy).build().execute("Tidy.").final_output
    assert ending_of(store) == "cancelled"


def test_a_consumer_and_a_handler_run_another_agent_on_the_only_slot(store):
    manager, answers = LLMManager(max_concurrency=1), []
    model = ScriptedModel(*["One two."] * 9)
    agent = plain(model).with_llm_manager(manager).with_state_store(store).build()

    def ask(event):
        if event.type == "text_delta":
            answers.append(agent.execute("Inner.").final_output)

    for event in agent.stream("Outer.", on_event=ask):
        ask(event)
    assert (event.execution.status, answers) == ("completed", ["One two."] * 4)


class Freezing(StateStore):
    """Stands still from the first use of a method, or of a type of record, until it is thawed."""

    def __init__(self, at):
        self.inner, self.at = InMemoryStateStore(), at
        self.frozen, self.thawed = threading.Event(), threading.Event()

    def session_ids(self):
        return self.inner.session_ids()

    def log(self, session_id):
        log = self.inner.log(session_id)
        for name in ("lock", "append", "unlock"):
            setattr(log, name, self.freezing(name, getattr(log, name)))
        return log

    def freezing(self, name, method):
        def call(*arguments):
            if self.at == name or f'"type":"{self.at}"' in str(arguments):
                self.frozen.set()
                self.thawed.wait()
            return method(*arguments)

        return call


@pytest.fixture
def little_patience(monkeypatch):
    monkeypatch.setattr("ai_sdk.stores.writer._PATIENCE", 0.1)
    monkeypatch.setattr("ai_sdk.runtime.interrupts._OVERTIME", 0.1)


@pytest.mark.parametrize(
    ("by", "at"),
    [
        *product(["token", "task"], ["lock", "model_replied", "ended", "unlock"]),
        ("timeout", "lock"),
    ],
)
async def test_a_store_that_is_stuck_does_not_hold_the_caller(at, by, little_patience):
    store, token = Freezing(at), CancelToken()
    agent = clerk(store, "Hello.", "Hello.")
    timeout = 0.4 if by == "timeout" else None
    run = asyncio.create_task(agent.aexecute("Hi.", session_id="s", timeout=timeout, cancel=token))
    await in_thread(store.frozen.wait)
    {"timeout": int, "token": token.cancel, "task": run.cancel}[by]()
    await asyncio.wait([run])

    if by == "task":
        assert run.cancelled()
    elif at == "unlock":
        assert run.result().status == "completed"
    else:
        assert run.exception().code == ("timeout" if by == "timeout" else "store")
    store.thawed.set()
    while await store.ais_running("s"):
        await asyncio.sleep(0.01)
    again = agent.aexecute("Hi.", session_id="s") if at == "lock" else agent.aresume("s")
    assert (await again).final_output == "Hello."


async def test_a_handler_that_hangs_at_the_end_does_not_outlast_the_timeout(little_patience):
    async def handler(event):
        if event.type == "run_ended":
            await asyncio.Event().wait()

    agent = plain(ScriptedModel("Hello.")).build()
    assert (await agent.aexecute("Hi.", on_event=handler, timeout=0.3)).status == "completed"


def test_a_handlers_own_timeout_is_still_its_failure():
    def handler(event):
        if event.type == "run_ended":
            raise TimeoutError

    with pytest.raises(AgentError, match="handler failed on run_ended"):
        plain(ScriptedModel("Hello.")).build().execute("Hi.", on_event=handler, timeout=9)


def test_a_blocking_handler_that_outlasts_a_cancel_still_hears_of_the_end(little_patience):
    token, heard = CancelToken(), []

    def handler(event):
        heard.append(event.type)
        if event.type == "model_started":
            token.cancel()
            time.sleep(0.3)

    execution = plain(ScriptedModel()).build().execute("Hi.", on_event=handler, cancel=token)
    assert (execution.status, heard[-1]) == ("cancelled", "run_ended")
