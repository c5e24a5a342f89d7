"""Prints the table of each folder of results, and draws their learning curves."""

import argparse
from pathlib import Path
from statistics import fmean

from experiment import LEARNING_ROUNDS

from ai_sdk.evals import Report


def table(report):
    yield "| Configuration | Solved | 95% interval | Wrong yet `completed` | Model calls | AUROC |"
    yield "|---|---|---|---|---|---|"
    for name, it in report.summaries.items():
        solved = f"{it.pass_rate * it.tasks:.0f} of {it.tasks} ({it.pass_rate:.0%})"
        interval = f"{it.interval[0] * 100:.0f} to {it.interval[1]:.0%}"
        auroc = "" if it.auroc is None else f"{it.auroc:.2f}"
        cells = name, solved, interval, it.failures.get("wrong", 0), f"{it.model_calls:.1f}", auroc
        yield f"| {' | '.join(map(str, cells))} |"


def stages_of(report):
    """The runs of each learning round, and then those of the test."""
    learning = [it for it in report.results if it.configuration == "learned, learning"]
    size = len(learning) // LEARNING_ROUNDS
    yield from (learning[n * size : (n + 1) * size] for n in range(LEARNING_ROUNDS))
    yield [it for it in report.results if it.configuration == "learned"]


def draw_curves(reports, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "curve", "font.size": 10})
    figure = Figure(figsize=(8, 3), layout="constrained")
    names = [*(f"round {n + 1}" for n in range(LEARNING_ROUNDS)), "test"]
    panels = {"Solved (%)": ("passed", 100, 100), "Model calls a task": ("model_calls", 1, 10)}
    for axes, (title, (field, scale, top)) in zip(
        figure.subplots(1, 2), panels.items(), strict=True
    ):
        for suite, report in reports.items():
            means = [scale * fmean(getattr(it, field) for it in runs) for runs in stages_of(report)]
            axes.plot(names, means, "o-", label=suite)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.set_ylim(0, top)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="lower left")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def load(folder):
    return Report(it for file in sorted(folder.glob("*.jsonl")) for it in Report.load(file).results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--curves", metavar="SVG", help="needs matplotlib")
    options = parser.parse_args()
    reports = {it.name: load(it) for it in options.folders}
    for name, report in reports.items():
        print(f"\n{name}\n", *table(report), sep="\n")
    if options.curves:
        draw_curves(reports, options.curves)
