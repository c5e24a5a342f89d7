import json
import sys
import typing
import uuid
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from ai_sdk import AgentBuilder, ConfigurationError, InMemoryStateStore
from ai_sdk.testing import ScriptedModel

PROTOCOLS = ["native", "text", "json"]


def search(query: str) -> str:
    """Search."""
    return "Found."


def agent_for(kind, protocol, *replies, tools=(search,)):
    builder = AgentBuilder("a").with_model(ScriptedModel(*replies)).with_tools(*tools)
    builder = builder.with_state_store(InMemoryStateStore())
    return builder.with_protocol(protocol).with_output_type(kind).build()


def as_answer(text, protocol):
    return {
        "native": text,
        "text": f"Thought: Done.\nFinal Answer: {text}",
        "json": f'{{"thought": "Done.", "final_answer": {text}}}',
    }[protocol]


class Snippet(BaseModel):
    name: str
    code: str


class Move(BaseModel):
    thought: str
    action: str
    action_input: dict = {}


class Reasoned(BaseModel):
    thought: str
    final_answer: str


class Planned(BaseModel):
    name: str
    arguments: dict


SNIPPET = Snippet(name="hello", code='Run:\n```python\nprint("}")\n```\nThen `stop`.')


@pytest.mark.parametrize("protocol", ["native", "text"])
@pytest.mark.parametrize(
    "form", ["```json\n{}\n```", 'Here:\n```\n{}\n```\nCall `it` "so".', "````JSON\n{}````", "{}"]
)
def test_a_fence_inside_a_string(form, protocol):
    reply = as_answer(form.format(SNIPPET.model_dump_json(indent=1)), protocol)
    assert agent_for(Snippet, protocol, reply).execute("Go").final_output == SNIPPET


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("tools", [(), (search,)])
@pytest.mark.parametrize("is_bare", [True, False])
@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        (Snippet | None, "null", None),
        (Move, '{"thought": "t", "action": "buy"}', Move(thought="t", action="buy")),
        (
            Reasoned,
            '{"thought": "t", "final_answer": "4"}',
            Reasoned(thought="t", final_answer="4"),
        ),
        (list[Planned], '[{"name": "buy", "arguments": {}}]', [Planned(name="buy", arguments={})]),
    ],
)
def test_null_and_output_that_is_shaped_like_a_step(kind, text, expected, is_bare, tools, protocol):
    reply = text if is_bare else as_answer(text, protocol)
    execution = agent_for(kind, protocol, reply, tools=tools).execute("Go")
    assert (execution.status, execution.final_output) == ("completed", expected)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_output_that_names_a_tool_is_no_call(protocol):
    move = Move(thought="t", action="search", action_input={"query": "x"})
    execution = agent_for(Move, protocol, as_answer(move.model_dump_json(), protocol)).execute("Go")
    assert (execution.final_output, execution.traces[0].action) == (move, None)


def test_a_call_is_still_a_call_beside_a_null_answer_or_a_step_shaped_type():
    step = {"thought": "t", "action": "search", "action_input": {"query": "x"}}
    replies = json.dumps(step), json.dumps(step | {"final_answer": None}), "null"
    execution = agent_for(Move | None, "json", *replies).execute("Go")
    assert [trace.action for trace in execution.traces] == ["search", "search", None]


@pytest.mark.parametrize(
    "faulty", ['{"name": "a"}', '```json\n{"name": 1, "code": ""}\n```', '{"name": "a", "co']
)
def test_a_faulty_model_does_not_pass_as_text(faulty):
    agent = agent_for(Snippet | str, "native", faulty, SNIPPET.model_dump_json())
    execution = agent.execute("Go")
    assert "does not fit" in execution.traces[0].observation
    assert execution.final_output == SNIPPET


@pytest.mark.parametrize(
    "text", ["I cannot.", "42", '{"other": 1}', "Run:\n```sh\nls\n```\nDone.", "```sh\nls\n```"]
)
def test_text_stays_whole_where_text_is_allowed(text):
    assert agent_for(Snippet | str, "native", text).execute("Go").final_output == text


def test_the_stored_output_equals_the_returned_one():
    class Line(BaseModel):
        model_config = ConfigDict(extra="forbid")
        id: uuid.UUID = Field(default_factory=uuid.uuid4)
        cents: Annotated[int, AfterValidator(lambda n: n * 100), Field(serialization_alias="c")]

    agent = agent_for(list[Line], "native", '[{"cents": 2}]')
    execution = agent.execute("Go")
    assert execution.final_output[0].cents == 200
    assert agent.get_execution(execution.id).final_output == execution.final_output


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_typed_output_streams(protocol):
    snippet = Snippet(name="a b c", code="one two three four five six seven eight nine ten")
    agent = agent_for(Snippet, protocol, as_answer(json.dumps(dict(snippet)), protocol))
    outputs = [event.output for event in agent.stream("Go") if event.type == "output_delta"]
    assert len(outputs) > 3 and outputs[-1] == dict(snippet)


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="pydantic reads it from 3.12 on")
def test_typings_typed_dict_is_refused_with_the_remedy():
    class Place(typing.TypedDict):
        town: str

    def visit(place: Place): ...

    for kind, tools in (list[Place], ()), (str, (visit,)):
        with pytest.raises(ConfigurationError, match="TypedDict from typing_extensions"):
            agent_for(kind, "native", tools=tools)
