"""Each awkward reply is the call or the answer that it means, or is asked for again."""

import pytest

from ai_sdk import AgentBuilder, tool
from ai_sdk.testing import ScriptedModel
from tests.protocols.kit import calculator, get_time, search, set_alarm, write_note

DONE = {"text": "Final Answer: Done.", "json": '{"thought": "", "final_answer": "Done."}'}
TOOLS = [tool(it) for it in (search, calculator, get_time, write_note, set_alarm)]


async def outcome(case, is_streamed):
    model = ScriptedModel(case["reply"], DONE[case["protocol"]])
    agent = AgentBuilder("a").with_model(model).with_protocol(case["protocol"]).with_tools(*TOOLS)
    shown = []

    def hear(event):
        if event.type == "text_retracted":
            shown.clear()
        elif event.type == "text_delta":
            shown.append(event.text)

    execution = await agent.build().aexecute("Help.", on_event=hear if is_streamed else None)
    assert execution.status == "completed"
    assert "".join(shown) == (execution.final_output if is_streamed else "")
    first = execution.traces[0]
    if len(model.requests) == 1:
        return {"answer": execution.final_output}
    if first.action is None:
        return {"retry": True}
    assert [trace.is_error for trace in execution.traces] == [False, False]
    return {"tool": first.action, "arguments": first.action_input}


@pytest.mark.parametrize("is_streamed", [False, True])
async def test_every_reply_means_what_it_should(real_data, is_streamed):
    cases = real_data("replies.jsonl")
    outcomes = {case["id"]: await outcome(case, is_streamed) for case in cases}
    assert outcomes == {case["id"]: case["expect"] for case in cases}
