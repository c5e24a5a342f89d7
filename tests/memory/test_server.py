import asyncio
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from ai_sdk import AgentBuilder, AgentError, MemoryManager, tool
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import word_counts, wrote


@contextmanager
def chroma_run(folder, port):
    program = Path(sys.executable).with_name("chroma")
    command = [program, "run", "--path", folder, "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/api/v2/heartbeat")
                    break
                time.sleep(0.05)
            yield process
        finally:
            process.kill()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def worker(port):
    return MemoryManager("shared", url=f"http://127.0.0.1:{port}", embedder=word_counts)


@pytest.mark.system
async def test_workers_share_what_they_learn_and_lose_no_feedback(tmp_path, port):
    with chroma_run(tmp_path, port):
        workers = [worker(port) for _ in range(4)]
        await asyncio.gather(*(it.aremember(wrote(f"first{n}")) for n, it in enumerate(workers)))
        assert len(await workers[0].asearch("Who wrote Hunger?")) == 4

        async def work(number):
            await workers[number % 4].aremember(wrote(f"run{number}", shown=["first0"]))
            assert await workers[number % 3].afeedback(f"run{number}", number < 4, f"note {number}")

        await asyncio.gather(*map(work, range(16)), workers[1].afeedback("first0", True))
        found = {it.episode.id: it.episode for it in await workers[2].asearch("Salt", k=50)}
        first = found["first0"]
        assert (first.helped, first.misled, first.verdict, first.retired) == (
            4,
            12,
            "feedback",
            True,
        )
        assert all(found[f"run{n}"].feedback.note == f"note {n}" for n in range(16))


@pytest.mark.system
def test_a_server_that_is_down_frozen_or_restarted(tmp_path, port, monkeypatch):
    monkeypatch.setattr("ai_sdk.memory.chroma._REST_AFTER_TIMEOUT", 0)
    memory = worker(port)
    builder = AgentBuilder("a").with_memory_manager(memory)

    def warnings():
        execution = builder.with_model(ScriptedModel("Hello.")).build().execute("Greet Ann")
        assert (execution.status, execution.final_output) == ("completed", "Hello.")
        return execution.warnings

    assert ["chroma run" in it for it in warnings()] == [True, True]
    with chroma_run(tmp_path, port):
        assert warnings() == []
    assert len(warnings()) == 2
    with ExitStack() as servers:
        first = servers.enter_context(chroma_run(tmp_path, port))
        assert memory.count() == 1

        @tool(side_effect=False)
        def restart() -> str:
            """Restart the memory's server."""
            first.kill()
            first.wait()
            restarted.append(servers.enter_context(chroma_run(tmp_path, port)))
            return "ok"

        restarted, model = [], ScriptedModel(ScriptedModel.call("restart"), "ok")
        execution = builder.with_model(model).with_tools(restart).build().execute("Restart it")
        assert (execution.warnings, memory.count()) == ([], 2)
        [server] = restarted
        monkeypatch.setattr("ai_sdk.memory.chroma._TIMEOUT", 1)
        connected = worker(port)
        connected.count()
        server.send_signal(signal.SIGSTOP)
        for manager in (connected, worker(port)):
            with pytest.raises(AgentError, match="does not answer"):
                manager.count()


@pytest.mark.system
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows who has a file open")
def test_a_folder_is_not_taken_from_its_running_server(tmp_path, port):
    local = MemoryManager("shared", tmp_path, embedder=word_counts)
    with chroma_run(tmp_path, port):
        worker(port).remember(wrote("a"))
        worker(port).feedback("a", True)
        with pytest.raises(AgentError, match="server has .* open"):
            local.count()
        assert worker(port).count() == 1
    assert local.recall_similar_traces("Who wrote Hunger?")
