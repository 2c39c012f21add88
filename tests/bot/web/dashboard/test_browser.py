"""The dashboard in Chromium, served by `repair-bot serve` and driven by keyboard alone."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from bot.settings.service import load_settings
from fixers.analysis.numbers.divergence import Divergence
from tests import reports
from tests.bot.web.dashboard.server import add_group, repaired
from tests.fixtures.store import take
from tests.tools import program
from tests.waiting import wait_for
from workers.queue import leases
from workers.queue.job import NewJob, Worker
from workers.queue.kinds import report_done

expect.set_options(timeout=60_000)

BROKEN_WORDS = """() => {
  const broken = [], main = document.querySelector("main");
  const texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), range = new Range();
  for (let text; (text = texts.nextNode()); ) {
    for (const word of text.data.matchAll(/(?<!\\S)[A-Za-z]{2,20}(?!\\S)/g)) {
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) broken.push(word[0]);
    }
  }
  const cut = [...main.querySelectorAll(".card")].filter((c) => c.scrollWidth > c.clientWidth);
  return [...broken, ...cut.map((card) => card.innerText)];
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def store():
    return load_settings().open_store()


@pytest.fixture
def serve(spawn, monkeypatch):
    monkeypatch.setenv("REPAIR_BOT_DASHBOARD_PASSWORD", "a long password")

    def start(port=0):
        server = spawn("bot", "serve", "--port", port)
        server.url = wait_for(lambda: re.search(r"http://[\d.:]+", server.log.read_text()))[0]
        return server

    return start


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def page(browser, server):
    """Signed in. Any request to another host, or error in the console, fails the test."""
    url = server.url
    page, faults = browser.new_page(base_url=url), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    page.goto("/")
    expect(page.get_by_label("Dashboard password")).to_be_focused()
    page.keyboard.type("a long password\n")
    page.wait_for_url("/")
    yield page
    page.close()
    assert [fault for fault in faults if "net::ERR_CONNECTION" not in fault] == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            expect(target).to_have_css("outline-style", "solid")
            return
    pytest.fail(f"Tab does not reach {target}")


@pytest.mark.full
def test_a_job_is_found_cancelled_retried_and_watched_to_its_end(page, store):
    job = store.submit(NewJob(kind="repair", title="Carts reject euros", asked=True))
    store.submit(NewJob(kind="repair", title="Another", asked=True, queue="cpu", delay=600))
    expect(page.get_by_role("link", name="Another")).to_be_visible()

    with page.expect_navigation():
        page.keyboard.type("/euros\n")
    expect(page.get_by_role("link", name="Another")).to_have_count(0)
    for role, name in [("link", "Carts reject euros"), ("button", "Cancel"), ("button", "Retry")]:
        tab_to(page, page.get_by_role(role, name=name))
        with page.expect_navigation():
            page.keyboard.press("Enter")

    tab_to(page, page.get_by_role("button", name="Cancel"))
    job = take(store)
    with store.transaction() as tx:
        tx.note(job.id, "search", "Trying a first patch")
    expect(page.locator("#timeline")).to_contain_text("Trying a first patch")
    expect(page.locator("h1")).to_contain_text("Running")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()

    report = reports.report()
    with store.transaction() as tx:
        leases.finish(tx, job, report_done(report, report.model_dump(mode="json")))
    expect(page.locator(".diff .added")).to_contain_text('("usd", "eur")')
    tab_to(page, page.locator("summary", has_text="Cured"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="patched").first).to_be_visible()

    with store.transaction() as tx:
        tx.retry(job.id, "Retried elsewhere.")
    expect(page.locator("#timeline")).to_contain_text("Retried elsewhere.")
    expect(page.get_by_role("cell", name="patched").first).to_be_visible()


@pytest.mark.full
def test_a_page_says_when_the_server_is_gone_and_works_when_it_is_back(page, store, server, serve):
    repaired(store, reports.report())
    page.goto("/jobs/1")
    server.kill()
    expect(page.get_by_role("alert")).to_contain_text("The server is not answering")
    serve(server.url.rpartition(":")[2])
    expect(page.locator("#connection")).to_be_empty()

    page.get_by_role("button", name="Retry").dblclick()
    expect(page.locator("h1")).to_contain_text("No worker")
    # A slow second click lands on the next page.
    page.get_by_role("button", name="Cancel").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    assert (store.job(1).state, store.job(1).attempt) == ("queued", 2)


@pytest.mark.full
def test_every_page_has_both_themes_and_fits_a_phone(page, store):
    repaired(store, reports.report(), title="tests/" + "very_long_name" * 20)
    with store.transaction() as tx:
        add_group(tx, state="open", title="Subclasses supply nothing", pull=1, fixers="small-bug")
        leases.check_in(tx, Worker(name="runner", queues={"cpu": 0, "H100": 8}, slots=8))
        tx.submit(NewJob(kind="a", title="Reproducing the failure", queue="H100", gpus=1))
    take(store, {"H100": 8})
    page.set_viewport_size({"width": 390, "height": 800})
    menu = page.locator("nav[aria-label=Main] a").evaluate_all("all => all.map(a => a.href)")
    for path in [*menu, "/new", "/jobs/1"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
        assert page.evaluate(BROKEN_WORDS) == [], path
        for scheme, colour in [("light", "rgb(247, 247, 249)"), ("dark", "rgb(13, 14, 18)")]:
            page.emulate_media(color_scheme=scheme)
            expect(page.locator("body")).to_have_css("background-color", colour)


def test_the_error_by_layer_is_plotted(page, store):
    errors = {"embed": 0, "<b>attention": 1e-4, "layers.3.norm: pow": None, "head": 1}
    layers = [{"name": n, "error": e, "is_first": e is None} for n, e in errors.items()]
    texts = dict.fromkeys(("summary", "reference", "path", "code", "operation", "function"), "x")
    got = {"dtype": "float16", "shape": (1,), "low": 0, "high": 0}
    wrong = Divergence(**texts, module="", line=1, got=got, layers=layers)
    repaired(store, reports.report(divergence=wrong))
    page.goto("/jobs/1")

    expect(page.locator(".errors li")).to_have_text(list(errors))
    expect(page.locator(".errors g[data-first]")).to_have_text("not finite")
    widths = page.locator(".errors rect").evaluate_all("all => all.map(bar => bar.getBBox().width)")
    assert [round(width / widths[-1], 2) for width in widths] == [0, 0.2, 1, 1]
