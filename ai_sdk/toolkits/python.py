"""The tool that runs Python in a sandbox."""

from typing import TYPE_CHECKING, Any

from ai_sdk.core.errors import ConfigurationError, ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.text import shorten
from ai_sdk.toolkits.output import DEFAULT_OUTPUT, BoundedOutput
from ai_sdk.tools import Tool, tool

if TYPE_CHECKING:
    from pydantic_monty import AsyncMontySession

_PART = DEFAULT_OUTPUT // 2  # for what is printed, and for the value or the traceback
# The sandbox cannot list its modules, so a test compares these with what it imports.
MODULES = (
    *("asyncio", "base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv"),
    *("dataclasses", "datetime", "decimal", "fnmatch", "functools", "hashlib", "itertools"),
    *("json", "keyword", "math", "os", "pathlib", "posixpath", "random", "re", "stat"),
    *("statistics", "sys", "time", "tomllib", "typing", "unicodedata"),
)


def python_tool(*, timeout: float = 10, max_memory: int = 256 * 1024 * 1024) -> Tool[..., Any]:
    """The tool `run_python`, which reaches no files, network or environment.

    Args:
        timeout: Seconds that one call may compute.
        max_memory: Bytes that one call may allocate.
    """
    require("toolkits")
    if not (timeout > 0 and max_memory > 0):
        raise ConfigurationError("python_tool needs a timeout and a max_memory above 0.")

    @tool(side_effect=False, idempotent=True, parallel=True, timeout=3 * timeout + 30, builtin=True)
    async def run_python(code: str) -> str:
        """Run Python to calculate or to work on data. Do not use it for files or the network.

        It returns what the code prints and the value of its last line, and keeps no variables.
        You can import math, statistics, decimal, datetime, re, json and csv, but not numpy.

        Args:
            code: Python source, such as print(12 * 34).
        """
        return await _run(code, timeout, max_memory)

    return run_python


async def _run(code: str, seconds: float, max_memory: int) -> str:
    import pydantic_monty as monty

    printed = BoundedOutput(_PART)
    limits = monty.ResourceLimits(
        max_feed_duration_secs=seconds, max_total_sleep_secs=seconds, max_memory=max_memory
    )
    try:
        async with monty.AsyncMonty() as pool, pool.checkout(limits=limits) as session:
            value = await session.feed_run(
                code, print_callback=lambda _, text: printed.add(text.encode())
            )
            shown = "" if value is None else await _show(value, session)
    except monty.MontyError as error:
        has_trace = isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError)
        trace = error.display() if has_trace else str(error)  # type: ignore[attr-defined]
        limited = isinstance(error.exception(), TimeoutError | MemoryError) or not has_trace
        advice = "Do less work in one call." if limited else "Fix the code and run it again."
        if isinstance(error.exception(), ImportError):
            advice = f"The modules there are, some only in part: {', '.join(MODULES)}. {advice}"
        raise ToolError(f"{printed.text()}{shorten(trace, _PART)}\n{advice}") from None
    result = printed.text() + shorten(shown, _PART)
    return result.removesuffix("\n") or "The code ran and showed nothing. Use print to see a value."


async def _show(value: object, session: "AsyncMontySession") -> str:
    """Even a small value can take for ever to spell out, so that too is done in the sandbox."""
    from pydantic_monty import MontyRuntimeError

    try:
        return str(await session.feed_run("f'{value!r}'", inputs={"value": value}))
    except MontyRuntimeError as error:
        if isinstance(error.exception(), RuntimeError):  # such objects cannot be sent back in
            return "The value holds objects of your own classes. Use print to see it."
        raise
