"""What a run's page explains: its values, its held calls, its fault, and how to go on."""

import asyncio
import html
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    PlanExecuteAgentBuilder,
)
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.state import SessionState
from ai_sdk.display.terminal import render_view
from ai_sdk.display.values import pieces
from ai_sdk.testing import ScriptedModel
from ai_sdk.viewer.catalog import Catalog
from tests.support.command import EXECUTABLE
from tests.viewer.agents import (
    ask_before_effects,
    builder,
    call,
    eventful,
    inventing,
    refund,
    refunding,
    track,
)
from tests.viewer.test_display import printed

FIXTURES = Path(__file__).parents[1] / "fixtures"
TASK = "Refund 42 dollars to Ana."


def linked(source):
    """Each value that is a link, with the kind of place that it points at."""
    return set(re.findall(r'class="sourced" href="#([a-z]+(?:-\d+(?=-))?)[^>]*>([^<]*)<', source))


async def test_values_link_to_their_sources_and_a_held_call_says_why(store, site):
    execution = await refunding(store, "AC-99812", "AC-20417").build().aexecute(TASK)
    source = await site.source(f"/runs/{execution.id}")
    assert {("step-1", "AC-20417"), ("task", "42")} <= linked(source)
    assert set(re.findall(r'class="unsourced"[^>]*>([^<]*)<', source)) == {"AC-99812"}
    assert all(f'id="{name}"' in source for name in re.findall(r'href="#([^"]*)"', source))

    top, timeline = (await site.read(f"/runs/{execution.id}")).split("Timeline")
    assert 'held refund(account="AC-99812", dollars=42) ran refund(account="AC-20417"' in top
    held = execution.traces[1]
    assert f"was held, and did not run. {held.doubts[0]} {held.doubt_codes[0]}" in timeline
    assert "AC-99812</mark>" in execution.to_html()


async def test_the_list_finds_runs_with_effects(store, site):
    await refunding(store, "AC-20417").build().aexecute(f"Paid. {TASK}")
    await refunding(store, "AC-99812", answer="I could not.").build().aexecute(f"Stopped. {TASK}")
    assert re.findall("Paid|Stopped", await site.read("/?effects=1")) == ["Paid"]
    assert re.findall("Paid|Stopped", await site.read("/?doubt=unknown_identifier")) == ["Stopped"]


@pytest.mark.parametrize(
    ("text", "value", "expected"),
    [
        ("12, 120, A12, 3.12, 12.5 and 12kg.", "12", "[12], 120, A12, 3.12, 12.5 and [12]kg."),
        ("共183万元", "183万", "共[183万]元"),
        ('"C:\\\\a"', "C:\\a", '"[C:\\\\a]"'),
        ("a.b axb", "a.b", "[a.b] axb"),
    ],
)
def test_a_value_is_found_only_where_it_stands_by_itself(text, value, expected):
    found = pieces(text, [ValueSource(value)])
    assert "".join(f"[{part}]" if source else part for part, source in found) == expected


async def test_a_step_that_it_recovered_from_is_not_blamed(store, site):
    turns = [call("track", shipment="7731"), call("track", shipment="SH-7731")]
    model = ScriptedModel([*turns, *["It arrives as ZX-99812."] * 3])
    agent = inventing(store).to_builder().with_model(model).build()
    await agent.aexecute("Where is SH-7731?", session_id="s")
    assert "It went wrong at step 3" in await site.read("/runs/s")


async def test_a_supplied_plan_has_no_request_and_each_step_its_task(store, site):
    steps = [
        {"id": "a", "task": "Track SH-1."},
        {"id": "b", "task": "Say it.", "depends_on": ["a"]},
    ]
    model = ScriptedModel(call("track", shipment="SH-1"), "Lisbon.", "In Lisbon.", "In Lisbon.")
    planner = PlanExecuteAgentBuilder("planner").with_model(model).with_tools(track)
    execution = await planner.with_plan(steps).with_state_store(store).build().aexecute("Find it.")
    source = await site.source(f"/runs/{execution.id}")
    assert f"{execution.id}/requests/1" not in source
    assert "No request was sent" in await site.read(f"/runs/{execution.id}/requests/1", 404)
    assert re.findall('<b class="grow">([^<]*)', source) == ["Track SH-1.", "Say it."]
    assert "<h1>Say it.</h1>" in await site.source(f"/runs/{execution.children[1].id}")


async def test_completed_is_a_share_of_the_runs_listed(store, site):
    await builder(store, "Hello.").build().aexecute("Greet Ana.")
    await refunding(store, "AC-20417").with_policy(ask_before_effects).build().aexecute(TASK)
    assert "Runs 2 Completed 50%" in await site.read("/")


def ways_to_go_on(source):
    return [html.unescape(text) for text in re.findall(r'copyable">([^<]*)', source)]


async def test_the_call_that_a_paused_run_shows_resumes_it(store, site):
    agent = refunding(store, "AC-20417").with_policy(ask_before_effects).build()
    paused = await agent.aexecute(TASK, session_id='it\'s "7"', scope="ana")
    source = await site.source(f"/runs/{paused.id}")
    assert "waits for an approval" in await site.read(f"/runs/{paused.id}")
    resumed = await asyncio.to_thread(eval, ways_to_go_on(source)[1], {"agent": agent})
    assert resumed.status == "completed"
    assert "How to go on" not in await site.read(f"/runs/{paused.id}")


def resumed_clerk():
    return AgentBuilder("clerk").with_model(ScriptedModel("Refunded.")).with_tools(refund)


@pytest.mark.system
async def test_the_command_that_a_paused_run_shows_resumes_it(store, site):
    agent = refunding(store, "AC-20417").with_policy(ask_before_effects).build()
    paused = await agent.aexecute(TASK, session_id="-it's $7", scope="ana")
    command = ways_to_go_on(await site.source(f"/runs/{paused.id}"))[0]
    _, *words = shlex.split(command.replace("MODULE:NAME", f"{__name__}:resumed_clerk"))
    done = subprocess.run([EXECUTABLE, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert agent.get_execution(paused.id).status == "completed"


async def test_a_turn_that_a_later_one_replaced_advises_no_resume(store, site):
    agent = builder(store, AgentError("No quota."), "Hello.").build()
    with pytest.raises(AgentError) as failure:
        await agent.aexecute("First.", session_id="s")
    first = f"/runs/{failure.value.execution.id}"
    assert 'agent.resume("s")' in await site.read(first)
    later = await agent.aexecute("Second.", session_id="s")
    assert "A later turn replaced it" in await site.read(first)
    assert "resume" not in await site.read(first)
    assert f'href="/runs/{later.id}">another task' in await site.source(first)


async def test_what_people_and_other_agents_added_is_shown(store, site):
    async for paused in eventful(builder(store)):
        if paused.pending[0].kind == "result":
            assert f'results={{"{paused.pending[0].id}": result}}' in await site.read("/runs/s")
    page = await site.read("/runs/s")
    assert "The user wrote meanwhile PRIVATE hurry." in page
    assert "from outside PRIVATE place." in page
    assert "Provider's tool PRIVATE page." in page
    assert "Handed off to clerk" in page
    assert 'edits Really? The model had proposed refund(account="AC-20417", dollars=42)' in page
    terminal = printed(render_view((await Catalog(store).find("s"))[0]))
    for row in ("User", "Given", "Provider", "Handed to", "Held", "No source", "Edited from"):
        assert f" {row} " in terminal


async def test_the_judges_word_on_a_call_stands_with_the_call(store, site):
    agent = inventing(store, "That is not her account.").to_builder().with_tools(refund)
    turns = [call("refund", account="AC-99812", dollars=42), *["I could not."] * 3]
    await agent.with_model(ScriptedModel(turns)).build().aexecute(TASK, session_id="s")
    page = await site.read("/runs/s")
    assert re.search("Its verdict on the call .* not her account. .*was held", page)


async def test_a_session_of_format_1_is_shown_and_marked(store, site):
    shutil.copytree(FIXTURES / "session-format-1", store.path, dirs_exist_ok=True)
    [session] = store.list_sessions()
    for run in SessionState(store.read(session.id)).runs.values():
        assert run.own_task in await site.read(f"/runs/{run.id}")
    assert "marked wrong" in await site.mark(session.runs[0], False)
