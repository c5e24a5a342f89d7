"""The tool that runs shell commands."""

import asyncio
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated, Any

from pydantic import Field

from ai_sdk.core.bridge import start_thread
from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.toolkits.environment import checked_texts, inherited_variables
from ai_sdk.toolkits.output import DEFAULT_OUTPUT, MAX_OUTPUT
from ai_sdk.toolkits.workspace import Workspace
from ai_sdk.tools import Tool, tool

_MAX_TIMEOUT_MS = 3_600_000
_LAST_OUTPUT_SECONDS = 1  # a process that left the group can hold the pipe open for ever


def bash_tool(
    root: str | os.PathLike[str], *, env: Mapping[str, str] | None = None
) -> Tool[..., Any]:
    """Make the tool `bash`. Commands start in `root`, and can do whatever this process can.

    Args:
        env: Variables for the commands. Of this process's they get only `PATH`, `HOME` and the
            like, since any other may hold a secret.
    """
    given = checked_texts("env", env or {})
    workspace = Workspace(root)
    if os.name != "posix" or not shutil.which("bash"):
        raise ConfigurationError("bash_tool needs bash on Linux or macOS; on Windows, use WSL.")

    @tool(timeout=_MAX_TIMEOUT_MS / 1000 + 60, builtin=True)
    async def bash(
        command: str,
        cwd: str = ".",
        timeout_ms: Annotated[int, Field(ge=1, le=_MAX_TIMEOUT_MS)] = 60_000,
        max_output_bytes: Annotated[int, Field(ge=1)] = DEFAULT_OUTPUT,
    ) -> str:
        """Run a shell command, such as a build or tests. Do not use it where another tool fits.

        Each call is a new shell with no input, and its background jobs end with it.

        Args:
            cwd: The folder to run in, relative to the workspace.
        """
        with workspace.at(cwd) as folder:
            os.scandir(folder).close()  # raises unless it is a folder
        output, started = _Output(max_output_bytes), time.monotonic()
        process = _start(command, folder, inherited_variables() | given)
        code = await _finish(process, timeout_ms / 1000, output)
        duration = f"{(time.monotonic() - started) * 1000:.0f} ms"
        text = output.text()
        if code is None:
            raise ToolError(
                f"The command timed out after {duration} and was killed. Pass a larger "
                f"timeout_ms, or do less at once. Its output so far:\n{text}"
            )
        if code:
            raise ToolError(f"exit code {code} after {duration}.\n{text}")
        return f"Exit code 0 after {duration}.\n{text}"

    return bash


class _Output:
    """Reads a pipe to its end, and keeps only the start and the end of what came."""

    def __init__(self, limit: int) -> None:
        self._limit = min(limit, MAX_OUTPUT)
        self._head = self._tail = b""
        self._size = 0

    def drain(self, pipe: IO[bytes]) -> None:
        with pipe:
            while data := pipe.read(65536):
                self._size += len(data)
                room = self._limit // 2 - len(self._head)
                self._head += data[:room]
                self._tail = (self._tail + data[room:])[self._limit // 2 - self._limit :]

    def text(self) -> str:
        if self._size <= self._limit:
            return (self._head + self._tail).decode(errors="replace") or "(no output)"
        head, tail = (part.decode(errors="replace") for part in (self._head, self._tail))
        return (
            f"{head}\n[... {self._size - self._limit:,} of {self._size:,} bytes cut here ...]\n"
            f"{tail}\n[Output truncated. For the rest, filter it or send it to a file.]"
        )


async def _finish(process: subprocess.Popen[bytes], seconds: float, output: _Output) -> int | None:
    """Collect the output and end the process group. Return the exit code, or None on a timeout."""
    assert process.stdout
    reading: asyncio.Future[Any] = start_thread(output.drain, process.stdout)
    waiting = start_thread(process.wait)
    try:
        finished, _ = await asyncio.wait([waiting], timeout=seconds)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        await asyncio.wait([reading, waiting], timeout=_LAST_OUTPUT_SECONDS)
        reading.cancel()
    if not finished:
        return None
    code = waiting.result()
    return code if code >= 0 else 128 - code  # a signal, as a shell reports it


def _start(command: str, folder: Path, env: dict[str, str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            ["bash", "-c", "--", command],
            cwd=folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ToolError(
            f"Cannot start the command ({error}). Put a long or unusual one in a script file."
        ) from None
