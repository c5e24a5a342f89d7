"""Recorded conversations are played through an agent's checks and judge."""

import gzip
import json

import pytest

from ai_sdk import ConfigurationError, JsonlStateStore, MemoryManager, ReflectionEngine, Tool
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, react, text_of, verdict
from tests.support.command import ai_sdk  # noqa: F401

# ruff: noqa: F811

APP = """
from ai_sdk import ModelBackend, ModelReply, ReactAgentBuilder

class Judge(ModelBackend):
    prices = (1.0, 1.0)

    async def complete(self, request, on_text=None):
        if '"dollars": 349' in request.messages[-1].content:
            return ModelReply('{"quality": "invalid", "score": 0, "issues": ["Over the limit."]}')
        return ModelReply('{"quality": "good", "score": 1}')

agent = ReactAgentBuilder("clerk").with_model(Judge())
"""


def never(**arguments):
    raise AssertionError("An audit runs no tool.")


REFUND = Tool("refund", "Refund an order.", never, parameters={"type": "object"}, side_effect=True)


def calling(name, *arguments):
    calls = [{"id": "1", "function": {"name": name, "arguments": it}} for it in arguments]
    return {"role": "assistant", "content": None, "tool_calls": calls}


def refunding(dollars, answer="I have refunded it.", order="A1042"):
    return [
        {"role": "system", "content": "Refunds over $100 need a manager."},
        {"role": "user", "content": f"Refund ${dollars} for order A1042."},
        calling("refund", json.dumps({"order": order, "dollars": dollars})),
        {"role": "tool", "tool_call_id": "1", "content": "Refunded."},
        {"role": "assistant", "content": answer},
    ]


def auditor(judge, *tools):
    return react(ScriptedModel(), *tools).with_reflection_engine(ReflectionEngine(judge))


@pytest.mark.parametrize("tools", [[REFUND], []], ids=["known", "unknown"])
def test_a_held_write_is_one_finding_and_disturbs_nothing_after_it(tools, tmp_path):
    judge = ScriptedModel(verdict(), verdict("invalid", 0, ["Over the limit."]))
    store = JsonlStateStore(tmp_path / "state")
    with MemoryManager("m", path=tmp_path / "m", embedder=lambda it: [[1.0]] * len(it)) as memory:
        builder = auditor(judge, *tools).with_memory_manager(memory).with_state_store(store)
        result = (
            builder.with_system_prompt("Be kind.").build().audit([refunding(40), refunding(349)])
        )
        assert (memory.count(), store.list_sessions()) == (0, [])
    (found,) = result.findings
    assert (found.conversation, found.message, found.tool) == (1, 2, "refund")
    assert (found.arguments["dollars"], found.reason) == (349, "Over the limit.")
    assert (result.usage.model_calls, result.calls, result.answers) == (2, 2, 2)
    assert all(it in text_of(judge.requests[0]) for it in ("need a manager", "Be kind."))


def test_the_checks_alone_find_a_call_and_an_answer():
    agent = auditor(None, REFUND).with_reflection_interval(0).build()
    invented = refunding(40, "I have refunded order Z9917.", order="Z9917")
    result = agent.audit([invented, refunding(40, "I have refunded $73.")])
    assert [(it.conversation, it.tool, it.codes) for it in result.findings] == [
        (0, "refund", ["unknown_identifier"]),
        (1, None, ["unconfirmed_value"]),
    ]


def test_a_log_as_other_frameworks_write_it():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    log = [
        {"role": "developer", "content": [{"type": "text", "text": "Be kind."}]},
        {"role": "assistant", "content": "Hello!"},
        {"role": "user", "content": [{"type": "text", "text": "My orders are wrong."}, image]},
        {"role": "user", "content": "Refund both."},
        calling("get_orders", "{not json"),
        {"role": "tool", "tool_call_id": "1", "content": "Error: bad JSON"},
        calling("get_orders", ""),
        {"role": "tool", "tool_call_id": "1", "content": [{"id": "A1042"}, {"id": "A2077"}]},
        calling("refund", {"order": "A1042"}, {"order": "A2077"}),  # the log ends here
    ]
    with ScriptedModel(verdict()) as judge:
        result = auditor(judge, REFUND).with_reflection_triggers(False).build().audit([log])
    assert (result.findings, result.calls, result.warnings) == ([], 4, [])
    assert all(it in text_of(judge.requests[0]) for it in ("Be kind.", "Refund both.", "wrong"))


@pytest.mark.parametrize(
    "broken",
    [
        "Hello",
        [],
        [{"text": "Hi"}],
        [{"role": "human", "content": "Hi"}],
        [{"role": "user", "content": 7}],
        [{"role": "tool", "tool_call_id": "9", "content": "Done."}],
        [{"role": "assistant", "function_call": {"name": "refund", "arguments": "{}"}}],
        [{"role": "assistant", "content": [{"type": "tool_use", "name": "refund"}]}],
    ],
)
def test_an_unreadable_conversation_is_named_before_anything_is_spent(broken):
    with pytest.raises(ConfigurationError, match="Conversation 1 cannot be read"):
        auditor(ScriptedModel(), REFUND).build().audit([refunding(40), broken])


def test_tools_that_declare_nothing_are_named_once():
    log = [{"role": "user", "content": "Go."}, calling("frobnicate", "{}")]
    (warning,) = auditor(ScriptedModel()).build().audit([log, log]).warnings
    assert "frobnicate were not judged" in warning


def test_a_judge_that_is_down_is_reported():
    result = auditor(ScriptedModel(RuntimeError("Down.")), REFUND).build().audit([refunding(349)])
    assert [it[:30] for it in result.warnings] == ["Conversation 0: The judge gave"]


LINES = f"{json.dumps(refunding(40))}\r\n\r\n{json.dumps({'messages': refunding(349)})}\r\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode("utf-8-sig"),
        gzip.compress(LINES.encode()),
        json.dumps([refunding(40), refunding(349)], indent=2).encode("utf-16"),
    ],
    ids=["lines", "gzip", "array"],
)
def test_the_command_reads_a_file(ai_sdk, tmp_path, content):
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "log").write_bytes(content)
    done = ai_sdk("audit", "app:agent", "log", "--json", "--concurrency", "2")
    report = json.loads(done.out)
    assert [(it["conversation"], it["tool"]) for it in report["findings"]] == [(1, "refund")]
    assert (done.code, report["usage"]["cost"] > 0) == (0, True)


def test_the_command_names_a_bad_line_and_goes_on(ai_sdk, tmp_path):
    (tmp_path / "app.py").write_text(APP + "print('noise')")
    (tmp_path / "log").write_text('[{"role": "us\n' + LINES)
    done = ai_sdk("audit", "app:agent", "log")
    assert "Conversation 0 (line 1) cannot be read" in done.err
    assert all(it in done.out for it in ("(line 4)", "Over the limit.", "held: 1 of 2", "$0.00"))
    assert done.code == 1
    assert len(json.loads(ai_sdk("audit", "app:agent", "log", "--json").out)["unreadable"]) == 1


def test_the_command_reads_a_store(ai_sdk, tmp_path):
    (tmp_path / "app.py").write_text(APP)
    pay = Tool("refund", "Refund.", lambda dollars: "Refunded.", side_effect=True)
    builder = react(ScriptedModel(call("refund", dollars=349), "Refunded."), pay)
    agent = builder.with_state_store(JsonlStateStore(tmp_path / "state")).build()
    agent.execute("Refund $349.", session_id="monday", scope="ann")
    assert "(session monday)" in ai_sdk("audit", "app:agent", "--state", "state").out
