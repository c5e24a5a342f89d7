"""How long the viewer's pages take to open in Chromium: `python benchmarks/viewer.py`.

Exits 1 if a page takes a second or more.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from ai_sdk import AgentBuilder, JsonlStateStore
from ai_sdk.testing import ScriptedModel

RUNS, STEPS, SAMPLES = 10_000, 1_000, 5
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def search(query: str) -> str:
    """Search the knowledge base."""
    return f"{query}: " + "word " * 400


def record_run(store: JsonlStateStore, session: str, steps: int) -> None:
    calls = [ScriptedModel.call("search", query=f"item {n}") for n in range(steps - 1)]
    builder = AgentBuilder("bench").with_tools(search).with_state_store(store)
    agent = builder.with_model(ScriptedModel([*calls, "Done."])).with_max_iterations(steps).build()
    agent.execute(f"Look up the items of {session}.", session_id=session).raise_for_status()


@contextmanager
def viewer(folder: str) -> Iterator[str]:
    command = [Path(sys.executable).with_name("ai-sdk"), "ui", "--state", folder, "--port=0"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline())["url"]
        finally:
            process.terminate()


def seconds_to_open(page: Page, url: str) -> float:
    """The median time from asking for a page to the frame that shows it."""
    times = []
    for _ in range(SAMPLES):
        page.goto("about:blank")
        began = time.perf_counter()
        assert page.goto(url).ok
        page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main(folder: str) -> int:
    store = JsonlStateStore(folder)
    for number in range(RUNS - 1):
        record_run(store, f"short-{number}", 2)
    record_run(store, "long", STEPS)
    long_id = store.read("long")[0].run_id
    pages = {
        "a run of 2 steps": "/runs/short-0",
        f"the list of {RUNS:,} runs": "/",
        "a search in them": "/?search=short-77&status=completed",
        f"a run of {STEPS:,} steps": "/runs/long",
        "its last request": f"/runs/{long_id}/requests/{STEPS}",
    }
    began = time.perf_counter()
    with viewer(folder) as url:
        print(f"the viewer starts in {time.perf_counter() - began:.2f} s")
        with sync_playwright() as playwright:
            chromium = shutil.which("chromium")
            page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
            times = {name: seconds_to_open(page, url + path) for name, path in pages.items()}
    for name, taken in times.items():
        print(f"{name:<26}{taken:6.2f} s{taken / times['a run of 2 steps']:7.1f} x the first")
    return int(max(times.values()) >= 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(scratch))
