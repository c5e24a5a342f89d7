"""What must hold for any reply at all. The property tests and the fuzzer both check it."""

import json

from ai_sdk.core.messages import ToolCall
from ai_sdk.core.model import ModelReply
from ai_sdk.protocols import PROTOCOLS
from tests.protocols.kit import TOOLS, parse, streamed

# Pieces that lead deep into the parsers, where random characters would not.
PIECES = [
    *("Thought:", "Action:", "Action Input:", "Observation:", "Final Answer:", "Answer:", "Finish"),
    *("\nAction: search", "\nAction Input: ", "\nFinal Answer: ", "None", "### ", "**", "`", "```"),
    *("<think>", "</think>", "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "[ARGS]", "I will "),
    *("<function=search>", "</function>", "<parameter=query>", "</parameter>", "query=", "hour: "),
    *('{"action": ', '{"name": ', '"action_input": ', '"arguments": ', '"final_answer": '),
    *('"thought": ', '"observation": ', '{"query": ', '"search"', '"get_time"', '"set_alarm"'),
    *TOOLS,
    *"{}[]()\"',:.=\\ \n\r\x00\ud800\u201c\u201d",
    *("\\u", "\\ud83d", "\\ude00", "null", "true", "NaN", "1e999", "7", "//", "/*", '"""', "json"),
]


def check(text):
    as_arguments = ModelReply(tool_calls=(ToolCall(text[:3], text[:9], text),))
    check_turn(parse("native", as_arguments))
    for protocol in PROTOCOLS:
        check_turn(parse(protocol, text))
        check_turn(parse(protocol, text, tools=()))
        streamed(protocol, text, size=3).encode()


def check_turn(turn):
    outcomes = [bool(turn.actions), bool(turn.answer), bool(turn.problem)]
    assert sum(outcomes) == 1, turn
    for action, call in zip(turn.actions, turn.message.tool_calls, strict=True):
        assert (call.id, call.name) == (action.id, action.tool)
        assert isinstance(action.arguments, dict)
        assert json.loads(call.arguments) == action.arguments
        json.dumps(
            [action.tool, action.error, action.arguments], allow_nan=False, ensure_ascii=False
        ).encode()
    f"{turn.thought}{turn.answer}{turn.problem}{turn.message.content}".encode()
