"""What a run's page explains: its values, its held calls, its fault, and how to go on."""

import asyncio
import html
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest

from ai_sdk import (
    AgentBuilder,
    AgentError,
    Decision,
    Inbox,
    Message,
    PlanExecuteAgentBuilder,
)
from ai_sdk.core.doubts import ValueSource
from ai_sdk.core.state import SessionState
from ai_sdk.display.links import Target, pieces
from ai_sdk.display.terminal import render_view
from ai_sdk.testing import ScriptedModel
from ai_sdk.viewer.catalog import Catalog
from tests.support.command import EXECUTABLE
from tests.viewer.agents import (
    ask_before_effects,
    builder,
    call,
    eventful,
    find_account,
    inventing,
    judged,
    refund,
    refunding,
    track,
    verdict,
)
from tests.viewer.test_display import printed

FIXTURES = Path(__file__).parents[1] / "fixtures"
TASK = "Refund 42 dollars to Ana."


async def cited(site, run, value):
    """Follow the links of a call's value. Give the run's page and the text around each target."""
    source, found = await site.source(f"/runs/{run.id}"), set()
    for href in re.findall(rf'class="sourced" href="([^"]*)"[^>]*>{re.escape(value)}<', source):
        path, _, id = html.unescape(href).partition("#")
        page = await site.source(path) if path else source
        assert page.count(f'id="{id}"') == 1
        before, inside = re.search(rf'([^>]*)<[^<]* id="{id}">([^<]*)', page).groups()
        found.add(html.unescape(f"{before[-8:].lstrip()}[{inside}]"))
    return found


def paying(store, dollars, *before):
    turns = [*before, call("refund", account="AC-20417", dollars=dollars), "Done."]
    return refunding(store).with_model(ScriptedModel(turns))


@pytest.mark.parametrize("between", ["My ticket is TCK-4409.", "I am in room 4000."])
async def test_a_value_links_to_the_turn_that_said_it(store, site, between):
    agent = paying(store, 40, "Your ticket?", "Shall I?").build()
    for task in ("I want 40 dollars back on ac-20417.", between, "Go ahead."):
        execution = await agent.aexecute(task, session_id="s")
    assert await cited(site, execution, "40") == {"I want [40 dollars]"}
    assert await cited(site, execution, "AC-20417") == {"back on [ac-20417]"}


async def test_a_value_links_into_history_and_an_inbox(store, site):
    inbox, history = Inbox(), [Message("user", "It cost 1,089.50 in all.")]

    def interrupted(_):
        inbox.send("Please use AC-20417.")
        return call("find_account", name="Ana")

    agent = paying(store, 1089.5, interrupted).build()
    execution = await agent.aexecute("Refund Ana.", history=history, inbox=inbox)
    assert await cited(site, execution, "1089.5") == {"It cost [1,089.50]"}
    assert await cited(site, execution, "AC-20417") == {"ase use [AC-20417]"}


async def test_a_value_links_to_the_prompt_of_the_agent_that_read_it(store, site):
    billing = paying(store, 75).with_system_prompt("The flat refund is 75 dollars.").build()
    triage = builder(store, call("track", shipment="SH-9001"), call("billing"))
    triage = triage.with_system_prompt("Always look at SH-9001.")
    agent = triage.with_tools(billing.as_handoff(name="billing")).with_checks().build()
    execution = await agent.aexecute("Refund AC-20417.")
    assert await cited(site, execution, "75") == {"fund is [75 dollars]"}
    assert await cited(site, execution, "SH-9001") == {"look at [SH-9001]"}


async def test_an_edited_value_links_to_the_edit(store, site):
    agent = refunding(store, "AC-20417", answer="Refunded 25 dollars.")
    agent = agent.with_policy(ask_before_effects).build()
    [pending] = (await agent.aexecute(TASK, session_id="s")).pending
    execution = await agent.aresume("s", approve={pending.id: pending.arguments | {"dollars": 25}})
    source = await site.source(f"/runs/{execution.id}")
    [id] = set(re.findall(r'class="sourced" href="#([^"]*)"[^>]*>25', source))
    assert "approved with edits" in source.partition(f'id="{id}"')[2].partition("Observation")[0]


async def test_a_plan_steps_value_links_to_where_it_was_read(store, site):
    steps = [{"id": "a", "task": "Find Ana."}, {"id": "b", "task": "Refund.", "depends_on": ["a"]}]
    turns = [call("find_account", name="Ana"), "It is AC-20417."]
    model = ScriptedModel(*turns, call("refund", account="AC-20417", dollars=42), "Done.", "Done.")
    planner = PlanExecuteAgentBuilder("planner").with_model(model).with_plan(steps)
    agent = planner.with_tools(find_account, refund).with_state_store(store).build()
    execution = await agent.aexecute(TASK)
    for run in (execution, execution.children[1]):
        assert await cited(site, run, "42") == {"Refund [42 dollars]"}
        assert {place[-10:] for place in await cited(site, run, "AC-20417")} == {"[AC-20417]"}


def test_overlapping_spans_share_a_highlight():
    parts = Target("t", {(4, 9), (5, 7), (10, 13)}).cut("Pay $42.5 now")
    assert [part for part in parts if part[0]] == [
        ("Pay ", []),
        ("$42.5", ["t-4-9", "t-5-7"]),
        (" ", []),
        ("now", ["t-10-13"]),
    ]


async def test_the_summary_shows_a_held_call_after_many_that_ran(store, site):
    turns = [call("refund", account="AC-20417", dollars=n) for n in range(11, 18)]
    model = ScriptedModel(*turns, call("refund", account="AC-99812", dollars=11), "I could not.")
    agent = refunding(store).with_model(model).build()
    await agent.aexecute("Refund 11, 12, 13, 14, 15, 16, 17 to AC-20417.", session_id="s")
    top = (await site.read("/runs/s")).partition("Timeline")[0]
    assert 'held refund(account="AC-99812", dollars=11) and 2 more' in top


async def test_a_look_up_is_no_effect(store, site):
    def get_user(name: str) -> str:
        """Look a user up."""
        return "She lives in Porto."

    agent = refunding(store).with_model(ScriptedModel(call("get_user", name="Ana"), "In Porto."))
    await agent.with_tools(get_user).build().aexecute("Where does Ana live?")
    assert "No run matches" in await site.read("/?effects=1")


async def test_a_program_shows_its_source_and_its_calls(store, site):
    code = "[refund(account='AC-20417', dollars=n) for n in (11, 12)]"
    agent = refunding(store).with_model(ScriptedModel(call("run_code", code=code), "Done."))
    await agent.with_code_mode().build().aexecute("Refund 11 and 12 to AC-20417.", session_id="s")
    top, timeline = (await site.read("/runs/s")).split("Timeline")
    assert top.count("ran refund(") == 2
    assert timeline.count(code) == 1
    assert timeline.index(code) < timeline.index('refund(account="AC-20417", dollars=12')


async def test_values_link_to_their_sources_and_a_held_call_says_why(store, site):
    execution = await refunding(store, "AC-99812", "AC-20417").build().aexecute(TASK)
    source = await site.source(f"/runs/{execution.id}")
    assert await cited(site, execution, "AC-20417") == {"account [AC-20417]"}
    assert await cited(site, execution, "42") == {"Refund [42 dollars]"}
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
    terminal = printed(render_view(await Catalog(store).load("s")))
    for row in ("User", "Given", "Provider", "Handed to", "Held", "No source", "Edited from"):
        assert f" {row} " in terminal


async def test_each_write_shows_its_verdict(store, site):
    judge = ScriptedModel(verdict("That is over the limit."), '{"quality": "good", "score": 1}')
    turns = [call("refund", account="AC-20417", dollars=dollars) for dollars in (420, 42)]
    agent = judged(store, judge).with_model(ScriptedModel(*turns, "Refunded 42 dollars."))
    await agent.build().aexecute("Refund 420 or 42 dollars to AC-20417.", session_id="s")
    timeline = (await site.read("/runs/s")).partition("Timeline")[2]
    assert re.search(
        "=420.*The judge objected.*was held.*over the limit.*=42.*The judge had no objection",
        timeline,
    )


async def test_a_write_that_the_judge_missed_says_so(store, site):
    agent = judged(store, ScriptedModel(*[AgentError("No quota.")] * 3), "AC-20417").build()
    await agent.aexecute(TASK, session_id="s")
    assert "The judge could not be asked." in await site.read("/runs/s")


async def test_an_approval_shows_its_doubts_and_who_asks(store, site):
    clerk = judged(store, ScriptedModel(verdict("That is not her account.")), "AC-99812").build()
    lead = builder(store, call("clerk", task=TASK)).with_tools(clerk.as_tool())
    asking = lead.with_policy(lambda it: Decision.ask() if it.doubts else Decision.allow())
    [pending] = (await asking.build().aexecute(TASK, session_id="s")).pending
    card = (await site.read("/runs/s")).partition("How to go on")[0]
    assert 'clerk asks, at step 2 refund(account="AC-99812"' in card
    assert all(part in card for part in ("unknown_identifier", "not her account", "judge_objects"))
    command, python = ways_to_go_on(await site.source("/runs/s"))
    assert command.endswith(f"--deny={pending.id}")
    assert python.endswith(f'deny=["{pending.id}"])')


@pytest.mark.parametrize(
    ("fixture", "folder"),
    [("session-format-1", ""), ("session-format-2/session", "slack:C042:1712.55")],
)
async def test_a_released_session_is_shown_and_marked(store, site, fixture, folder):
    shutil.copytree(FIXTURES / fixture, store.path / folder, dirs_exist_ok=True)
    [session] = store.list_sessions()
    for run in SessionState(store.read(session.id)).runs.values():
        assert run.own_task in await site.read(f"/runs/{quote(run.id)}")
    assert "marked wrong" in await site.mark(session.runs[0], False)
