import contextlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from ai_sdk.cluster import ClusterClient
from tests.cluster import served
from tests.durable.office import Ledger
from tests.support.chat_server import ChatServer
from tests.support.command import EXECUTABLE

ROOT = Path(__file__).parents[2]


def until(condition):
    """Wait for a condition. The test's own timeout ends a wait that is in vain."""
    while not (result := condition()):
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def running(*words, **options):
    """`ai-sdk` as a process, once it has said that it is ready. Its stderr is in `log`."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen([EXECUTABLE, *map(str, words)], stderr=log, **options)
        process.log = Path(log.name)
        try:
            until(lambda: process.poll() is not None or _is_ready(process.log.read_text()))
            assert process.poll() is None, process.log.read_text()
            yield process
        finally:
            process.send_signal(signal.SIGTERM if words[0] == "services" else signal.SIGKILL)
            process.communicate()
            print(process.log.read_text())


def _is_ready(log):
    return "Serving" in log or "Ready" in log


@pytest.fixture(scope="package")
def services():
    """The variables that `ai-sdk services` prints."""
    ports = [f"--{name}-port=0" for name in ("postgresql", "temporal", "chroma")]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o711)  # under root, PostgreSQL runs as another account
        options = {"stdout": subprocess.PIPE, "text": True}
        with running("services", "--data", folder, *ports, **options) as process:
            lines = [process.stdout.readline().split()[1] for _ in range(3)]
            yield dict(line.split("=", 1) for line in lines)
        assert process.returncode == 0
        assert not Path(folder, "postgresql/data/postmaster.pid").exists()


class Cluster:
    """A queue of its own, with the means to start workers and clients on it."""

    def __init__(self, services, model, folder):
        self.services, self.model, self.ledger = services, model, Ledger(folder)
        self.queue = os.urandom(4).hex()
        self._settings = (services["DATABASE_URL"], model.url, str(folder), services["CHROMA_URL"])
        self.agents = served.agents(*self._settings)
        self.store = self.agents["clerk"].state_store

    def client(self, name="clerk"):
        address = self.services["TEMPORAL_ADDRESS"]
        return ClusterClient(self.agents[name], address, queue=self.queue, heartbeat=3)

    def worker(self, *options, names=("clerk",)):
        env = {**os.environ, **self.services, "SERVED": "\n".join(self._settings)}
        references = [f"tests.cluster.served:{name}" for name in names]
        return running("worker", *references, "--queue", self.queue, *options, env=env, cwd=ROOT)

    def holders(self, session):
        """The processes in which the session's `wait` has begun."""
        return set(map(int, self.ledger.entries(session)))

    def release(self, session):
        (self.ledger.folder / f"{session}.go").touch()


@contextlib.contextmanager
def new_cluster(services, folder):
    with ChatServer(served.model) as model:
        cluster = Cluster(services, model, folder)
        yield cluster
        cluster.store.close()
        assert model.refused == []
