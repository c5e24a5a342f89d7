import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ai_sdk import MemoryManager, ReflectionEngine
from ai_sdk.testing import ScriptedModel
from tests.memory.runs import FORMAT_1, DictStore, run, word_counts
from tests.routines.shop import Shop, find, refund, report, teach

LAST = "Refund the last order of {}"


def example_for(memory, task):
    execution = Shop().run(memory, task, answer="Hm.")
    memory.forget(execution.id)
    return next((shown.id for shown in execution.recalled if shown.used_as == "example"), None)


def test_routines_say_what_was_learnt_for_each_kind(memory):
    teach(memory, LAST.format("Cy Young"), find("Cy Young"), refund(301))
    teach(memory, LAST.format("Bo Diaz"), find("Bo Diaz"), refund(204), success=False)
    teach(memory, LAST.format("Ann Lee"), find("Ann"), find("Ann Lee"), refund(102))
    teach(memory, "Make a report of sales since February 3", report("2031-02-03"))
    refunds, reports = memory.routines()
    assert (refunds.example, refunds.confirmed, refunds.failed) == (LAST.format("Ann Lee"), 2, 1)
    assert [step.tool for step in refunds.steps] == ["find_orders", "refund"]
    assert str(refunds.steps[1].arguments["order_id"]).startswith(
        "`id` of the row with the highest `placed` from find_orders"
    )
    assert (
        reports.describe() == "1. create_report(start: the task's date, end: the day before today)"
    )
    assert memory.routines("someone else") == []


def test_a_shared_scope_teaches_every_scope():
    with MemoryManager("shop", store=DictStore(), shared_scope="all") as memory:
        teach(memory, LAST.format("Ann Lee"), find("Ann Lee"), refund(102), scope="all")
        assert len(memory.routines("bo")) == 1
        assert Shop().follow(memory, LAST.format("Bo Diaz"))[0] == [("refund", "ORD-201", 7800)]


def test_episodes_that_the_release_exported_have_routines(memory):
    memory.import_episodes((FORMAT_1 / "episodes.jsonl").read_text())
    episode = memory.query({"outcome": "success"})[0]
    memory.feedback(episode.id, True)
    [routine] = memory.routines()
    assert routine.steps[0].tool == episode.traces[0].action
    assert "a part of the task" in routine.describe()


def test_calibration_says_what_each_threshold_would_cost(memory):
    assert memory.calibration() == []
    marks = [(0.95, True), (0.6, True), (0.9, False), (0.7, False), (0.3, False), (0.2, False)]
    for number, (confidence, success) in enumerate(marks):
        memory.remember(run(str(number), "Say hello", confidence=confidence))
        memory.feedback(str(number), success)
    memory.remember(run("no mark", "Say hello"))
    costs = {p.threshold: (p.right_refused, p.wrong_accepted, p.runs) for p in memory.calibration()}
    assert [costs[threshold] for threshold in (0, 0.7, 0.95, 1)] == [
        (0, 1, 6),
        (0.5, 0.5, 6),
        (0.5, 0, 6),
        (1, 0, 6),
    ]


@pytest.mark.parametrize(
    ("task", "is_shown"),
    [
        ("Can you refund the last order of Bo Diaz?", True),
        ("Refund all orders of Bo Diaz", False),
        ("Refund the first order of Bo Diaz", False),
        ("If it has shipped, refund the last order of Bo Diaz", False),
        ("Send the last order of Bo Diaz", False),
    ],
)
def test_only_a_task_of_the_same_kind_is_shown_the_example(memory, task, is_shown):
    teach(memory, LAST.format("Ann Lee"), find("Ann Lee"), refund(102))
    assert bool(example_for(memory, task)) is is_shown


@pytest.mark.parametrize(
    ("task", "is_shown"),
    [
        ("Please get a note to Bo, saying 'The van is late'", True),
        ("Send a note saying 'The van is late' to Bo and Cy", False),
        ("Send a note saying 'The van is late' to Bo on Friday", False),
        ("Send 3 notes saying 'The van is late' to Bo", False),
    ],
)
def test_other_words_are_the_same_kind_and_further_values_are_not(memory, task, is_shown):
    note = "send_note", {"email_address": "ann.k@shop.example", "text": "We close early"}
    calls = ("find_email_address", {"name": "Ann"}), note
    teach(memory, "Send a note saying 'We close early' to Ann", *calls)
    assert bool(example_for(memory, task)) is is_shown


def test_a_run_that_needed_a_doubt_lifted_is_no_example_until_it_is_confirmed(memory):
    judge = ReflectionEngine(ScriptedModel(*['{"quality": "good", "score": 0.95}'] * 2))
    model = ScriptedModel(ScriptedModel.call("stock_of", item="bolts"), "There are 4817 bolts.")
    builder = Shop().builder(model).with_memory_manager(memory).with_reflection_interval(5)
    lifted = builder.with_reflection_engine(judge).build().execute("How many bolts are in stock?")
    assert lifted.status == "completed" and lifted.reflections
    assert example_for(memory, "How many nuts are in stock?") is None
    memory.feedback(lifted.id, True)
    assert example_for(memory, "How many nuts are in stock?") == lifted.id


def test_a_newer_result_replaces_a_confirmed_one(memory):
    task, bolts = "How many bolts are in stock?", {"item": "bolts"}
    memory.remember(run("old", task, ("stock_of", bolts, '{"stock": 31}'), answer="31"))
    memory.feedback("old", True)
    memory.remember(run("same", task, ("stock_of", bolts, '{"stock": 31}'), answer="31"))
    assert example_for(memory, task) == "old"
    memory.remember(run("new", task, ("stock_of", bolts, '{"stock": 4}'), answer="4"))
    assert example_for(memory, task) == "new"


WORDS = "If all last 'a\" . 0 7 % days more ORD-1 2031-02-03 9999-12-31 3pm Friday ß 书 {"
TEXTS = st.lists(st.sampled_from(WORDS.split()), max_size=8).map(" ".join)
VALUES = st.recursive(
    TEXTS | st.integers() | st.floats(allow_nan=False) | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(TEXTS, VALUES, VALUES, VALUES)
def test_any_confirmed_run_can_be_learnt_followed_and_checked(words, result, item, other):
    task = f"Reorder {words}"
    calls = [("stock_of", {"item": other}, json.dumps(result)), ("reorder", {"item": item}, "OK")]
    with MemoryManager("shop", store=DictStore(), embedder=word_counts) as memory:
        for id in "abc":
            memory.remember(run(id, task, *calls))
            memory.feedback(id, True)
        replies = [ScriptedModel.call(tool, item="bolts") for tool in ("stock_of", "reorder")]
        builder = Shop().builder(ScriptedModel(*replies, *["Done."] * 4)).with_steering(True)
        execution = builder.with_memory_manager(memory).build().execute(task)
        assert len(memory.routines()) == 1
    assert execution.recalled and not execution.warnings and execution.status != "failed"
