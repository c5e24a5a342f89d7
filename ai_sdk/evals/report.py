"""An evaluation's outcome, for a terminal, as Markdown and as a page with charts."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from ai_sdk.core.extras import require
from ai_sdk.core.text import one_line, printable
from ai_sdk.evals.results import Result, read_results
from ai_sdk.evals.summary import Summary, calibration, difference, learning_curve, summarise

# Besides markup, what would make a link, a mention or an emoji of plain text.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")
_FAILURES_SHOWN = 10
_CELL_CHARS = 200
_NOTES = {
    "Pass rate": "A run passes if it completed and every check held.",
    "Paired differences": "Task by task, against the first configuration. p is from a sign test.",
    "Effort": "Means for a run.",
    "Confidence": "Confidently wrong: completed, yet wrong. AUROC: 0.5 is chance, 1 is perfect.",
    "Calibration": "Answers in five bands of confidence.",
    "Learning curve": "The pass rate of each stretch of runs that got feedback.",
    "Kinds of task": "Runs passed.",
    "Failed runs": f"Up to {_FAILURES_SHOWN} for each configuration.",
}

_Row = dict[str, object]  # the cells by their columns' names


class _Table(NamedTuple):
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Report:
    """The outcome of an evaluation. Print it, or read its figures.

    Attributes:
        results: Every run.
        summaries: By configuration. The first is the baseline of the paired differences.
    """

    def __init__(self, results: Iterable[Result]) -> None:
        self.results = list(results)
        self._groups: dict[str, list[Result]] = {}
        for result in self.results:
            self._groups.setdefault(result.configuration, []).append(result)
        self.summaries: dict[str, Summary] = {
            name: summarise(group) for name, group in self._groups.items()
        }

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a results file, also while it is being written."""
        return cls(read_results(Path(path)).values())

    def markdown(self) -> str:
        def row(cells: Sequence[str]) -> str:
            return "| " + " | ".join(_MARKUP.sub(r"\\\g<0>", cell) for cell in cells) + " |\n"

        return "# Evaluation\n" + "".join(
            f"\n## {table.title}\n\n{table.note}\n\n"
            + "".join(map(row, [table.header, ["---"] * len(table.header), *table.rows]))
            for table in self._tables()
        )

    def html(self) -> str:
        """Return one page that loads nothing and runs no script."""
        require("display")
        from jinja2 import Environment, PackageLoader

        pages = Environment(loader=PackageLoader("ai_sdk.evals", "."), autoescape=True)
        return pages.get_template("report.html").render(
            tables=self._tables(),
            summaries=self.summaries,
            calibration={name: calibration(results) for name, results in self._groups.items()},
            curves={name: learning_curve(results) for name, results in self._groups.items()},
        )

    def __rich_console__(self, *_: object) -> Iterator[object]:
        from rich import box
        from rich.table import Column, Table
        from rich.text import Text

        for part in self._tables():
            columns = [Column(Text(name), overflow="fold") for name in part.header]
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
            for row in part.rows:
                table.add_row(*map(Text, row))
            yield from (
                Text.assemble((part.title, "bold"), "  ", (part.note, "dim")),
                table,
                Text(),
            )

    def __str__(self) -> str:
        require("display")
        from rich.console import Console

        text = io.StringIO()
        Console(file=text, width=100, color_system=None, force_jupyter=False).print(self)
        return "\n".join(map(str.rstrip, text.getvalue().rstrip().split("\n")))

    def _tables(self) -> list[_Table]:
        lines: dict[str, list[Iterable[object]]] = {title: [] for title in _NOTES}
        for name in self._groups:
            for title, row in self._rows_of(name):
                lines[title] = lines[title] or [["Configuration", *row]]
                lines[title].append([name, *row.values()])
        if kinds := dict.fromkeys(result.kind for result in self.results if result.kind):
            lines["Kinds of task"] = [["Kind", *self._groups], *map(self._kind_row, kinds)]
        cells = {
            title: [[printable(one_line(str(it), _CELL_CHARS)) for it in row] for row in rows]
            for title, rows in lines.items()
        }
        return [_Table(title, _NOTES[title], it[0], it[1:]) for title, it in cells.items() if it]

    def _rows_of(self, name: str) -> Iterator[tuple[str, _Row]]:
        """Yield a configuration's rows, each with the title of its table."""
        results, summary = self._groups[name], self.summaries[name]
        baseline = next(iter(self._groups.values()))
        row: _Row = {
            "Passed": f"{summary.pass_rate:.0%}",
            "95% interval": "{:.0%} to {:.0%}".format(*summary.interval),
            "Tasks": summary.tasks,
            "Runs": summary.runs,
            "Failures": ", ".join(f"{count} {why}" for why, count in summary.failures.items()),
        }
        yield "Pass rate", row
        if results is not baseline and (change := difference(results, baseline)):
            row = {
                "Points": f"{change.mean * 100:+.0f}",
                "95% interval": " to ".join(f"{end * 100:+.0f}" for end in change.interval),
                "Better on": change.better,
                "Worse on": change.worse,
                "p": f"{change.p_value:.2g}",
            }
            yield "Paired differences", row
        row = {
            "Steps": f"{summary.steps:.1f}",
            "Model calls": f"{summary.model_calls:.1f}",
            "Tokens": f"{summary.tokens:,.0f}",
            "Cost": _optional("${:.4f}", summary.cost),
            "Seconds": f"{summary.seconds:.1f}",
        }
        yield "Effort", row
        row = {
            "Confidently wrong": f"{summary.confidently_wrong:.0%}",
            "Right, turned away": _optional("{:.0%}", summary.turned_away),
            "AUROC": _optional("{:.2f}", summary.auroc),
            "Best threshold": _optional("{:.2f}", summary.threshold),
        }
        yield "Confidence", row
        for mean, right, count in calibration(results):
            row = {"Confidence": f"{mean:.2f}", "Right": f"{right:.0%}", "Answers": count}
            yield "Calibration", row
        for runs, rate in learning_curve(results):
            yield "Learning curve", {"Up to run": runs, "Passed": f"{rate:.0%}"}
        for run in [result for result in results if result.failure][:_FAILURES_SHOWN]:
            why = f"{run.failure}: {run.detail}"
            yield "Failed runs", {"Task": run.task, "Answer": run.answer or "", "Why": why}

    def _kind_row(self, kind: str) -> list[str]:
        verdicts = ([it.passed for it in runs if it.kind == kind] for runs in self._groups.values())
        return [kind, *(f"{sum(passed)}/{len(passed)}" if passed else "" for passed in verdicts)]


def _optional(form: str, value: float | None) -> str:
    return "n/a" if value is None else form.format(value)
