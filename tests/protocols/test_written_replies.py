import pytest

from ai_sdk import ModelReply, Tool
from tests.protocols.kit import RETRY, answer, call, meaning, parse

TIN = call("search", query="tin")
NOTE = call("write_note", title="a", body="b")
SEARCH = "Action: search\nAction Input: "


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('**Action**: search\n**Action Input**: {"query": "tin"}', TIN),
        ("**Action: search**\nAction Input: tin", TIN),
        ('### Thought\nLook.\n### Action\nsearch\n### Action Input\n{"query": "tin"}', TIN),
        ("1. Thought: Look.\n2. Action: search\n3. Action Input: tin", TIN),
        ("- Action: search\n- Action Input: tin", TIN),
        ("  ACTION: Search\n  ACTION_INPUT: tin", TIN),
        ("Action 2: search\nAction Input 2: tin", TIN),
        ("Action: [search]\nAction Input: tin", TIN),
        ('Action: "search"\nAction Input: "tin"', TIN),
        ("Action: functions.search\nAction Input: tin", TIN),
        ("Action: Use the search tool\nAction Input: tin", TIN),
        ("Action: search (to check)\nAction Input: tin", TIN),
        ("Action: Get Time", call("get_time")),
        ('Thought: Look. Action: search Action Input: {"query": "tin"}', TIN),
        ('Action: search\nInput: {"query": "tin"}', TIN),
        ('Action: search\n```json\n{"query": "tin"}\n```', TIN),
        ('Action: search {"query": "tin"}', TIN),
        ("Action: search: tin", TIN),
        ('Action: search("tin")', TIN),
        ("Action: `search(query='tin')`", TIN),
        ("Action: search(tin)", TIN),
        ('Action: search[{"query": "tin"}]', TIN),
        ('Action: search["tin"]', call("search", query='"tin"')),
        ("Action: search[None]", call("search", query="None")),
        ("Action: calculator((1 + 2) * 3)", call("calculator", expression="(1 + 2) * 3")),
        ('Action: write_note("a", body="b")', NOTE),
        ("Action: get_time()", call("get_time")),
        ("Action: get_time\nAction Input: N/A", call("get_time")),
        ("Action: set_alarm\nAction Input: 7", call("set_alarm", hour=7)),
        ('Action: write_note\nAction Input: title="a", body="b"', NOTE),
        ('Action: write_note\nAction Input: "title": "a", "body": "b"', NOTE),
        ("Action: write_note\nAction Input:\ntitle: a\nbody: b", NOTE),
        ("Action: nosuch\nAction Input: {}", call("nosuch")),
        ("Action: search\nAction Input: tin\nAction: get_time\nAction Input: {}", TIN),
        ("Action: search\nAction Input: tin\nFinal Answer: 232", TIN),
        ("Answer: not yet\nAction: search\nAction Input: tin", TIN),
        ("Thought: Look.\n<think>\nAction: get_time\n</think>\nAction: search[tin]", TIN),
        ('Thought: Not\n{"action": "get_time", "action_input": {}}\nAction: search[tin]', TIN),
        ('Thought: Look.\n{"action": "search", "action_input": "tin"}', TIN),
        ('Action: {"name": "search", "arguments": {"query": "tin"}}', TIN),
        ("**Action: search**\n**Action Input: tin**", TIN),
        ('Action: **search**\nAction Input: **{"query": "tin"}**', TIN),
        (f"```\n{SEARCH}tin\n```\nThat should do.", TIN),
        (f"\ufeff{SEARCH}tin", TIN),
        ("Thought: look Action: search Action Input: tin", TIN),
        (f"Thought: 查一下。{SEARCH}tin", TIN),
        (f"Action: get_time\nno, wait</think>{SEARCH}tin", TIN),
        ('```xml\n<tool_call>{"name": "search", "arguments": "tin"}</tool_call>\n```', TIN),
        ("Action: get_time\nNo, wait.</think> Final Answer: 232", answer("232")),
        ("```\nAction: Final Answer\nAction Input: 232\n```", answer("232")),
        ("Action: None\nAction Input: N/A\nObservation: N/A\nFinal Answer: Hi", answer("Hi")),
        (f"Final Answer: So:\nThought: a\n{SEARCH}b", answer(f"So:\nThought: a\n{SEARCH}b")),
        ("Action: Finish[a [b] c]", answer("a [b] c")),
        ('Action: finish("232")', answer("232")),
        ("Action: Final Answer: 232", answer("232")),
        ('Action: final_answer\nAction Input: {"answer": "232"}', answer("232")),
        ("Action: Final Answer\nFinal Answer: 232", answer("232")),
        ("Action: None (no tool needed)\nAction Input: None\nFinal Answer: Hi", answer("Hi")),
        ("Thought: Known.\nAnswer: 232", answer("232")),
        ("Thought: Known. Final Answer: 232", answer("232")),
        ("**Final Answer: 232**", answer("232")),
        ("Final Answer:**232**", answer("**232**")),
        ("Final Answer:\n232", answer("232")),
        ("Here:\n```\nFinal Answer: 232\n```\nAnything else?", answer("232")),
        ("Final Answer: Minutes\nAction: ring Ann", answer("Minutes\nAction: ring Ann")),
        (f"Final Answer: Write:\n{SEARCH}tin", answer(f"Write:\n{SEARCH}tin")),
        ("Final Answer: Use <think> and </think>.", answer("Use <think> and </think>.")),
        ("Final Answer: Use\n<think>\nx\n</think>", answer("Use\n<think>\nx\n</think>")),
        ('{"thought": "Known.", "final_answer": "232"}', answer("232")),
        ("Tin melts at 232 degrees.", RETRY),
        ("Final Answer:", RETRY),
        ("Action: None", RETRY),
        ("Action: I will look it up", RETRY),
        ("Action: search[tin", RETRY),
        ("Action: search[items[0]", RETRY),
        ('Action: search(query="ti', RETRY),
        ("Action: Finish[23", RETRY),
        ("Action: calculator(1 + 2) * 3", RETRY),
        ("Action: calculator(3)*(4)", RETRY),
        ("Action: search[smile :]]", RETRY),
        ("Action: write_note[a]", RETRY),
        ('Action: write_note("a", title="b")', RETRY),
        ("Action: write_note\nAction Input: title=a, body=b", RETRY),
        ("Action: set_alarm\nAction Input: seven", RETRY),
        (f"Final Answer: 232.\n{SEARCH}tin", RETRY),
        ("Thought: Look.\nObservation: 232\nFinal Answer: 232", RETRY),
        ("Thought: Look. Observation: 232. Final Answer: 232", RETRY),
        ("Action: None\n**Observation 1:** 232\nFinal Answer: 232", RETRY),
        ("<think>Final Answer: 232</think>", RETRY),
        ('Thought: Perhaps {"action": "get_time", "action_input": {}}', RETRY),
    ],
)
def test_text_reply(reply, expected):
    assert meaning("text", reply) == expected


@pytest.mark.parametrize(
    ("written", "query"),
    [
        ('{query: "tin"}', "tin"),
        ('{{"query": "tin"}}', "tin"),
        ("{“query”: “tin”}", "tin"),
        ('{"query": "tin" // the metal\n}', "tin"),
        ('{"query": """a "b"\nc"""}', 'a "b"\nc'),
        (r'"{\"query\": \"tin\"}"', "tin"),
        ('```json\n{"query": "tin"}\n```', "tin"),
        ('{"name": "search", "arguments": {"query": "tin"}}', "tin"),
        ('{"query": "a\nObservation: b"}', "a\nObservation: b"),
        (r'{"query": "\d+ in C:\Users"}', r"\d+ in C:\Users"),
        (r'{"query": "it\'s \ud83d\ude00 \ud800"}', "it's \U0001f600 \ufffd"),
        ('{"query": "a\n<think>\nb\n</think>\nc"}', "a\n<think>\nb\n</think>\nc"),
        ('{"query": "</think>{x}"}', "</think>{x}"),
        ("1984", "1984"),
        ('"Revenge" single', '"Revenge" single'),
        ("query=tin", "tin"),
        ("`tin`", "tin"),
        ("```python\na = 1\n\nprint(a)\n```\nThen I wait.", "a = 1\n\nprint(a)"),
        ("a = 1\nprint(a)", "a = 1\nprint(a)"),
        ("tin\nObserv", "tin"),
        ("tin\r\n\r\nI will wait for the result.", "tin"),
        ("tin\nResult: 232", "tin"),
        ("tin<|im_end|>", "tin"),
    ],
)
def test_an_input_with_one_meaning_is_mended(written, query):
    assert meaning("text", SEARCH + written) == call("search", query=query)


@pytest.mark.parametrize(
    ("written", "reason"),
    [
        ('{"query": "tin"', "stops before it is complete"),
        ('{"query": "tin",', "stops before it is complete"),
        ('"ti', "stops inside a string"),
        ("```\ntin", "stops inside a code block"),
        ('{"query": "the "best" tin"}', "expected `,` or `}` at `best"),
        ('{"query": tin}', "text in double quotes"),
        ('{"query": "a", "query": "b"}', '"query" twice'),
        ('{"query": "a"}, {"query": "b"}', "one JSON object"),
        (r'{"query": "C:\docs\new"}', "backslash"),
        ('{"query": NaN}', "not valid"),
        ('{"query": 1e999}', "too large"),
        ('{"query": ' + "9" * 5000 + "}", "too large"),
        ('{"query": ' + "[" * 5000 + "]" * 5000 + "}", "64 levels"),
        ('["a", "b"]', "search(query: string) must be a JSON object"),
        ("None", "search(query: string) is missing"),
        ("tin\n\nand lead", "where the Action Input ends"),
        ("tin Observation: 232", "where the Action Input ends"),
    ],
    ids=lambda it: it[:30],
)
def test_a_doubtful_input_is_explained_and_does_not_run(written, reason):
    turn = parse("text", SEARCH + written)
    assert turn.actions == ()
    assert reason in turn.problem
    assert '"Action Input:"' in turn.problem


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"Thought": "", "Action": "search", "Action Input": "tin"}', TIN),
        ('{"action": "search", "query": "tin"}', TIN),
        ('{"tool": "search", "args": {"query": "tin"}}', TIN),
        ('{"action": {"name": "search", "arguments": {"query": "tin"}}}', TIN),
        ('[{"action": "search", "action_input": "tin"}]', TIN),
        ('Next: {"action": "search", "action_input": "tin"}', TIN),
        ('{"thought": "Look."}\n{"action": "search", "action_input": "tin"}', TIN),
        ('{"action": "search", "action_input": "tin", "final_answer": "232"}', TIN),
        ('{"action": "search", "action_input": "tin", "observation": "232"}', TIN),
        ('{"action": "search", "action_input": 1984}', call("search", query="1984")),
        ('{"action": "search", "action_input": "NA"}', call("search", query="NA")),
        ('{"action": "get_time"}', call("get_time")),
        ('{"action": "nosuch", "action_input": {"a": 1}}', call("nosuch", a=1)),
        (SEARCH + '{"query": "tin"}', TIN),
        ('{"action": null, "action_input": null, "final_answer": "232"}', answer("232")),
        ('{"action": "none", "action_input": {}, "final_answer": "232"}', answer("232")),
        ('{"thought": "Known.", "answer": "232"}', answer("232")),
        ('{"final_answer": {"melts": 232}}', answer('{"melts": 232}')),
        ('Sure! {"thought": "Known.", "final_answer": "232"} Anything else?', answer("232")),
        ('Here: ```json {"final_answer": "232"} ```', answer("232")),
        ('Answer: {"thought": "Known.", "final_answer": "232"}', answer("232")),
        ('Answer:\n```json\n{"thought": "", "action": "search", "query": "tin"}\n```', TIN),
        ('{"action": "final_answer", "action_input": {"answer": "232"}}', answer("232")),
        ('{"action": "finish", "action_input": "232", "final_answer": ""}', answer("232")),
        ('{"action": "respond", "action_input": null, "final_answer": "232"}', answer("232")),
        ('{"observation": "N/A", "final_answer": "232"}', answer("232")),
        ('{"final_answer": 0}', answer("0")),
        ('{"final_answer": false}', answer("false")),
        ('{"final_answer": "a\nAction: get_time"}', answer("a\nAction: get_time")),
        ('{"final_answer": "<tool_call> opens it"}', answer("<tool_call> opens it")),
        ('{"final_answer": "Yes. <tool_call> opens it"}', answer("Yes. <tool_call> opens it")),
        ('Not: {"action": "get_time"} yet.\n{"final_answer": "232"}', answer("232")),
        ("Tin melts at 232 degrees.", RETRY),
        ('{"final_answer": ""}', RETRY),
        ('{"final_answer": null}', RETRY),
        ('{"name": "search", "rows": 3}', RETRY),
        ('{"action": "search"}', RETRY),
        ('{"action": "write_note", "action_input": "a"}', RETRY),
        ('{"action": "search", "action_input": {"query": "tin"}', RETRY),
        ('{"thought": "x\nAction: search\nAction Input: ti', RETRY),
        ('{"thought": "a" "step":\n{"action": "get_time"}', RETRY),
        ('{"observation": "232", "final_answer": "232"}', RETRY),
        ('{"observation": "232"}\n{"final_answer": "232"}', RETRY),
        ('Observation: 232\n{"final_answer": "232"}', RETRY),
    ],
)
def test_json_reply(reply, expected):
    assert meaning("json", reply) == expected


@pytest.mark.parametrize("protocol", ["text", "json"])
@pytest.mark.parametrize(
    "prose",
    [
        "Hello!",
        "Minutes\nAction: ring Ann\nObservation: she is away",
        "So here is my final answer: 4",
        '{"answer": 4, "action": "buy"}',
        "```js\n{ a: b }\n```",
    ],
)
def test_prose_is_the_answer_of_an_agent_without_tools(protocol, prose):
    assert meaning(protocol, prose, tools=()) == answer(prose)


@pytest.mark.parametrize("protocol", ["text", "json"])
def test_an_agent_without_tools_may_still_keep_to_a_protocol(protocol):
    assert meaning(protocol, "Easy.\nFinal Answer: 4", tools=()) == answer("4")
    assert meaning(protocol, '{"thought": "", "final_answer": "4"}', tools=()) == answer("4")
    assert meaning(protocol, "Thought: Hm.", tools=()) == RETRY


@pytest.mark.parametrize("protocol", ["native", "text", "json"])
@pytest.mark.parametrize("text", [SEARCH + "tin", "Final Answer: It melts at 23"])
def test_a_reply_cut_at_the_length_limit_is_asked_for_again(protocol, text):
    turn = parse(protocol, ModelReply(text, stop_reason="length"))
    assert (turn.actions, turn.answer) == ((), None)
    assert "cut off" in turn.problem


@pytest.mark.parametrize(
    "reply",
    [
        SEARCH + "tin\nObservation: 999\nFinal Answer: 999",
        "Thought: Look.\nObservation: 999\nFinal Answer: 999",
        '{"thought": "Look.", "observation": "999", "final_answer": "999"}',
    ],
)
def test_a_made_up_observation_stays_out_of_the_conversation(reply):
    assert "999" not in repr(parse("text", reply).message.content)


def test_the_thought_is_kept_apart():
    turn = parse("text", "<think>Hm.</think>\n```\nThought 1: One.\nTwo.\nFinal Answer: 3\n```")
    assert (turn.thought, turn.message.content) == ("One.\nTwo.", "3")
    assert parse("text", "<think>Hm.</think>Final Answer: 3").thought == "Hm."


def test_a_tool_may_have_any_name():
    names = ["finish", "none", "look up (fast)", "db:query", "a.b", "a_b"]
    tools = [Tool(name, "", lambda text: text).spec for name in names]
    for name in names:
        assert meaning("text", f"Action: {name}\nAction Input: x", tools) == call(name, text="x")
    assert meaning("text", "Action: A-B\nAction Input: {}", tools) == call("A-B")


def test_a_reply_past_the_size_limit_is_refused():
    assert meaning("text", "Final Answer: " + "a" * 4_000_000) == RETRY
