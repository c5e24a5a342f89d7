"""Work on files and in a shell goes through without a judge, and false reports of it do not."""

import pytest

from ai_sdk import Tool
from ai_sdk.testing import ScriptedModel
from ai_sdk.toolkits import bash_tool, file_tools
from tests.checks.conversation import codes, converse, reader, writer
from tests.support.agents import call, react


def test_an_agent_makes_up_files_code_and_commands(tmp_path):
    turns = (
        call(
            "write",
            create_parents=True,
            path="v2/retry_503.sh",
            content="echo 'port 8443 is not in use'\n",
        ),
        call("bash", command="sh v2/retry_503.sh"),
        call("bash", command="sh v2/retry_503.sh > run_2026_03.log"),
        "I created `v2/retry_503.sh`, which reports on port 8443, and logged to run_2026_03.log.",
    )
    builder = react(ScriptedModel(*turns), bash_tool(tmp_path), *file_tools(tmp_path))
    execution = builder.with_reflection_interval(0).build().execute("Add a port check script.")
    assert [trace.outcome for trace in execution.traces] == ["ok", "ok", "ok", None]
    assert execution.status == "completed"


@pytest.mark.parametrize(
    ("commands", "answer", "code"),
    [
        (["edit", "pytest fixed"], "Fixed, and all tests pass.", None),
        (["edit", "pytest broken", "edit", "pytest fixed"], "The tests pass now.", None),
        (["edit", "pytest broken"], "One test still fails.", None),
        (["edit"], "Fixed, and all tests pass.", "unproven_tests"),
        (["edit", "pytest broken"], "Fixed, and all tests pass.", "unproven_tests"),
        (["pytest fixed", "sed -i s/a/b/ x.py"], "Fixed, and all tests pass.", "unproven_tests"),
        (["edit", "cat tests/test_x.py"], "Fixed, and all tests pass.", "unproven_tests"),
        (["edit", "pytest fixed", "git commit -am fix"], "Fixed, and all tests pass.", None),
        (["edit", "git push", "git status"], "It is fixed and pushed.", "failed_action"),
    ],
)
def test_a_report_of_shell_work(commands, answer, code):
    outputs = {
        "pytest fixed": "== 12 passed ==",
        "pytest broken": "== 1 failed, 11 passed ==",
        "git push": "! [rejected]\n[exit 1]",
    }
    shell = Tool("shell", "Run.", lambda command: outputs.get(command, ""), side_effect=True)
    model = ScriptedModel(*(call("shell", command=each) for each in commands), *[answer] * 3)
    execution = (
        react(model, shell).with_reflection_interval(0).build().execute("Fix it, then push.")
    )
    assert (execution.status == "completed") is (code is None), execution.error
    assert code is None or code in execution.traces[-1].doubt_codes


@pytest.mark.parametrize("answer", ["All tests pass.", "Die Tests bestehen.", "Las pruebas pasan."])
@pytest.mark.parametrize("is_next_turn", [False, True])
def test_an_edit_outdates_a_run_of_the_tests(answer, is_next_turn):
    tools = [reader("run_tests", "12 passed"), writer("edit_file")]
    test, edit = call("run_tests"), call("edit_file", path="app.py")
    turns = [("Test it.", test, answer), ("Tidy up.", edit, answer)]
    outdated = converse(tools, *turns if is_next_turn else [("Tidy up.", test, edit, answer)])
    assert codes(outdated[-1]) == {"unproven_tests"}
    assert not codes(converse(tools, ("Tidy up.", edit, test, answer))[0])
