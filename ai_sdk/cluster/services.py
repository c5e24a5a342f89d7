"""PostgreSQL, Temporal's development server and Chroma, on loopback, for development."""

from __future__ import annotations

import contextlib
import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import sysconfig
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from ai_sdk.core.errors import AgentError, ConfigurationError

HOST = "127.0.0.1"
_START_SECONDS = 90
_STOP_SECONDS = 20


class Service(ABC):
    """A server as a child process, with its data in `folder`. Port 0 picks a free one."""

    name: str

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.data = folder.resolve() / self.name.lower()
        self.log = self.data.with_suffix(".log")
        self.port = port or free_port()
        self.process: subprocess.Popen[bytes] | None = None

    @property
    @abstractmethod
    def address(self) -> str: ...

    @abstractmethod
    def _launch(self) -> subprocess.Popen[bytes]: ...

    def start(self) -> None:
        if _is_listening(self.port):
            raise ConfigurationError(
                f"Port {self.port} is in use. Choose another with --{self.name.lower()}-port."
            )
        self.data.parent.mkdir(parents=True, exist_ok=True)
        self.data.mkdir(0o700, exist_ok=True)
        self.process = self._launch()
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not self._is_ready():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise self.failure()
                time.sleep(0.1)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self.process is None:
            return
        self.process.send_signal(signal.SIGINT)  # on SIGTERM, PostgreSQL waits for its clients
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)
        self.process.kill()
        self.process.wait()

    def failure(self) -> AgentError:
        last_lines = " ".join(self.log.read_text(errors="replace").splitlines()[-3:])
        return AgentError(f"{self.name} is not running. {self.log} ends with: {last_lines}")

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _is_ready(self) -> bool:
        return _is_listening(self.port)

    def _spawn(self, *command: object, **options: Any) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.data,
                start_new_session=True,  # Ctrl-C reaches us alone, and we stop them in order
                **options,
            )


class Postgres(Service):
    name = "PostgreSQL"

    @property
    def address(self) -> str:
        password = (self.data / "password").read_text()
        return f"postgresql://ai_sdk:{password}@{HOST}:{self.port}/postgres"

    def _launch(self) -> subprocess.Popen[bytes]:
        advice = "Install it with `apt install postgresql` or `brew install postgresql`."
        versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        programs = _find("initdb", advice, *versions).resolve().parent
        account = self._account()
        if not (self.data / "data").exists():
            (self.data / "password").write_text(secrets.token_hex(16))
            options = "-D data -U ai_sdk --pwfile password -A scram-sha-256 -E UTF8 --no-locale"
            if self._spawn(programs / "initdb", *options.split(), **account).wait():
                raise self.failure()
        options = f"-D data -h {HOST} -p {self.port} -c unix_socket_directories="
        return self._spawn(programs / "postgres", *options.split(), **account)

    def _account(self) -> dict[str, Any]:
        """PostgreSQL refuses to run as root, so root lends its folder to another account."""
        if os.geteuid():
            return {}
        accounts = {account.pw_name: account for account in pwd.getpwall()}
        account = accounts.get("postgres") or accounts["nobody"]
        if closed := [it for it in self.data.parents if not it.stat().st_mode & 0o001]:
            raise ConfigurationError(
                f"PostgreSQL cannot run as root, and {account.pw_name} may not enter {closed[0]}. "
                "Choose another folder with --data, such as /var/tmp/ai-sdk."
            )
        os.chown(self.data, account.pw_uid, account.pw_gid)
        return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}

    def _is_ready(self) -> bool:
        import psycopg

        try:
            psycopg.connect(self.address, connect_timeout=2).close()
        except psycopg.OperationalError:
            return False
        return True


class Temporal(Service):
    name = "Temporal"

    @property
    def address(self) -> str:
        return f"{HOST}:{self.port}"

    def _launch(self) -> subprocess.Popen[bytes]:
        advice = "Install it with `brew install temporal`, or conda-forge's temporalio-cli."
        options = f"server start-dev --headless --ip {HOST} --port {self.port} -f temporal.db"
        return self._spawn(_find("temporal", advice), *options.split())


class Chroma(Service):
    name = "Chroma"

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}"

    def _launch(self) -> subprocess.Popen[bytes]:
        program = _find("chroma", "It comes with the chromadb package.")
        return self._spawn(program, *f"run --path . --host {HOST} --port {self.port}".split())


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _find(program: str, advice: str, *also_in: Path) -> Path:
    folders = [sysconfig.get_path("scripts"), *os.get_exec_path(), *map(str, also_in)]
    if found := shutil.which(program, path=os.pathsep.join(folders)):
        return Path(found).absolute()
    raise ConfigurationError(f"The program `{program}` is not on the PATH. {advice}")
