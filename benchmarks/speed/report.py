"""The results as Markdown tables and as a chart."""

import contextlib
from importlib.metadata import version

PEERS = ("agno", "langchain", "openai-agents", "pydantic-ai", "smolagents")
COLUMNS = {
    "10 steps: ms a step (async / blocking)": "{async_10:.2f} / {blocking_10:.2f}",
    "100 steps: ms a step (async / blocking)": "{async_100:.2f} / {blocking_100:.2f}",
    "First answer: s (CPU s)": "{start:.2f} ({start_cpu:.2f})",
    "500 runs: s (CPU s)": "{seconds_500:.1f} ({cpu_500:.1f})",
    "500 runs: MB": "{megabytes_500:.0f}",
}
# The figures of each ratio to the best peer, and the most that it may be.
RATIOS = {
    "CPU a step, 10 steps": (("async_10", "blocking_10"), 0.5),
    "CPU a step, 100 steps": (("async_100", "blocking_100"), 0.25),
    "Process start to first answer": (("start",), 0.5),
    "The same in CPU time": (("start_cpu",), 0.5),
    "500 runs at once, time": (("seconds_500",), 0.35),
    "500 runs at once, CPU time": (("cpu_500",), 0.35),
    "500 runs at once, memory": (("megabytes_500",), 1),
}
ALONE = (
    "5,000 runs at once, none lost or mixed: {seconds_5000:.1f} s ({cpu_5000:.1f} CPU s), "
    "{megabytes_5000:.0f} MB",
    "From run 1,000 to run 10,000 in a row: {megabytes_after_1000:.1f} to "
    "{megabytes_after_10000:.1f} MB, {descriptors_after_1000} to {descriptors_after_10000} "
    "descriptors",
    "`import ai_sdk`: {import_package:.3f} s; with the usual five names: {import_names:.2f} s",
    "The CLI's first request with memory on: {cli:.2f} s ({cli_cpu:.2f} CPU s)",
)


def _filled(template, figures):
    try:
        return template.format(**figures)
    except KeyError:  # it was left out of this run
        return ""


def _markdown(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def table(results):
    rows = [[name, *(_filled(it, own) for it in COLUMNS.values())] for name, own in results.items()]
    return _markdown(["", *COLUMNS], rows)


def _ratios(results):
    """Our dearer call is compared with the cheapest call of any peer."""
    for title, (figures, most) in RATIOS.items():
        with contextlib.suppress(KeyError):
            best, peer = min((results[name][it], name) for name in PEERS for it in figures)
            yield title, peer, max(results["ai_sdk"][it] for it in figures) / best, most
    with contextlib.suppress(KeyError):
        ratio = results["ai_sdk, litellm"]["to_bare_litellm"]
        yield "CPU a step through litellm", "bare litellm", ratio, 1.2


def targets(results):
    rows = [
        [title, rival, f"{ratio:.2f}", str(most), "yes" if ratio <= most else "no"]
        for title, rival, ratio, most in _ratios(results)
    ]
    alone = filter(None, (_filled(it, results.get("ai_sdk", {})) for it in ALONE))
    ratios = _markdown(["Measure", "Against", "Ratio", "Target", "Met"], rows)
    return "\n".join([ratios, "", *(f"- {it}." for it in alone)])


def versions():
    return ", ".join(f"{it} {version(it.replace('-ai', '-ai-slim'))}" for it in PEERS)


def chart(results, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 10})
    panels = {
        "CPU a step, 10 steps (ms)": ("async_10", "blocking_10"),
        "CPU a step, 100 steps (ms)": ("async_100", "blocking_100"),
        "Start to first answer (s)": ("start",),
        "500 runs at once (CPU s)": ("cpu_500",),
    }
    names = ["ai_sdk", *PEERS, "bare aiohttp"]
    colours = ["#1f6feb", *["#8c959f"] * len(PEERS), "#d0d7de"]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    for axes, (title, figures) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        values = [
            (max if name == "ai_sdk" else min)(results[name][it] for it in figures)
            for name in names
        ]
        axes.bar_label(axes.barh(names, values, color=colours), fmt="%.3g", padding=3)
        axes.set(xticks=[], xlim=(0, max(values) * 1.18))
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
