"""A conversation that the application saves as JSON and passes back."""

import json
from dataclasses import asdict

import pytest
from pydantic import TypeAdapter
from pydantic_core import to_json

from ai_sdk import AgentBuilder, Attachment, InMemoryStateStore, Message
from ai_sdk.testing import ScriptedModel

IMAGE = Attachment(b"\x89PNG\0", "image/png", "dot.png")


def stock(item: str) -> int:
    """Count an item."""
    return 4


@pytest.mark.parametrize(
    ("save", "attachments"),
    [
        (lambda history: json.dumps([asdict(message) for message in history]), []),
        (to_json, [IMAGE]),
        (
            lambda history: TypeAdapter(list[Message]).dump_json(history, exclude_defaults=True),
            [IMAGE],
        ),
    ],
)
def test_a_history_is_the_same_after_json(save, attachments):
    model = ScriptedModel(ScriptedModel.call("stock", item="lamp"), "4.", "Yes.")
    builder = AgentBuilder().with_model(model).with_tools(stock)
    agent = builder.with_state_store(InMemoryStateStore()).build()
    agent.execute("Any lamps?", session_id="a", attachments=attachments)
    history = agent.get_history("a")
    agent.execute("Sure?", session_id="b", history=json.loads(save(history)))
    assert agent.get_history("b")[:-2] == history
