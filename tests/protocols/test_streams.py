import pytest

from ai_sdk.protocols import PROTOCOLS
from tests.protocols.kit import streamed

AS_JSON = '{"name": "search", "arguments": {"query": "tin"}}'


@pytest.mark.parametrize("size", [1, 3, 1000])
@pytest.mark.parametrize(
    ("protocol", "reply", "shown"),
    [
        ("native", " It melts.\n\nAt a < b.\n", "It melts.\n\nAt a < b."),
        ("native", "<think>Hm.</think>\n\nIt melts.", "It melts."),
        ("native", "Run:\n```sh\nls\n```\nThat is all.", "Run:\n```sh\nls\n```\nThat is all."),
        ("native", '{"metal": "tin"}', '{"metal": "tin"}'),
        ("native", AS_JSON, ""),
        ("native", f"```json\n[\n  {{\n    {AS_JSON[1:]}]\n```", ""),
        ("native", f"One moment.\n<tool_call>{AS_JSON}", "One moment."),
        ("native", f"[TOOL_CALLS]{AS_JSON}", ""),
        ("native", '[search(query="tin")]', ""),
        ("native", "Thought: Look.\nAction: search", ""),
        ("text", "Thought: Known.\n**Final Answer:** It melts.\nYes.", "It melts.\nYes."),
        ("text", "<think>\nFinal Answer: No\n</think>\nAnswer: Yes.", "Yes."),
        ("text", "```\nFinal Answer: Yes.\n```", "Yes."),
        ("text", "Action: search[tin]\nObservation: 9\nFinal Answer: 9.", ""),
        ("text", "Final Answer: Yes.\nAction: search[tin]", "Yes."),
        ("text", "Thought: Hm.", ""),
        ("json", r'{"thought": "Hm.", "final_answer": "a\n\"\u00e9\ud83d\ude00"}', 'a\n"é😀'),
        ("json", r'{"thought": "\"final_answer\": \"no\"", "final_answer": "Yes"} Bye', "Yes"),
        ("json", '<think>{"final_answer": "No"}</think>{"final_answer": "Yes"}', "Yes"),
        ("json", '{"action": "search", "action_input": {"final_answer": "No"}}', ""),
        ("json", 'Observation: 9\n{"final_answer": "9"}', ""),
    ],
)
def test_only_the_answer_is_shown(protocol, reply, shown, size):
    assert streamed(protocol, reply, size) == shown


@pytest.mark.parametrize(
    ("protocol", "opening"), [("native", ""), ("text", "Answer: "), ("json", '{"final_answer": "')]
)
def test_the_answer_is_shown_as_it_arrives(protocol, opening):
    stream = PROTOCOLS[protocol].answer_stream()
    deltas = [f"{opening}Tin melts", " at", " 232"]
    assert [stream.feed(delta) for delta in deltas] == ["Tin melts", " at", " 232"]
