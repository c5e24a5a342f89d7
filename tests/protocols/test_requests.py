import enum
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from ai_sdk import Attachment, ConfigurationError, Message, Tool, ToolCall, tool
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols import PROTOCOLS, check_reasoning_prompt
from tests.protocols.kit import TOOLS

IMAGE = Attachment(b"png", "image/png")
CALLS = (ToolCall("1", "search", '{"query": "tin"}'), ToolCall("2", "get_time", "{}"))
CONVERSATION = [
    Message("user", "Task"),
    Message("assistant", "Look.", CALLS),
    Message("tool", "232", tool_call_id="1", attachments=(IMAGE,)),
    Message("tool", "noon", tool_call_id="2"),
    Message("user", "Advice"),
    Message("assistant", "", tag="unparsed"),
    Message("user", "Empty"),
    Message("assistant", "Er", tag="unparsed"),
    Message("user", "Unreadable"),
    Message("assistant", "232", thought="Known."),
]


def request(protocol, messages=CONVERSATION):
    prompt = PromptSet(protocol=protocol, system="System", tools=TOOLS.specs)
    return PROTOCOLS[protocol].request(prompt, messages)


def test_text_shows_past_turns_in_the_canonical_form():
    sent = request("text")
    assert [(it.role, it.content) for it in sent.messages] == [
        ("system", "System"),
        ("user", "Task"),
        ("assistant", 'Thought: Look.\nAction: search\nAction Input: {"query": "tin"}'),
        ("user", "Observation: 232"),
        ("assistant", "Action: get_time\nAction Input: {}"),
        ("user", "Observation: noon\n\nAdvice\n\nEmpty"),
        ("assistant", "Er"),
        ("user", "Unreadable"),
        ("assistant", "Thought: Known.\nFinal Answer: 232"),
    ]
    assert sent.messages[3].attachments == (IMAGE,)
    assert (sent.stop, sent.tools, sent.json_schema) == (("\nObservation:",), (), None)


def test_json_shows_past_turns_in_the_canonical_form():
    sent = request("json")
    assert [it.content for it in sent.messages if it.role == "assistant"] == [
        '{"thought": "Look.", "action": "search", "action_input": {"query": "tin"}}',
        '{"thought": "", "action": "get_time", "action_input": {}}',
        "Er",
        '{"thought": "Known.", "final_answer": "232"}',
    ]
    assert sent.json_schema["properties"]["action"]["enum"] == list(TOOLS)


def test_native_sends_no_empty_turn_and_no_two_user_turns_in_a_row():
    sent = request("native")
    contents = ["Task", "Look.", "232", "noon", "Advice\n\nEmpty", "Er", "Unreadable", "232"]
    assert [it.content for it in sent.messages[1:]] == contents
    assert (sent.stop, sent.tools, sent.json_schema) == ((), TOOLS.specs, None)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_requests_only_grow_at_the_end(protocol):
    def transcript(size):
        return "".join(
            f"<{it.role}>{it.content}" for it in request(protocol, CONVERSATION[:size]).messages
        )

    assert all(transcript(size + 1).startswith(transcript(size)) for size in range(10))


class Unit(enum.Enum):
    KM = "km"
    MILES = "miles"


class Stop(BaseModel):
    town: str = Field(description="Its name.")
    then: "Stop | None" = None


def test_tools_are_listed_compactly():
    def route(first: Stop, unit: Unit, by: list[Literal["car", "bus"]], days: int = Field(2, ge=1)):
        """Plan a trip.

        Args:
            by: The means
                of transport.
        """

    assert (
        "- route(first: {town: string, then?: the same Stop | null}, "
        'unit: "km" | "miles", by: list of ("car" | "bus"), days?: integer): Plan a trip.\n'
        "  first.town: Its name.\n"
        "  by: The means of transport.\n"
        "  days: (minimum 1, default 2)\n"
    ) in PROTOCOLS["text"].prompt("", [tool(route).spec], None, None)


def test_definitions_that_refer_to_one_another_do_not_blow_up_the_prompt():
    names = [f"D{n}" for n in range(12)]
    everything = {"anyOf": [{"$ref": f"#/$defs/{name}"} for name in names]}
    schema = {"properties": {"a": everything, "b": True}, "$defs": dict.fromkeys(names, everything)}
    spec = Tool("t", "", print, parameters=schema).spec
    assert len(PROTOCOLS["text"].prompt("", [spec], None, None)) < 5000


def test_native_adds_nothing_to_the_system_prompt():
    assert PROTOCOLS["native"].prompt("", TOOLS.specs, None, None) == ""
    assert PROTOCOLS["native"].prompt("Be {brief}.", TOOLS.specs, None, None) == "Be {brief}."


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_output_schema_is_asked_for(protocol):
    prompt = PROTOCOLS[protocol].prompt("", (), None, {"type": "integer"})
    assert prompt.endswith('and nothing else:\n{"type": "integer"}')


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    ("template", "filled"),
    [
        ("Pick from {tool_names}.", "Pick from search, calculator."),
        ("Tools:\n{tools}", "Tools:\n- search(query: string): Search the web.\n- calculator("),
        ("Solve {task}.", "Solve the task in the user's message."),
        ('Like {"a": {"b": 1}} or {}', 'Like {"a": {"b": 1}} or {}'),
        ('Like {{"a": "{{name}}"}}', 'Like {"a": "{name}"}'),
    ],
)
def test_a_reasoning_prompt_is_filled_in(protocol, template, filled):
    check_reasoning_prompt(template)
    prompt = PROTOCOLS[protocol].prompt("System", TOOLS.specs[:2], template, None)
    assert prompt.startswith(f"System\n\n{filled}")
    assert prompt.count("Search the web.") == (protocol != "native" or "{tools}" in template)


@pytest.mark.parametrize(
    ("template", "reason"), [(" ", "must be text"), ("{agent_scratchpad}", "{agent_scratchpad}")]
)
def test_a_reasoning_prompt_that_cannot_work_is_refused(template, reason):
    with pytest.raises(ConfigurationError, match=reason):
        check_reasoning_prompt(template)
