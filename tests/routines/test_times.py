"""Days, times and lengths of time, at a front desk. Today is Wednesday, 5 March 2031."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ai_sdk import MemoryManager, tool
from tests.memory.runs import DictStore, run, word_counts
from tests.routines.shop import Follower, Shop, held, teach

VISITS = [
    {"id": f"V-{number}", "patient": patient, "start": f"2031-03-{start}", "minutes": minutes}
    for number, patient, start, minutes in [
        (11, "Ann Lee", "06T08:00", 60),
        (12, "Bo Diaz", "06T09:00", 30),
        (13, "Cy Young", "06T11:00", 90),
        (21, "Bo Diaz", "10T08:00", 30),
        (22, "Di Park", "10T08:45", 45),
        (23, "Ann Lee", "10T15:00", 60),
    ]
]


class Desk(Shop):
    def __init__(self):
        super().__init__()

        @tool(side_effect=False)
        def visits_on(day: str) -> list[dict]:
            """A day's visits."""
            return [visit for visit in VISITS if visit["start"].startswith(day)]

        @tool(side_effect=True)
        def book(patient: str, start: str, minutes: int) -> str:
            """Book a visit."""
            return self._write(patient, start, minutes)

        @tool(side_effect=True)
        def move(visit_id: str, start: str) -> str:
            """Move a visit."""
            return self._write(visit_id, start)

        @tool(side_effect=True)
        def cancel(visit_id: str) -> str:
            """Cancel a visit."""
            return self._write(visit_id)

        self.tools = [visits_on, book, move, cancel]


THURSDAY = "visits_on", {"day": "2031-03-06"}


def book(start, minutes):
    return "book", {"patient": "Ed Ross", "start": f"2031-03-{start}", "minutes": minutes}


def followed(memory, task):
    return Desk().follow(memory, task)[0]


@pytest.mark.parametrize(
    ("words", "day"),
    [
        ("on 20 March", "20"),
        ("on Monday", "10"),
        ("on Wednesday", "12"),
        ("on Monday, March 17", "17"),
        ("next Friday", "14"),
        ("on Friday next week", "14"),
        ("the day after tomorrow", "07"),
        ("in 3 days", "08"),
        ("two weeks from today", "19"),
    ],
)
def test_a_day_is_read_however_the_task_spells_it(memory, words, day):
    task = "Book {} for 30 minutes {} at 2pm"
    teach(memory, task.format("Ed Ross", "tomorrow"), book("06T14:00", 30), app=Desk)
    assert followed(memory, task.format("Flo Kim", words)) == [
        ("Flo Kim", f"2031-03-{day}T14:00", 30)
    ]


@pytest.mark.parametrize(
    ("words", "start", "minutes"),
    [
        ("a 2 hour visit tomorrow at 3", "15:00", 120),
        ("a half-hour visit tomorrow at 9:15", "09:15", 30),
        ("a 1.5 hour visit tomorrow at 11am", "11:00", 90),
    ],
)
def test_a_length_of_time_is_given_in_minutes(memory, words, start, minutes):
    task = "Book Ed Ross a 45 minute visit tomorrow at 2pm"
    teach(memory, task, book("06T14:00", 45), app=Desk)
    assert followed(memory, f"Book Flo Kim {words}") == [
        ("Flo Kim", f"2031-03-06T{start}", minutes)
    ]


@pytest.mark.parametrize(
    ("words", "blank"),
    [
        ("30 minutes a week from Friday at 2pm", "start"),
        ("30 minutes the day before Friday at 2pm", "start"),
        ("30 minutes on Friday, next week, at 2pm", "start"),
        ("30 minutes this Monday at 2pm", "start"),
        ("30 minutes on January 10 at 2pm", "start"),
        ("30 minutes tomorrow at 9 in the evening", "start"),
        ("30 minutes tomorrow at 7:15", "start"),
        ("30 minutes tomorrow at 3pm PST", "start"),
        ("forty-five minutes tomorrow at 2pm", "minutes"),
        ("an hour and a quarter tomorrow at 2pm", "minutes"),
        ("1 hour 30 minutes tomorrow at 2pm", "minutes"),
    ],
)
def test_a_value_that_other_words_may_change_is_left_to_the_model(memory, words, blank):
    teach(memory, "Book Ed Ross for 30 minutes tomorrow at 2pm", book("06T14:00", 30), app=Desk)
    assert f'"{blank}": "..."' in Desk().follow(memory, f"Book Flo Kim for {words}")[1]


@pytest.mark.parametrize(
    ("words", "call", "is_held"),
    [
        ("forty-five minutes tomorrow", book("06T14:00", 45), False),
        ("30 minutes a week from Friday", book("14T14:00", 30), False),
        ("30 minutes next Friday", book("07T14:00", 30), False),
        ("30 minutes next Friday", book("14T14:00", 30), False),
        ("45 minutes tomorrow", book("06T14:00", 60), True),
    ],
)
def test_only_a_departure_from_what_is_plain_is_held(memory, words, call, is_held):
    for day, number, minutes in (
        ("Thursday", "06", 20),
        ("Friday", "07", 30),
        ("Monday", "10", 90),
    ):
        task = f"Book Ed Ross for {minutes} minutes on {day} at 2pm"
        teach(memory, task, book(f"{number}T14:00", minutes), app=Desk)
    assert bool(held(Desk().run(memory, f"Book Ed Ross for {words} at 2pm", call))) is is_held


def test_the_first_free_time_is_long_enough(memory):
    task = "Book {} for {} minutes at the first free time {}"
    teach(memory, task.format("Ed Ross", 60, "tomorrow"), THURSDAY, book("06T09:30", 60), app=Desk)
    for minutes, start in ((15, "08:30"), (20, "09:30")):
        writes = followed(memory, task.format("Flo Kim", minutes, "on Monday"))
        assert writes == [("Flo Kim", f"2031-03-10T{start}", minutes)]


@pytest.mark.parametrize(("time", "is_free"), [("9:15", False), ("9:30", True), ("2:45", False)])
def test_a_booking_that_would_overlap_is_not_made(memory, time, is_free):
    task = "If nothing else is on, book {} for 30 minutes {} at {}"
    calls = THURSDAY, book("06T10:00", 30)
    teach(memory, task.format("Ed Ross", "tomorrow", "10:00"), *calls, app=Desk)
    assert bool(followed(memory, task.format("Flo Kim", "on Monday", time))) is is_free


def test_a_rows_time_is_moved_by_the_tasks_length(memory):
    move = "move", {"visit_id": "V-12", "start": "2031-03-06T10:00"}
    teach(memory, "Move the visit of Bo Diaz tomorrow by 1 hour", THURSDAY, move, app=Desk)
    task = "Move the visit of Di Park on Monday {}by 20 minutes"
    assert followed(memory, task.format("")) == [("V-22", "2031-03-10T09:05")]
    for words in ("earlier ", "up "):
        assert "2031-03-10T09:05" not in Desk().follow(memory, task.format(words))[1]


def test_a_row_keeps_its_time_on_another_day(memory):
    move = "move", {"visit_id": "V-12", "start": "2031-03-20T09:00"}
    teach(memory, "Move the visit of Bo Diaz from 6 March to 20 March", THURSDAY, move, app=Desk)
    writes = followed(memory, "Move the visit of Di Park from 10 March to 11 March")
    assert writes == [("V-22", "2031-03-11T08:45")]


def test_rows_are_chosen_by_the_tasks_time(memory):
    cancel = [("cancel", {"visit_id": id}) for id in ("V-11", "V-12")]
    teach(memory, "Cancel all visits tomorrow before 10am", THURSDAY, *cancel, app=Desk)
    assert followed(memory, "Cancel all visits on Monday after 8:30am") == [("V-22",), ("V-23",)]
    told = Desk().follow(memory, "Cancel all visits on Monday not before 8:30am")[1]
    assert "V-21" not in told and "Those were all" not in told
    teach(memory, "Cancel tomorrow's 9am visit", THURSDAY, cancel[1], app=Desk)
    assert followed(memory, "Cancel Monday's 3pm visit") == [("V-23",)]


def test_overdue_goes_by_the_day_that_is_due(memory):
    rows = [{"id": "V-11", "start": "2021-01-05", "due": "2021-02-01"}]
    calls = (*THURSDAY, json.dumps(rows)), ("cancel", {"visit_id": "V-11"}, "OK")
    memory.remember(run("a", "If a visit is overdue, cancel all overdue visits", *calls))
    memory.feedback("a", True)
    assert memory.routines()[0].describe().count("`due` is in the past") == 2


WORDS = "if before at 3 0:00 23:59 Monday 1e99 -5 99999999999 hours half in days ago 9999-12-31"
MOMENTS = ["2031-03-06T09:00", "9999-12-31T23:59", "0001-01-01 00:00", "2031-03-06T25:00", 7]
ROWS = st.fixed_dictionaries(
    {"id": st.just("V-11"), "start": st.sampled_from(MOMENTS), "minutes": st.floats() | st.none()}
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=7), st.lists(ROWS, max_size=2), ROWS)
def test_no_time_or_length_breaks_learning_or_following(words, rows, sent):
    task = f"Move the visit {' '.join(words)}"
    calls = (*THURSDAY, json.dumps(rows)), ("move", {"visit_id": "V-11", **sent}, "OK")
    with MemoryManager("shop", store=DictStore(), embedder=word_counts) as memory:
        memory.remember(run("a", task, *calls))
        memory.feedback("a", True)
        builder = Desk().builder(Follower()).with_memory_manager(memory).with_steering(True)
        execution = builder.build().execute(task)
    assert execution.recalled and not execution.warnings
