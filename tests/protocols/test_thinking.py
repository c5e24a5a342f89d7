import pytest

from ai_sdk import AgentBuilder
from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelReply
from ai_sdk.protocols import PROTOCOLS
from ai_sdk.testing import ScriptedModel


@pytest.mark.parametrize(
    ("content", "thinking", "thought"),
    [
        ("", "I need the time.", "I need the time."),
        ("<think>I need the time.</think>", "", "I need the time."),
        ("Let me look.", "I need the time.", "Let me look."),
    ],
)
def test_a_native_calls_thought(content, thinking, thought):
    reply = ModelReply(content, (ToolCall("1", "clock", "{}"),), thinking=thinking)
    assert PROTOCOLS["native"].parse(reply, (), ()).thought == thought


@pytest.mark.parametrize("size", [1, 3, 100])
def test_think_tags_are_found_however_the_text_is_cut(size):
    text, stream = (
        "<think>Is 1 < 2? No <tool_call> then.</think>\nYes, it is.",
        PROTOCOLS["native"].answer_stream(),
    )
    pieces = [
        (stream.feed(text[n : n + size]), stream.take_thinking()) for n in range(0, len(text), size)
    ]
    assert [*map("".join, zip(*pieces, strict=True))] == [
        "Yes, it is.",
        "Is 1 < 2? No <tool_call> then.",
    ]


def test_think_text_streams_as_thinking():
    agent = AgentBuilder("a").with_model(ScriptedModel("<think>Add them up.</think>Four.")).build()
    events = list(agent.stream("Two and two?"))
    assert "".join(e.text for e in events if e.type == "thinking_delta") == "Add them up."
    assert "".join(e.text for e in events if e.type == "text_delta") == "Four."
