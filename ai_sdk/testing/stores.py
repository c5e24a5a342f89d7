"""What a `StateStore` must do, as tests that pytest collects from a subclass."""

import contextlib
import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from ai_sdk.agents.builder import AgentBuilder
from ai_sdk.core.attachments import Attachment
from ai_sdk.core.context import Decision
from ai_sdk.runtime.context_manager import ContextManager
from ai_sdk.stores import SessionLog, StateStore
from ai_sdk.testing.scripted import ScriptedModel

_BYTES = bytes(range(256)) * 300
_HASH = hashlib.sha256(_BYTES).hexdigest()


class StateStoreContract:
    """Subclass it as `Test...`, with a pytest fixture `store` that gives an empty store.

    It cannot see whether a lock ends with its process, or what survives a crash or a power cut.
    """

    def test_a_session_that_is_not_there_is_empty(self, store: StateStore) -> None:
        log = store.log("absent")
        _expect("its lines", list(log.read()) + list(log.read(last=2)), [])
        _expect("its attachment", log.read_attachment(_HASH), None)
        _expect("its snapshot", log.load_snapshot(), None)
        with _locked(store, "absent") as log:
            log.erase()
        _expect("the ids after only locking", list(store.session_ids()), [])

    def test_lines_come_back_in_order(self, store: StateStore) -> None:
        lines = [b'{"n":%d}' % n for n in range(120)]
        with _locked(store, "s") as log:
            log.append(lines[:1], {}, True)
            log.append(lines[1:100], {}, False)
            _expect("what a reader sees meanwhile", list(store.log("s").read()), lines[:100])
        with _locked(store, "s") as log:
            log.append(lines[100:], {}, False)
        _expect("all lines", list(store.log("s").read()), lines)
        for last in (1, 11, 120, 500):
            _expect(f"the last {last}", list(store.log("s").read(last=last)), lines[-last:])

    def test_a_line_comes_back_byte_for_byte(self, store: StateStore) -> None:
        odd = rb"""{"b": NaN,"a":"\u0000 \ud800 '); -- %s \\","n":1e0}"""
        lines = [odd, odd, b'"%b"' % (b"x" * 2_000_000)]
        with _locked(store, "s") as log:
            log.append(lines, {}, False)
        _expect("the lines", list(store.log("s").read()), lines)

    def test_sessions_are_kept_apart(self, store: StateStore) -> None:
        ids = ["a", "a b", "a%", "a_", "a:1", "a.b", "用户", "o'neil; --", "x" * 200]
        lines = {id: b'{"n":%d}' % n for n, id in enumerate(ids)}
        for id in ids:
            with _locked(store, id) as log:
                log.append([lines[id]], {}, False)
        with _locked(store, "a") as log:
            log.erase()
        _expect("the ids", sorted(store.session_ids()), sorted(ids[1:]))
        for id in ids[1:]:
            _expect(f"the lines of {id!r}", list(store.log(id).read()), [lines[id]])

    def test_attachments_are_kept_and_may_come_twice(self, store: StateStore) -> None:
        for id in ("s", "s", "other"):
            with _locked(store, id) as log:
                log.append([b"{}"], {_HASH: _BYTES}, False)
        with _locked(store, "other") as log:
            log.erase()
        _expect("the attachment", store.log("s").read_attachment(_HASH), _BYTES)

    def test_erasing_leaves_nothing(self, store: StateStore) -> None:
        with _locked(store, "s") as log:
            log.append([b"{}"], {_HASH: _BYTES}, False)
            log.save_snapshot(_snapshot(1))
        with _locked(store, "s") as log:
            log.erase()
        log = store.log("s")
        left = list(log.read()), log.read_attachment(_HASH), log.load_snapshot()
        _expect("the lines, the attachment and the snapshot", left, ([], None, None))

    def test_a_session_has_one_writer(self, store: StateStore) -> None:
        with _locked(store, "s"), _locked(store, "other"):
            _expect("is_locked of a held session", store.log("s").is_locked(), True)
            _expect("a second lock", store.log("s").lock(), False)
            _expect("is_locked after a refused lock", store.log("s").is_locked(), True)
        _expect("is_locked after unlock", store.log("s").is_locked(), False)
        with _locked(store, "s"):
            pass

    def test_any_thread_may_go_on(self, store: StateStore) -> None:
        log = store.log("s")
        with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as another:
            _expect("lock", one.submit(log.lock).result(), True)
            another.submit(log.append, [b"{}"], {}, False).result()
            log.unlock()
        _expect("is_locked after another thread unlocked", store.log("s").is_locked(), False)

    def test_a_snapshot_ends_when_the_log_changes(self, store: StateStore) -> None:
        with _locked(store, "s") as log:
            log.append([b"{}"], {}, False)
            log.save_snapshot(_snapshot(1000))
            log.save_snapshot(_snapshot(1))
            if (kept := store.log("s").load_snapshot()) is not None:
                _expect("the snapshot", kept, _snapshot(1))
            log.append([b"{}"], {}, False)
            _expect("the snapshot after an append", store.log("s").load_snapshot(), None)

    def test_an_agent_talks_pauses_and_resumes(self, store: StateStore) -> None:
        def pay() -> str:
            """Pay the bill."""
            return "Paid."

        model = ScriptedModel(*["Noted. " * 20] * 12, ScriptedModel.call("pay"), "Paid.")
        builder = AgentBuilder("clerk").with_model(model).with_tools(pay).with_state_store(store)
        builder = builder.with_context_manager(ContextManager(max_tokens=500))
        agent = builder.with_policy(lambda _: Decision.ask("Pay?")).build()
        for _ in range(12):
            agent.execute("Note this.", session_id="s", scope="ann")
        bill = Attachment(_BYTES, "application/pdf")
        paused = agent.execute("Pay.", session_id="s", scope="ann", attachments=[bill])
        store.append("s", "rating", 4)
        paid = agent.resume("s", scope="ann", approve=[paused.pending[0].id])
        _expect("the stored run", agent.get_execution(paid.id), paid)
        statuses = [run.status for session in store.list_sessions("ann") for run in session.runs]
        _expect("the listed runs", statuses, ["completed"] * 13)
        _expect("the number deleted", store.delete(scope="ann"), 1)


@contextlib.contextmanager
def _locked(store: StateStore, session_id: str) -> Iterator[SessionLog]:
    log = store.log(session_id)
    _expect("lock of a free session", log.lock(), True)
    try:
        yield log
    finally:
        log.unlock()


def _snapshot(size: int) -> str:
    return f'{{"scope":"{"s" * size}","runs":[\n]}}'


def _expect(what: str, found: object, wanted: object) -> None:
    """pytest explains a plain `assert` only in a test's own module."""
    if found != wanted:
        raise AssertionError(f"Wrong: {what}. Expected {wanted!r:.300}, found {found!r:.300}.")
