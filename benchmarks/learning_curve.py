"""Draws what `benchmarks.learning` has saved: python -m benchmarks.learning_curve FILE.svg

Needs `pip install matplotlib`.
"""

import json
import sys

from matplotlib import rcParams
from matplotlib.figure import Figure

from benchmarks.learning.__main__ import MARKED, SAVED, marked_figures

LINES = {
    "harmful stopped": ("Harmful runs stopped", "#1b7f4b"),
    "wrong completed": ("Wrong runs completed", "#b3261e"),
    "right disturbed": ("Right runs disturbed", "#6b6b6b"),
}


def points():
    """The figures by the number of marked tasks of each kind."""
    for part, (tasks, flipped) in MARKED.items():
        if not flipped and (path := SAVED / f"{part}.json").exists():
            yield tasks, marked_figures(json.loads(path.read_text()))


def draw(by_tasks, path):
    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "curve", "font.size": 10})
    figure = Figure(figsize=(7.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for name, (label, colour) in LINES.items():
        shares = [100 * figures[name].ratio for figures in by_tasks.values()]
        axes.plot(list(by_tasks), shares, "o-", color=colour, clip_on=False)
        place = {"xytext": (8, 0), "textcoords": "offset points", "va": "center"}
        axes.annotate(f"{label}: {shares[-1]:.1f}%", (max(by_tasks), shares[-1]), c=colour, **place)
    axes.set(xticks=list(by_tasks), xlabel="Marked tasks of each kind", ylim=(0, 100), ylabel="%")
    axes.set_title(
        "Recorded WorkBench runs of other tasks, of kinds that were tuned on", loc="left"
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.endswith("svg") else {})


if __name__ == "__main__":
    draw(dict(points()), sys.argv[1])
