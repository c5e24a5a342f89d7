import contextlib
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ai_sdk import (
    AgentBuilder,
    AgentError,
    CancelToken,
    ContextManager,
    Decision,
    Inbox,
    InMemoryStateStore,
    ModelBackend,
    ModelReply,
)
from ai_sdk.testing import ScriptedModel
from tests.support.agents import call, plain, text_of


def page(number: int, words: int = 150) -> str:
    """Read a page."""
    return f"page-{number} " + "word " * words


def reading(pages, **options):
    turns = [call("page", number=n) for n in range(pages)]
    return ScriptedModel([*turns, "Done."], **options)


def reader(model):
    return plain(model, page).with_system_prompt("Read well.").with_max_iterations(200)


def assert_calls_and_results_pair_up(messages):
    waiting = []
    for message in messages:
        if message.role == "tool":
            assert message.tool_call_id == waiting.pop(0)
        else:
            assert not waiting
            waiting = [it.id for it in message.tool_calls]
    assert not waiting


def test_requests_stay_inside_the_window_and_change_their_start_rarely():
    model = reading(120, context_window=4000)
    execution = reader(model).build().execute("Read the book")
    for request in model.requests:
        assert len(text_of(request)) / 3 < 4000
        assert "Read well." in request.messages[0].content
        assert "Read the book" in text_of(request)
        assert_calls_and_results_pair_up(request.messages)
    trims = sum(
        after.messages[: len(before.messages)] != before.messages
        for before, after in pairwise(model.requests)
    )
    assert 0 < trims <= 120 / 5
    assert "page-0 " not in text_of(model.requests[-1])
    assert execution.traces[0].observation == page(0)


def test_old_observations_are_shortened_before_turns_are_dropped():
    model = ScriptedModel([*(call("page", number=n, words=500) for n in range(6)), "Done."])
    reader(model).with_context_manager(ContextManager(max_tokens=6000)).build().execute("Read")
    results = [it.content for it in model.requests[-1].messages if it.role == "tool"]
    assert len(results) == 6
    assert "cut here" in results[0]
    assert results[-1] == page(5, 500)


def test_tool_output_is_capped_with_a_notice():
    model = ScriptedModel(call("page", number=1, words=1_000_000), "Done.")
    reader(model).build().execute("Read")
    seen = model.requests[1].messages[-1].content
    assert len(seen) < 30_100
    assert "of 5,000,007 characters cut" in seen


def test_dropped_turns_can_be_summarised():
    numbers = iter(range(40))

    def turn(request):
        if "Summarise" in request.messages[0].content:
            return "All was quiet."
        number = next(numbers, None)
        return "Done." if number is None else call("page", number=number)

    model, manager = ScriptedModel([turn] * 80), ContextManager(max_tokens=2000, summarize=True)
    execution = reader(model).with_context_manager(manager).build().execute("Read")
    assert "All was quiet." in text_of(model.requests[-1])
    assert execution.usage.model_calls == len(model.requests) > 41


def test_ones_own_way_to_shrink():
    model = reading(12, context_window=2000)
    agent = reader(model).with_context_manager(lambda all, room: [all[0], *all[-2:]]).build()
    assert agent.execute("Read").status == "completed"
    assert [len(it.messages) for it in model.requests].count(4) > 1


@pytest.mark.parametrize(
    ("shrink", "fault"),
    [(lambda all, room: all[-2:], "dropped the task"), (lambda all, room: all[:2], "no result")],
)
def test_a_shrink_that_breaks_the_history_is_refused(shrink, fault):
    with pytest.raises(AgentError, match=fault):
        reader(reading(12, context_window=2000)).with_context_manager(shrink).build().execute("Go")


class Strict(ModelBackend):
    """Plays lists of page sizes as parallel calls, and checks each history as a provider would."""

    context_window = 1500

    def __init__(self, turns):
        self.turns, self.count = iter(turns), 0

    async def complete(self, request, on_text=None):
        assert_calls_and_results_pair_up(request.messages)
        assert any(it.content.startswith("Task") for it in request.messages)
        self.count += 1
        calls = [call("page", number=self.count, words=it) for it in next(self.turns, [])]
        return ModelReply("" if calls else "Done.", tuple(calls))


@given(
    turns=st.lists(st.lists(st.integers(0, 400), max_size=3), max_size=25),
    verdicts=st.lists(st.sampled_from([Decision.allow(), Decision.deny(), Decision.ask()])),
    moves=st.lists(
        st.tuples(st.sampled_from(["task", "approve", "deny"]), st.integers(0, 30), st.booleans()),
        max_size=8,
    ),
)
def test_cancels_trims_and_denials_leave_a_valid_history(turns, verdicts, moves):
    decisions = iter(verdicts)
    builder = reader(Strict(turns)).with_policy(lambda _: next(decisions, Decision.allow()))
    agent = builder.with_state_store(InMemoryStateStore()).build()
    execution = agent.execute("Task", session_id="s")
    for move, stop_at, is_crash in moves:
        token, events = CancelToken(), iter(range(1000))

        def interrupt(event, token=token, events=events, stop_at=stop_at, is_crash=is_crash):
            if next(events) == stop_at:
                token.cancel() if not is_crash else 1 / 0

        options = {"session_id": "s", "cancel": token, "on_event": interrupt}
        with contextlib.suppress(AgentError):
            if move == "task":
                execution = agent.execute("Task", **options)
            else:
                execution = agent.resume(**options, **{move: [it.id for it in execution.pending]})
    assert agent.execute("Task", session_id="s").status in ("completed", "paused", "stalled")


def test_trimming_keeps_what_the_user_said_during_the_run():
    inbox = Inbox()

    def page(number: int) -> str:
        """Read a page."""
        if number == 1:
            inbox.send("Answer in French.")
        return f"Page {number}. " + "word " * 30

    model = ScriptedModel(*(ScriptedModel.call("page", number=n) for n in range(16)), "Fini.")
    builder = AgentBuilder("reader").with_model(model).with_tools(page).with_max_iterations(20)
    builder.with_context_manager(ContextManager(700)).build().execute("Read.", inbox=inbox)
    last = "\n".join(message.content for message in model.requests[-1].messages)
    assert (last.count("Answer in French."), "Page 1." in last, "Page 2." in last) == (
        1,
        False,
        False,
    )
