"""The viewer and `ai-sdk runs` on PostgreSQL."""

import json

import httpx
import pytest

from ai_sdk import PostgresStateStore
from tests.stores.samples import started, whole_run, write
from tests.support.command import ai_sdk, in_terminal  # noqa: F401

pytestmark = pytest.mark.system


@pytest.fixture
def store(dsn):
    store = PostgresStateStore(dsn)
    write(store, "done", whole_run("done", task="Count the sheep."))
    write(store, "crashed", [started("crashed")])
    yield store
    store.close()


async def test_runs_are_listed_and_shown(ai_sdk, dsn, store):  # noqa: F811
    async with store.open("live") as writer:
        await writer.append(started("live"))
        rows = json.loads(ai_sdk("runs", "list", "--state", dsn, "--json").out)
    statuses = {it["session_id"]: it["status"] for it in rows}
    assert statuses == {"done": "completed", "crashed": "unfinished", "live": "running"}
    assert "Count the sheep." in ai_sdk("runs", "show", "done", "--state", dsn).out


def test_the_viewer_shows_them(dsn, store, tmp_path):
    with in_terminal(tmp_path, "ui", "--state", dsn, "--port", "0") as viewer:
        viewer.expect(r"Open (\S+) ")
        url = viewer.match[1]
        assert "Count the sheep." in httpx.get(url).text
        assert "Three." in httpx.get(f"{url}/runs/done.1").text
