import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ai_sdk import MemoryManager
from tests.memory.kinds import HELD_OUT, draw, kinds_of, solved
from tests.memory.runs import DictStore, run, word_counts


@pytest.mark.parametrize("case", [str, str.lower])
def test_recall_goes_by_what_is_asked_not_by_whom_it_is_about(memory, case):
    rng = random.Random(0)
    kinds = [(name, wordings) for _, name, wordings in kinds_of(HELD_OUT)]
    taught = [{name: case(it) for name, it in draw(rng).items()} for _ in kinds]
    for (name, wordings), values in zip(kinds, taught, strict=True):
        memory.remember(solved(name, wordings[0], values))
    found = [
        [
            memory.search(it.format(**taught[number - 1]), k=1)[0].episode.id == name
            for it in wordings
        ]
        for number, (name, wordings) in enumerate(kinds)
    ]
    assert all(same for same, *_ in found)
    assert sum(sum(reworded) for _, *reworded in found) >= 0.7 * 2 * len(kinds)


def test_a_copied_word_that_is_asked_for_still_orders_the_matches(memory):
    for field, name in [("salary", "Bo"), ("age", "Ann"), ("title", "Cy")]:
        call = ("get", {"name": name, "field": field}, "1")
        memory.remember(run(field, f"What is the {field} of {name}?", call))
    assert (
        memory.recall_similar_traces("What is the salary of Ann?")[0].action_input["field"]
        == "salary"
    )


def test_a_person_can_search_by_name(memory):
    for id, name in enumerate(["Ann Lee", "Bo Diaz", "Cy Young"]):
        memory.remember(run(str(id), f"Who manages {name}?", ("boss", {"of": name}, "Di")))
    assert memory.search("diaz", k=1)[0].episode.id == "1"


def test_a_rewording_is_recalled(memory):
    call = ("balance", {"account": "savings"}, "$40")
    memory.remember(run("a", "What is the balance of my savings account?", call))
    assert memory.recall_similar_traces("How much money is in my checking account?")
    assert not memory.recall_similar_traces("Book a table for two on Friday.")


@pytest.mark.parametrize("case", [str.title, str.upper])
def test_capitals_do_not_hide_what_is_asked(memory, case):
    for id, task in enumerate(["please cancel my order", "please renew my passport"]):
        memory.remember(run(str(id), case(task), (f"tool{id}", {}, "ok")))
    traces = memory.recall_similar_traces(case("please cancel the order"), k=9)
    assert [trace.action for trace in traces] == ["tool0", None]


@given(st.text(min_size=1).filter(str.strip), st.lists(st.text(), max_size=3))
@settings(max_examples=40, derandomize=True, deadline=None)
def test_any_task_finds_itself(task, arguments):
    memory = MemoryManager("a", store=DictStore(), embedder=word_counts)
    memory.remember(run("a", task, ("look_up", {"values": arguments}, "ok")))
    assert memory.recall_similar_traces(task)
