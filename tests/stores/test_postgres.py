"""What only a database server can do to a session."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ai_sdk import AgentError, Attachment, ConfigurationError, PostgresStateStore
from ai_sdk.cluster.services import free_port
from ai_sdk.core.bridge import wait
from ai_sdk.stores import database
from ai_sdk.stores.database import Database
from ai_sdk.testing import ScriptedModel
from tests.stores.samples import Child, awrite, started, warned, whole_run, write
from tests.support.agents import call, plain

system = pytest.mark.system


def test_a_dead_server_or_a_bad_address_is_one_sentence_without_the_password():
    store = PostgresStateStore(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    with pytest.raises(AgentError, match="Connection refused") as caught:
        store.read("s")
    assert caught.value.code == "store"
    with pytest.raises(ConfigurationError) as invalid:
        PostgresStateStore("postgresql://me:hunter2%@host/db").read("s")
    assert "hunter2" not in f"{store!r} {caught.value} {invalid.value}"


@system
def test_stores_that_start_together_make_the_tables_once(dsn):
    stores = [PostgresStateStore(dsn) for _ in range(5)]
    with ThreadPoolExecutor(5) as threads:
        assert list(threads.map(lambda store: store.read("s"), stores)) == [[]] * 5


@system
def test_tables_are_migrated_and_newer_ones_refused(dsn, monkeypatch):
    write(PostgresStateStore(dsn), "s", whole_run("s"))
    with monkeypatch.context() as later:
        addition = "ALTER TABLE ai_sdk_sessions ADD title text"
        later.setattr(database, "MIGRATIONS", (*database.MIGRATIONS, addition))
        assert PostgresStateStore(dsn).read("s") == whole_run("s")
    with psycopg.connect(dsn) as connection:
        assert connection.execute("SELECT title FROM ai_sdk_sessions").fetchall() == [(None,)]
    with pytest.raises(AgentError, match="Upgrade"):
        PostgresStateStore(dsn).read("s")


@system
def test_a_frozen_writer_loses_its_session_and_cannot_write_on_waking(dsn, tmp_path):
    store = PostgresStateStore(dsn, lease=1)

    async def doze(ready):
        async with store.open("s") as writer:
            await writer.append(started("s"))
            ready()
            while not (tmp_path / "go").exists():
                time.sleep(0.02)
            with pytest.raises(AgentError, match="taken over"):
                await writer.append(warned("s", "from the past"))

    async def take_over(child):
        async with store.open("s") as writer:
            (tmp_path / "go").touch()
            os.kill(child.pid, signal.SIGCONT)
            assert child.join() == 0
            await writer.append(warned("s", "mine"))

    with Child(lambda ready: wait(doze(ready))) as child:
        time.sleep(2)
        assert store.is_running("s"), "a live writer keeps its session past the lease"
        os.kill(child.pid, signal.SIGSTOP)
        while store.is_running("s"):
            time.sleep(0.1)
        wait(take_over(child))
    assert store.read("s") == [started("s"), warned("s", "mine")]


@system
async def test_a_writer_rides_out_a_restart_and_locks_again(dsn, postgres):
    store, other = PostgresStateStore(dsn), PostgresStateStore(f"{dsn}&application_name=other")
    async with store.open("s") as writer:
        await writer.append(started("s"))
        postgres.stop()
        restart = threading.Timer(0.5, postgres.start)
        restart.start()
        await writer.append(warned("s", "after"))
        restart.join()
        while not other.is_running("s"):
            time.sleep(0.1)
    assert other.read("s") == [started("s"), warned("s", "after")]


def paying(store, while_paying):
    def pay() -> str:
        """Pay."""
        paid.append(while_paying())
        return "Paid."

    paid, model = [], ScriptedModel(call("pay"), "Done.")
    return plain(model, pay).with_state_store(store).build(), paid


@system
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGQUIT], ids=["in order", "as in a crash"])
def test_a_run_rides_out_a_restart(dsn, postgres, how):
    def stop():
        postgres.process.send_signal(how)
        postgres.process.wait()
        restart.start()

    restart = threading.Timer(0.3, postgres.start)
    agent, paid = paying(PostgresStateStore(dsn), stop)
    execution = agent.execute("Pay.", session_id="s")
    restart.join()
    assert (execution.status, len(paid)) == ("completed", 1)
    assert agent.get_execution(execution.id) == execution


@system
@pytest.mark.parametrize(("lease", "timeout", "code"), [(1, None, "store"), (60, 1, "timeout")])
def test_a_run_ends_while_the_server_is_away_and_goes_on_later(dsn, postgres, lease, timeout, code):
    agent, paid = paying(PostgresStateStore(dsn, lease=lease), postgres.stop)
    agent.state_store.read("s")
    try:
        with pytest.raises(AgentError) as caught:
            agent.execute("Pay.", session_id="s", timeout=timeout)
    finally:
        postgres.start()
    assert (caught.value.code, caught.value.retryable) == (code, True)
    for _ in range(100):  # until the pool has connected again, and the session is let go of
        with contextlib.suppress(AgentError):
            execution = agent.resume("s")
            break
        time.sleep(0.1)
    assert (execution.status, len(paid)) == ("completed", 1)


@system
async def test_an_append_whose_reply_was_lost_is_not_made_twice(dsn, monkeypatch):
    query = Database.query
    monkeypatch.setattr(Database, "query", lambda *words: (query(*words), query(*words))[1])
    store = PostgresStateStore(dsn)
    await awrite(store, "s", whole_run("s"))
    assert store.read("s") == whole_run("s")


@system
def test_deleting_leaves_no_row(dsn):
    store = PostgresStateStore(dsn)
    write(store, "s", whole_run("s", attachments=(Attachment(b"x", "image/png"),)))
    write(store, "empty", [])
    store.delete("s")
    with psycopg.connect(dsn) as connection:
        for table in ("sessions", "records", "attachments"):
            assert connection.execute(f"SELECT * FROM ai_sdk_{table}").fetchall() == []


@pytest.fixture
def direct(postgres):
    """The address of an empty database: PgBouncer passes on no search path."""
    name = f"test_{os.urandom(4).hex()}"
    with psycopg.connect(postgres.address, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return make_conninfo(postgres.address, dbname=name)


@pytest.fixture(params=[1, 5], ids="{} connections".format)
def pooled(request, direct):
    """The same database, behind PgBouncer in transaction mode."""
    port, name = free_port(), conninfo_to_dict(direct)["dbname"]
    settings = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
    settings |= {"auth_type": "any", "pool_mode": "transaction", "default_pool_size": request.param}
    lines = ["[databases]", f"{name} = {direct}", "[pgbouncer]"]
    program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
    account = [] if os.geteuid() else ["--user", "postgres"]
    address = f"postgresql://me@127.0.0.1:{port}/{name}"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "pgbouncer.ini")
        file.write_text("\n".join([*lines, *(f"{key} = {it}" for key, it in settings.items())]))
        with subprocess.Popen([program, *account, file], stderr=subprocess.PIPE) as process:
            assert any(b"process up" in line for line in process.stderr)
            yield address
            process.terminate()


@system
async def test_behind_a_pooler_a_session_has_one_writer(direct, pooled):
    addresses = pooled, f"{pooled}?application_name=other", direct
    stores = [PostgresStateStore(address, lease=1) for address in addresses]
    for number, store in enumerate(stores):
        others = [other for other in stores if other is not store]
        async with store.open("s") as writer:
            await writer.append(warned("s", "more") if number else started("s"))
            time.sleep(1.2)
            for other in others:
                assert other.is_running("s")
                with pytest.raises(AgentError, match="in use"):
                    other.append("s", "note")
            for _ in range(10):  # psycopg prepares a statement that it has often run
                await writer.append(warned("s", "again"))
        assert not any(other.is_running("s") for other in others)
    assert [len(store.read("s")) for store in stores] == [33] * 3
    with psycopg.connect(pooled) as connection:
        assert connection.execute("SHOW idle_session_timeout").fetchone() == ("0",)
    for store in stores:
        store.close()


@system
def test_behind_a_pooler_a_dead_writer_loses_its_session_after_the_lease(pooled):
    store = PostgresStateStore(pooled, lease=1)

    async def doze(ready):
        async with store.open("s") as writer:
            await writer.append(started("s"))
            ready()
            time.sleep(60)

    with Child(lambda ready: wait(doze(ready))) as child:
        assert store.is_running("s")
        os.kill(child.pid, signal.SIGKILL)
        time.sleep(1.1)
        write(store, "s", [warned("s", "mine")])
    assert store.read("s") == [started("s"), warned("s", "mine")]
    store.close()
