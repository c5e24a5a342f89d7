import asyncio
import json
import re
import subprocess
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import expect

from ai_sdk import Decision, MemoryManager
from ai_sdk.testing import ScriptedModel
from tests.support.command import EXECUTABLE
from tests.viewer.agents import (
    HOSTILE,
    SVG,
    builder,
    call,
    draw,
    hostile,
    inventing,
    marks_of,
    refunding,
)

pytestmark = pytest.mark.system


async def test_from_the_command_to_a_failed_step_and_a_mark(page, store, memory_path):
    with MemoryManager("tracker", memory_path) as memory:
        agent = inventing(store).to_builder().with_memory_manager(memory).build()
        execution = await agent.aexecute("Where are SH-7731 and A-1042?")
    await builder(store, "Hello.").build().aexecute("Greet Ana")
    command = [EXECUTABLE, "ui", "--state", store.path, "--port=0"]
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as viewer:
        try:
            await page.goto(json.loads(viewer.stdout.readline())["url"])
            await page.get_by_label("Any status").select_option("not_completed")
            await expect(page.locator("tbody tr")).to_have_count(1)
            await page.locator("tbody tr").click()
            await page.get_by_text("It went wrong at step 2").click()
            step = page.locator(":target")
            await expect(step.locator(".reflection")).to_contain_text("That is an order id.")
            await step.get_by_text("The request that the model saw").click()
            await expect(step).to_contain_text("SH-7731 is in Lisbon.")
            await page.get_by_label("A note for its memory").fill("Ask for the shipment id.")
            await page.keyboard.press("Enter")  # marks nothing
            await page.get_by_role("button", name="Mark wrong").dblclick()
            await expect(page.locator(".outcome h2")).to_contain_text("marked wrong")
            await expect(page.get_by_role("status")).to_contain_text("the memory of tracker")
            assert marks_of(store, execution) == [(False, "Ask for the shipment id.")]
            await page.get_by_role("link", name="Memory", exact=True).click()
            await page.get_by_text("Steps, answer and actions").click()
            await expect(page.locator(".episode")).to_contain_text("Ask for the shipment id.")
            page.on("dialog", lambda it: it.accept())
            await page.get_by_role("button", name="Forget").click()
            await expect(page.locator("main")).to_contain_text("No episodes here")
            await expect(page.get_by_role("status")).to_contain_text("is forgotten")
            await page.close()
        finally:
            viewer.terminate()  # a job that a shell put in the background ignores SIGINT
    assert viewer.returncode == 0


async def test_a_queue_is_reviewed_by_keyboard(page, store, site):
    runs = [await builder(store, "Hello.").build().aexecute(f"Greet {name}") for name in "CBA"]
    c, b, a = runs
    task, notice = page.locator("article h1"), page.get_by_role("status")
    await page.goto(f"{site.url}/review")
    await expect(task).to_have_text("Greet A")
    await page.keyboard.type("nWrong name, really.\nw")  # in the note, r and w are letters
    await expect(task).to_have_text("Greet B")
    await expect(notice).to_contain_text("“Greet A” is marked wrong")
    await expect(page.get_by_label("A note for its memory")).to_have_value("")
    await page.keyboard.down("r")
    await expect(task).to_have_text("Greet C")
    await page.keyboard.down("r")  # still held down
    await page.keyboard.up("r")
    await page.keyboard.press("u")
    await expect(task).to_have_text("Greet B")
    await page.keyboard.press("j")
    await expect(task).to_have_text("Greet C")
    async with store.open(c.session_id):
        await page.keyboard.type("nKept.\nr")
        await expect(notice).to_contain_text("Nothing was saved")
    await page.get_by_role("button", name="Mark right").dblclick(delay=150)
    await expect(page.locator("main")).to_contain_text("Only the runs that you skipped")
    assert marks_of(store, a) == [(False, "Wrong name, really.")]
    assert marks_of(store, b) == [(True, ""), None]
    assert marks_of(store, c) == [(True, "Kept.")]


async def test_filters_keep_the_focus_and_follow_the_history(page, store, site):
    await inventing(store).aexecute("Where are SH-7731 and A-1042?")
    await builder(store, "Hello.").build().aexecute("Greet Ana")
    await page.goto(site.url)
    agent, rows = page.get_by_label("Any agent"), page.locator("tbody tr")
    await agent.focus()
    for task in ("Greet Ana", "Where are"):
        await page.keyboard.press("ArrowDown")
        await expect(rows).to_have_text([re.compile(task)])
        await expect(agent).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(agent).not_to_be_focused()
    await rows.click()
    await expect(page.locator(".outcome")).to_be_visible()
    for name, count in (("tracker", 1), ("support", 1), ("", 2)):
        await page.go_back()
        await expect(agent).to_have_value(name)
        await expect(rows).to_have_count(count)


@pytest.fixture
async def queue(page, store, site):
    """The review queue, open at the first of the runs A, B and C."""
    runs = [await builder(store, "Hello.").build().aexecute(f"Greet {name}") for name in "CBA"]
    await page.goto(f"{site.url}/review")
    return runs[::-1]


@asynccontextmanager
async def slow_pages(page):
    """No page arrives before the block ends."""
    arrive = asyncio.Event()

    async def delay(route):
        await arrive.wait()
        await route.continue_()

    await page.route("**/*", delay)
    yield
    arrive.set()


async def test_space_after_a_click_scrolls_and_marks_nothing(page, store, queue):
    await page.get_by_role("button", name="Mark right").click()
    await expect(page.locator("article h1")).to_have_text("Greet B")
    await page.keyboard.press("Space")
    await page.wait_for_function("() => scrollY > 0")
    assert [marks_of(store, run) for run in queue] == [[(True, "")], [], []]


async def test_keys_pressed_before_a_run_arrives_mark_nothing(page, store, queue):
    async with slow_pages(page):
        await page.keyboard.type("jwnWrong word.")
    await expect(page.locator("article h1")).to_have_text("Greet B")
    await expect(page.get_by_label("A note for its memory")).to_have_value("Wrong word.")
    assert [marks_of(store, run) for run in queue] == [[], [], []]


async def test_a_typed_note_stays_with_its_run(page, store, site, queue):
    task, note = page.locator("article h1"), page.get_by_label("A note for its memory")
    for keys, name, typed in (
        ("nAbout A.\nj", "B", ""),
        ("k", "A", "About A."),
        ("w", "B", ""),
        ("nAbout B.\nu", "A", "About A."),
        ("j", "B", "About B."),
    ):
        await page.keyboard.type(keys)
        await expect(task).to_have_text(f"Greet {name}")
        await expect(note).to_have_value(typed)

    await site.mark(queue[2], False)
    await page.goto(f"{site.url}/runs/{queue[2].id}")
    await page.keyboard.type("nAbout C.\n")
    await expect(page.locator(".outcome")).to_contain_text("About C.")
    assert marks_of(store, queue[2])[-1] == (False, "About C.")
    await page.get_by_role("button", name="Remove the mark").click()
    await expect(note).to_have_value("")


async def test_a_note_becomes_a_rule_that_forget_names(page, store, site, memory):
    agent = builder(store, "Hello.").with_memory_manager(memory).build()
    await agent.aexecute("Greet Ana.", scope="ana")
    await page.goto(f"{site.url}/review")
    await page.get_by_label("A note for its memory").fill("Give the date.")
    await page.get_by_label("Whom it is for").select_option(label="For everyone")
    await page.get_by_label("Whom it is for").press("w")
    await expect(page.get_by_role("status")).to_contain_text("a rule for everyone")
    assert [note.text for note in memory.notes("all")] == ["Give the date."]
    await page.goto(f"{site.url}/memory")
    await page.get_by_text("Steps, answer and actions").click()
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message) or dialog.dismiss())
    await page.get_by_role("button", name="Forget").click()
    assert questions == ["Forget this episode for good? Its rule goes with it: “Give the date.”"]
    assert memory.count("ana") == 1


async def test_a_deleted_rule_does_not_return_from_a_draft(page, store, site, memory):
    agent = builder(store, "Hello.").with_memory_manager(memory).build()
    execution = await agent.aexecute("Greet Ana.", scope="ana")
    await site.mark(execution, False, note="Give the date.")
    await page.goto(f"{site.url}/runs/{execution.id}")
    await page.get_by_label("Whom it is for").select_option(label="For this user")
    await page.get_by_role("button", name="Mark wrong").click()
    await expect(page.get_by_role("status")).to_contain_text("The note is a rule")
    [rule] = memory.notes("ana")
    await memory.aforget(rule.id)
    await page.reload()
    await page.keyboard.press("r")
    await expect(page.get_by_role("status")).to_contain_text("is marked right")
    assert memory.notes(all_scopes=True) == []


async def test_undo_leaves_another_tabs_mark(page, store, queue):
    other = await page.context.browser.new_page()
    await other.goto(page.url)
    await page.keyboard.press("r")
    await expect(page.locator("article h1")).to_have_text("Greet B")
    await other.keyboard.type("nWrong name.\nw")
    await expect(other.get_by_role("status")).to_contain_text("It was marked right before")
    await page.keyboard.press("u")
    await expect(page.get_by_role("status")).to_contain_text("has been changed since")
    assert marks_of(store, queue[0]) == [(True, ""), (False, "Wrong name.")]


async def test_a_note_is_added_and_deleted_while_all_scopes_stay_shown(page, store, site, memory):
    for scope in ("ana", "ben"):
        agent = builder(store, "Hello.").with_memory_manager(memory).build()
        await agent.afeedback(await agent.aexecute("Greet me.", scope=scope), scope == "ana")
    await page.goto(f"{site.url}/learnt")
    await page.get_by_label("Whom it is for").select_option(label="For ana")
    await page.get_by_label("A new note").fill("Ana lives in Porto.")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_contain_text("added")
    await expect(page.get_by_label("A new note")).to_have_value("")
    await expect(page.locator("main")).to_contain_text("1 of 2 marked runs")
    assert [note.text for note in memory.notes("ana")] == ["Ana lives in Porto."]
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Delete").click()
    await expect(page.get_by_role("status")).to_contain_text("deleted")
    assert memory.notes("ana") == []


async def test_a_value_is_shown_where_it_was_read(page, store, site):
    def ledger() -> str:
        """Read the ledger."""
        return "\n".join(f"Row {n} 😀 has the account AC-{20300 + n}." for n in range(150))

    first, second = (call("refund", account="AC-20417", dollars=dollars) for dollars in (42, 17))
    turns = [call("ledger"), first, "Done.", second, "Done."]
    agent = refunding(store).with_tools(ledger).with_model(ScriptedModel(turns)).build()
    for task in ("Refund 42 dollars to row 117.", "And 17 dollars more."):
        execution = await agent.aexecute(task, session_id="s")
        await page.goto(f"{site.url}/runs/{execution.id}")
        await page.locator(".outcome").get_by_role("link", name="AC-20417").click()
        await expect(page.locator(":target")).to_have_text("AC-20417")
        await expect(page.locator(":target")).to_be_in_viewport()
        await expect(page.locator(":target")).to_have_css("background-color", "rgb(255, 226, 122)")


async def test_the_way_back_leads_to_the_same_place(page, store, site):
    helper = builder(store, "In Lisbon.", name="helper").build()
    turns = [*(call("track", shipment=f"SH-{n}") for n in range(3)), call("helper", task="Find it")]
    await builder(store, *turns, "Done.").with_tools(helper.as_tool()).build().aexecute("Old task")
    for task in ("Other", *["New task"] * 15):
        await builder(store, "Hello.").build().aexecute(task)
    await page.goto(f"{site.url}/?search=task")
    await page.get_by_role("link", name="Old task").click()
    await page.locator(".child > summary").click()
    await page.get_by_role("link", name="Open this run on its own page").click()
    await page.locator(".crumbs").get_by_role("link", name="support").click()
    await expect(page.locator(":target")).to_contain_text("helper(task=")
    await page.get_by_role("link", name="← Runs").click()
    await expect(page.get_by_label("Search")).to_have_value("task")
    await expect(page.get_by_role("link", name="Old task")).to_be_in_viewport()


async def test_a_later_turn_appears_on_an_open_page(page, store, site):
    agent = builder(store, "One.", "Two.").build()
    await agent.aexecute("First.", session_id="s")
    await page.goto(f"{site.url}/runs/s")
    await agent.aexecute("Second.", session_id="s")
    await page.get_by_role("link", name="Next").click()
    await expect(page.locator("article h1")).to_have_text("Second.")


async def test_nothing_moves_under_the_pointer_while_a_run_goes_on(page, store, site):
    waiting, go_on = asyncio.Event(), asyncio.Event()

    async def held_back(_):
        waiting.set()
        await go_on.wait()
        return call("track", shipment="9")

    calls = [call("track", shipment=f"SH-{n}") for n in range(2)]
    model = ScriptedModel([*calls, held_back, *["It arrives as ZX-99812."] * 3])
    agent = inventing(store).to_builder().with_model(model).build()
    running = asyncio.create_task(agent.aexecute("Track SH-0 and SH-1.", session_id="s"))
    await waiting.wait()

    await page.set_viewport_size({"width": 1280, "height": 1400})
    await page.goto(site.url)
    row = page.locator("tbody tr", has_text="Track SH-0")
    await row.hover()
    place = await row.bounding_box()
    await builder(store, "Hello.").build().aexecute("Greet Ana")
    await expect(page.get_by_text("New runs appear")).to_be_visible()
    assert await row.bounding_box() == place
    await page.mouse.move(0, 0)
    await expect(page.locator("tbody tr")).to_have_count(2)

    await row.click()
    duration = page.locator(".figures div", has_text="Duration")
    await expect(duration).not_to_have_text(await duration.text_content())
    fold = page.locator("[data-source]").nth(1)
    await fold.locator("summary").click()
    await expect(fold).to_contain_text("SH-0 is in Lisbon.")
    place = await fold.bounding_box()
    go_on.set()
    await running
    await expect(page.locator(".outcome")).to_contain_text("It went wrong at step 3")
    await expect(page.locator(".reflection").first).to_be_visible()
    await expect(fold.locator("summary")).to_be_focused()
    assert await fold.bounding_box() == pytest.approx(place, abs=1)


async def test_neither_text_nor_attachments_run_script(page, store, site):
    await hostile(store).aexecute(HOSTILE, session_id="text")
    drawn = await builder(store, call("draw"), "Done.").with_tools(draw).build().aexecute("Go.")
    await page.goto(f"{site.url}/runs/text")
    await expect(page.locator("h1")).to_contain_text("<script>window.pwned=1</script>")
    assert await page.evaluate("window.pwned") is None
    await page.goto(f"{site.url}/runs/{drawn.id}")
    await page.get_by_alt_text("chart.svg").scroll_into_view_if_needed()
    await expect(page.get_by_alt_text("chart.svg")).to_have_js_property("naturalWidth", 40)
    async with page.expect_download():
        await page.evaluate(f"location = '/runs/{drawn.id}/files/{SVG.sha256}'")
    assert await page.evaluate("localStorage.length") == 0


# What reaches past the window, or is cut off by an element around it.
CUT_OFF = """[...document.querySelectorAll("body *:not(svg *, option)")].filter((element) => {
    const { right, width } = element.getBoundingClientRect();
    const clips = getComputedStyle(element).overflowX !== "visible" && !element.form;
    const isClipped = clips && element.scrollWidth > element.clientWidth + 1;
    return width && (right > innerWidth + 1 || isClipped);
}).map((element) => element.outerHTML.slice(0, 100))"""


# The filters that are narrower than their own label.
CLIPPED = """[...document.querySelectorAll(".filters :is(select, [placeholder])")]
.filter((field) => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.font = getComputedStyle(field).font;
    const label = field.placeholder ?? field.selectedOptions[0].text;
    return pen.measureText(label).width + (field.matches("select") ? 36 : 12) > field.clientWidth;
}).map((field) => field.name)"""


@pytest.mark.parametrize("width", [360, 1280])
async def test_no_filters_label_is_clipped(page, store, site, memory, width):
    clerk = refunding(store, "AC-99812", "AC-20417").with_memory_manager(memory)
    await clerk.build().aexecute("Refund Ana 42 dollars.")
    await page.set_viewport_size({"width": width, "height": 700})
    chosen = "?doubt=unknown_identifier&within=86400&status=budget_exceeded&mark=wrong"
    for path in ("/", "/review", "/learnt", "/memory", f"/{chosen}", f"/review{chosen}"):
        await page.goto(site.url + path)
        assert await page.evaluate(CLIPPED) == [], path


async def test_every_page_fits_a_phone(page, store, open_site, memory, memory_path, tmp_path):
    long, site = "x" * 120, await open_site(memory_path)
    await inventing(store).aexecute(f"Where are SH-7731 and A-1042? {long}", scope=long)
    clerk = refunding(store, "AC-99812", "AC-20417").with_memory_manager(memory)
    held = await clerk.build().aexecute("Refund Ana 42 dollars.", scope=long)
    await site.mark(held, True, note=long)
    await memory.anote(long, long)
    asking = refunding(store, "AC-20417").with_policy(lambda _: Decision.ask(long))
    await asking.build().aexecute("Refund Ana.", session_id=long)
    export = tmp_path / "run.html"
    export.write_text(held.to_html(), "utf-8")
    await page.set_viewport_size({"width": 320, "height": 700})
    await page.emulate_media(color_scheme="dark")
    paths = ("/", "/review", "/learnt", "/memory", f"/runs/{held.id}", f"/runs/{long}")
    for url in (*(site.url + path for path in paths), export.as_uri()):
        await page.goto(url)
        await page.locator("details").evaluate_all("all => all.forEach((one) => one.open = true)")
        await expect(page.locator("html")).to_have_css("background-color", "rgb(13, 15, 20)")
        assert await page.evaluate(CUT_OFF) == [], url


async def test_a_notebook_cells_styles_stay_inside_it(page, store):
    fragment = (await inventing(store).aexecute("Where are SH-7731 and A-1042?"))._repr_html_()
    styles = """[...document.querySelectorAll("#rest *")].map((it) => {
        const style = getComputedStyle(it);
        return [...style].map((name) => style.getPropertyValue(name)).join();
    })"""
    rest = '<div id="rest"><h1>A</h1><p class="card pill bad"><a href="#">b</a></p></div>'
    await page.set_content(rest)
    alone = await page.evaluate(styles)
    await page.set_content(rest + fragment)
    await expect(page.locator(".outcome")).to_have_css("border-top-left-radius", "10px")
    assert await page.evaluate(styles) == alone
