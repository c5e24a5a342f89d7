import json
import re

import pytest

from ai_sdk import Execution, MemoryManager
from tests.support.command import ai_sdk  # noqa: F401
from tests.viewer.agents import HOSTILE, builder, call, draw, hostile, inventing

pytestmark = pytest.mark.usefixtures("ai_sdk")


@pytest.fixture
def run(request):
    return request.getfixturevalue("ai_sdk")


@pytest.fixture
def taught(store, memory_path):
    """Three episodes: two of one agent and session, and one of another agent."""
    executions = []
    for name, task in (("a", "Find my parcel"), ("a", "Write a poem"), ("b", "Grüß Ana 🙂")):
        with MemoryManager(name, memory_path) as memory:
            agent = builder(store, "Done.", name=name).with_memory_manager(memory).build()
            executions.append(agent.execute(task, session_id=f"of-{name}", scope=f"user-{name}"))
    return executions


def episodes(run, *words, memory="data/memory"):
    return json.loads(run("memory", "list", "--memory", memory, "--json", *words).out)


def test_runs_are_listed_and_filtered(run, store):
    failed = inventing(store).execute("Where are SH-7731 and A-1042?")
    done = builder(store, "Hello.").build().execute("Greet Ana")
    lines = run("runs", "list", "--state", "state").out.splitlines()
    assert [it.split()[:2] for it in lines[1:]] == [[it.id, it.status] for it in (done, failed)]
    listed = run("runs", "list", "--state=state", "--json", "--max-confidence=.5", "--hours=1")
    assert [(it["id"], it["steps"]) for it in json.loads(listed.out)] == [(failed.id, 5)]
    assert run("runs", "list", "--state=state", "--json", "--hours=0").out == "[]\n"
    assert "1 of 2 runs" in run("runs", "list", "--state=state", "--limit=1").err
    assert "low_confidence" in run("runs", "list", "--state=state", "--status=bad").err


def test_a_run_is_shown_by_its_id_or_its_sessions(run, store):
    agent = builder(store, "First reply.", "Second reply.").build()
    first, _ = (agent.execute("Hi.", session_id="a.b") for _ in range(2))
    assert "First reply." in run("runs", "show", first.id, "--state=state").out
    assert "Second reply." in run("runs", "show", "a.b", "--state=state").out
    for command in ("show", "export"):
        data = run("runs", command, first.id, "--state=state", "--json").out
        assert Execution.model_validate_json(data).model_dump() == first.model_dump()


def test_an_export_has_its_files_inside(run, store, tmp_path):
    builder(store, call("draw"), "Done.").with_tools(draw).build().execute("Go.", session_id="s")
    assert run("runs", "export", "s", "--state=state", "-o", "run.html").code == 0
    page = (tmp_path / "run.html").read_text("utf-8")
    assert page == run("runs", "export", "s", "--state=state").out
    targets = {it.partition(";")[0] for it in re.findall(r'(?:src|href)="([^#"][^"]*)', page)}
    assert targets == {"data:image/svg+xml", "data:application/octet-stream"}


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_run_text_cannot_drive_the_terminal(run, store, memory, form):
    hostile(store).to_builder().with_memory_manager(memory).build().execute(HOSTILE, session_id="s")
    commands = [("runs", *it, "--state=state") for it in (["list"], ["show", "s"], ["export", "s"])]
    commands += [("memory", it, "--memory=data/memory") for it in ("list", "export")]
    for command in commands:
        result = run(*command, *form)
        assert "[/bold]" in result.out
        assert not re.search("[\x1b\x07\x9b\u202e]", result.out + result.err)


@pytest.mark.parametrize("command", ["runs list", "runs show s", "runs export s", "ui"])
def test_a_missing_state_folder_is_an_error_and_is_not_made(run, tmp_path, command):
    result = run(*command.split())
    assert (result.code, result.out, list(tmp_path.iterdir())) == (1, "", [])
    assert "no folder .ai-sdk/state" in result.err


@pytest.mark.parametrize("command", ["list", "search x", "forget x", "export -o out"])
def test_a_missing_memory_is_an_error_and_is_not_made(run, tmp_path, command):
    result = run("memory", *command.split())
    assert (result.code, result.out, list(tmp_path.iterdir())) == (1, "", [])
    assert "no memory in .ai-sdk/memory" in result.err


def test_an_unknown_id_is_an_error_and_makes_nothing(run, store, tmp_path):
    store.path.mkdir()
    result = run("runs", "export", "../x", "--state=state", "-o", "run.html")
    assert (result.code, list(tmp_path.rglob("*"))) == (1, [store.path])
    assert "no run or session '../x'" in result.err


def test_memory_is_listed_and_searched(run, taught):
    assert [it["id"] for it in episodes(run)] == [it.id for it in reversed(taught)]
    assert len(episodes(run, "--agent=a")) == 2
    assert len(episodes(run, "--scope=user-b")) == 1
    assert "these do: a, b" in run("memory", "list", "--memory=data/memory", "--agent=c").err
    found = run("memory", "search", "locate a package", "--memory=data/memory", "--limit=1").out
    assert taught[0].id in found
    assert len(found.splitlines()) == 2


@pytest.mark.parametrize(
    ("words", "left"), [(["of-a"], 1), (["--scope=user-b"], 2), (["of-a", "--scope=user-b"], 3)]
)
def test_a_session_or_a_scope_is_forgotten(run, taught, words, left):
    assert run("memory", "forget", *words, "--memory=data/memory").code == (left == 3)
    assert len(episodes(run)) == left


def test_one_run_is_forgotten_and_never_everything(run, taught):
    assert run("memory", "forget", "--memory=data/memory").code == 2
    result = run("memory", "forget", taught[0].id, "--memory=data/memory", "--json")
    assert json.loads(result.out) == {"forgotten": 1}
    assert {it["id"] for it in episodes(run)} == {it.id for it in taught[1:]}


@pytest.mark.parametrize(
    ("form", "encoding"), [((), "utf-8-sig"), ((), "utf-16"), (("--json",), "utf-8")]
)
def test_an_export_is_imported_whole(run, taught, tmp_path, form, encoding):
    text = run("memory", "export", "--memory=data/memory", *form).out
    (tmp_path / "saved").write_text(text + "\n", encoding, newline="\r\n")
    assert run("memory", "import", "saved", "--memory=copy").out == "3 episodes imported.\n"
    assert episodes(run, memory="copy") == episodes(run)


def test_a_bad_line_imports_nothing(run, taught, tmp_path):
    (tmp_path / "saved").write_text(
        run("memory", "export", "--memory=data/memory").out + '{"id": "x"}'
    )
    assert "Line 4" in run("memory", "import", "saved", "--memory=copy").err
    assert not (tmp_path / "copy").exists()
