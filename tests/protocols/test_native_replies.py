import json
import re

import pytest

from ai_sdk import Message, ModelReply, Tool, ToolCall
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols import PROTOCOLS
from tests.protocols.kit import RETRY, answer, call, meaning, parse

TIN = call("search", query="tin")
AS_JSON = '{"name": "search", "arguments": {"query": "tin"}}'


def calling(arguments, name="search", **reply):
    return ModelReply(tool_calls=(ToolCall("c1", name, arguments),), **reply)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", {}),
        (" ", {}),
        ("null", {}),
        ('""', {}),
        (json.dumps('{"query": "tin"}'), {"query": "tin"}),
        (json.dumps(json.dumps('{"query": "tin"}')), {"query": "tin"}),
        ("{'query': 'tin',}", {"query": "tin"}),
        ('```json\n{"query": "tin"}\n```', {"query": "tin"}),
    ],
)
def test_arguments_with_one_meaning_are_mended(arguments, expected):
    turn = parse("native", calling(arguments))
    assert (turn.actions[0].arguments, turn.actions[0].error) == (expected, None)
    assert json.loads(turn.message.tool_calls[0].arguments) == expected


@pytest.mark.parametrize(
    "arguments", ['{"query": "ti', "tin", "[1]", "7", '{"a": 1}{"a": 2}', '{"a": NaN}', "[" * 9999]
)
def test_broken_arguments_are_refused_and_go_back_as_valid_json(arguments):
    turn = parse("native", calling(arguments))
    assert "could not be read" in turn.actions[0].error
    assert turn.message.tool_calls == (ToolCall("c1", "search", "{}"),)


@pytest.mark.parametrize(
    ("kind", "written", "is_mended"),
    [
        ("string", {"type": "string", "value": "Oslo"}, True),
        ("string", {"text": "Oslo", "type": "string", "description": "A city."}, True),
        ("string", {"type": "string", "description": "Oslo"}, False),
        ("string", {"type": "capital", "value": "Oslo"}, False),
        ("string", {"type": "string", "value": "Oslo", "text": "Bergen"}, False),
        (["string", "object"], {"type": "string", "value": "Oslo"}, False),
    ],
)
def test_a_schema_copied_around_a_value_is_taken_off(kind, written, is_mended):
    spec = Tool("go", "Go.", dict, parameters={"properties": {"city": {"type": kind}}}).spec
    reply = ModelReply(tool_calls=(ToolCall("1", "go", json.dumps({"city": written})),))
    assert meaning("native", reply, [spec]) == call("go", city="Oslo" if is_mended else written)


def test_no_call_of_a_cut_reply_runs():
    turn = parse("native", calling('{"query": "tin"}', stop_reason="length"))
    assert turn.problem
    assert turn.actions == turn.message.tool_calls == ()


def test_only_blank_and_clashing_ids_are_replaced():
    ids = ["a__thought__c2ln", "", " ", "b", "b", "old"]
    reply = ModelReply(tool_calls=tuple(ToolCall(id, "get_time", "") for id in ids))
    turn = parse("native", reply, used={"old"})
    given = [action.id for action in turn.actions]
    assert given == [it.id for it in turn.message.tool_calls]
    assert [a == b for a, b in zip(ids, given, strict=True)] == [1, 0, 0, 1, 0, 0]
    assert len(set(given)) == len(ids)


def test_too_many_calls_are_refused():
    reply = ModelReply(tool_calls=(ToolCall("", "get_time", ""),) * 257)
    assert "256 tool calls at most" in parse("native", reply).problem


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (AS_JSON, TIN),
        (f"```json\n{AS_JSON}\n```", TIN),
        (f"[{AS_JSON}, {AS_JSON}]", TIN + TIN),
        (f"I'll look it up.\n{AS_JSON}", TIN),
        (f"{AS_JSON}\nObservation: 232\nIt melts at 232.", TIN),
        (f'{{"tool_calls": [{{"type": "function", "function": {AS_JSON}}}]}}', TIN),
        ('{"name": "search", "parameters": "{\\"query\\": \\"tin\\"}"}', TIN),
        (f"<think>Hm.</think>\n<tool_call>{AS_JSON}</tool_call>", TIN),
        (f"One moment.\n<tool_call>\n{AS_JSON}\n</tool_call>\n<tool_call>{AS_JSON}", TIN + TIN),
        (f"<tool_call>[{AS_JSON}]</tool_call>", TIN),
        ('<tool_call>{"name": "get_time"}</tool_call>', call("get_time")),
        ('<tool_call>{"name": "nosuch", "arguments": {}}</tool_call>', call("nosuch")),
        ('<|tool_call|>[{"type": "search", "arguments": {"query": "tin"}}]', TIN),
        ('<tool_call>{"id": "1", "call": "search", "args": {"query": "tin"}}</tool_call>', TIN),
        ('<tool_call>{"type": "function", "arguments": {"query": "search"}}</tool_call>', RETRY),
        (f"[TOOL_CALLS] [{AS_JSON}]", TIN),
        ('[TOOL_CALLS]search[ARGS]{"query": "tin"}', TIN),
        (f"<|python_tag|>{AS_JSON}<|eom_id|>", TIN),
        ('<function=search>{"query": "tin"}</function>', TIN),
        (
            "<tool_call>\n<function=set_alarm>\n<parameter=hour>\n7\n</parameter>\n</function>",
            call("set_alarm", hour=7),
        ),
        ('[search(query="tin"), get_time()]', TIN + call("get_time")),
        ("Thought: Look.\nAction: search\nAction Input: tin", TIN),
        ("Thought: Known.\nFinal Answer: 232", answer("232")),
        ("<think>Hm.</think>\n\n232", answer("232")),
        ("Hm.\n</think>\n\n232", answer("232")),
        ("Let me think.</think>232", answer("232")),
        (f"```xml\n<tool_call>{AS_JSON}</tool_call>\n```", TIN),
        (f"I will look: <tool_call>{AS_JSON}</tool_call>", TIN),
        ('```tool_code\nsearch(query="tin")\n```', TIN),
        ('<invoke name="search"><parameter name="query">tin</parameter></invoke>', RETRY),
        ("<|tool_calls_section_begin|><|tool_call_begin|>functions.get_time:0", RETRY),
        ("<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>get_time<｜tool▁sep｜>{}", RETRY),
        ("<|channel|>commentary to=functions.get_time<|message|>{}", RETRY),
        ("", RETRY),
        ("<think>Hm", RETRY),
        (AS_JSON[:-5], RETRY),
        (f"<tool_call>{AS_JSON}</tool_call><tool_call>{AS_JSON[:-5]}", RETRY),
        ("<function=search>\n<parameter=query>\nti", RETRY),
        ("Thought: Look.\nObservation: 232\nFinal Answer: 232", RETRY),
    ],
)
def test_a_reply_without_native_calls(reply, expected):
    assert meaning("native", reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        f"To search, send {AS_JSON}",
        f"A call looks like this:\n```json\n{AS_JSON}\n```",
        f"Let me show you the format.\n{AS_JSON}",
        f"{AS_JSON} is what a call looks like.",
        f"Wrap it as `<tool_call>{AS_JSON}</tool_call>`.",
        f"Like so:\n```\n<tool_call>{AS_JSON}</tool_call>\n```",
        "The <tool_call> tag opens a call, and </think> ends the thinking.",
        "Two tags:\n<think> opens the block.",
        "get_time() reads the clock.",
        '{"name": "search", "rows": 3}',
        '{"name": "search"}',
        '{"name": "Ann", "arguments": ["cost"]}',
        "Action: ring Ann",
        "Answer: 232",
        "Minutes\nObservation: costs rose",
    ],
)
def test_an_answer_that_only_resembles_a_call_is_left_whole(reply):
    assert meaning("native", reply) == answer(reply)


def test_names_go_out_in_a_legal_form_and_map_back():
    names = ["a.b", "a_b", "a b", "3d", "天气", "时间", "x" * 70, "x" * 71]
    specs = tuple(Tool(name, "", lambda: None).spec for name in names)
    history = [Message("assistant", tool_calls=(ToolCall("c", name, "{}"),)) for name in names]
    history.append(Message("assistant", tool_calls=(ToolCall("c", "no such!", "{}"),)))
    prompt = PromptSet(protocol="native", system="", tools=specs)

    request = PROTOCOLS["native"].request(prompt, history)

    sent = [spec.name for spec in request.tools]
    assert len(set(sent)) == len(names)
    assert sent[1] == "a_b"
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.A) for name in sent)
    assert [c.name for it in request.messages for c in it.tool_calls] == [*sent, "no_such_"]
    assert [parse("native", calling("", name), specs).actions[0].tool for name in sent] == names


def test_provider_fields_go_back_as_they_came():
    fields = {"thinking_blocks": [{"signature": "c2ln"}]}
    message = parse("native", calling("{}", provider_fields=fields)).message
    request = PROTOCOLS["native"].request(PromptSet(protocol="native", system=""), [message])
    assert request.messages[0] is message
    assert message.provider_fields == fields


def test_a_result_that_the_model_wrote_itself_is_no_answer():
    assert meaning("native", "<tool_response>Shipped to Ghent.</tool_response>") == RETRY
    assert meaning("native", quoting := "Use the tag <tool_response>.") == answer(quoting)


@pytest.mark.parametrize(
    ("said", "tool"),
    [("I will use the search tool", "search"), ("I will not use search", "I will not use search")],
)
def test_a_tool_may_be_named_in_a_short_sentence(said, tool):
    assert parse("native", calling('{"query": "tin"}', said)).actions[0].tool == tool
