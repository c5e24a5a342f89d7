"""Real chat templates must render each request, and lose none of its text."""

import json

import pytest

from tests.llm.test_rules import FEATURES, Stage, a_tools_image, memory  # noqa: F401
from tests.support.chat_server import ChatServer

pytestmark = pytest.mark.system


@pytest.fixture(
    scope="module", params=["ibm-granite/granite-3.3-2b-instruct", "HuggingFaceTB/SmolLM3-3B"]
)
def tokenizer(request):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(request.param)


def as_a_server_reads_it(message):
    made = [call["function"] for call in message.get("tool_calls", ())]
    made = [{"function": {**call, "arguments": json.loads(call["arguments"])}} for call in made]
    return {**message, "content": message["content"] or "", "tool_calls": made}


@pytest.mark.parametrize("feature", [each for each in FEATURES if each is not a_tools_image])
def test_a_template_renders_every_turn(tokenizer, feature, memory):  # noqa: F811
    with ChatServer() as server:
        feature(Stage(server, None, tokenizer.name_or_path, "lean"), memory)
    for request in server.requests:
        messages = list(map(as_a_server_reads_it, request["messages"]))
        text = tokenizer.apply_chat_template(messages, request.get("tools"), tokenize=False)
        assert [said for said in messages if said["content"].strip() not in text] == []
