"""One folder, and real processes that share it, fork, die and run out of disk."""

import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from ai_sdk import MemoryManager
from tests.memory.runs import ROOT, on_disk, python, start, word_counts, wrote

pytestmark = [pytest.mark.system, pytest.mark.skipif(os.name != "posix", reason="forks and kills")]

OPEN = """
import itertools, os, sys, threading
from ai_sdk import AgentBuilder, AgentError, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import word_counts, wrote
memory = MemoryManager("a", sys.argv[1], embedder=word_counts)
"""


def test_four_writers_and_a_reviewer_lose_nothing(tmp_path):
    writer = f"""{OPEN}
for number in range(40):
    id = f"{{sys.argv[2]}}-{{number}}"
    memory.note("Stated by all.")
    memory.remember(wrote(id))
    assert memory.search("Who wrote Salt?")
    memory.note(id)
"""
    writers, marked = [start(writer, tmp_path, name) for name in "wxyz"], set()
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        while any(it.poll() is None for it in writers) or len(marked) < memory.count():
            for episode in memory.query({"verdict": "agent"}, limit=10):
                assert memory.feedback(episode.id, True, f"On {episode.id}.", if_marked_at=0)
                marked.add(episode.id)
            memory.remember(wrote("secret", title="Quillwort"), "ann")
            assert memory.forget("secret") == 1
            assert not on_disk(tmp_path, "Quillwort")
        assert [it.communicate()[1] for it in writers] == [""] * 4
        found = [match.episode for match in memory.search("Who wrote Salt?", k=200)]
        assert {it.id for it in found if it.feedback.note == f"On {it.id}."} == marked
        assert (len(marked), len(memory.notes())) == (160, 161)


def test_a_process_that_copies_the_folder_loses_no_commit(tmp_path):
    with MemoryManager("a", tmp_path / "memory", embedder=word_counts) as memory:
        memory.remember(wrote("before"))
        shutil.copytree(tmp_path / "memory", tmp_path / "backup")
        writer = f"{OPEN}memory.remember(wrote(sys.argv[2])); print(memory.count()); memory.close()"
        assert python(writer, tmp_path / "memory", "other").stdout == "2\n"
        memory.remember(wrote("after"))
        assert python(writer, tmp_path / "memory", "last").stdout == "4\n"


def test_what_a_killed_writer_was_told_is_stored_stays_stored(tmp_path):
    writer = f"""{OPEN}
for number in itertools.count():
    id = f"{{os.getpid()}}-{{number}}"
    memory.remember(wrote(id))
    memory.feedback(id, False, f"Always mind {{id}}.")
    print(id, flush=True)
    memory.remember(wrote(f"gone{{id}}"), "ann")
    memory.forget(scope="ann")
"""
    rng, stored = random.Random(0), set()
    for _ in range(4):
        writers = [start(writer, tmp_path) for _ in range(2)]
        stored.update(it.stdout.readline().strip() for it in writers)
        for it in writers:
            time.sleep(rng.random() / 5)
            it.kill()
            stored.update(it.communicate()[0].split())
    with MemoryManager("a", tmp_path, embedder=word_counts) as memory:
        found = [match.episode for match in memory.search("Who wrote Salt?", k=10_000)]
        marked = {episode.id for episode in found if episode.feedback}
        assert len(found) == memory.count()
        assert stored <= marked == {note.episode_id for note in memory.notes()}


def test_children_of_a_busy_parent_write_and_search(tmp_path):
    (tmp_path / "docs").mkdir()
    program = f"""{OPEN}
from pathlib import Path
from ai_sdk.toolkits import knowledge_tool
docs, memory = Path(sys.argv[1], "docs"), MemoryManager("a", sys.argv[1])
(docs / "first.txt").write_text("Bicycles go in the yard.")
search, is_over = knowledge_tool(docs, path=f"{{sys.argv[1]}}/index"), threading.Event()

def keep_busy():
    for number in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count()):
        memory.remember(wrote(f"parent{{number}}", title=f"Salt {{number}}"))
        search("bicycles")
    print(number + 1)

memory.remember(wrote("before"))
(busy := threading.Thread(target=keep_busy)).start()
for number in range(12):
    if not (child := os.fork()):
        (docs / f"{{number}}.txt").write_text(f"Gate G-{{number}} opens on Mondays.")
        agent = AgentBuilder("a").with_model(ScriptedModel("Hi.")).with_memory_manager(memory)
        warnings = agent.build().execute("Greet Ann", scope="child", timeout=30).warnings
        os._exit(bool(warnings) or f"Gate G-{{number}} " not in search(f"G-{{number}}"))
    assert os.waitpid(child, 0)[1] == 0
is_over.set()
busy.join()
"""
    done = python(program, tmp_path)
    assert done.returncode == 0, done.stderr
    with MemoryManager("a", tmp_path) as memory:
        assert memory.scopes() == {None: int(done.stdout) + 1, "child": 12}


def test_a_full_disk_costs_a_warning_and_memory_goes_on_once_it_is_freed(tmp_path):
    program = f"""{OPEN}
import resource
memory.remember(wrote("kept"))
memory.remember(wrote("gone", title="Quillwort"))
memory.note("Answer in French.", always=True)

def run():
    model = ScriptedModel("Bonjour.")
    agent = AgentBuilder("a").with_model(model).with_memory_manager(memory).build()
    execution = agent.execute("Greet Ann", timeout=30)
    assert execution.status == "completed" and "French" in str(model.requests[0].messages)
    return execution.warnings

limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
[warning] = run()
assert "not remembered" in warning and memory.recall_similar_traces("Who wrote Hunger?")
try:
    memory.forget("gone")
    sys.exit("It did not say that the text is still there.")
except AgentError:
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
assert (run(), memory.forget("gone"), memory.count()) == ([], 1, 2)
"""
    done = python(program, tmp_path)
    assert done.returncode == 0, done.stderr
    assert not on_disk(tmp_path, "Quillwort")


@pytest.mark.parametrize("options", [[], ["--preload"]])
def test_gunicorn_serves_from_every_worker_and_through_a_reload(tmp_path, options):
    listener = socket.create_server(("127.0.0.1", 0))
    url, fd = f"http://127.0.0.1:{listener.getsockname()[1]}", listener.fileno()
    command = [sys.executable, "-m", "gunicorn", "-w2", f"--bind=fd://{fd}", *options]
    command += ["--no-control-socket", "tests.memory.service:app"]
    environment = os.environ | {"SERVICE_HOME": str(tmp_path)}

    def ask(path="/"):
        return httpx.get(url + path, timeout=60, trust_env=False).json()

    with (
        listener,
        ThreadPoolExecutor() as pool,
        subprocess.Popen(command, cwd=ROOT, env=environment, pass_fds=[fd]) as server,
    ):
        try:
            slow = pool.submit(ask, "/slow")
            while not ((tmp_path / "simmering").exists() or slow.done()):
                time.sleep(0.02)
            replies = [ask()]  # from the other worker
            server.send_signal(signal.SIGHUP)
            while replies[-1]["pid"] == replies[0]["pid"]:
                replies.append(ask())
            with MemoryManager("cook", tmp_path / "memory") as viewer:
                assert viewer.feedback(replies[0]["id"], True)
                (tmp_path / "enough").touch()
                replies.append(slow.result())
                assert {it.id for it in viewer.query(scope="ann")} == {it["id"] for it in replies}
                assert len(viewer.notes("ann")) == 1
        finally:
            (tmp_path / "enough").touch()
            server.terminate()
    assert len({reply["pid"] for reply in replies}) == 3
    assert [reply["faults"] for reply in replies] == [[False]] * len(replies)
