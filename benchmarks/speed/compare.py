"""Runs each contender against one mock, taking turns, and reports the medians."""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import report
from chain import MODEL, task

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
RESULTS = ROOT / ".cache/speed/results.json"
OURS, THEIRS = str(ROOT / ".venv/bin/python"), sys.executable
NAMES = "from ai_sdk import LLMManager, MemoryManager, ReactAgentBuilder, ReflectionEngine, tool"
SHARED = ("start", "steps", "500")
LONG = ("500", "5000", "row")  # thousands of steps each, so one round is enough
STARTS = 4  # in each round: one start is over too soon to even out the noise
CONTENDERS = {
    "ai_sdk": (OURS, "ours:Lean", (*SHARED, "5000", "row")),
    "ai_sdk, JSONL store": (OURS, "ours:Stored", SHARED),
    "ai_sdk, memory": (OURS, "ours:Remembering", ("start", "steps")),
    "agno": (THEIRS, "agno:Peer", SHARED),
    "langchain": (THEIRS, "langchain:Peer", SHARED),
    "openai-agents": (THEIRS, "openai_agents:Peer", SHARED),
    "pydantic-ai": (THEIRS, "pydantic_ai:Peer", SHARED),
    "smolagents": (THEIRS, "smolagents:Peer", SHARED),
    "bare aiohttp": (OURS, "bare:Aiohttp", SHARED),
    "ai_sdk, litellm": (OURS, "ours:Litellm", (*SHARED, "litellm")),
    "bare litellm": (OURS, "bare:Litellm", SHARED),
}


def environment(url):
    """Nobody gets a real key, and nobody calls anything but the mock."""
    kept = {name: it for name, it in os.environ.items() if name.startswith(("PATH", "HOME", "HF_"))}
    local = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}
    return {**kept, **local, "LITELLM_MODE": "PRODUCTION", "OPENAI_API_BASE": url}


def measure(python, contender, what, url):
    with tempfile.TemporaryDirectory(dir=ROOT / ".cache/speed") as folder:
        command, began = [python, HERE / "measure.py", contender, what, url], time.time()
        done = subprocess.run(
            command, cwd=folder, env=environment(url), capture_output=True, text=True
        )
    if done.returncode:
        raise SystemExit(f"{contender} failed at {what}:\n{done.stderr[-3000:]}")
    figures = json.loads(done.stdout.splitlines()[-1])
    if "answered_at" in figures:
        figures["start"] = figures.pop("answered_at") - began
    return figures


def importing():
    """The package loads a name's module on first use, so time the usual names too."""
    figures = {}
    for figure, line in (("package", "import ai_sdk"), ("names", NAMES)):
        program = f"from time import time; began = time()\n{line}\nprint(time() - began)"
        figures[f"import_{figure}"] = float(subprocess.check_output([OURS, "-c", program]))
    return figures


def first_request_of_the_cli(url):
    """With one episode in memory, so that the task is embedded and the episode recalled."""
    cli = [ROOT / ".venv/bin/ai-sdk", "run", task(1, 1), "--model", MODEL, "--memory", "memory"]
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        options = {"cwd": folder, "env": environment(url), "stdout": subprocess.DEVNULL}
        subprocess.run([*cli, "--base-url", url], check=True, **options)
        server.settimeout(120)
        address, began = f"http://127.0.0.1:{server.getsockname()[1]}", time.time()
        process = subprocess.Popen([*cli, "--base-url", address], **options)
        try:
            server.accept()
            seconds = time.time() - began
        finally:
            process.kill()
        usage = os.wait4(process.pid, 0)[2]
    return {"cli": seconds, "cli_cpu": usage.ru_utime + usage.ru_stime}


def collect(names, measures, rounds, url, results):
    """Puts the medians so far into `results` and on disk, so that a broken-off run loses little."""
    samples = defaultdict(lambda: defaultdict(list))
    for number in range(1, rounds + 1):
        due = [it for it in measures if number == 1 or it not in LONG]
        for what in (it for it in due for _ in range(STARTS if it == "start" else 1)):
            print(f"Round {number} of {rounds}: {what}", file=sys.stderr, flush=True)
            for name in names:
                python, contender, own = CONTENDERS[name]
                figures = measure(python, contender, what, url) if what in own else {}
                if (name, what) == ("ai_sdk", "cli"):
                    figures = first_request_of_the_cli(url)
                if (name, what) == ("ai_sdk", "start"):
                    figures |= importing()
                for figure, value in figures.items():
                    samples[name][figure].append(value)
                    results.setdefault(name, {})[figure] = statistics.median(samples[name][figure])
                RESULTS.write_text(json.dumps(results, indent=1))


def main():
    measures = (*SHARED, "5000", "row", "litellm", "cli")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--measures", nargs="+", choices=measures, default=measures)
    parser.add_argument("--chart", type=Path, help="draw the chart into this SVG file")
    parser.add_argument("--keep", action="store_true", help="add to the last run's figures")
    asked = parser.parse_args()
    results = json.loads(RESULTS.read_text()) if asked.keep else {}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, HERE / "mock.py"], **pipes) as mock:
        url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
        collect(asked.only, asked.measures, asked.rounds, url, results)
    print(report.table(results), "", report.targets(results), sep="\n")
    print(f"\n{report.versions()}. Load average: {os.getloadavg()[2]:.1f}.")
    if asked.chart:
        report.chart(results, asked.chart)


if __name__ == "__main__":
    main()
