"""The README, the manual and the examples run, against a server that always says "Done."."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import ai_sdk
from tests.support.chat_server import ChatServer

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = ["coordinator", "traces", "plan", "images"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.M | re.S)


def python(folder, server, *words):
    env = {**os.environ, "OPENAI_BASE_URL": server.url, "OPENAI_MODEL": "gpt-6.2-sol"}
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
    assert "Done." in done.stdout


def test_the_reference_names_the_whole_public_api():
    reference = (ROOT / "docs/reference.md").read_text()
    builders = ai_sdk.ReactAgentBuilder, ai_sdk.PlanExecuteAgentBuilder
    methods = {name for it in builders for name in dir(it) if name.startswith("with_")}
    assert [
        it for it in (*ai_sdk.__all__, *methods) if not re.search(rf"\b{it}\b", reference)
    ] == []
