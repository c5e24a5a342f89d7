"""The files, and what can happen to them."""

import json
import os
import re
import resource
import shutil
import signal
import stat
import threading
import time

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    Attachment,
    ConfigurationError,
    JsonlStateStore,
    PostgresStateStore,
    Tool,
)
from ai_sdk.core import records as r
from ai_sdk.core.bridge import wait
from ai_sdk.testing import ScriptedModel
from tests.stores.samples import Child, awrite, started, warned, whole_run, write

RUN = whole_run("s", scope="ann")


@pytest.fixture
def store(tmp_path):
    return JsonlStateStore(tmp_path / "state")


@pytest.fixture
def log(store):
    write(store, "s", RUN)
    return store.path / "s" / "records.jsonl"


def refusal(use, *arguments):
    with pytest.raises(AgentError) as caught:
        use(*arguments)
    return caught.value


def test_looking_creates_nothing(store):
    assert (store.read("s"), store.list_sessions(), store.is_running("s")) == ([], [], False)
    assert not store.path.exists()


def test_the_files_are_the_owners_and_an_attachment_is_stored_once(store):
    image = Attachment(b"pixels" * 1000, "image/png")
    for run in "12":
        write(store, "s", whole_run("s", run, attachments=(image,)))
    found = {str(it.relative_to(store.path)): it.stat() for it in store.path.rglob("*")}
    assert {name: stat.S_IMODE(it.st_mode) for name, it in found.items()} == {
        "s": 0o700,
        "s/records.jsonl": 0o600,
        "s/snapshot.json": 0o600,
        "s/attachments": 0o700,
        f"s/attachments/{image.sha256}": 0o600,
    }
    assert found["s/records.jsonl"].st_size < len(image.data)
    assert json.loads((store.path / "s/snapshot.json").read_text())["snapshot"]["format"] == 3

    (store.path / "s/attachments" / image.sha256).write_bytes(b"other")
    assert "line 1: an attachment" in refusal(store.read, "s").message
    assert store.delete("s") == 1
    assert list(store.path.iterdir()) == []


def test_a_log_cut_at_any_byte_keeps_its_whole_records(store, log):
    data = log.read_bytes()
    for size in range(len(data)):
        log.write_bytes(data[:size])
        kept = data[: size + 1].count(b"\n")
        assert store.read("s") == RUN[:kept]
        if size % 25 == 0 or b"\n" in data[size - 1 : size + 1]:
            write(store, "s", [])
            assert log.read_bytes() == data[:size]
            write(store, "s", RUN[kept:])
            assert log.read_bytes().splitlines() == data.splitlines()


@pytest.mark.parametrize("tail", [b'{"format":1,"ty', b"\x00" * 4096])
def test_the_application_appends_after_a_torn_line(store, log, tail):
    log.write_bytes(log.read_bytes() + tail)
    write(store, "s", [])
    store.append("s", "note")
    assert [it.type for it in store.read("s")] == [*(it.type for it in RUN), "application"]


def test_a_log_as_an_editor_saves_it_reads_the_same(store, log):
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    store.append("s", "note")
    assert store.read("s")[:-1] == RUN


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b'{"format":1,"ty', "not JSON"),
        (b"\xff\xfe\x00", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (b"[1]", "not a record"),
        (b'{"format":1,"type":["what"]}', "not a type"),
        (b'{"format":1,"type":"warned","run_id":"s.1"}', "message: Field required"),
        (b'{"format":1,"type":"warned","run_id":"s.9","message":""}', "no run"),
        (
            b'{"format":1,"type":"step_scored","run_id":"s.1","step":1,"confidence":1}',
            "no run or step",
        ),
        (b'{"format":1,"type":"application","name":"","at":1e300}', "out of range"),
        (None, "second time"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_damage_is_reported_with_its_line_and_left_alone(store, log, line, reason):
    first, _, third = log.read_bytes().splitlines()
    damaged = b"\n".join([first, line or first, third, b""])
    log.write_bytes(damaged)
    for use in (store.read, lambda id: write(store, id, []), lambda id: store.append(id, "n")):
        error = refusal(use, "s")
        assert (error.code, error.metadata["line"]) == ("session_damaged", 2)
        assert "line 2" in error.message and reason in error.message
    assert log.read_bytes() == damaged
    assert "line 2" in store.list_sessions()[0].error
    assert store.delete(scope="ann") == 1


def test_a_newer_format_is_refused(store, log):
    log.write_bytes(log.read_bytes() + b'{"format":3,"type":"telepathy"}\n')
    error = refusal(store.append, "s", "n")
    assert error.code == "newer_format"
    assert "format 3" in error.message and "Upgrade" in error.message


@pytest.mark.parametrize("fault", ["missing", "empty", "edited", "stale", "foreign", "folder"])
def test_the_snapshot_changes_no_result(store, log, fault):
    snapshot = log.with_name("snapshot.json")
    stale = snapshot.read_text()
    write(store, "s", whole_run("s", "2"))
    write(store, "t", whole_run("t"))
    records, listed = store.read("s"), store.list_sessions()
    texts = {
        "empty": "",
        "edited": snapshot.read_text().replace("ann", "bob"),
        "stale": stale,
        "foreign": (store.path / "t" / "snapshot.json").read_text(),
    }
    snapshot.unlink()
    if fault in texts:
        snapshot.write_text(texts[fault])
    elif fault == "folder":
        snapshot.mkdir()
    assert (store.read("s"), JsonlStateStore(store.path).list_sessions()) == (records, listed)
    store.append("s", "note")
    assert store.list_sessions()[0].records == len(records) + 1


def test_with_a_snapshot_listing_and_appending_do_not_read_the_log(store, log, monkeypatch):
    monkeypatch.delattr("ai_sdk.stores.loading.decode")
    store.append("s", "note")
    assert JsonlStateStore(store.path).list_sessions()[0].records == 4


def test_stray_files_and_links_are_no_sessions(store, log, tmp_path):
    (store.path / "notes.txt").write_text("mine")
    (store.path / "src").mkdir()
    (store.path / "src" / "main.py").write_text("mine")
    outside = shutil.copytree(log.parent, tmp_path / "outside")
    (store.path / "link").symlink_to(outside)

    assert [it.id for it in store.list_sessions()] == ["s"]
    assert store.delete("src") == 0
    for id in ("notes.txt", "link"):
        for use in (store.read, store.delete, lambda id: store.append(id, "n")):
            assert "not a folder" in refusal(use, id).message
    log.unlink()
    log.symlink_to(outside / log.name)
    assert refusal(store.append, "s", "n").code == "store"
    assert (store.path / "src" / "main.py").exists()
    assert len((outside / log.name).read_bytes().splitlines()) == 3


def test_an_id_never_opens_a_session_that_differs_by_case(store, log):
    log.parent.rename(store.path / "S")  # what "S" finds where the file system ignores case
    for use in (store.read, store.delete, lambda id: store.append(id, "n")):
        assert "holds the session 's'" in refusal(use, "S").message


async def test_two_stores_on_one_folder_are_one(store, tmp_path):
    (tmp_path / "alias").symlink_to(store.path)
    twin = JsonlStateStore(tmp_path / "alias")
    async with store.open("s"):
        await twin.aappend("s", "note")
        with pytest.raises(AgentError, match="in use"):
            await awrite(twin, "s", [])


async def test_a_log_removed_under_its_writer_is_not_begun_anew(store, log):
    async with store.open("s") as writer:
        log.unlink()
        with pytest.raises(AgentError, match="changed or removed"):
            await writer.append(warned("s", "lost"))
    assert not log.exists()


async def test_only_what_must_not_be_lost_is_synced_and_never_on_the_loop(store, monkeypatch):
    threads = []
    monkeypatch.setattr(os, "fsync", lambda _: threads.append(threading.current_thread()))
    call = {"run_id": "s.1", "step": 1, "call_id": "c", "tool": "t", "arguments": {}}
    decided = r.ApprovalDecided(run_id="s.1", call_id="c", approved=True)
    cheap = [*RUN[:2], r.ToolStarted(**call, side_effect=False)]
    async with store.open("s") as writer:
        for record in [*cheap, decided, r.ToolStarted(**call), RUN[2]]:
            before = len(threads)
            await writer.append(record)
            assert (len(threads) > before) == (record not in cheap)
    assert threading.current_thread() not in threads


def paying(store, pay):
    model = ScriptedModel(ScriptedModel.call("pay"), "Paid.")
    return AgentBuilder("a").with_model(model).with_tools(pay).with_state_store(store).build()


@pytest.mark.parametrize("is_async", [False, True])
def test_a_calls_start_is_on_the_disk_before_it_takes_effect(store, monkeypatch, is_async):
    synced, seen = [], []
    log = store.path / "s" / "records.jsonl"
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(log.read_text()))

    def pay() -> None:
        """Pay."""
        seen.extend(synced)

    async def apay() -> None:
        pay()

    paying(store, Tool("pay", "Pay.", apay if is_async else pay)).execute("Pay.", session_id="s")
    assert json.loads(seen[-1].splitlines()[-1])["type"] == "tool_started"


def test_a_call_whose_start_cannot_be_synced_does_not_run(store, monkeypatch):
    def broken(_):
        raise OSError(5, "Input/output error")

    calls = []
    monkeypatch.setattr(os, "fsync", broken)
    with pytest.raises(AgentError, match="Input/output error") as caught:
        paying(store, Tool("pay", "Pay.", lambda: calls.append(1))).execute("Pay.", session_id="s")
    assert caught.value.code == "store" and not calls and not store.is_running("s")


@pytest.mark.parametrize(
    "big",
    [warned("s", "x" * 5000), started("s", "2", attachments=(Attachment(b"x" * 5000, "a/b"),))],
)
def test_a_full_disk_leaves_the_log_whole(store, log, big):
    async def fill():
        async with store.open("s") as writer:
            with pytest.raises(AgentError) as caught:
                await writer.append(big)
            assert caught.value.code == "store"
        await awrite(store, "s", [warned("s", "fits")])

    def with_little_room(ready):
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
        wait(fill())
        ready()

    with Child(with_little_room):
        assert store.read("s") == [*RUN, warned("s", "fits")]
    assert list(log.parent.rglob("*.tmp")) == []


def test_a_lock_dies_with_its_process_though_a_forked_child_lives(store, tmp_path):
    async def hold(ready):
        async with store.open("s"):
            if not (pid := os.fork()):
                ready()
                time.sleep(60)
                os._exit(0)
            (tmp_path / "pid").write_text(str(pid))
            os._exit(0)

    with Child(lambda ready: wait(hold(ready))) as holder:
        holder.join()
        try:
            write(store, "s", RUN)
        finally:
            os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)


@pytest.mark.parametrize(
    ("kind", "place"),
    [
        (JsonlStateStore, "postgresql://ann:secret@127.0.0.1/db"),
        (JsonlStateStore, ""),
        (JsonlStateStore, None),
        (PostgresStateStore, None),
    ],
)
def test_a_wrong_kind_of_place_is_refused(kind, place):
    with pytest.raises(ConfigurationError, match=f"{kind.__name__} takes"):
        kind(place)


def test_deleting_by_a_users_number_does_not_pass_for_done(store):
    write(store, "s", whole_run("s", scope="42"))
    with pytest.raises(ConfigurationError, match="scope must be a str"):
        store.delete(scope=42)


UNFIT = [
    "slack:C042:1712.55",
    "slack_C042_1712_55",
    "a?b",
    "a*b",
    "NUL",
    "com1.txt",
    "end.",
    ":" * 200,
]


def test_any_id_gets_a_folder_that_windows_allows(store):
    for id in UNFIT:
        write(store, id, whole_run(id))
    names = os.listdir(store.path)
    assert not any(re.search(r"(?i)[:?*]|\.$|^(nul|com1)(\.|$)|.{100}", name) for name in names)
    for id in set(names) - set(UNFIT):  # an id may be another's folder's name
        write(store, id, whole_run(id))
    every = sorted({*UNFIT, *names})
    assert sorted(it.id for it in store.list_sessions()) == sorted(store.session_ids()) == every
    assert all(store.read(id) == whole_run(id) and store.delete(id) for id in every)
    assert os.listdir(store.path) == []


def test_a_folder_that_is_named_by_such_an_id_still_opens(store):
    id = "slack:C042:1712.55"
    write(store, id, whole_run(id))
    next(store.path.iterdir()).rename(store.path / id)
    store.append(id, "rating", 4)
    assert store.read(id)[:-1] == whole_run(id)
    assert [it.id for it in store.list_sessions()] == os.listdir(store.path) == [id]
