import json
import os
from importlib.metadata import version
from pathlib import Path

import pytest

from ai_sdk import Execution
from ai_sdk.cli import piped
from tests.support.chat_server import HANG, ChatServer, call, calls, error
from tests.support.command import ai_sdk, served_by  # noqa: F401

# ruff: noqa: F811

GOOD = '{"quality": "good", "score": 0.9}'
APP = """
from pydantic import BaseModel
from ai_sdk import AgentBuilder, Decision, JsonlStateStore, Tool
from ai_sdk.testing import ScriptedModel
print("noise from an import")

class City(BaseModel):
    name: str

def pay(amount: int) -> str:
    "Pay."
    print("noise from a tool")
    return "Paid."

def turn(request):
    return "Done." if request.messages[-1].role == "tool" else ScriptedModel.call("pay", amount=5)

payer = AgentBuilder("payer").with_model(ScriptedModel(turn, turn)).with_tools(pay)
careful = payer.with_policy(lambda call: Decision.ask("Money!"))
stored = careful.with_state_store(JsonlStateStore("own"))
external = Tool("pay", "Pay.", None, parameters={"type": "object"})
remote = AgentBuilder("payer").with_model(ScriptedModel(turn, turn)).with_tools(external)
typed = AgentBuilder("t").with_model(ScriptedModel('{"name": "Oslo"}')).with_output_type(City)
buggy = AgentBuilder("b").with_model(ScriptedModel(KeyError("oops")))
delegating = ScriptedModel(ScriptedModel.call("payer", task="Pay"), "Ok.")
lead = AgentBuilder("lead").with_model(delegating).with_tools(payer.build().as_tool())
"""


@pytest.fixture(autouse=True)
def app(tmp_path):
    (tmp_path / "app.py").write_text(APP)


def test_each_step_is_shown_in_order(ai_sdk):
    verdict = '{"quality": "needs_improvement", "score": 0.4, "suggestions": ["Multiply."]}'
    turns = [
        calls(call("run_python", {"code": "6 / 0"}), content="I will divide."),
        verdict,
        calls(call("run_python", {"code": "6 * 7"})),
        "It is 42.",
    ]
    with ChatServer(turns) as server:
        result = ai_sdk("run", "What is 6 times 7?", *served_by(server))

    assert (result.code, result.err) == (0, "")
    rest = result.out
    for shown in [
        *("Step 1", "10 tokens in", "I will divide.", 'run_python {"code": "6 / 0"}'),
        *("ZeroDivisionError", "Confidence", "Reflection", "Multiply.", "Step 2", "42"),
        *("Answer\nIt is 42.", "completed"),
    ]:
        assert shown in rest
        rest = rest.partition(shown)[2]


def test_run_text_is_neither_markup_nor_control_codes(ai_sdk):
    hostile = "[bold]x[/nope] :smile: \x1b]0;title\x07\x1b[2J\r\u202e"
    with ChatServer([calls(call("run_python", {"code": "1"}), content=hostile), hostile]) as server:
        result = ai_sdk("run", "Hi", *served_by(server))
    assert result.out.count(r"[bold]x[/nope] :smile: \x1b]0;title\x07\x1b[2J\r\u202e") == 2
    assert not set(result.out) & set("\x1b\x07\r\u202e")


def test_the_version_is_the_packages(ai_sdk):
    assert ai_sdk("--version").out == f"ai-sdk {version('ai-sdk')}\n"


def test_json_is_alone_on_stdout(ai_sdk):
    result = ai_sdk("run", "Pay", "--agent", "app:payer", "--json")
    assert Execution.model_validate_json(result.out).final_output == "Done."
    assert "noise from a tool" in result.err and "Step 1" in result.err


def test_a_failure_prints_json_too_and_no_key(ai_sdk, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "my-own-secret")
    with ChatServer([error(401, "Bad key my-own-secret")]) as server:
        result = ai_sdk("run", "Hi", *served_by(server), "--json")
    assert (result.code, json.loads(result.out)["status"]) == (1, "failed")
    assert "Error: " in result.err and "my-own-secret" not in result.out + result.err


def test_an_answer_that_was_turned_back_is_not_shown_as_a_success(ai_sdk):
    def turn(body):
        return "Booking ZX9417Q." if "tools" in body else '{"quality": "invalid", "score": 0.1}'

    with ChatServer(turn) as server:
        result = ai_sdk("run", "What is my booking code?", *served_by(server))
    assert result.code == 1
    assert "not accepted" in result.out and "low_confidence" in result.out


@pytest.mark.parametrize("limit", ["200ms", "0.2s", "0.2", "0.004m"])
def test_a_timeout_leaves_a_run_that_the_printed_command_finishes(ai_sdk, limit):
    reply = [HANG]
    with ChatServer(lambda _: reply[0]) as server:
        result = ai_sdk("run", "Hi", *served_by(server), "--timeout", limit)
        assert result.code == 1 and "Error: " in result.err
        reply[0] = "Hello."
        assert "Answer\nHello." in ai_sdk(*result.hint).out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_the_model_comes_from_a_dotenv_file(ai_sdk, encoding):
    with ChatServer(["Hello."]) as server:
        lines = f"OPENAI_MODEL=mine\r\nOPENAI_BASE_URL={server.url}\r\n"
        Path(".env").write_bytes(lines.encode(encoding))
        assert ai_sdk("run", "Hi").code == 0
    assert server.requests[0]["model"] == "mine"


def test_a_session_keeps_its_conversation_and_its_settings(ai_sdk):
    with ChatServer(["Hello, Ada.", "Ada.", "Still Ada."]) as server:
        ai_sdk("run", "I am Ada.", *served_by(server), "--session", "s")
        ai_sdk("run", "Who am I?", "--session", "s", "--model", "larger")
        ai_sdk("run", "Sure?", "--session", "s")
    assert [it["model"] for it in server.requests] == ["mock", "larger", "larger"]
    assert "I am Ada." in json.dumps(server.requests[2])


@pytest.mark.parametrize("session", ["it's $mine; ok", "-dash"])
@pytest.mark.parametrize("decision", ["--approve", "--deny"])
def test_without_a_terminal_it_pauses_and_prints_how_to_go_on(
    ai_sdk, tmp_path, monkeypatch, session, decision
):
    content = "first\n" * 300 + "la\u200bst"
    turns = [calls(call("write", {"path": "a.txt", "content": content})), "Done."]
    with ChatServer(lambda body: turns.pop(0) if "tools" in body else GOOD) as server:
        flags = ["--workspace", ".", "--state", "my state", f"--session={session}"]
        paused = ai_sdk("run", "Write a.txt", *served_by(server), *flags)
        assert paused.code == 3 and not Path("a.txt").exists()
        assert paused.out.count("│ first") == 300 and r"la\u200bst" in paused.out
        monkeypatch.chdir(tmp_path.parent)
        result = ai_sdk(*(decision if word == "--approve" else word for word in paused.hint))

    assert "Done." in result.out
    assert (tmp_path / "a.txt").exists() is (decision == "--approve")


def test_the_file_tools_keep_off_the_agents_own_files(ai_sdk):
    Path(".env").write_text("NOTE=needle-in-env\n")
    Path("notes.txt").write_text("needle-in-notes\n")
    looks = calls(
        call("grep", {"pattern": "needle-in-[a-z]+"}),
        call("read", {"path": ".env"}),
        call("read", {"path": "kept/s/records.jsonl"}),
    )
    turns = [looks, "Done."]
    with ChatServer(lambda body: turns.pop(0) if "tools" in body else GOOD) as server:
        flags = ["--workspace", ".", "--state", "kept", "--session", "s"]
        ai_sdk("run", "Find needle-in-task", *served_by(server), *flags)

    seen = str([it for it in server.requests[-1]["messages"] if it["role"] == "tool"])
    assert "needle-in-notes" in seen
    assert "needle-in-env" not in seen and "needle-in-task" not in seen


def test_an_address_with_a_password_is_not_stored(ai_sdk, tmp_path):
    with ChatServer([error(400), "Hello."]) as server:
        url = server.url.replace("://", "://me:hunter2@")
        failed = ai_sdk("run", "Hi", "--model", "mock", "--base-url", url)
        assert "Give --base-url again" in ai_sdk(*failed.hint).err
        assert ai_sdk(*failed.hint, "--base-url", url).code == 0
    stored = "".join(it.read_text() for it in tmp_path.rglob("*.json*"))
    assert "mock" in stored and "hunter2" not in stored + failed.out + failed.err


@pytest.mark.parametrize("name", ["careful", "stored"])
def test_your_own_agent_pauses_and_resumes(ai_sdk, name):
    paused = ai_sdk("run", "Pay", "--agent", f"app:{name}")
    assert "Approve pay  Money!\n  amount: 5" in paused.out
    assert ai_sdk(*paused.hint).code == 0
    assert Path("own").exists() is (name == "stored")
    assert Path(".ai-sdk").exists() is (name == "careful")


def test_an_applications_session_resumes_in_its_scope(ai_sdk, tmp_path):
    application = {}
    exec(APP, application)
    paused = application["stored"].build().execute("Pay", scope="alice")
    words = ["resume", paused.session_id, "--approve", paused.pending[0].id]
    assert "--agent" in ai_sdk(*words, "--state", "own").err
    assert "begun no session" in ai_sdk("resume", "--agent", "app:stored").err
    assert ai_sdk(*words, "--agent", "app:stored").code == 0


def test_resume_takes_the_latest_session_or_the_id_of_a_last_run(ai_sdk):
    with ChatServer(["One.", error(400), error(400), "Three.", "Two."]) as server:
        for task, session in [("First", "a.b"), ("Second", "a.b"), ("Third", "c")]:
            ai_sdk("run", task, "--session", session, *served_by(server))
        _, second, first = (it["id"] for it in json.loads(ai_sdk("runs", "list", "--json").out))
        assert "Going on with: Third" in ai_sdk("resume").out
        assert "Nothing is left to do for: Third" in ai_sdk("resume").out
        assert f"which here is {second}" in ai_sdk("resume", first).err
        assert "Two." in ai_sdk("resume", second).out


def test_the_model_options_apply_to_your_own_agent(ai_sdk):
    with ChatServer(["From the server."]) as server:
        assert (
            "From the server."
            in ai_sdk("run", "Hi", "--agent", "app:payer", *served_by(server)).out
        )
    assert server.requests[0]["tools"][0]["function"]["name"] == "pay"


def test_typed_output_and_sub_agents_are_shown(ai_sdk):
    assert 'Answer\n{\n  "name": "Oslo"\n}' in ai_sdk("run", "Hi", "--agent", "app:typed").out
    assert "│   Observation Paid." in ai_sdk("run", "Hi", "--agent", "app:lead").out


def test_memory_recalls_an_earlier_run(ai_sdk):
    turns = [calls(call("run_python", {"code": "6 * 7"})), "It is 42."] * 2
    with ChatServer(turns) as server:
        words = ["run", "What is 6 times 7?", *served_by(server), "--memory", "kept"]
        assert "nothing similar" in ai_sdk(*words).out
        assert "Recalled    What is 6 times 7?" in ai_sdk(*words).out


def test_piped_chat_is_one_conversation_and_stops_at_a_pause(ai_sdk):
    with ChatServer(["One.", calls(call("bash", {"command": "true"})), "Never."]) as server:
        result = ai_sdk("chat", *served_by(server), "--workspace", ".", stdin=b"a\n\nb\ny\n")
    assert result.code == 3 and "--approve" in result.hint
    said = [it["content"] for it in server.requests[-1]["messages"] if it["role"] != "system"]
    assert said == ["a", "One.", "b"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_piped_tasks_are_read_as_editors_save_them(ai_sdk, newline):
    with ChatServer(["One.", "Two."]) as server:
        ai_sdk("chat", *served_by(server), stdin=f"Café{newline}Thé".encode("utf-8-sig"))
    assert [it["messages"][-1]["content"] for it in server.requests] == ["Café", "Thé"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_piped_tasks_in_another_encoding_are_refused(ai_sdk, encoding):
    result = ai_sdk("chat", "--agent", "app:payer", stdin="Café\n".encode(encoding))
    assert result.code == 2 and "Line 1 of the input is not UTF-8" in result.err


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["run", " "], "task is empty"),
        (["run", "Hi", "--timeout", "soon"], "30s"),
        (["run", "Hi", "--timeout", "0s"], "30s"),
        (["run", "Hi", "--workspace", "missing"], "not a folder"),
        (["run", "Hi", "--session", "../x"], "not a session id"),
        (["run", "Hi", "--state", "app.py"], "app.py"),
        (["run", "Hi", "--base-url", "http://127.0.0.1"], "needs --model"),
        (["run", "Hi", "--base-url", "localhost", "--model", "m"], "http"),
        (["run", "Hi", "--agent", "app"], "module:name"),
        (["run", "Hi", "--agent", "app:nobody"], "nobody"),
        (["run", "Hi", "--agent", "./app.py:nobody"], "nothing named 'nobody'"),
        (["run", "Hi", "--agent", "../app.py:payer"], "in its folder"),
        (["run", "Hi", "--agent", "sys:exit"], "SystemExit"),
        (["run", "Hi", "--agent", "app:payer", "--state", "sqlite:///a.db"], "not at sqlite://"),
        (["run", "Hi", "--agent", "app:payer", "--workspace", "."], "built-in agent"),
        (["resume", "missing"], "--state"),
        (["resume"], "--state"),
    ],
)
def test_a_mistake_gets_a_sentence(ai_sdk, words, says):
    result = ai_sdk(*words)
    assert result.code in (1, 2) and says in result.err


def test_a_script_that_exits_on_import_is_no_success(ai_sdk, tmp_path):
    (tmp_path / "app.py").write_text("raise SystemExit(0)")
    result = ai_sdk("run", "Hi", "--agent", "app:agent")
    assert result.code == 2 and "Cannot import app: SystemExit" in result.err


def test_a_dotenv_in_another_encoding_gets_a_sentence(ai_sdk, tmp_path):
    (tmp_path / ".env").write_text("A=b", encoding="utf-16")
    result = ai_sdk("run", "Hi", "--agent", "app:payer")
    assert result.code == 2 and "save it as UTF-8" in result.err


def test_a_run_that_a_bug_ends_still_prints_its_json(ai_sdk):
    result = ai_sdk("run", "Hi", "--agent", "app:buggy", "--json")
    assert (result.code, json.loads(result.out)["error"]) == (1, "KeyError: 'oops'")


@pytest.mark.parametrize(
    ("words", "stdin", "task"),
    [
        (["Sum up"], "  Café\r\nThé\r\n".encode("utf-8-sig"), "Sum up\n\n  Café\nThé"),
        (["Sum up"], "Café".encode("utf-16"), "Sum up\n\nCafé"),
        (["Sum up"], b" \n", "Sum up"),
        (["Sum up", "--no-stdin"], b"left for the shell's loop", "Sum up"),
        ([], b"Sum up\n", "Sum up"),
        (["-"], b"Sum up\n", "Sum up"),
    ],
)
def test_piped_text_joins_the_task(ai_sdk, words, stdin, task):
    with ChatServer(["Fine."]) as server:
        assert ai_sdk("run", *words, *served_by(server), stdin=stdin).code == 0
    assert server.requests[0]["messages"][-1]["content"] == task


@pytest.mark.parametrize(
    ("stdin", "says"),
    [(b"Caf\xe9", "not UTF-8"), (b"a\0b", "not UTF-8"), (b"a" * 10_000_001, "10,000,000 bytes")],
    ids=["cp1252", "binary", "huge"],
)
def test_piped_input_that_is_no_text_is_refused(ai_sdk, stdin, says):
    result = ai_sdk("run", "Sum up", "--agent", "app:payer", stdin=stdin)
    assert result.code == 2 and says in result.err


def test_a_pipe_that_stays_silent_is_not_waited_for(monkeypatch, capsys):
    reading, writing = os.pipe()
    with open(reading) as stdin, open(writing, "w"):
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr(piped, "_PATIENCE", 0.01)
        assert piped.whole_task("Sum up", None) == "Sum up"
    assert "--stdin waits" in capsys.readouterr().err


def test_the_interval_and_the_threshold_take_effect_and_stay_with_the_session(ai_sdk):
    def model(body):
        if "tools" not in body:
            return GOOD
        is_done = body["messages"][-1]["role"] == "tool"
        return "It is 42." if is_done else calls(call("run_python", {"code": "6 * 7"}))

    with ChatServer(model) as server:
        assert "Reflection" not in ai_sdk("run", "6 times 7?", *served_by(server)).out
        switches = "--reflection-interval", 1, "--confidence-threshold", 0.25
        ai_sdk("chat", *served_by(server), "--session", "s", *switches, stdin=b"6 times 7?")
        later = json.loads(ai_sdk("run", "And 7 times 6?", "--session", "s", "--json").out)
    assert later["confidence_threshold"] == 0.25
    assert later["reflections"][0]["trigger"] == "interval"


def test_a_call_is_approved_with_other_arguments(ai_sdk):
    paused = ai_sdk("run", "Pay 5", "--agent", "app:careful")
    *resume, _, id = paused.hint
    for faulty, says in [("[]", "JSON object"), ('{"amount": "much"}', "amount")]:
        refused = ai_sdk(*resume, "--edit", f"{id}={faulty}")
        assert refused.code == 2 and says in refused.err
    done = ai_sdk(*resume, "--edit", f'{id}={{"amount": 3}}', "--json")
    assert json.loads(done.out)["traces"][0]["action_input"] == {"amount": 3}


def test_an_external_tool_is_given_its_result(ai_sdk):
    paused = ai_sdk("run", "Pay 5", "--agent", "app:remote")
    assert paused.code == 3 and "Carry out pay" in paused.out
    done = ai_sdk(*(word.replace("TEXT", "fee=0") for word in paused.hint), "--json")
    assert (done.code, json.loads(done.out)["traces"][0]["observation"]) == (0, "fee=0")
