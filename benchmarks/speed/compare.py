"""Runs each contender against one mock, taking turns, and reports the medians."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import report
from chain import KEY

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SAMPLES = ROOT / ".cache/speed/samples.json"
SHARED = ("start", "steps", "streamed", "chat")
RESPONSES = ("responses_start", "responses_steps", "responses_streamed")
LONG = ("5000", "row", "long_session")  # thousands of runs each, so one round is enough
STARTS = 4  # in each round: one start is over too soon to even out the noise
CONTENDERS = {
    "ai_sdk": ("ours:Readme", (*SHARED, *RESPONSES, "blocked_loop", "many_tools")),
    "ai_sdk, read-only tool": ("ours:ReadOnly", ("steps",)),
    "ai_sdk, through litellm": ("ours:Litellm", ("start", "steps", *RESPONSES[:2])),
    "ai_sdk, without a store": ("ours:Storeless", ("start", "steps", "500", "5000", "row")),
    "ai_sdk, small window": ("ours:SmallWindow", ("long_session",)),
    "bare aiohttp": ("bare:Aiohttp", ("start", "steps")),
    **{peer: (f"{peer.replace('-', '_')}:Peer", SHARED + RESPONSES) for peer in report.PEERS},
    "smolagents": ("smolagents:Peer", SHARED),  # it has no client for the Responses API
}
MEASURES = list(dict.fromkeys(what for _, own in CONTENDERS.values() for what in own))


def environment(url, api):
    """Nobody gets a real key, and nobody calls anything but the mock."""
    kept = {
        name: os.environ[name] for name in os.environ if name.startswith(("PATH", "HOME", "HF_"))
    }
    mock = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "BENCH_API": api}
    return {**kept, **mock, "PYTHONPATH": str(ROOT)}


def measure(python, contender, what, url):
    prefix = "responses_" if what in RESPONSES else ""
    what = what.removeprefix(prefix)
    with tempfile.TemporaryDirectory(dir=SAMPLES.parent) as folder:
        command, began = [python, HERE / "measure.py", contender, what, url], time.time()
        done = subprocess.run(
            command, cwd=folder, env=environment(url, prefix[:-1]), capture_output=True, text=True
        )
    if done.returncode:
        raise SystemExit(f"{contender} failed at {what}:\n{done.stderr[-3000:]}")
    figures = json.loads(done.stdout.splitlines()[-1])
    if "answered_at" in figures:
        figures["start"] = figures.pop("answered_at") - began
    return {prefix + figure: value for figure, value in figures.items()}


def collect(asked, url, samples):
    """Each sample goes to disk at once, so that a broken-off run loses little."""
    for number in range(1, asked.rounds + 1):
        due = [what for what in asked.measures if number == 1 or what not in LONG]
        for what in due + [what for what in due if what.endswith("start")] * (STARTS - 1):
            print(f"Round {number} of {asked.rounds}: {what}", file=sys.stderr, flush=True)
            for name in (name for name in asked.only if what in CONTENDERS[name][1]):
                python = sys.executable if name in report.PEERS else asked.python
                for figure, value in measure(python, CONTENDERS[name][0], what, url).items():
                    samples.setdefault(name, {}).setdefault(figure, []).append(value)
                asked.samples.write_text(json.dumps(samples))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--python", default=ROOT / ".venv/bin/python", help="that has ai_sdk")
    parser.add_argument("--samples", type=Path, default=SAMPLES, help="where to save them")
    parser.add_argument("--keep", action="store_true", help="add to the saved samples")
    parser.add_argument("--chart", type=Path, help="draw the chart into this SVG file")
    asked = parser.parse_args()
    SAMPLES.parent.mkdir(parents=True, exist_ok=True)
    samples = json.loads(asked.samples.read_text()) if asked.keep else {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, HERE / "mock.py"], **pipes) as mock:
        collect(asked, f"http://127.0.0.1:{int(mock.stdout.readline())}/v1", samples)
    results = {
        name: {figure: statistics.median(values) for figure, values in samples[name].items()}
        for name in CONTENDERS
        if name in samples
    }
    print(report.table(results), "", report.targets(results), sep="\n")
    print(f"\n{report.versions()}. Load average: {os.getloadavg()[2]:.1f}.")
    if asked.chart:
        report.chart(results, asked.chart)


if __name__ == "__main__":
    main()
