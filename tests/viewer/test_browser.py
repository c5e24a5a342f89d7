import asyncio
import json
import shutil
import subprocess

import pytest
from playwright.async_api import async_playwright, expect

from ai_sdk import MemoryManager
from tests.support.command import EXECUTABLE
from tests.viewer.agents import HOSTILE, SVG, builder, call, draw, hostile, inventing

pytestmark = pytest.mark.system

FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=30_000)


@pytest.fixture
async def page():
    """A tab in which any error, such as a refusal by the page's own policy, fails the test."""
    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on the PATH."
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        page, errors = await browser.new_page(viewport={"width": 1280, "height": 500}), []
        page.on("pageerror", lambda it: errors.append(it))
        page.on("console", lambda it: it.type == "error" and errors.append(it.text))
        yield page
        await browser.close()
    assert errors == []


async def test_from_the_command_to_a_failed_step_and_a_mark(page, store, memory_path):
    with MemoryManager("tracker", memory_path) as memory:
        agent = inventing(store).to_builder().with_memory_manager(memory).build()
        await agent.aexecute("Where are SH-7731 and A-1042?")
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
            await page.get_by_role("button", name="Mark wrong").click()
            await expect(page.locator(".outcome h2")).to_contain_text("marked wrong")
            await page.get_by_role("link", name="Memory").click()
            await page.get_by_text("Steps, answer and actions").click()
            await expect(page.locator(".episode")).to_contain_text("Ask for the shipment id.")
            page.on("dialog", lambda it: it.accept())
            await page.get_by_role("button", name="Forget").click()
            await expect(page.locator("main")).to_contain_text("No episodes here")
            await page.close()
        finally:
            viewer.terminate()  # a job that a shell put in the background ignores SIGINT
    assert viewer.returncode == 0


async def test_a_running_run_updates_and_keeps_the_readers_place(page, store, site):
    waiting, go_on = asyncio.Event(), asyncio.Event()

    async def held_back(_):
        waiting.set()
        await go_on.wait()
        return call("track", shipment="SH-9")

    calls = [call("track", shipment=f"SH-{n}") for n in range(4)]
    agent = builder(store, *calls, held_back, "All in Lisbon.").build()
    running = asyncio.create_task(agent.aexecute("Track them.", session_id="s"))
    await waiting.wait()
    await page.goto(f"{site.url}/runs/s")
    await expect(page.locator(".outcome h2")).to_have_text("Running")
    fold = page.locator("[data-source]").nth(1)
    await fold.locator("summary").click()
    await expect(fold).to_contain_text("SH-0 is in Lisbon.")
    await fold.evaluate("it => it.scrollIntoView()")
    place = (await fold.bounding_box())["y"]
    go_on.set()
    await running
    await expect(page.locator(".outcome")).to_contain_text("All in Lisbon.")
    await expect(page.locator(".step")).to_have_count(6)
    await expect(fold.get_by_text("SH-0 is in Lisbon.")).to_be_visible()
    assert (await fold.bounding_box())["y"] == pytest.approx(place, abs=2)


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


@pytest.mark.parametrize(
    ("scheme", "background"), [("light", "rgb(247, 248, 250)"), ("dark", "rgb(13, 15, 20)")]
)
async def test_pages_and_exports_fit_a_phone(page, store, site, tmp_path, scheme, background):
    execution = await inventing(store).aexecute("Where are SH-7731 and A-1042? " + "x" * 300)
    export = tmp_path / "run.html"
    export.write_text(execution.to_html(), "utf-8")
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.emulate_media(color_scheme=scheme)
    for url in (site.url, f"{site.url}/runs/{execution.id}", export.as_uri()):
        await page.goto(url)
        await expect(page.locator("html")).to_have_css("background-color", background)
        assert await page.evaluate("document.documentElement.scrollWidth") == 360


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
