"""The tool that runs Python in a sandbox."""

import secrets
from datetime import datetime
from typing import Any

from ai_sdk.core.errors import ConfigurationError
from ai_sdk.core.extras import require
from ai_sdk.core.text import shorten
from ai_sdk.programs.sandbox import MAX_MEMORY, MAX_SECONDS, Finished, Sandbox
from ai_sdk.toolkits.output import DEFAULT_OUTPUT
from ai_sdk.tools import Tool, tool


def python_tool(*, timeout: float = MAX_SECONDS, max_memory: int = MAX_MEMORY) -> Tool[..., Any]:
    """Make the tool `run_python`, which reaches no files, network or environment.

    Args:
        timeout: Seconds that one call may compute.
        max_memory: Bytes that one call may allocate.
    """
    require("toolkits")
    if not (timeout > 0 and max_memory > 0):
        raise ConfigurationError("python_tool needs a timeout and a max_memory above 0.")

    @tool(side_effect=False, idempotent=True, parallel=True, timeout=3 * timeout + 30, builtin=True)
    def run_python(code: str) -> str:
        """Run Python to calculate or to work on data. Do not use it for files or the network.

        It returns what the code prints and the value of its last line, and keeps no variables.
        You can import math, statistics, decimal, datetime, re, json and csv, but not numpy.

        Args:
            code: Python source, such as print(12 * 34).
        """
        now, seed = datetime.now().astimezone(), secrets.randbits(32)
        with Sandbox((), now, seed, seconds=timeout, memory=max_memory) as sandbox:
            ending = sandbox.start(code)
        assert isinstance(ending, Finished), "without tools there is no call to stop at"
        output = shorten(ending.output, DEFAULT_OUTPUT)
        return output or "The code ran and showed nothing. Use print to see a value."

    return run_python
