import asyncio
import sys

import pytest

from ai_sdk import ToolError
from ai_sdk.toolkits import python_tool
from tests.support.tool_calls import acall, call

run_python = python_tool()


@pytest.mark.parametrize(
    ("code", "result"),
    [
        ("17 * 23", "391"),
        ("1 - 1", "0"),
        ("x = [1, 2]\nprint('sum')\nsum(x)", "sum\n3"),
        ("import math, statistics, decimal, datetime, re, json, csv\nprint(math.isqrt(81))", "9"),
        ("from decimal import Decimal\nDecimal('0.1') * 3", '"0.3"'),
        ("{'a': (1, None)}", '{"a": [1, null]}'),
        ("x = 1", "The code ran and showed nothing. Use print to see a value."),
    ],
)
def test_what_is_printed_and_the_last_value(code, result):
    assert call(run_python, code=code) == result


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("print('before')\n1 / 0", "(?s)before.*line 2.*ZeroDivisionError"),
        ("1 +", "SyntaxError"),
        ("import subprocess", "No module named"),
        (f"open({__file__!r}).read()", "PermissionError"),
        ("import os\nos.environ", "not supported"),
        ("while True: pass", "TimeoutError"),
        ("while True: print('x' * 100)", "MemoryError"),
        ("'a' * 10**9", "MemoryError"),
        ("x = ['a' * 999]\nfor _ in range(50): x = [x, x]\nx", "too large"),
    ],
)
def test_failures_and_limits(code, reason):
    with pytest.raises(ToolError, match=reason) as failure:
        call(python_tool(timeout=0.3, max_memory=20_000_000), code=code)
    assert len(str(failure.value)) < 30_000


def test_long_results_are_cut():
    result = call(run_python, code="print('a' * 10**5)\nlist(range(10**5))")
    assert len(result) < 17_000 and result.count("cut here") == 1


async def test_it_leaves_the_loop_free_and_can_be_cancelled():
    endless = asyncio.create_task(acall(python_tool(timeout=2), code="while True: pass"))
    assert await acall(run_python, code="1 + 1") == "2"
    endless.cancel()
    with pytest.raises(asyncio.CancelledError):
        await endless


def test_a_missing_module_is_answered_with_those_that_there_are():
    attempt = "try:\n import {0}\n print('{0}')\nexcept ImportError:\n pass\n"
    code = "".join(map(attempt.format, sorted(sys.stdlib_module_names - {"__future__"})))
    modules = ", ".join(call(python_tool(), code=code).split())
    with pytest.raises(ToolError, match=f"No module named 'io'\n.*: {modules}\\."):
        call(python_tool(), code="import io")
