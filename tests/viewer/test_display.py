import io
import re

import pytest
from pydantic import BaseModel
from rich.console import Console

from ai_sdk import Execution, ExecutionStatus, InMemoryStateStore
from ai_sdk.display import words
from tests.viewer.agents import HOSTILE, builder, call, hostile, inventing


def printed(execution):
    console = Console(file=io.StringIO(), width=200, color_system=None)
    console.print(execution)
    return console.file.getvalue()


RENDERINGS = pytest.mark.parametrize("render", [printed, Execution.to_html, Execution._repr_html_])


@RENDERINGS
def test_a_failed_run_says_why(render):
    shown = render(inventing(InMemoryStateStore()).execute("Where are SH-7731 and A-1042?"))
    for part in ("was not trusted", "t step 2", "No shipment A-1042.", "That is an order id."):
        assert part in shown


@RENDERINGS
@pytest.mark.parametrize("status", ExecutionStatus)
def test_every_status_is_named_even_without_steps(render, status):
    shown = render(Execution(id="s.1", session_id="s", status=status))
    assert status.replace("_", " ") in shown.replace("_", " ")


@RENDERINGS
def test_children_and_typed_output_are_shown(render):
    class Place(BaseModel):
        city: str

    store = InMemoryStateStore()
    helper = builder(store, call("track", shipment="SH-1"), "Found.", name="helper").build()
    lead = builder(store, call("helper", task="Find SH-1"), '{"city": "Évora"}')
    shown = render(lead.with_tools(helper.as_tool()).with_output_type(Place).build().execute("Go."))
    assert "SH-1 is in Lisbon." in shown
    assert shown.count("Évora") == 2  # the last step, and the outcome


@RENDERINGS
def test_run_text_is_no_markup_and_has_no_control_characters(render):
    shown = render(hostile(InMemoryStateStore()).execute(HOSTILE))
    assert r"[/bold][link=x]\x1b]0;title\x07\x9b31m\u202e" in shown
    assert not re.search("[\x1b\x07\x9b\u202e\ud800]", shown)
    assert render is printed or "<script" not in shown


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (words.seconds(0.0004), "<1 ms"),
        (words.seconds(0.25), "250 ms"),
        (words.seconds(119.7), "2 min 0 s"),
        (words.seconds(3725), "1 h 2 min"),
        (words.dollars(0), "$0.00"),
        (words.dollars(0.00001), "<$0.0001"),
        (words.dollars(1234.5), "$1,234.50"),
        (words.line("a\n  b"), "a b"),
        (words.line("abcdef", 4), "abc…"),
    ],
)
def test_figures_read_well(shown, expected):
    assert shown == expected


def test_a_judge_that_repeats_a_doubt_is_not_quoted(store):
    task = "Where are SH-7731 and A-1042?"
    assert "Judge: That is an order id." in inventing(store).execute(task).to_html()
    echo = inventing(store, "The call to track failed.").execute(task)
    assert "Judge: The call to track failed." not in "".join(
        line for line in echo.to_html().splitlines() if "<li>" in line
    )
