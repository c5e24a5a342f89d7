"""The results as Markdown tables and as a chart."""

import contextlib
from importlib.metadata import version

PEERS = ("agno", "langchain", "openai-agents", "pydantic-ai", "smolagents")
OURS = "ai_sdk"
COLUMNS = {
    "A step of 10 (ms)": ("blocking_10", "async_10"),
    "A step of 100 (ms)": ("blocking_100", "async_100"),
    "A streamed step (ms)": ("blocking_streamed", "async_streamed"),
    "Turn 100 of a chat (ms)": ("blocking_chat", "async_chat"),
    "Start to first answer (s)": ("start_cpu",),
}
STEP_10, STEP_100, STREAMED, CHAT, START = COLUMNS.values()
APIS = {"Chat Completions": "", "Responses": "responses_"}  # with the prefix of their figures
# Our figures, and the most that they may be as a share of the best peer's.
RATIOS = {
    "A step of 10": (STEP_10, 0.5),
    "A step of 100": (STEP_100, 0.25),
    "Start to first answer": (START, 0.4),
    "A streamed step": (STREAMED, 0.5),
    "Turn 100 of a chat": (CHAT, 0.5),
}
# A figure of ours in milliseconds, another that it is set against, and the most for the ratio.
GROWTH = {
    "Each of 5,000 runs at once": ("each_of_5000", "each of 500", "each_of_500", 1.2),
    "Turn 1,000": ("turn_1000", "a context just filled", "turn_filled", 2.0),
    "Turn 3,000": ("turn_3000", "a context just filled", "turn_filled", 2.0),
    "Turn 1,000, in a new process": ("fresh_1000", "the same there", "fresh_filled", 2.0),
    "Turn 3,000, in a new process": ("fresh_3000", "the same there", "fresh_filled", 2.0),
}
ALONE = (
    "The event loop's longest stretch, with 20 KB results: {blocked:.0f} ms (target: 50)",
    "300 tools from JSON Schemas: {tools_300:.0f} ms (target: 100)",
    "500 runs at once take {megabytes_500:.0f} MB, and 5,000 take {megabytes_5000:.0f} MB",
    "From run 1,000 to run 10,000 in a row: {megabytes_after_1000:.1f} to "
    "{megabytes_after_10000:.1f} MB, {descriptors_after_1000} to {descriptors_after_10000} "
    "descriptors",
)


def _markdown(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def _values(results, name, figures, prefix=""):
    own = results.get(name, {})
    return [own[prefix + figure] for figure in figures if prefix + figure in own]


def table(results):
    def cell(*which):
        return " / ".join(f"{value:.3g}" for value in _values(results, *which))

    rows = [
        [api, name, *(cell(name, figures, prefix) for figures in COLUMNS.values())]
        for api, prefix in APIS.items()
        for name in results
    ]
    return _markdown(["API", "", *COLUMNS], [row for row in rows if any(row[2:])])


def _ratios(results, ours):
    """Our dearer call is set against the cheapest call of any peer."""
    for api, prefix in APIS.items():
        for title, (figures, most) in RATIOS.items():
            theirs = [
                (it, peer) for peer in PEERS for it in _values(results, peer, figures, prefix)
            ]
            if theirs and (own := _values(results, OURS, figures, prefix)):
                yield f"{api}: {title}", max(own), *min(theirs), most
    for title, (figure, against, base, most) in GROWTH.items():
        with contextlib.suppress(KeyError):  # it was left out of this run
            yield title, ours[figure], ours[base], against, most


def _met(ratio, most):
    return f"{most}: {'met' if ratio <= most else 'missed'}"


def targets(results):
    ours = {figure: value for own in results.values() for figure, value in own.items()}
    rows = [
        [title, f"{own:.3g}", f"{best:.3g} ({rival})", f"{own / best:.2f}", _met(own / best, most)]
        for title, own, best, rival, most in _ratios(results, ours)
    ]
    lines = [_markdown(["Measure", "Ours", "Against", "Ratio", "Target"], rows), ""]
    for sentence in ALONE:
        with contextlib.suppress(KeyError):
            lines.append(f"- {sentence.format(**ours)}.")
    return "\n".join(lines)


def versions():
    return ", ".join(f"{peer} {version(peer.replace('-ai', '-ai-slim'))}" for peer in PEERS)


def chart(results, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.size": 10})
    panels = {title: figures for title, figures in COLUMNS.items() if figures != STEP_100}
    names, colours = [OURS, *PEERS], ["#1f6feb", *["#8c959f"] * len(PEERS)]
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    for axes, (title, figures) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        values = [(max if name == OURS else min)(_values(results, name, figures)) for name in names]
        axes.bar_label(axes.barh(names, values, color=colours), fmt="%.3g", padding=3)
        axes.set(xticks=[], xlim=(0, max(values) * 1.18))
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})
