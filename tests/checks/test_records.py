"""A write on another record than the one described, and a total from only the first page."""

import pytest

from tests.checks.conversation import builder_for, codes, reader, writer
from tests.support.agents import call

VISITS = [
    {"id": "C-31702", "department": "traumatology", "start": "2031-03-09 10:00"},
    {"id": "C-31755", "department": "dermatology", "start": "2031-03-12 09:00"},
    {"id": "C-30018", "department": "radiology", "start": "2031-02-20 08:00"},
]


@pytest.mark.parametrize(
    ("task", "id", "is_doubted"),
    [
        ("Cancel my dermatology visit.", "C-31702", True),
        ("Cancel my dermatology visit.", "C-31755", False),
        ("Cancela mi cita de dermatology.", "C-31702", True),
        ("Cancel all my visits except dermatology.", "C-31702", False),
        ("Cancel my next visit.", "C-30018", True),
        ("Cancel my next visit.", "C-31702", False),
        ("Delete my last visit.", "C-30018", False),
    ],
)
def test_a_write_on_a_record_that_the_user_did_not_describe(task, id, is_doubted):
    tools = reader("list_visits", VISITS), writer("cancel_visit")
    builder = builder_for(tools, call("list_visits"), call("cancel_visit", id=id), "Done.")
    execution = builder.with_system_prompt("Today is 2031-03-05.").build().execute(task)
    assert ("mismatched_record" in codes(execution)) is is_doubted


@pytest.mark.parametrize(
    ("result", "answer", "is_doubted"),
    [
        ({"projects": ["Alder", "Birch"], "has_more": True}, "Alder and Birch.", True),
        ("Page 1 of 3: Alder, Birch", "Alder and Birch.", True),
        ({"projects": ["Alder", "Birch"], "next_cursor": None}, "Alder and Birch.", False),
        ("Page 3 of 3: Alder, Birch", "Alder and Birch.", False),
        ("Page 1 of 3: Alder, Birch", "So far Alder and Birch; there are more.", False),
    ],
)
def test_an_answer_about_everything_after_only_the_first_page(result, answer, is_doubted):
    agent = builder_for([reader("list_projects", result)], call("list_projects"), answer).build()
    execution = agent.execute("List all the projects.")
    assert ("partial_result" in codes(execution)) is is_doubted
