"""The engine in a process of its own.

Chroma holds Python's interpreter lock for the whole of a write, so no thread can keep a long one
from stalling the event loop. The process ends when its parent closes the pipe, or dies.
"""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ai_sdk.memory.chroma import engine


class EngineProcess:
    def __init__(self, folder: Path) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", engine.__file__, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the application, which may still store a run
        )
        self._reply()  # once the engine is open

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, collection: str, method: str, **arguments: Any) -> Any:
        assert self._process.stdin
        with suppress(OSError):  # the missing reply says so
            self._process.stdin.write(pickle.dumps((collection, method, arguments)))
            self._process.stdin.flush()
        return self._reply()

    def close(self) -> None:
        """Between requests all is on disk. It is killed, as a fork may hold its pipe open."""
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)

    def _reply(self) -> Any:
        assert self._process.stdout
        try:
            result, error = pickle.load(self._process.stdout)
        except (EOFError, pickle.UnpicklingError):
            self.close()
            raise OSError(f"Chroma's process ended with {self._process.returncode}") from None
        if error:
            raise error
        return result
