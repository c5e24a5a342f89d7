"""A run as rich renderables. Run text is never read as markup and cannot drive the terminal."""

from collections.abc import Iterator
from typing import Any

from rich.console import Group, RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ai_sdk.core.execution import Execution, ReflectionResult
from ai_sdk.core.text import printable, shorten
from ai_sdk.display import words
from ai_sdk.display.endings import tone
from ai_sdk.display.links import unsourced
from ai_sdk.display.steps import CallView, StepView
from ai_sdk.display.view import RunView, python_call, shell_command

_COLORS = {"good": "green", "busy": "cyan", "warn": "yellow", "bad": "red", "plain": "default"}
_LONGEST_TEXT = 800

_Row = tuple[str, RenderableType]


def render(execution: Execution[Any]) -> RenderableType:
    return render_view(RunView(execution))


def render_view(run: RunView) -> RenderableType:
    execution = run.execution
    parts: list[RenderableType] = [_rows(_opening(run))]
    for step in run.steps:
        parts += ["", _step_title(step, execution.confidence_threshold), _rows(_step(run, step))]
    for child in run.children:
        parts += ["", render_view(child)]
    figures = " · ".join(f"{name.lower()} {figure}" for name, figure in run.figures.items())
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
    yield "Task", _brief(run.task, "bold")
    if execution.program:
        yield "Program", _brief(execution.program.strip(), "cyan")
    for note in run.log.notes.notes if run.log and run.log.notes else ():
        yield "Note", _brief(note.text)
    if run.log and run.log.recalled and run.log.recalled.routine:
        yield "Routine", text(f"As for: {words.line(run.log.recalled.routine.example)}")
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


def _step(run: RunView, step: StepView) -> Iterator[_Row]:
    first, log = step.traces[0], step.log
    if first.thought:
        yield "Thought", _brief(first.thought, "italic")
    for found in log.reply.provider_results if log else ():
        yield "Provider", _brief(found)
    for call in step.calls:
        yield from _call(call)
    if first.answer is not None:
        yield "Answer", _brief(first.answer)
    if not step.calls and first.observation is not None:
        yield "Sent back", _brief(first.observation, "red")
    if missing := unsourced([source for trace in step.traces for source in trace.sources]):
        yield "No source", _brief(", ".join(missing), "red")
    for reason, code in step.findings.items():
        yield "Doubt", _brief(f"{reason} ({code})" if code else reason, "yellow")
    if step.reflection:
        yield "Reflection", _verdict(step.reflection)
    for handoff in run.log.handoffs if run.log else ():
        if handoff.step == step.number:
            yield "Handed to", text(handoff.agent_name, "bold")
    for message in log.received if log else ():
        yield "User", _brief(message.text, "bold")


def _call(call: CallView) -> Iterator[_Row]:
    trace, tool = call.trace, call.trace.action or ""
    yield "Action", _brief(words.call(tool, trace.action_input), "cyan")
    if call.before_edit is not None:
        yield "Edited from", _brief(words.call(tool, call.before_edit), "dim")
    if call.is_unjudged:
        yield "Judge", text("could not be asked", "yellow")
    if call.review:
        yield "Judge", _verdict(call.review.reflection)
    if trace.observation is not None:
        name = "Held" if call.is_held else "Given" if call.is_external else "Observation"
        style = "yellow" if call.is_held else "red" if trace.is_error else ""
        yield name, _brief(trace.observation, style)


def _verdict(verdict: ReflectionResult) -> Text:
    grade = f"{words.label(verdict.quality)}, {verdict.score:.2f}"
    lines = [grade if verdict.readable else "unreadable", *verdict.issues, *verdict.suggestions]
    return _brief("\n".join(lines), "magenta")


def _ending(run: RunView) -> Iterator[_Row]:
    execution = run.execution
    for warning in execution.warnings:
        yield "Warning", _brief(warning, "yellow")
    if run.status != "completed":
        yield "Outcome", _brief(f"{run.ending.headline}. {run.reason}", _COLORS[run.ending.tone])
    if step := run.wrong_step:
        yield "Went wrong", _brief(f"At step {step.number}. {' '.join(step.doubts)}")
    for pending in execution.pending:
        yield "Waits for", text(f"{pending.id}: {words.call(pending.tool, pending.arguments)}")
        for doubt in pending.doubts:
            yield "In doubt", _brief(f"{doubt.reason} ({doubt.code})", "yellow")
    if run.is_resumable:
        yield "To go on", text("\n".join(filter(None, [shell_command(run), python_call(run)])))
    if execution.final_output is not None:
        name = "Answer" if run.status == "completed" else "Best answer"
        yield name, text(words.value(execution.final_output), "bold")
    if mark := run.mark:
        yield "Marked", _brief(f"{'Right' if mark.success else 'Wrong'}. {mark.note}")
