"""The contract holds for our stores and the manual's, and fails for faulty ones."""

import re
from pathlib import Path

import pytest

from ai_sdk import AgentError
from ai_sdk.stores import SessionLog
from ai_sdk.testing import ScriptedModel, StateStoreContract
from tests.support.agents import plain

PAGE = (Path(__file__).parents[2] / "docs/stores.md").read_text()
exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], manual := {})
SqliteStore, SqliteLog = manual["SqliteStore"], manual["SqliteLog"]
CHECKS = [test for name, test in vars(StateStoreContract).items() if name.startswith("test_")]


class TestOurStores(StateStoreContract):
    pass


class TestTheManualsStore(StateStoreContract):
    @pytest.fixture
    def store(self, tmp_path):
        return SqliteStore(tmp_path / "sessions.db")


def store_with(path, **methods):
    store = SqliteStore(path)
    store.log = lambda id: type("Log", (SqliteLog,), methods)(id, store)
    return store


def test_snapshots_are_optional(tmp_path):
    without = {name: getattr(SessionLog, name) for name in ("save_snapshot", "load_snapshot")}
    StateStoreContract().test_an_agent_talks_pauses_and_resumes(
        store_with(tmp_path / "s", **without)
    )


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"read": lambda log, last=None: sorted(SqliteLog.read(log, last))}, "a reader sees"),
        ({"read": lambda log, last=None: SqliteLog.read(log)[:last]}, "the last 1"),
        ({"lock": lambda log: SqliteLog.lock(log) or True}, "a second lock"),
        ({"erase": lambda log: None}, "the ids"),
        ({"read_attachment": lambda log, sha256: None}, "the attachment"),
    ],
)
def test_the_contract_names_a_fault(tmp_path, fault, complaint):
    with pytest.raises(AssertionError, match=complaint):
        for number, check in enumerate(CHECKS):
            check(StateStoreContract(), store_with(tmp_path / str(number), **fault))


def test_any_failure_of_a_store_is_an_agent_error(tmp_path):
    store = store_with(tmp_path / "s", append=lambda *_: 1 / 0)
    with pytest.raises(AgentError, match="SqliteStore.*ZeroDivisionError") as caught:
        plain(ScriptedModel("Hi.")).with_state_store(store).build().execute("Hi.", session_id="s")
    assert (caught.value.code, store.is_running("s")) == ("store", False)
