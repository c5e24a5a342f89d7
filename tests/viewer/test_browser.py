import asyncio
import json
import re
import subprocess

import pytest
from playwright.async_api import expect

from ai_sdk import Decision, MemoryManager
from ai_sdk.testing import ScriptedModel
from ai_sdk.viewer import memory_pages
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
    command = [EXECUTABLE, "ui", "--state", store.path, "--memory", memory_path, "--port=0"]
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
    async with page.expect_navigation():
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
    await rows.click()
    await expect(page.locator(".outcome")).to_be_visible()
    for name, count in (("tracker", 1), ("support", 1), ("", 2)):
        await page.go_back()
        await expect(agent).to_have_value(name)
        await expect(rows).to_have_count(count)


async def test_a_large_memory_opens_first_and_is_taught_a_note(
    page, store, open_site, memory, memory_path, monkeypatch
):
    monkeypatch.setattr(memory_pages, "_QUICK_EPISODES", 0)
    agent = refunding(store, "AC-20417").with_memory_manager(memory).build()
    await agent.afeedback(await agent.aexecute("Refund Ana 42 dollars.", scope="ana"), True)
    site = await open_site(memory_path)
    assert "find_account" not in await site.read("/learnt")
    await page.goto(f"{site.url}/learnt")
    await expect(page.locator(".routine")).to_contain_text("find_account")
    await page.get_by_label("A new note").fill("Ana lives in Porto.")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("status")).to_contain_text("added")
    await expect(page.get_by_label("A new note")).to_have_value("")
    await expect(page.locator(".routine")).to_be_visible()
    assert [note.text for note in memory.notes("ana")] == ["Ana lives in Porto."]
    page.on("dialog", lambda dialog: dialog.accept())
    await page.get_by_role("button", name="Delete").click()
    await expect(page.get_by_role("status")).to_contain_text("deleted")
    assert memory.notes("ana") == []


async def test_a_value_leads_to_its_source(page, store, site):
    await refunding(store, "AC-20417").build().aexecute("Refund Ana 42 dollars.", session_id="s")
    await page.goto(f"{site.url}/runs/s")
    await page.locator(".outcome").get_by_role("link", name="AC-20417").first.click()
    await expect(page.locator(":target")).to_contain_text("Ana has the account AC-20417.")
    assert await page.evaluate("CSS.highlights.get('source').size") == 1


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
