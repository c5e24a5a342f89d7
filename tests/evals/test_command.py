from tests.support.chat_server import ChatServer, error
from tests.support.command import ai_sdk, served_by  # noqa: F401

TASKS = "input,expected\nCapital of Peru?,Lima\nCapital of Kenya?,Nairobi\n"


def test_it_reports_resumes_and_gates_ci(ai_sdk, tmp_path):  # noqa: F811
    (tmp_path / "tasks.csv").write_text(TASKS)
    with ChatServer(lambda _: "Lima") as server:
        words = "eval", "tasks.csv", *served_by(server), "--results", "kept.jsonl"
        first = ai_sdk(*words, "--report", "r.html", "--report", "r.md", "--min-pass-rate", 0.5)
        second = ai_sdk(*words, "--min-pass-rate", 0.8)
    assert (first.code, second.code, len(server.requests)) == (0, 1, 2)
    assert "passed 50.0%, below 80.0%" in second.err
    assert "<svg" in (tmp_path / "r.html").read_text()
    assert "| mock | 50% |" in (tmp_path / "r.md").read_text()


def test_runs_that_broke_down_fail_the_command(ai_sdk):  # noqa: F811
    with ChatServer(lambda _: error(400, "No such deployment.")) as server:
        done = ai_sdk("eval", "smoke", *served_by(server))
    assert done.code == 1
    assert "20 of 20 runs broke down" in done.err
