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

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def send(self, collection: str, method: str, **arguments: Any) -> Any:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests and replies
        try:
            requests.write(pickle.dumps((collection, method, arguments)))
            requests.flush()
            result, error = pickle.load(replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.close()
            raise OSError(f"Chroma's process ended with {self._process.returncode}") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        """Between requests all is on disk. It is killed, as a fork may hold its pipe open."""
        self._process.kill()
        with suppress(OSError):
            self._process.__exit__(None, None, None)
