"""Prints a run's steps as they happen, and shows that it is alive in between."""

import io
import json
import sys
import threading
import time
from contextlib import ExitStack, redirect_stderr
from typing import Any, Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from ai_sdk.core import events as e
from ai_sdk.core import records as r
from ai_sdk.core.execution import Execution, ExecutionStatus
from ai_sdk.core.secrets import redact_keys
from ai_sdk.core.text import printable
from ai_sdk.core.usage import Usage
from ai_sdk.display import words

_QUIET_SECONDS = 15
_DOING = {"step": "Thinking", "reflection": "Reflecting", "summary": "Summarising"}


class Activity:
    """Shows what a run waits for: as a spinner in a terminal, and elsewhere now and then."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._spinner = Spinner("dots", style="cyan")
        self._stack = ExitStack()
        self._begin("Starting")

    def _begin(self, what: str) -> None:
        self._what, self._since = printable(what), time.monotonic()
        self.detail = ""  # shown beneath: the answer so far, or a library's progress bar

    def hear(self, event: e.Event) -> None:
        match event:
            case r.RunStarted():
                self._begin("Getting the model ready")
            case e.ModelStarted():
                self._begin(_DOING[event.purpose])
            case r.ToolStarted():
                self._begin(f"Running {event.tool}")
            case e.TextDelta() | e.ThinkingDelta():
                self.detail += event.text
            case e.ToolProgress():
                self.detail = event.text
            case e.TextRetracted() | r.ModelReplied():
                self.detail = ""

    def __enter__(self) -> Self:
        self._begin("Starting")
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


_LABEL_WIDTH = 14
_MOST_CHARACTERS = 600
_MOST_LINES = 8
_COLOURS = {"completed": "green", "failed": "red", "blocked": "red"}


class StepPrinter:
    """An `on_event` handler. Inside its `with` block it also shows what the run is waiting for.

    Run text is only ever printed as `Text`, so it is not read as markup, and behind a margin,
    so it cannot pass for a line of ours.
    """

    def __init__(self, console: Console | None = None) -> None:
        self.console = console or Console()
        self._activity = Activity(self.console)
        self._depths: dict[str, int] = {}
        self._thresholds: dict[str, float] = {}
        self._parallel: set[tuple[str, str]] = set()
        self._proposed: dict[str, str] = {}  # an answer is shown as a step only if it is doubted
        self._reviewed: set[tuple[str, int]] = set()
        self._margin = ""

    def __enter__(self) -> Self:
        self._activity.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._activity.__exit__()

    def __call__(self, event: e.Event) -> None:
        depth = self._depths.get(event.parent_id, 0) + 1 if event.parent_id else 0
        self._depths[event.run_id] = depth
        self._margin = "  │ " * depth
        self._activity.hear(event)
        match event:
            case r.RunStarted():
                self._started(event)
            case r.Recalled():
                self._recalled(event)
            case r.NotesRecalled():
                self._row("Notes", "\n".join(note.text for note in event.notes), "blue")
            case r.ModelReplied():
                self._replied(event)
            case r.CallChecked():
                self._row("Doubt", "\n".join(doubt.reason for doubt in event.doubts), "yellow")
            case r.ApprovalDecided() if event.arguments is not None:
                self._row("Edited", words.as_json(event.arguments), "cyan")
            case r.HandedOff():
                self._thresholds[event.run_id] = event.confidence_threshold
                self._row("Handoff", f"to {event.agent_name}", "bold")
            case r.ToolFinished():
                self._observed(event)
            case r.StepScored():
                self._scored(event.run_id, event.confidence, *event.doubts)
            case r.Reflected():
                self._reflected(event)
            case r.Advised() if (event.run_id, event.step) in self._reviewed:  # shown just now
                self._row("Advice", "The review goes to the model, which goes on.", "dim")
            case r.Advised():
                self._row("Advice", event.text, "dim")
            case r.Planned():
                self._row("Plan", "\n".join(f"{step.id}: {step.task}" for step in event.steps))
            case r.Compacted():
                self._row("Context", "shortened to fit the model's window", "dim")
            case r.Warned():
                self._row("Warning", event.message, "yellow")
            case e.RunEnded() if depth:
                self.say(f"{event.execution.agent_name}: {event.execution.status}", "dim")

    def say(self, text: str, style: str = "") -> None:
        """Print whole lines, which the terminal wraps, so that they can be copied."""
        line = Text.assemble((self._margin, "dim"), (printable(text), style))
        self.console.print(line, soft_wrap=True)

    def outcome(self, execution: Execution[Any]) -> None:
        """Print the answer in full, then how the run ended and what it took."""
        self._margin = ""
        self._reviewed.clear()
        completed = execution.status is ExecutionStatus.COMPLETED
        if execution.final_output is not None:
            self.say("\nAnswer" if completed else "\nBest attempt, not accepted", "bold")
            output = execution.model_dump(mode="json", include={"final_output"})["final_output"]
            self.say(
                output
                if isinstance(output, str)
                else json.dumps(output, ensure_ascii=False, indent=2)
            )
        steps = max((trace.step for trace in execution.traces), default=0)
        facts = [words.count(steps, "step"), _spent(execution.usage, execution.duration)]
        if execution.final_output is not None:
            facts.insert(0, f"confidence {execution.confidence:.2f}")
        colour = _COLOURS.get(execution.status, "yellow")
        status = (f"\n{execution.status}", f"bold {colour}")
        self.console.print(
            Text.assemble(status, (" · " + " · ".join(facts), "dim")), soft_wrap=True
        )

    def _started(self, event: r.RunStarted) -> None:
        self._thresholds[event.run_id] = event.confidence_threshold
        if event.program:
            self._row("Program", event.program.program.source, "bold")
        elif event.parent_id:
            self._row("Agent", f"{event.agent_name}: {event.task}", "bold")

    def _recalled(self, event: r.Recalled) -> None:
        for run in event.episodes:
            about = f"{run.used_as}, from a {run.outcome}, similarity {run.similarity:.2f}"
            self._row("Recalled", f"{run.task} ({about})", "blue")
        if not (event.episodes or event.programs):
            self._row("Recalled", "nothing similar", "dim")

    def _replied(self, reply: r.ModelReplied) -> None:
        spent = f" · {_spent(reply.usage, reply.duration)}" if reply.model else ""
        self.say("")
        heading = [(self._margin, "dim"), (f"Step {reply.step}", "bold"), (spent, "dim")]
        self.console.print(Text.assemble(*heading))
        self._row("Thought", reply.thought, "italic")
        for action in reply.actions:
            self._row("Action", f"{action.tool} {words.as_json(action.arguments)}", "cyan")
            if len(reply.actions) > 1:
                self._parallel.add((reply.run_id, action.id))
        self._proposed[reply.run_id] = reply.answer or ""
        if reply.problem:
            self._row("Wrote", reply.message.content, "dim")
            self._row("Unusable", reply.problem, "red")

    def _observed(self, result: r.ToolFinished) -> None:
        whose = f"{result.tool}: " if (result.run_id, result.call_id) in self._parallel else ""
        text = whose + (result.observation.strip() or "(empty)")
        label = "Held" if result.outcome == "held" else "Observation"
        self._row(label, text, "red" if result.is_error else "")

    def _scored(self, run_id: str, confidence: float, *doubts: str) -> None:
        is_low = confidence < self._thresholds.get(run_id, 0.7)
        if is_low:
            self._row("Proposes", self._proposed.pop(run_id, ""))
        reasons = "\n      ".join(doubts)
        self._row("Confidence", f"{confidence:.2f}  {reasons}", "yellow" if is_low else "green")

    def _reflected(self, event: r.Reflected) -> None:
        review = event.reflection
        if review.readable and not event.call_id:
            self._reviewed.add((event.run_id, review.step))
        self._row("Proposes", self._proposed.pop(event.run_id, ""))
        grade = f"{review.quality}, score {review.score:.2f}"
        verdict = grade if review.readable else "no readable verdict"
        lines = [f"{verdict} (trigger: {review.trigger}) · {_spent(event.usage, event.duration)}"]
        lines += [f"issue: {issue}" for issue in review.issues]
        lines += [f"try: {suggestion}" for suggestion in review.suggestions]
        self._row("Reflection", "\n".join(lines), "magenta")
        self._scored(event.run_id, event.confidence)

    def _row(self, label: str, text: str, style: str = "") -> None:
        if not text.strip():
            return
        body = Text(printable(_excerpt(redact_keys(text.strip()))), style)
        room = max(20, self.console.width - len(self._margin) - _LABEL_WIDTH)
        for line in body.wrap(self.console, room) if self.console.is_terminal else body.split():
            margin = f"{self._margin}  {label:{_LABEL_WIDTH - 2}}"
            self.console.print(Text.assemble((margin, "dim"), line), soft_wrap=True)
            label = ""


def _excerpt(text: str) -> str:
    start = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    return text if start == text else f"{start} … (+{len(text) - len(start):,} characters)"


def _spent(usage: Usage, seconds: float) -> str:
    cost = f" · {words.dollars(usage.cost)}" if usage.cost else ""
    return f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out{cost} · {seconds:.1f}s"
