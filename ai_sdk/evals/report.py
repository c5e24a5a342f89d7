"""An evaluation's outcome, for a terminal, as Markdown and as a page with charts."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from ai_sdk.core.extras import require
from ai_sdk.evals.results import Result, read_results
from ai_sdk.evals.summary import Summary, calibration, learning_curve, summarise
from ai_sdk.evals.tables import tables

# Besides markup, what would make a link, a mention or an emoji of plain text.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|(?<=www)\.")


class Report:
    """Print it, or read its figures.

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
        """The report of a results file, also while it is being written."""
        return cls(read_results(Path(path)).values())

    def markdown(self) -> str:
        def row(cells: Sequence[str]) -> str:
            return "| " + " | ".join(_MARKUP.sub(r"\\\g<0>", cell) for cell in cells) + " |\n"

        return "# Evaluation\n" + "".join(
            f"\n## {table.title}\n\n{table.note}\n\n"
            + "".join(map(row, [table.header, ["---"] * len(table.header), *table.rows]))
            for table in tables(self._groups, self.summaries)
        )

    def html(self) -> str:
        """One page that loads nothing and runs no script."""
        require("display")
        from jinja2 import Environment, PackageLoader

        pages = Environment(loader=PackageLoader("ai_sdk.evals", "."), autoescape=True)
        return pages.get_template("report.html").render(
            tables=tables(self._groups, self.summaries),
            summaries=self.summaries,
            calibration={name: calibration(results) for name, results in self._groups.items()},
            curves={name: learning_curve(results) for name, results in self._groups.items()},
        )

    def __rich_console__(self, *_: object) -> Iterator[object]:
        from rich import box
        from rich.table import Column, Table
        from rich.text import Text

        for part in tables(self._groups, self.summaries):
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
