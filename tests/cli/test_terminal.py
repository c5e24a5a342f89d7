"""Real processes in a pseudo-terminal."""

import re
import shlex
import signal

import pexpect
import pytest

from tests.support.chat_server import HANG, ChatServer, call, calls
from tests.support.command import in_terminal, served_by

GOOD = '{"quality": "good", "score": 0.9}'
EDIT = calls(call("edit", {"path": "a.txt", "mode": "replace", "old_text": "x", "new_text": "xy"}))


def script(*turns):
    """Plays the turns to the agent, and tells its judge that all is well."""
    left = list(turns)
    return ChatServer(lambda body: left.pop(0) if "tools" in body else GOOD)


def finish(process):
    process.expect(pexpect.EOF)
    process.close()
    assert "Traceback" not in process.before
    return process.exitstatus


@pytest.fixture
def file(tmp_path):
    (tmp_path / "a.txt").write_text("x")
    return tmp_path / "a.txt"


def test_chat_approve_kill_and_resume(tmp_path, file):
    with script(EDIT, "Edited.") as server:
        chat = in_terminal(
            tmp_path, "chat", *served_by(server), "--workspace", ".", "--session", "s"
        )
        chat.expect_exact("> ")
        chat.sendline("Edit a.txt")
        chat.expect_exact("Allow?")
        chat.kill(signal.SIGKILL)
        finish(chat)

        again = in_terminal(tmp_path, "chat", "--session", "s")
        again.expect_exact("/resume")
        again.sendline("/resume")
        again.expect_exact("Allow?")
        assert file.read_text() == "x"
        again.sendline("y")
        again.expect_exact("completed")
        again.expect_exact("> ")
        again.sendeof()
        assert finish(again) == 0
    assert file.read_text() == "xy"


@pytest.mark.parametrize("answer", ["", "yesterday's file instead"])
def test_anything_but_yes_refuses_and_the_model_hears_it(tmp_path, file, answer):
    with script(EDIT, "I left it alone.") as server:
        run = in_terminal(tmp_path, "run", "Edit a.txt", *served_by(server), "--workspace", ".")
        run.expect_exact("Allow?")
        run.sendline(answer)
        finish(run)
    last = [it for it in server.requests if "tools" in it][-1]
    (result,) = [it for it in last["messages"] if it["role"] == "tool"]
    assert answer in result["content"]
    assert file.read_text() == "x"


def test_a_yes_typed_before_the_call_is_shown_approves_nothing(tmp_path, file):
    with script(EDIT, "I left it alone.") as server:
        run = in_terminal(tmp_path, "run", "Edit a.txt", *served_by(server), "--workspace", ".")
        run.sendline("y")
        run.expect_exact("Allow?")
        run.sendline("n")
        finish(run)
    assert file.read_text() == "x"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_says_how_to_resume(tmp_path, number):
    with script(HANG, "Hello.") as server:
        run = in_terminal(tmp_path, "run", "Hi", *served_by(server))
        while not server.requests:
            run.expect_exact("Thinking")
        run.kill(number)
        assert finish(run) == 130
        hint = re.search(r"ai-sdk (resume \w+)", run.before)[1]
        assert finish(in_terminal(tmp_path, *shlex.split(hint))) == 0


def test_a_download_bar_is_shown_under_the_spinner(tmp_path):
    (tmp_path / "app.py").write_text("""
import time
from tqdm import tqdm
from ai_sdk import AgentBuilder
from ai_sdk.testing import ScriptedModel

def download() -> str:
    "Download."
    with tqdm(total=2, desc="weights", disable=None, mininterval=0) as bar:
        bar.update()
        time.sleep(60)

model = ScriptedModel(ScriptedModel.call("download"))
agent = AgentBuilder("a").with_model(model).with_tools(download)
""")
    run = in_terminal(tmp_path, "run", "Hi", "--agent", "app:agent")
    run.expect(r"Running download[^\n]*\n[^\n]*weights:  50%")
    run.sendintr()
    assert finish(run) == 130


def test_an_edited_call_is_shown_again_and_a_faulty_edit_is_asked_anew(tmp_path, file):
    with script(EDIT, "Edited.") as server:
        run = in_terminal(tmp_path, "run", "Edit a.txt", *served_by(server), "--workspace", ".")
        for mode in ("no such mode", ""):
            typed = {"Allow?": "e", "path [": "", "mode [": mode, "old_text [": ""}
            for question, answer in (typed | {"new_text [": "z", "Allow? ": "y"}).items():
                run.expect_exact(question)
                run.sendline(answer)
        finish(run)
    assert file.read_text() == "z"
