import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ai_sdk.memory.wording import same_frame, wording_of
from tests.memory.kinds import HELD_OUT, draw, kinds_of, solved
from tests.memory.runs import run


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


@pytest.mark.parametrize(
    ("known", "argument", "asked", "is_same"),
    [
        ("Tell me about cats", "cats", "Tell me about tax law", True),
        ("What is 2 + 2?", "2+2", "What is 15 * 3?", True),
        ("What is 2 + 2?", "2+2", "What is Rust?", False),
        ("Email 'see you soon' to ann@example.com", "", 'Email "no" to bo@example.org', True),
        ("Ann's manager is who?", "Ann", "Bo Diaz's manager is who?", True),
        ("What is the capital of Peru?", "capital of Peru", "What is the weather?", False),
        ("Enable backups on web-3", "web-3", "Disable backups on web-3", False),
        ("北京的天气怎么样", "北京", "乌鲁木齐的天气怎么样", True),
    ],
)
def test_values_are_told_from_the_question(known, argument, asked, is_same):
    assert same_frame(wording_of(asked), wording_of(known, [argument])) is is_same


@given(st.text(), st.lists(st.text(), max_size=3))
def test_any_task_has_its_own_frame(task, arguments):
    wording = wording_of(task, arguments)
    assert same_frame(wording, wording) is bool(wording.frame)


@pytest.mark.parametrize("possessive", ["", "'s"])
def test_a_word_beside_a_lower_case_name_is_not_taken_for_part_of_it(memory, possessive):
    for kind in ("phone", "home phone"):
        memory.remember(run(kind, f"get bo{possessive} {kind}", ("get", {"name": "bo"}, "1")))
    best, other = memory.search(f"get ann lee{possessive} home phone")
    assert best.episode.id == "home phone" and best.similarity - other.similarity > 0.1
