"""What a person sees, through the protocol's own client, which also verifies each event."""

import pytest
from pydantic import BaseModel

from ai_sdk import AgentBuilder, AgentError, Decision, Doubt, ModelReply, ToolContext, tool
from ai_sdk.serve import ag_ui_app
from ai_sdk.testing import ScriptedModel
from tests.serve.front_end import front_end

pytestmark = pytest.mark.system
call = ScriptedModel.call
PICKER = {"name": "pick", "description": "Let the user pick a colour."}


@tool(side_effect=True)
def pay(amount: int, context: ToolContext) -> str:
    """Pay."""
    context.report("Paying")
    return f"Paid {amount}."


def builder(*turns):
    return AgentBuilder("clerk").with_model(ScriptedModel(*turns)).with_tools(pay)


def shown(builder, client="client.cjs"):
    app = ag_ui_app(builder.build(), lambda request: request.headers["authorization"])
    return front_end(app, client=client)


def ask(request):
    return Decision.ask("Sure?")


def no_boasting(proposal):
    return Doubt("boast", "Do not boast.", 0) if "best" in (proposal.answer or "") else None


def test_thinking_text_calls_and_a_second_turn():
    remark = ModelReply("One moment.", tool_calls=(call("pay", amount=5),), thinking="Hm.")
    with shown(builder(remark, "I paid 5.", "You are welcome.")) as ui:
        assert ui.run("Pay 5")["outcome"] == {"type": "success"}
        assert [e["value"]["text"] for e in ui.events if e["type"] == "CUSTOM"] == ["Paying"]
        ui.run("Thanks")
    assert [text for text in ui.screen if text != "Hm."] == [
        *("Pay 5", "One moment.", "pay", "Paid 5.", "I paid 5.", "Thanks", "You are welcome.")
    ]
    assert [m["content"] for m in ui.messages if m["role"] == "reasoning"] == ["Hm."]


def test_text_that_the_gate_takes_back_leaves_the_screen():
    with shown(builder("I am the best.", "Hello.").with_checks(no_boasting)) as ui:
        ui.run("Hi")
    assert any("best" in event.get("delta", "") for event in ui.events)
    assert ui.screen == ["Hi", "Hello."]


def test_a_run_that_did_not_complete_is_an_error_without_an_answer():
    boaster = builder(*["I am the best."] * 10).with_checks(no_boasting)
    with shown(boaster) as ui:
        ending = ui.run("Hi")
    assert (ending["type"], ending["code"]) == ("RUN_ERROR", "low_confidence")
    assert ui.screen == ["Hi"]


def test_a_retry_after_a_failure_goes_on_and_pays_once():
    outage = AgentError("db.internal is down", code="provider")
    with shown(builder(call("pay", amount=5), outage, "I paid 5.")) as ui:
        ending = ui.run("Pay 5")
        assert ending["code"] == "provider" and "db.internal" not in ending["message"]
        ui.run()
    assert ui.screen == ["Pay 5", "pay", "Paid 5.", "I paid 5."]


@pytest.mark.parametrize(
    ("payload", "result"),
    [
        ({"approved": True}, "Paid 5."),
        ({"approved": True, "editedArgs": {"amount": 3}}, "Paid 3."),
        ({"approved": False, "reason": "Too much."}, "Error: Denied by the user. Too much."),
    ],
)
def test_an_approval(payload, result):
    with shown(builder(call("pay", amount=5), "Anything else?").with_policy(ask)) as ui:
        paused = ui.run("Pay 5")
        (interrupt,) = paused["outcome"]["interrupts"]
        assert interrupt["message"] == "Sure?"
        assert interrupt["toolCallId"] == ui.messages[-1]["toolCalls"][0]["id"]
        assert ui.run(resume=ui.answer(paused, approved="yes"))["type"] == "RUN_ERROR"
        for _ in range(2):  # the second is a replay
            assert ui.run(resume=ui.answer(paused, **payload))["result"] == "Anything else?"
            assert ui.screen == ["Pay 5", "pay", result, "Anything else?"]


def test_a_sub_agents_approval_names_its_call():
    helper = builder(call("pay", amount=5), "I paid 5.").with_policy(ask).build()
    model = ScriptedModel(call("clerk", task="Pay 5"), "Fine.")
    with shown(AgentBuilder("head").with_model(model).with_tools(helper.as_tool())) as ui:
        paused = ui.run("Pay 5")
        about = paused["outcome"]["interrupts"][0]["metadata"]
        assert about == {"tool": "pay", "arguments": {"amount": 5}}
        ui.run(resume=ui.answer(paused, approved=True))
    assert ui.screen == ["Pay 5", "clerk", "I paid 5.", "Fine."]


def test_the_front_ends_tool_is_shown_only_once_it_is_allowed():
    def echo(request):
        return f"You picked {request.messages[-1].content}."

    with shown(builder(call("pick"), echo).with_policy(ask)) as ui:
        paused = ui.run("Ask me", tools=[PICKER])
        assert ui.screen == ["Ask me"]
        waiting = ui.run(resume=ui.answer(paused, approved=True), tools=[PICKER])
        (id,) = waiting["outcome"]["pendingToolCallIds"]
        ui.run({"role": "tool", "toolCallId": id, "content": "teal"}, tools=[PICKER])
    assert ui.screen == ["Ask me", "pick", "teal", "You picked teal."]


def test_a_typed_answer_is_the_result():
    class City(BaseModel):
        name: str

    with shown(builder('{"name": "Oslo"}').with_output_type(City)) as ui:
        assert ui.run("Is it Oslo?")["result"] == {"name": "Oslo"}


def test_copilotkit_shows_an_approved_calls_result_and_the_model_gets_new_context():
    model = ScriptedModel(call("pay", amount=5), "I paid 5.", "Bye.")
    with shown(builder().with_model(model).with_policy(ask), "copilotkit.cjs") as ui:
        ui.run("Pay 5", page="Cart")
        ui.run(decision={"approved": True}, page="Receipt")
        assert ui.screen == ["Pay 5", "pay", "Paid 5.", "I paid 5."]
        ui.run("Thanks")
    heard = "".join(message.content for message in model.requests[-1].messages)
    assert (heard.count("Page: Cart"), heard.count("Page: Receipt")) == (1, 1)
    assert model.requests[1].messages[-1].content.endswith("Page: Receipt")


def test_copilotkit_says_the_same_again_after_a_tool_without_follow_up():
    with shown(builder(call("paint"), call("paint"), "Fine."), "copilotkit.cjs") as ui:
        ui.run("Paint")
        ui.run("Paint")
        ui.run("Thanks")
    assert ui.screen == [*["Paint", "paint", "painted"] * 2, "Thanks", "Fine."]


def test_a_receiver_has_the_browsers_tools_and_keeps_the_user():
    model = ScriptedModel(call("pick"), "Teal it is.", call("pick"), "Teal again.")
    painter = AgentBuilder("painter").with_model(model).build()
    triage = builder(call("transfer_to_painter")).with_tools(painter.as_handoff(stay=True))
    with shown(triage, "copilotkit.cjs") as ui:
        assert ui.run("Ask me")["result"] == "Teal it is."
        assert ui.run("Once more")["result"] == "Teal again."
    assert ui.screen[-4:] == ["Once more", "pick", "teal", "Teal again."]
