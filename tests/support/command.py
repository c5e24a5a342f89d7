"""Runs `ai-sdk` in a temporary folder: in this process, or as a process in a terminal."""

import io
import os
import re
import shlex
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pexpect
import pytest

from ai_sdk.cli.main import main

EXECUTABLE = str(Path(sys.executable).with_name("ai-sdk"))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def hint(self):
        """The words of the command that it printed, after `ai-sdk`."""
        return shlex.split(re.search(r"^  ai-sdk (.*)", self.out + self.err, re.M)[1])


@pytest.fixture
def ai_sdk(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the command loads .env into it
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["ai-sdk", *map(str, words)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        sys.modules.pop("app", None)  # as if it were a new process
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code or 0, *capsys.readouterr())

    return run


def in_terminal(folder, *words):
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    options = {"cwd": folder, "env": env, "encoding": "utf-8", "timeout": 60}
    return pexpect.spawn(EXECUTABLE, list(words), preexec_fn=_heed_signals, **options)


def _heed_signals():
    """A background job ignores Ctrl-C, and its children inherit that."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


def served_by(server):
    return "--model", "mock", "--base-url", server.url
