"""Runs untrusted Python, and stops at each call of a tool until it is given the result."""

import contextlib
import json
import keyword
import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic_core import to_jsonable_python

from ai_sdk.core.errors import ToolError
from ai_sdk.core.extras import require
from ai_sdk.core.messages import ToolSpec
from ai_sdk.core.text import MAX_CHARACTERS, json_or_text, shorten, well_formed

MAX_SECONDS = 10  # of computing; the time that tools take is not counted
MAX_MEMORY = 256 * 1024 * 1024
MAX_CALLS = 1000
_MAX_PRINTED = 1024 * 1024
_MAX_TRACEBACK = 4000
# The sandbox cannot list its modules, so a test compares these with what it imports.
MODULES = (
    *("asyncio", "base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv"),
    *("dataclasses", "datetime", "decimal", "fnmatch", "functools", "hashlib", "itertools"),
    *("json", "keyword", "math", "os", "pathlib", "posixpath", "random", "re", "stat"),
    *("statistics", "sys", "time", "tomllib", "typing", "unicodedata"),
)
LANGUAGE = """\
Each tool is a plain function with keyword arguments, and needs no import or await; a dot or dash \
in its name is an underscore. A result that is JSON arrives parsed, and a tool's error is raised \
as RuntimeError. You can import math, statistics, decimal, datetime, re, json, csv, collections, \
itertools and typing. It is a subset of Python: re.sub takes no function, timedelta only whole \
numbers, and there is no numpy, pandas, open() or network."""


@dataclass(frozen=True)
class Call:
    """The program waits for this call's result. The arguments are JSON values."""

    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Finished:
    """The program has ended. `output` is what it printed, followed by its last expression."""

    output: str


class ProgramError(ToolError):
    """The program raised an exception, which is the cause, or went past a limit.

    The message is for its author, and has the traceback.
    """


def function_name(tool: str) -> str:
    """The name under which a program calls a tool: `files.read` becomes `files_read`."""
    name = re.sub(r"\W|^(?=\d)", "_", tool)
    return f"{name}_" if keyword.iskeyword(name) else name


class Sandbox:
    """One run of one program, in a process without files, network or environment.

    With the same clock, seed and results, a program makes the same calls again. That is how a
    paused program goes on, and how a routine is verified. Every method blocks.

        with Sandbox(tools, clock) as sandbox:
            step = sandbox.start("price(item='lamp') * 2")  # Call("price", {"item": "lamp"})
            step = sandbox.resume("149.5")  # Finished("299.0")
    """

    def __init__(
        self,
        tools: Iterable[ToolSpec],
        clock: datetime,
        seed: int = 0,
        *,
        seconds: float = MAX_SECONDS,
        memory: int = MAX_MEMORY,
    ) -> None:
        require("toolkits")
        import pydantic_monty as monty

        self._tools = {function_name(spec.name): spec for spec in tools}
        self._printed = monty.CollectString(_MAX_PRINTED)
        self._limits = monty.ResourceLimits(
            max_feed_duration_secs=seconds, max_memory=memory, max_suspensions=10 * MAX_CALLS
        )
        # Sleeping would only hold a thread: the clock stands still, so nothing can be timed.
        self._policy = monty.OSPolicy(datetime=clock, sleep="zero", random_start={"seed": seed})
        self._resources = contextlib.ExitStack()
        self._lock = threading.Lock()  # a cancelled run closes it while a thread still computes
        self._suspended: Any = None
        self._calls = 0

    def start(
        self, source: str, function: str = "", arguments: Mapping[str, Any] | None = None
    ) -> Call | Finished:
        """Run `source` and then, if one is named, call its `function` with `arguments`."""
        import pydantic_monty as monty

        def begin() -> Any:
            pool = self._resources.enter_context(monty.Monty())
            session = pool.checkout(limits=self._limits, os_policy=self._policy)
            return self._resources.enter_context(session).feed_start(
                f"{source}\n{function}(**_arguments)" if function else source,
                inputs={"_arguments": dict(arguments or {})} if function else None,
                external_lookup={name: _placeholder(name) for name in self._tools},
                print_callback=self._printed,
            )

        return self._advance(begin)

    def resume(self, result: str, is_error: bool = False) -> Call | Finished:
        """Answer the waiting call. JSON arrives parsed, and an error as a `RuntimeError`."""
        answer = (
            {"exception": RuntimeError(result)}
            if is_error
            else {"return_value": json_or_text(result)}
        )
        return self._advance(lambda: self._suspended.resume(answer))

    def close(self) -> None:
        with self._lock:
            self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _advance(self, go_on: Callable[[], Any]) -> Call | Finished:
        import pydantic_monty as monty

        with self._lock:
            try:
                state = go_on()
                while not isinstance(state, monty.MontyComplete):
                    if isinstance(state, monty.FunctionSnapshot) and (call := self._call(state)):
                        self._suspended = state
                        return call
                    state = state.resume_auto()  # a name to look up, or a request that is refused
                value = state.output
            except monty.MontyError as error:
                has_trace = isinstance(error, monty.MontyRuntimeError | monty.MontySyntaxError)
                trace = error.display() if has_trace else str(error)  # type: ignore[attr-defined]
                if isinstance(error.exception(), ImportError):
                    trace += f"\nThe modules there are, some only in part: {', '.join(MODULES)}."
                printed = shorten(self._printed.output, _MAX_TRACEBACK)
                raise ProgramError(printed + shorten(trace, _MAX_TRACEBACK)) from error.exception()
        shown = "" if value is None else value if isinstance(value, str) else _to_json(value)
        return Finished(well_formed(self._printed.output + shown).removesuffix("\n"))

    def _call(self, state: Any) -> Call | None:
        spec = None if state.is_os_function else self._tools.get(state.function_name)
        if spec is None:
            return None
        self._calls += 1
        if self._calls > MAX_CALLS:
            raise ProgramError(f"A program may make {MAX_CALLS:,} calls. Do the work in parts.")
        if state.args:  # the order of a schema's properties is no promise
            names = ", ".join(f"{name}=..." for name in spec.parameters.get("properties", ()))
            raise ProgramError(f"Use keyword arguments: {state.function_name}({names}).")
        return Call(spec.name, json.loads(_to_json(state.kwargs)))


def _placeholder(name: str) -> Callable[..., None]:
    """Lets a program pass a tool around as a value. The sandbox stops before it is called."""

    def tool() -> None: ...

    tool.__name__ = name
    return tool


def _to_json(value: object) -> str:
    """Written in pieces, since a small list that holds itself many times over has no end."""
    encoder = json.JSONEncoder(ensure_ascii=False, default=_plain)
    pieces, size = [], 0
    try:
        for piece in encoder.iterencode(value):
            pieces.append(piece)
            if (size := size + len(piece) + 4) > MAX_CHARACTERS:
                raise ValueError("it is too large")
    except (TypeError, ValueError, RecursionError) as error:
        raise ProgramError(f"A value cannot leave the program as JSON: {error}.") from None
    return "".join(pieces)


def _plain(value: Any) -> Any:
    if isinstance(value, set | frozenset):
        return list(value)
    if isinstance(attributes := getattr(value, "attributes", None), dict):
        return attributes  # an instance of one of the program's own classes
    return to_jsonable_python(value, fallback=str)
