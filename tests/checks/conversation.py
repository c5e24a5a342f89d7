"""Plays a scripted conversation, in which the checks score each step and nothing is held."""

from ai_sdk import AgentBuilder, InMemoryStateStore, Tool
from ai_sdk.testing import ScriptedModel


def reader(name, result):
    return Tool(
        name, "Looks.", lambda **_: result, parameters={"type": "object"}, side_effect=False
    )


def writer(name, result="ok"):
    return Tool(name, "Acts.", lambda **_: result, parameters={"type": "object"}, side_effect=True)


def builder_for(tools, *replies):
    builder = AgentBuilder("desk").with_model(ScriptedModel(*replies)).with_tools(*tools)
    return builder.with_state_store(InMemoryStateStore())


def converse(tools, *turns):
    """Each turn is the user's words and then the model's replies. Returns the executions."""
    agent = builder_for(tools, *(reply for _, *replies in turns for reply in replies)).build()
    return [agent.execute(task, session_id="chat") for task, *_ in turns]


def codes(execution):
    """The codes of the doubts that would send a call or the answer to the judge."""
    low = (trace for trace in execution.traces if trace.confidence < 0.7)
    return {code for trace in low for code in trace.doubt_codes}
