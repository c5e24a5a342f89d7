import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ai_sdk import Message, ModelReply, ToolCall
from ai_sdk.core.records import PromptSet
from ai_sdk.protocols import PROTOCOLS
from tests.fuzz.invariants import PIECES, check
from tests.protocols.kit import RETRY, answer, meaning, parse, streamed

pieces = st.lists(st.sampled_from(PIECES), max_size=20).map("".join)
texts = st.text() | pieces.map(lambda it: it.replace("\ud800", ""))
scalars = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)
)
values = st.recursive(
    scalars | texts, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=6
)
written = pytest.mark.parametrize("protocol", ["text", "json"])


def rendered(protocol, message):
    prompt = PromptSet(protocol=protocol, system="")
    return PROTOCOLS[protocol].request(prompt, [message]).messages[0].content


def a_call(protocol, value):
    call = ToolCall("1", "search", json.dumps({"query": value}, ensure_ascii=False))
    return rendered(protocol, Message("assistant", "Look.", (call,)))


@settings(max_examples=400)
@given(pieces)
def test_any_reply_gives_calls_an_answer_or_a_problem(text):
    check(text)


@given(values, st.booleans(), st.sampled_from([None, 2]))
def test_valid_json_means_what_it_means_to_the_standard_parser(value, ascii, indent):
    text = json.dumps({"query": value}, ensure_ascii=ascii, indent=indent)
    turn = parse("native", ModelReply(tool_calls=(ToolCall("1", "search", text),)))
    assert turn.actions[0].arguments == {"query": value}


@written
@given(value=values)
def test_a_rendered_call_reads_back_as_itself(protocol, value):
    assert meaning(protocol, a_call(protocol, value)) == [("search", {"query": value})]


@written
@settings(max_examples=15)
@given(value=values)
def test_a_call_that_is_cut_anywhere_never_runs(protocol, value):
    text = a_call(protocol, value)
    for size in range(len(text)):
        result = meaning(protocol, text[:size])
        assert result == RETRY or result[0][0] in ("s", "se", "sea", "sear", "searc")


@given(texts.filter(str.strip))
def test_a_json_answer_reads_back_and_streams_as_itself(text):
    reply = rendered("json", Message("assistant", text, thought="Known."))
    assert meaning("json", reply) == answer(text.strip())
    assert text.strip().startswith(streamed("json", reply))
