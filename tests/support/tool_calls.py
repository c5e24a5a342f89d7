"""Calls a tool as the executor does, and watches the processes that it starts."""

import subprocess
import time

from ai_sdk.core.bridge import wait


async def acall(tool, /, **arguments):
    return await tool.invoke(tool.validate(arguments))


def call(tool, /, **arguments):
    return wait(acall(tool, **arguments))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid).strip()], capture_output=True)
    return state.stdout.strip()[:1] in (b"", b"Z")


def written(file):
    """What another process writes to `file`, once it has."""
    return eventually(lambda: file.exists() and file.read_text().strip())
