"""Prints the experiment's table, and draws its learning curve: python report.py FOLDER [SVG]

The curve needs matplotlib.
"""

import sys
from pathlib import Path

from ai_sdk.evals import Report
from ai_sdk.evals.summary import learning_curve

ROUNDS = 3


def table(report):
    yield "| Configuration | Solved | 95% interval | Wrong yet `completed` | Model calls | AUROC |"
    yield "|---|---|---|---|---|---|"
    for name, it in report.summaries.items():
        solved = f"{it.pass_rate * it.tasks:.0f} of {it.tasks} ({it.pass_rate:.0%})"
        interval = f"{it.interval[0] * 100:.0f} to {it.interval[1]:.0%}"
        auroc = "" if it.auroc is None else f"{it.auroc:.2f}"
        cells = name, solved, interval, it.failures.get("wrong", 0), f"{it.model_calls:.1f}", auroc
        yield f"| {' | '.join(map(str, cells))} |"


def draw_curve(report, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "curve", "font.size": 10})
    learning = [it for it in report.results if it.configuration == "learned, learning"]
    rates = [rate for _, rate in learning_curve(learning, ROUNDS)]
    rates = [100 * it for it in (*rates, report.summaries["learned"].pass_rate)]
    figure = Figure(figsize=(7, 3.2), layout="constrained")
    axes = figure.subplots()
    stages = [*(f"learning round {n + 1}" for n in range(ROUNDS)), "test tasks"]
    axes.plot(stages, rates, "o-", color="#1f6feb")
    for stage, rate in zip(stages, rates, strict=True):
        axes.annotate(f"{rate:.0f}%", (stage, rate + 4), ha="center", color="#1f6feb")
    for name in ("plain", "fixed-example"):
        rate = 100 * report.summaries[name].pass_rate
        axes.axhline(rate, color="#8c959f", linestyle="--")
        axes.annotate(name.replace("-", " "), (0, rate + 2), color="#57606a")
    axes.set(ylim=(0, 110), ylabel="Solved (%)")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    files = sorted(Path(sys.argv[1]).glob("*.jsonl"))
    report = Report(it for file in files for it in Report.load(file).results)
    print(*table(report), sep="\n")
    if sys.argv[2:]:
        draw_curve(report, sys.argv[2])
