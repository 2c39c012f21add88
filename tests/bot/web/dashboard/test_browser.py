"""The dashboard in Chromium, served by `repair-bot serve` and driven by keyboard alone."""

import re

import pytest
from playwright.sync_api import expect, sync_playwright

from bot.settings.service import load_settings
from fixers.analysis.numbers.divergence import Divergence
from tests import reports
from tests.bot.web.dashboard.server import repaired
from tests.fixtures.store import take
from tests.tools import program
from tests.waiting import wait_for
from workers.queue import leases
from workers.queue.job import NewJob
from workers.queue.kinds import report_done

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "apt install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def store():
    return load_settings().open_store()


@pytest.fixture
def page(browser, spawn, monkeypatch):
    """Signed in. Any request to another host, or error in the console, fails the test."""
    monkeypatch.setenv("REPAIR_BOT_DASHBOARD_PASSWORD", "a long password")
    server = spawn("bot", "serve", "--port", "0")
    url = wait_for(lambda: re.search(r"http://[\d.:]+", server.log.read_text()))[0]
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
    assert faults == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("node => node === document.activeElement"):
            expect(target).to_have_css("outline-style", "solid")
            return
    pytest.fail(f"Tab does not reach {target}")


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
    expect(page.locator("[data-live]")).to_have_count(0)
    tab_to(page, page.locator("summary", has_text="Cured"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="patched").first).to_be_visible()


def test_every_page_has_both_themes_and_fits_a_phone(page, store):
    repaired(store, reports.report(), title="tests/" + "very_long_name" * 20)
    page.set_viewport_size({"width": 390, "height": 800})
    menu = page.locator("nav[aria-label=Main] a").evaluate_all("all => all.map(a => a.href)")
    for path in [*menu, "/jobs/1"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path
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
