"""A run as rich renderables. Run text is never read as markup and cannot drive the terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ai_sdk.core.execution import Execution
from ai_sdk.core.text import printable, shorten
from ai_sdk.display import words
from ai_sdk.display.view import RunView, StepView, tone

_COLORS = {"good": "green", "busy": "cyan", "warn": "yellow", "bad": "red", "plain": "default"}
_LONGEST_TEXT = 800

_Row = tuple[str, RenderableType]


def render(execution: Execution[Any]) -> RenderableType:
    return render_view(RunView(execution))


def render_view(run: RunView) -> RenderableType:
    execution = run.execution
    parts: list[RenderableType] = [_rows(_opening(run))]
    for step in run.steps:
        parts += ["", _step_title(step, execution.confidence_threshold), _rows(_step(step))]
    for child in run.children:
        parts += ["", render_view(child)]
    figures = " · ".join(f"{name.lower()} {it}" for name, it in run.figures.items())
    parts += ["", _rows(_ending(run)), text(f"{figures}\n{execution.id}", "dim")]
    title = Text.assemble(text(execution.agent_name, "bold"), " ", status_text(run.status))
    return Panel(Group(*parts), title=title, title_align="left", border_style="dim")


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style, overflow="fold")


def status_text(status: str) -> Text:
    return Text(status, _COLORS[tone(status)])


def _brief(content: str, style: str = "") -> Text:
    return text(shorten(content.rstrip(), _LONGEST_TEXT), style)


def _rows(rows: Iterator[_Row]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(style="dim", width=11)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    return table


def _opening(run: RunView) -> Iterator[_Row]:
    execution = run.execution
    yield "Task", _brief(execution.task, "bold")
    for episode in execution.recalled:
        yield "Recalled", text(f"{words.line(episode.task)} ({episode.used_as}, {episode.id})")
    for step in execution.plan.steps if execution.plan else ():
        yield "Plan", text(f"{step.id} ({step.status}): {words.line(step.task)}")


def _step_title(step: StepView, threshold: float) -> Text:
    is_low = step.confidence is not None and step.confidence < threshold
    confidence = f"confidence {words.score(step.confidence)}"
    return Text.assemble(
        (f"Step {step.number:<7}", "bold"), (confidence, "yellow" if is_low else "dim")
    )


def _step(step: StepView) -> Iterator[_Row]:
    if thought := step.traces[0].thought:
        yield "Thought", _brief(thought, "italic")
    for trace in step.traces:
        if trace.action is not None:
            yield "Action", _brief(words.call(trace.action, trace.action_input), "cyan")
        if trace.answer is not None:
            yield "Answer", _brief(trace.answer)
        if trace.observation is not None:
            name = "Sent back" if trace.action is None else "Observation"
            yield name, _brief(trace.observation, "red" if trace.is_error else "")
    for doubt in step.traces[0].doubts:
        yield "Doubt", _brief(doubt, "yellow")
    if verdict := step.reflection:
        grade = f"{words.label(verdict.quality)}, {verdict.score:.2f}"
        lines = [grade if verdict.readable else "unreadable", *verdict.issues, *verdict.suggestions]
        yield "Reflection", _brief("\n".join(lines), "magenta")


def _ending(run: RunView) -> Iterator[_Row]:
    execution = run.execution
    for warning in execution.warnings:
        yield "Warning", _brief(warning, "yellow")
    if run.status != "completed":
        yield "Outcome", _brief(f"{run.headline}. {run.reason}", _COLORS[tone(run.status)])
    if step := run.wrong_step:
        yield "Went wrong", _brief(f"At step {step.number}. {' '.join(step.doubts)}")
    for approval in execution.pending:
        yield "Waits for", text(f"{approval.id}: {words.call(approval.tool, approval.arguments)}")
    if execution.final_output is not None:
        name = "Answer" if run.status == "completed" else "Best answer"
        yield name, text(words.value(execution.final_output), "bold")
