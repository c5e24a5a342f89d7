"""How long the viewer's pages take to open in Chromium: `python benchmarks/viewer.py [FOLDER]`.

The runs are made in FOLDER, and used again if they are there. Exits 1 if a page takes a second.
"""

import hashlib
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

from ai_sdk import AgentBuilder, Execution, JsonlStateStore, MemoryManager
from ai_sdk.memory.episode import Feedback, episode_of
from ai_sdk.testing import ScriptedModel

RUNS, MARKED, SCOPES, STEPS, SAMPLES = 10_000, 500, 100, 1_000, 5
FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def search(query: str) -> str:
    """Search the knowledge base."""
    return f"{query}: " + "word " * 400


def run(store: JsonlStateStore, session: str, steps: int, scope: str) -> Execution[str]:
    calls = [ScriptedModel.call("search", query=f"item {n}") for n in range(steps - 1)]
    builder = AgentBuilder("bench").with_tools(search).with_state_store(store)
    agent = builder.with_model(ScriptedModel([*calls, "Done."])).with_max_iterations(steps).build()
    task = f"Look up the items of {session}."
    return agent.execute(task, session_id=session, scope=scope).raise_for_status()


def embed(texts: list[str]) -> list[list[float]]:
    """No page that is timed embeds anything, so any vectors will do."""
    return [list(map(float, hashlib.sha256(text.encode()).digest())) for text in texts]


def fill(folder: Path) -> None:
    """Each run is also an episode. One scope has most of them, and all of the marks."""
    store, episodes = JsonlStateStore(folder / "state"), []
    marker = AgentBuilder().with_model(ScriptedModel()).with_state_store(store).build()
    for number in range(RUNS - 1):
        scope = f"user-{number % SCOPES}" if number >= RUNS - SCOPES else "team"
        execution = run(store, f"short-{number}", 2, scope)
        episode = episode_of(execution, "bench", scope)
        if number < MARKED:
            marker.feedback(execution, success=bool(number % 4))
            episode = episode.model_copy(update={"feedback": Feedback(success=bool(number % 4))})
        episodes.append(episode.model_dump_json())
    run(store, "long", STEPS, "team")
    with MemoryManager("bench", folder / "memory", embedder=embed) as memory:
        memory.import_episodes("\n".join(episodes))


@contextmanager
def viewer(folder: Path) -> Iterator[str]:
    command = [Path(sys.executable).with_name("ai-sdk"), "ui", "--port=0", "--json"]
    places = ["--state", folder / "state", "--memory", folder / "memory"]
    with subprocess.Popen([*command, *places], stdout=subprocess.PIPE) as process:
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


def seconds_to_mark(page: Page, url: str) -> float:
    """The median time from a key in the review queue to the next run."""
    page.goto(f"{url}/review")
    times = []
    for _ in range(SAMPLES):
        shown = page.locator("article.report").get_attribute("id")
        began = time.perf_counter()
        page.keyboard.press("r")
        page.wait_for_selector(f"#{shown}", state="detached")
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def main(folder: Path) -> int:
    if not (folder / "memory").exists():
        fill(folder)
    long_id = JsonlStateStore(folder / "state").read("long")[0].run_id
    pages = {
        "a run of 2 steps": "/runs/short-0",
        f"the list of {RUNS:,} runs": "/",
        "a search in them": "/?search=short-77&status=completed",
        "the review queue": "/review",
        "what it has learnt": "/learnt",
        "memory": "/memory",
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
            times["a mark, and the next run"] = seconds_to_mark(page, url)
    for name, taken in times.items():
        print(f"{name:<26}{taken:6.2f} s{taken / times['a run of 2 steps']:7.1f} x the first")
    return int(max(times[name] for name in pages) >= 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else scratch)))
