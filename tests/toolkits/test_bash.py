import asyncio
import re
import tracemalloc

import pytest

from ai_sdk import ConfigurationError, ToolError
from ai_sdk.toolkits import bash_tool
from tests.support.tool_calls import acall, call, eventually, has_ended, written

STUBBORN_CHILD = "(trap '' TERM; exec sleep 600) & echo $! > pid; echo begun"


@pytest.fixture
def bash(root):
    return bash_tool(root)


def test_exit_code_duration_and_both_streams(bash):
    assert re.fullmatch(r"Exit code 0 after \d+ ms.\nhi\n", call(bash, command="echo hi"))
    with pytest.raises(ToolError, match="^exit code 3 after \\d+ ms.\nout\nerr\ufffd$"):
        call(bash, command=r"echo out; printf 'err\xff' >&2; exit 3")
    with pytest.raises(ToolError, match="exit code 137"):
        call(bash, command="kill -9 $$")
    assert bash.side_effect and not bash.idempotent and not bash.parallel


def test_cwd_is_a_folder_in_the_root(root, bash):
    (root / "sub").mkdir()
    assert call(bash, command="pwd", cwd="sub").endswith(f"{root.resolve()}/sub\n")
    for cwd, reason in [("..", "outside"), ("sup", "Near names: sub")]:
        with pytest.raises(ToolError, match=reason):
            call(bash, command="pwd", cwd=cwd)


def test_there_is_no_input_and_no_secret(bash, monkeypatch, tmp_path):
    secrets = {
        "OPENAI_API_KEY": "hunter2",
        "DATABASE_URL": "postgres://app:hunter2@db/shop",
        "DB_PASS": "hunter2",
        "STRIPE": "/hunter2",
        "ALERTS": "https://chat.example/hooks/hunter2",
        "HTTPS_PROXY": "http://ann:hunter2@proxy:3128",
        "CLOUD_CREDENTIALS": str(tmp_path / "hunter2"),
    }
    (tmp_path / "hunter2").touch()
    kept = {"LC_TIME": "C", "http_proxy": "http://proxy:3128", "GOPATH": f"{tmp_path}:/gone"}
    for name, value in (secrets | kept).items():
        monkeypatch.setenv(name, value)
    shown = call(bash, command="cat; env")
    assert "hunter2" not in shown
    assert all(f"\n{name}={value}\n" in shown for name, value in kept.items())


def test_the_application_gives_variables(root):
    bash = bash_tool(root, env={"DB_PASS": "hunter2", "HOME": "/elsewhere"})
    assert call(bash, command="echo $DB_PASS $HOME").endswith("\nhunter2 /elsewhere\n")
    with pytest.raises(ConfigurationError, match="'DB_PASS'. must be text"):
        bash_tool(root, env={"DB_PASS": None})


def test_the_deadline_ends_the_whole_group(root, bash):
    with pytest.raises(ToolError, match="(?s)timed out.*timeout_ms.*begun"):
        call(bash, command=f"{STUBBORN_CHILD}; wait", timeout_ms=1500)
    eventually(lambda: has_ended(written(root / "pid")))


async def test_cancelling_ends_the_whole_group(root, bash):
    task = asyncio.create_task(acall(bash, command=f"{STUBBORN_CHILD}; wait"))
    pid = await asyncio.to_thread(written, root / "pid")
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    eventually(lambda: has_ended(pid))


def test_a_background_child_neither_holds_the_call_nor_outlives_it(root, bash):
    assert call(bash, command=STUBBORN_CHILD, timeout_ms=900_000).endswith("\nbegun\n")
    eventually(lambda: has_ended(written(root / "pid")))


def test_long_output_keeps_its_start_and_end_in_bounded_memory(bash):
    tracemalloc.start()
    try:
        command = "echo first; yes | head -c 50000000; echo last"
        result = call(bash, command=command, max_output_bytes=100)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert re.search("(?s)\nfirst\n.*of 50,000,011 bytes cut.*\nlast\n.*truncated", result)
    assert len(result) < 300 and peak < 5_000_000
    assert len(call(bash, command="seq 100000", max_output_bytes=10**9)) < 30_000
