"""The README, the manual and the examples run, against a server that always says "Done."."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ai_sdk
from tests.support.chat_server import ChatServer, call, calls

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = ["research", "data_analysis", "coordinator", "traces", "learning", "plan", "images"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def python(folder, server, *words):
    env = {**os.environ, "OPENAI_BASE_URL": server.url, "OPENAI_MODEL": "gpt-4o"}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def server():
    with ChatServer(lambda _: "Done.") as server:
        yield server


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.stem)
def test_a_pages_code_runs(page, server, tmp_path):
    for sketch in blocks(page, "py"):  # these need something that the reader supplies
        compile(sketch, page.name, "exec", flags=0x2000)  # with `await` at the top level
    if code := "\n".join(blocks(page, "python")):
        (tmp_path / "page.py").write_text(code)
        done = python(tmp_path, server, "page.py")
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, server, tmp_path):
    done = python(tmp_path, server, ROOT / f"examples/{name}.py", ROOT / "docs/images/viewer.png")
    assert done.returncode == 0, done.stderr
    assert ("stalled" if name == "data_analysis" else "Done.") in done.stdout


def test_the_demo_recalls_in_a_new_process_and_shows_a_wrong_answer_as_wrong(tmp_path):
    def model(body):
        if not body.get("tools"):
            return '{"quality": "good", "score": 0.9}'
        last = body["messages"][-1]["content"]
        if found := re.search(r"(\w+)'s order", last):
            return calls(call("find_order", {"customer": found[1]}))
        if found := re.search(r"number is (\w+)", last):
            return calls(call("track_order", {"order_number": found[1]}))
        return "It is in Utrecht."

    with ChatServer(model) as server:
        done = python(tmp_path, server, ROOT / "examples/demo.py")
    first, second = done.stdout.split("\nProcess ")[1:]
    assert all(it in first for it in ("Reflection", "Right:", "ai_sdk_runs_total"))
    assert all(it in second for it in ("Mara's order", "WRONG:", "1 of 2 right"))
    assert done.returncode == 1


def test_the_reference_names_the_whole_public_api():
    reference = (ROOT / "docs/reference.md").read_text()
    builders = ai_sdk.ReactAgentBuilder, ai_sdk.PlanExecuteAgentBuilder
    methods = {name for it in builders for name in dir(it) if name.startswith("with_")}
    assert [
        it for it in (*ai_sdk.__all__, *methods) if not re.search(rf"\b{it}\b", reference)
    ] == []
