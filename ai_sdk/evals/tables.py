"""What a report says, apart from how it is shown."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ai_sdk.core.text import printable
from ai_sdk.evals.results import Result
from ai_sdk.evals.summary import Summary, calibration, difference, learning_curve

Groups = Mapping[str, Sequence[Result]]

_FAILURES_SHOWN = 10  # for each configuration
_CELL_CHARS = 200


@dataclass
class Table:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __post_init__(self) -> None:
        self.header = [_cell(text) for text in self.header]
        self.rows = [[_cell(text) for text in row] for row in self.rows]


def tables(groups: Groups, summaries: Mapping[str, Summary]) -> list[Table]:
    found = [
        _pass_rates(summaries),
        _differences(groups),
        _effort(summaries),
        _confidence(summaries),
        _calibration(groups),
        _learning(groups),
        _kinds(groups),
        _failures(groups),
    ]
    return [table for table in found if table.rows]


def _pass_rates(summaries: Mapping[str, Summary]) -> Table:
    rows = [
        [
            name,
            f"{summary.pass_rate:.0%}",
            "{:.0%} to {:.0%}".format(*summary.interval),
            str(summary.tasks),
            str(summary.runs),
            ", ".join(f"{count} {failure}" for failure, count in summary.failures.items()),
        ]
        for name, summary in summaries.items()
    ]
    header = ["Configuration", "Passed", "95% interval", "Tasks", "Runs", "Failures"]
    return Table("Pass rate", "A run passes if it completed and every check held.", header, rows)


def _differences(groups: Groups) -> Table:
    first, *others = [*groups] or [""]
    rows = [
        [
            name,
            f"{change.mean * 100:+.0f}",
            f"{change.interval[0] * 100:+.0f} to {change.interval[1] * 100:+.0f}",
            str(change.better),
            str(change.worse),
            f"{change.p_value:.2g}",
        ]
        for name in others
        if (change := difference(groups[name], groups[first]))
    ]
    note = "Task by task, against the first configuration. p is from a sign test."
    header = ["Configuration", "Points", "95% interval", "Better on", "Worse on", "p"]
    return Table("Paired differences", note, header, rows)


def _effort(summaries: Mapping[str, Summary]) -> Table:
    rows = [
        [
            name,
            f"{summary.steps:.1f}",
            f"{summary.model_calls:.1f}",
            f"{summary.tokens:,.0f}",
            _optional("${:.4f}", summary.cost),
            f"{summary.seconds:.1f}",
        ]
        for name, summary in summaries.items()
    ]
    header = ["Configuration", "Steps", "Model calls", "Tokens", "Cost", "Seconds"]
    return Table("Effort", "Means for a run.", header, rows)


def _confidence(summaries: Mapping[str, Summary]) -> Table:
    rows = [
        [
            name,
            f"{summary.confidently_wrong:.0%}",
            _optional("{:.0%}", summary.turned_away),
            _optional("{:.2f}", summary.auroc),
            _optional("{:.2f}", summary.threshold),
        ]
        for name, summary in summaries.items()
    ]
    note = "Confidently wrong: completed, yet wrong. AUROC: 0.5 is chance, 1 is perfect."
    header = ["Configuration", "Confidently wrong", "Right, turned away", "AUROC", "Best threshold"]
    return Table("Confidence", note, header, rows)


def _calibration(groups: Groups) -> Table:
    rows = [
        [name, f"{confidence:.2f}", f"{right:.0%}", str(count)]
        for name, results in groups.items()
        for confidence, right, count in calibration(results)
    ]
    header = ["Configuration", "Confidence", "Right", "Answers"]
    return Table("Calibration", "Answers in five bands of confidence.", header, rows)


def _learning(groups: Groups) -> Table:
    rows = [
        [name, str(runs), f"{rate:.0%}"]
        for name, results in groups.items()
        for runs, rate in learning_curve(results)
    ]
    note = "The pass rate of each stretch of runs that got feedback."
    return Table("Learning curve", note, ["Configuration", "Up to run", "Passed"], rows)


def _kinds(groups: Groups) -> Table:
    verdicts: dict[str, dict[str, list[bool]]] = {}
    for name, results in groups.items():
        for result in results:
            verdicts.setdefault(result.kind, {}).setdefault(name, []).append(result.passed)
    rows = [
        [kind, *(f"{sum(row[name])}/{len(row[name])}" if name in row else "" for name in groups)]
        for kind, row in verdicts.items()
        if kind
    ]
    return Table("Kinds of task", "Runs passed.", ["Kind", *groups], rows)


def _failures(groups: Groups) -> Table:
    def rows() -> Iterator[list[str]]:
        for name, results in groups.items():
            for result in [result for result in results if result.failure][:_FAILURES_SHOWN]:
                yield [name, result.task, result.answer or "", f"{result.failure}: {result.detail}"]

    note = f"Up to {_FAILURES_SHOWN} for each configuration."
    return Table("Failed runs", note, ["Configuration", "Task", "Answer", "Why"], list(rows()))


def _optional(form: str, value: float | None) -> str:
    return "n/a" if value is None else form.format(value)


def _cell(text: str) -> str:
    line = " ".join(text.split())
    return printable(line if len(line) <= _CELL_CHARS else f"{line[:_CELL_CHARS]}...")
