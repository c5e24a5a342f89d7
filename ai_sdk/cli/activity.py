"""Shows that a run is alive while nothing is printed: a slow model, a tool or a download."""

import io
import sys
import threading
import time
from contextlib import ExitStack, redirect_stderr
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ai_sdk.core.text import printable

_QUIET_SECONDS = 15


class Activity:
    """A spinner in a terminal; elsewhere, a line now and then."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._spinner = Spinner("dots", style="cyan")
        self._stack = ExitStack()
        self.begin("Starting")

    def begin(self, what: str) -> None:
        self._what, self._since = printable(what), time.monotonic()
        self.detail = ""  # shown beneath: the answer so far, or a library's progress bar

    def __enter__(self) -> Self:
        self.begin("Starting")
        if self._console.is_interactive:
            live = Live(console=self._console, get_renderable=self._render, transient=True)
            self._stack.enter_context(live)
            if sys.__stderr__ and sys.__stderr__.isatty():
                self._stack.enter_context(redirect_stderr(_BarCatcher(self, self._console)))
        else:
            stopped = threading.Event()
            threading.Thread(target=self._remind, args=[stopped], daemon=True).start()
            self._stack.callback(stopped.set)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _status(self) -> Text:
        return Text(f"{self._what} ({time.monotonic() - self._since:.0f}s)", "dim")

    def _render(self) -> RenderableType:
        self._spinner.update(text=self._status())
        tail = Text(printable(self.detail[-600:]), "dim").wrap(self._console, self._console.width)
        return Group(self._spinner, *tail[-4:]) if self.detail else self._spinner

    def _remind(self, stopped: threading.Event) -> None:
        while not stopped.wait(_QUIET_SECONDS):
            if time.monotonic() - self._since >= _QUIET_SECONDS:
                self._console.print(Text("  ... ") + self._status())


class _BarCatcher(io.StringIO):
    """Stands in for stderr. Download bars redraw their line, which would fight the spinner."""

    encoding = "utf-8"

    def __init__(self, activity: Activity, console: Console) -> None:
        super().__init__()
        self._activity = activity
        self._console = console

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if shown := text.replace("\x1b[A", "").strip():
            if text.startswith("\r"):
                self._activity.detail = shown
            else:
                self._console.print(Text(printable(shown), "dim"))
        return len(text)
