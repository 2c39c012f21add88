import re

import pytest
from sqlalchemy import insert

from bot.forge.events import ForgeEvent
from bot.repair.service.groups import create, release_group
from bot.service import inbox
from bot.service.orders import TicketOrder, ticket_job
from bot.service.tables import tickets
from bot.tickets.ticket import Ticket
from bot.web.dashboard.diff import diff_files
from fixers.lab import Result
from tests import reports
from tests.bot.web.dashboard.server import add_group, listed, repaired, visitor, words
from tests.fixtures.store import drain, take
from workers.queue import leases
from workers.queue.handler import Done
from workers.queue.job import NewJob, Worker
from workers.repair.report import Outcome, Rejection
from workers.runner.trial import Environment, Run, Runs
from workers.verify.evidence import Check, Evidence, Example, Finding


def test_filters(each_store):
    repaired(each_store, reports.report(), title="Carts reject 100% of euros")
    repaired(each_store, reports.report(outcome=Outcome.FLAKY, patch=None), title="1000 seeds")
    each_store.submit(NewJob(kind="a", asked=True, queue="H100", title="Waiting"))
    each_store.submit(NewJob(kind="poll"))
    client = visitor(each_store)
    expected = {
        "": [3, 2, 1],
        "q=&state=&outcome=": [3, 2, 1],
        "internal=on": [4, 3, 2, 1],
        "state=done": [2, 1],
        "state=done&outcome=flaky": [2],
        "queue=H100": [3],
        "q=CARTS": [1],
        "q=100%25": [1],
        "q=assertion": [1],
        "q=%233": [3],
        "q=' OR 1=1 --%00": [],
        f"q={'9' * 30}": [],
    }
    assert {query: listed(client.get(f"/?{query}")) for query in expected} == expected


def test_pages_follow_each_other_and_keep_the_filter(store):
    with store.transaction() as tx:
        for _ in range(51):
            tx.submit(NewJob(kind="a"))
    client = visitor(store)
    first = client.get("/?internal=on")
    second = client.get(re.search(r'rel="next" href="(.*?)"', first.text)[1].replace("&amp;", "&"))
    assert listed(first) + listed(second) == list(range(51, 0, -1))
    assert "Older" not in second.text


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/jobs/9", 404, "There is no job 9"),
        (f"/jobs/{10**30}", 404, "There is no job"),
        ("/jobs/x", 400, "job_id"),
        ("/?state=odd", 400, "<code>state</code>: pick one from the menu (Queued, Running,"),
        ("/?outcome=a.b", 400, "pick one from the menu (Fixed, Draft, No fix,"),
        ("/jobs/9/patch", 404, "There is no job 9"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_wrong_address_gets_a_page_that_says_why(store, path, status, said):
    page = visitor(store).get(path)
    assert page.status_code == status
    assert said in page.text


def test_a_tickets_page_shows_the_evidence_and_timeline_of_its_repair(store):
    wider = Rejection(fixer="revert", why="It breaks `test_rates`.", diff=reports.DIFF)
    failure = reports.failure().model_copy(update={"output": "captured words"})
    report = reports.report(rejected=(wider,), culprit=reports.culprit(), failure=failure)
    store.submit(NewJob(kind="ticket", children=(NewJob(kind="repair"),)))

    def repair(work):
        work.note("search", "Trying a patch")
        return Done(report.model_dump(mode="json"))

    pull = "https://forge.example/o/r/pull/5"
    drain(store, {"repair": repair, "ticket": lambda work: Done({"pull_request": pull}, "fixed")})
    page = visitor(store).get("/jobs/1")

    assert f'href="{pull}"' in page.text
    for shown in (
        "shop/cart.py +1 \u22121",
        "Cured Passed 5 of 5.",
        "revert It breaks test_rates",
        "Price carts in euros",
        "shop/cart.py:4 in total",
        "captured words",
        "Search #2 Trying a patch",
    ):
        assert shown in words(page)


def test_a_test_runs_page_shows_its_failures_and_output(store):
    result = Result(test=reports.TEST, status="failed", failure=reports.failure())
    run = Run(seed=3, cold=True, seconds=1, results=(result,), output="pytest said this")
    runs = Runs(runs=(run,), environment=Environment(sandbox="none", device="CPU"))
    store.submit(NewJob(kind="run_tests"))
    drain(store, {"run_tests": lambda work: Done(runs.model_dump(mode="json"))})
    shown = words(visitor(store).get("/jobs/1"))
    assert "Seed 3 1 failed" in shown
    assert "unknown currency" in shown and "pytest said this" in shown


def test_outside_text_stays_text_and_secrets_are_hidden(store):
    text = '"><img src=x>`<img src=y>` our-own-secret'
    report = reports.report(
        patch=reports.patch(reports.proposal(root_cause=text), diff=f"{reports.DIFF}+{text}\n"),
        failure=reports.failure(text),
        rejected=(Rejection(fixer="model", why=text, title=text),),
        doubts=(text,),
        command=text,
    )
    repaired(store, report, title=text, subject=text, link="javascript:alert(1)")
    with store.transaction() as tx:
        tx.note(1, "run", text)
        add_group(tx, state="open", title=text, base=text, pull=1, pull_url="javascript:alert(1)")
    client = visitor(store, webhook_secret="our-own-secret")
    for path in ("/", "/jobs/1", "/groups"):
        page = client.get(path)
        assert "&lt;img src=x&gt;" in page.text
        assert not re.search("<img src=[xy]|javascript:|our-own-secret", page.text)
        assert "default-src 'self'" in page.headers["content-security-policy"]


def test_runners_show_their_jobs_and_a_queue_that_nobody_serves(each_store):
    each_store.submit(NewJob(kind="a", title="On the card", queue="H100", gpus=1))
    each_store.submit(NewJob(kind="a", queue="B200", gpus=1))
    with each_store.transaction() as tx:
        leases.check_in(tx, Worker(name="test", queues={"H100": 8}, slots=8))
    take(each_store, {"H100": 8})
    shown = words(visitor(each_store).get("/runners"))
    assert "B200 None alive 0 1" in shown
    assert "test 8 \u00d7 H100 1 of 8 #1 On the card" in shown


def test_a_group_lists_its_tickets_and_pull_request(each_store):
    with each_store.transaction() as tx:
        add_group(tx, state="open", pull=7, pull_url="https://forge.example/7", fixers="revert")
        tx.db.execute(insert(tickets), [{"job_id": n, "group_id": 1} for n in (1, 4)])
    assert "#1 #4 Open #7 2 revert" in words(visitor(each_store).get("/groups"))


def test_results_give_each_fixers_merge_rate_and_gpu_minutes(each_store):
    with each_store.transaction() as tx:
        for state in ("merged", "merged", "merged", "closed", "open", "withdrawn"):
            add_group(tx, state=state, fixers="revert")
        tx.submit(NewJob(kind="ticket", asked=True, children=(NewJob(kind="repair"),)))
        tx.end(2, "done", None, gpu_seconds=600)
        tx.end(1, "done", None, outcome="fixed", fixer="revert, model")
        tx.end(tx.submit(NewJob(kind="repair")).id, "done", None, gpu_seconds=90)
    shown = words(visitor(each_store).get("/results"))
    assert "revert 1 1 3 1 75% 5.0" in shown
    assert "model 1 0 0 0 \u2013 5.0" in shown
    assert "no patch 0 0 0 0 \u2013 1.5" in shown
    assert "GPU minutes 11.5" in shown


def test_diff_lines_that_look_like_headers_keep_their_place():
    diff = (
        "diff --git a/a b b/a b\n--- a/a b\t\n+++ b/a b\t\n@@ -7,2 +7,2 @@\n x\n--- a/c\n+++ b/c\n"
    )
    [file] = diff_files(diff + "\\ No newline at end of file\n")
    assert file.path == "a b"
    assert [line[:3] for line in file.lines[1:]] == [
        ("kept", 7, 7),
        ("removed", 8, None),
        ("added", None, 8),
    ]


def test_a_verify_job_shows_its_findings_as_text(store):
    example = Example(call="claim(3, '<i>')", before="raised ValueError", after="returns 3")
    finding = Finding(check="a", level="blocks", path="a.py", line=3, text="<u>", example=example)
    checks = (Check(name="unbroken", summary="All 4 still pass."),)
    evidence = Evidence(
        verdict="insufficient", base="b" * 40, tree="t", checks=checks, findings=(finding,)
    )
    job = store.submit(NewJob(kind="verify", asked=True))
    drain(store, {"verify": lambda _: Done(evidence.model_dump(mode="json"), "insufficient")})
    page = visitor(store).get(f"/jobs/{job.id}")
    for fact in ("Verdict Insufficient", "Blocks. a.py:3", "now returns 3", "All 4 still pass."):
        assert fact in words(page)
    assert "<u>" not in page.text
    assert "<i>" not in page.text


def test_a_repair_shows_its_support_and_the_changed_results(store):
    example = Example(call="claim(3, 3)", before="raised ValueError", after="returns 3")
    repaired(store, reports.report(support="It follows a rename.", examples=(example,)))
    said = words(visitor(store).get("/jobs/1"))
    assert (
        "Support It follows a rename. Changes claim(3, 3) raised ValueError, now returns 3" in said
    )


def test_a_repairs_findings_come_with_their_examples_and_make_it_a_draft(each_store):
    example = Example(call="claim(3, 3)", before="raised ValueError", after="returns 3")
    finding = Finding(check="a", level="doubt", path="a.py", text="It differs.", example=example)
    doubts = (finding.sentence, "It ran on no GPU.")
    repaired(each_store, reports.report(findings=(finding,), doubts=doubts, examples=(example,)))
    repaired(each_store, reports.report())
    client = visitor(each_store)
    draft, proved = (words(client.get(f"/jobs/{n}")) for n in (1, 2))
    assert "It differs. Example: claim(3, 3) raised ValueError, now returns 3" in draft
    assert [draft.count(text) for text in ("It differs", "claim(3, 3)", "no GPU")] == [1, 1, 1]
    assert "Draft patch" in draft and "Proved patch" in proved and "Draft" not in proved
    assert re.findall(r'badge" data-is="(\w+)', client.get("/").text) == ["fixed", "draft"]
    assert listed(client.get("/?outcome=draft")) == [1]


def test_a_pull_request_shows_what_became_of_it(store):
    states = ("open", "closed", "merged", "withdrawn", None)
    with store.transaction() as tx:
        for number, state in enumerate(states, 1):
            url = f"https://forge.example/O/r/pull/{number}"
            job = tx.submit(NewJob(kind="ticket", asked=True))
            tx.end(job.id, "done", None, outcome="fixed", product=url)
            if state:
                add_group(tx, state=state, pull=number, pull_url=url, is_draft=True)
        inbox.record(tx, {"key": ForgeEvent(kind="pull_closed", repository="o/r", number=5)})
    client = visitor(store)
    for number, word in enumerate(("Open", "Closed", "Merged", "Withdrawn", "No longer open"), 1):
        for path in ("/", f"/jobs/{number}"):
            assert f"Pull request #{number} {word}" in words(client.get(path))
    assert "Draft #1" in words(client.get("/groups"))


def test_the_stores_own_words_are_put_plainly_and_every_outcome_is_in_the_menu(store):
    outcomes = ("no_fix", "not_reproduced", "removed", "not_waived", "needs follow-up")
    with store.transaction() as tx:
        for outcome in outcomes:
            job = tx.submit(NewJob(kind="ticket_news", asked=True))
            create(tx, job.id, "o/r", "main", None, "A cause")
            tx.end(job.id, "done", None, outcome=outcome)
            release_group(tx, job.id)
    client = visitor(store)
    for path in ("/", "/jobs/1", "/jobs/2", "/groups"):
        assert "_" not in words(client.get(path))
    causes = words(client.get("/groups"))
    assert "No fix" in causes and "Failed" not in causes
    for number, outcome in enumerate(outcomes, 1):
        page = client.get("/", params={"outcome": outcome})
        assert listed(page) == [number]
        assert f'value="{outcome}"' in client.get("/").text


def test_search_finds_every_name_of_a_job_in_any_order_and_case(each_store):
    ticket = Ticket(id="CORE-772", title="Überlauf in the Straße", tests=("t/test_a.py::test_b",))
    each_store.submit(ticket_job(TicketOrder(repository="o/r", ticket=ticket)))
    local = NewJob(kind="a", asked=True, queue="cpu", context={"ticket": {"branch": "rel/1.2"}})
    each_store.submit(local.model_copy(update={"title": "Καλημέρα testXb 溢出错误"}))
    drain(each_store, {"a": lambda _: Done({"branch": "repair-bot-bug9"})}, {"cpu": 0})
    with each_store.transaction() as tx:
        tx.retry(2, "Again.")
    expected = {
        **dict.fromkeys(("core-772", "772", "test_b", "test_a.py::test_b", "O/R"), (1,)),
        **dict.fromkeys(("überlauf", "U\u0308BERLAUF", "STRASSE", "straße  überlauf"), (1,)),
        **dict.fromkeys(("rel/1.2", "repair-bot-bug9", "ΚΑΛΗΜΈΡΑ", "错误", "#2"), (2,)),
        **dict.fromkeys(("überlauf bug9", "%", "\\"), ()),
    }
    client = visitor(each_store)
    assert {q: tuple(listed(client.get("/", params={"q": q}))) for q in expected} == expected


def test_a_job_says_which_worker_it_lacks(each_store):
    each_store.submit(NewJob(kind="a", asked=True, children=(NewJob(kind="b", queue="cpu"),)))
    each_store.submit(NewJob(kind="a", asked=True, delay=600))
    each_store.submit(NewJob(kind="a", asked=True, queue="H100", gpus=2))
    client = visitor(each_store)
    for job, advice in [
        (1, "No runner is alive: start one with repair-bot worker"),
        (3, "start one with repair-bot worker --forge"),
        (4, "No runner with 2 x H100 is alive: start repair-bot worker on a machine"),
    ]:
        assert advice in words(client.get(f"/jobs/{job}")) and advice in words(client.get("/"))

    take(each_store, {"cpu": 0})
    assert "alive" not in words(client.get("/jobs/1"))
    with each_store.transaction() as tx:
        tx.change(2, lease_until=tx.now - 1)
    assert "Its worker test stopped answering. No runner is alive" in words(client.get("/jobs/1"))
    assert "Running 0" in words(client.get("/"))
    with each_store.transaction() as tx:
        leases.check_in(tx, Worker(name="new", queues={"cpu": 0}, slots=1))
        tx.enqueue(tx.job(2), "Handed back.")
    assert "Waiting for a free worker." in words(client.get("/jobs/1"))


def test_steps_that_say_the_same_are_shown_once(each_store):
    patch = reports.patch(reports.proposal(), reports.proposal())
    repaired(each_store, reports.report(patch=patch))
    assert visitor(each_store).get("/jobs/1").text.count("<dt>Root cause</dt>") == 1
