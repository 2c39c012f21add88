"""Jobs are started with the form, and choices picked with their buttons."""

import html
import re
import shlex
import sys

import pytest

from bot.local.checkout import Checkout
from bot.repair.local.job import FIX, checkout_job, handle_fix
from bot.settings.service import ServiceSettings
from tests import reports
from tests.bot import fees
from tests.bot.web.dashboard.server import form_on, listed, token_on, visitor, words
from tests.fixtures.store import drain
from tests.forges import bugs
from tests.repos import commit, git, make_repo
from workers.queue.kinds import report_done
from workers.repair.report import CauseReport, Choice, Outcome
from workers.verify.evidence import VerifyRequest

DIFF = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+a = 1\n"
LOG = f"FAILED {fees.TEST} - assert 17 == 15\n"
JUNIT = b"""<testsuite><testcase classname="test_library" name="test_arithmetic">
<failure message="assert 2 == 3"/></testcase></testsuite>"""
SERVED = {"repositories": ("Acme/Shop",)}


def send(client, what, button="Repair", file=None, **fields):
    form = form_on(client.get(f"/new?what={what}"), button)
    files = {"file": ("its.file", file)} if file is not None else None
    return client.post(form["url"], data=form["data"] | fields, files=files)


def fetch_command(page):
    return shlex.split(html.unescape(re.search(r">git (fetch .*?)<", page.text)[1]))


@pytest.fixture
def repo(store, tmp_path):
    """A checkout that `submit` has been run in."""
    repo = make_repo(tmp_path / "my fees", fees.FILES | {"lib/a.py": ""})
    commit(repo, fees.RAISED)
    checkout = Checkout.open(repo, sys.executable, pythonpath=[".", "lib"])
    store.submit(checkout_job(ServiceSettings(), checkout.ticket([fees.TEST], None), checkout))
    return repo


def test_with_no_repository_the_page_says_how_to_get_one(store):
    assert "repair-bot submit" in words(visitor(store).get("/new"))


def test_a_known_checkout_takes_a_test_a_log_or_a_patch_at_its_newest_commit(store, repo):
    head, client = commit(repo, {"later.txt": ""}), visitor(store)
    place = {"repository": "my fees", "python": "/bin/sh"}
    send(client, "test", tests=f"{fees.TEST}\r\n\r\n", **place)
    send(client, "log", file=(LOG + "noise\n" * 20_000).encode("utf-16"), **place)
    send(client, "patch", "Verify", text=DIFF.replace("\n", "\r\n"), tests=fees.TEST, **place)

    made = [store.job(number) for number in (2, 3, 4)]
    assert [job.kind for job in made] == ["fix", "fix", "verify"]
    for request in (job.request for job in made):
        project = request["project"]
        assert (request["commit"], request["tests"]) == (head, [fees.TEST])
        assert (project["repo"], project["python"]) == (str(repo), sys.executable)
        assert project["options"]["pythonpath"] == [".", "lib"]
    assert VerifyRequest(**made[2].request).changes[0].content == b"a = 1\n"


def test_a_served_repository_takes_them_too_and_a_form_sent_twice_is_one_job(store):
    client, place = visitor(store, forge=SERVED), {"repository": "acme/shop", "branch": "v1"}
    form = form_on(client.get("/new"), "Repair")
    form["data"] |= {"tests": fees.TEST, "gpu": "H100", **place}
    assert [client.post(**form).url.path for _ in range(2)] == ["/jobs/1"] * 2
    send(client, "log", text=LOG, **place)
    send(client, "log", file=JUNIT, **place)
    send(client, "patch", "Verify", file=DIFF.encode(), **place)

    made = [store.job(number) for number in (1, 2, 3, 4)]
    assert [job.kind for job in made] == ["ticket", "ticket", "triage", "verify_posted"]
    assert made[0].request["ticket"].items() >= {"branch": "v1", "gpu": "H100"}.items()
    assert listed(client.get("/?q=v1")) == [4, 3, 2, 1]


def test_what_cannot_be_used_is_said_beside_what_was_typed(store, repo):
    client = visitor(store)
    for what, fields, said in [
        ("test", {"repository": str(repo)}, "knows no repository"),
        ("test", {"repository": "../my fees"}, "knows no repository"),
        ("test", {"tests": " "}, "Name a failing test"),
        ("test", {"tests": "-p evil"}, "is not a test"),
        ("test", {"tests": "../other/test_a.py::test_b"}, "outside the repository"),
        ("test", {"branch": "gone"}, "has no commit"),
        ("test", {"gpu": "a;b"}, "should be a GPU type"),
        ("log", {}, "Paste the log"),
        ("log", {"text": "All is well."}, "names no failing test"),
        ("log", {"text": LOG, "file": b"a"}, "not both"),
        ("patch", {"file": b""}, "is empty"),
        ("patch", {"text": "<no diff>"}, "&lt;no diff&gt;</textarea>"),
        ("patch", {"text": DIFF, "base": "main"}, "should be the full id of a commit"),
    ]:
        given = {"repository": "my fees", "tests": fees.TEST} | fields
        page = send(client, what, "Verify" if what == "patch" else "Repair", **given)
        assert (page.status_code, said in page.text) == (400, True), fields
    forged = send(client, "test", repository="my fees", tests=fees.TEST, csrf="another")
    assert forged.status_code == 403
    assert listed(client.get("/")) == [1]


@pytest.mark.full
def test_a_checkouts_choice_is_picked_and_its_branch_fetched(store, repo, tmp_path):
    client = visitor(store)
    git(tmp_path, "clone", str(repo), "clone")
    drain(store, {FIX: handle_fix})
    pick = form_on(client.get("/jobs/1"), "Pick: if it was an accident")
    assert b"+    return price + 5" in client.get("/jobs/1/patch?choice=1").content
    assert [client.post(**pick).url.path for _ in range(2)] == ["/jobs/2"] * 2

    [job] = drain(store, {FIX: handle_fix})
    git(tmp_path / "clone", *fetch_command(client.get("/jobs/2")))
    assert "price + 5" in git(tmp_path / "clone", "show", f"{job.product}:fees.py")


@pytest.mark.full
def test_a_served_choice_opens_a_draft_that_can_be_fetched_and_found(on_gitea, in_process):
    repo = on_gitea(fees.FILES)
    repo.push(fees.RAISED)
    service = in_process(repo)
    client = visitor(service.store, forge=service.settings.forge)
    asked = send(client, "test", repository=repo.name.lower(), tests=fees.TEST).url
    service.work()
    assert "No fix" in words(client.get("/groups"))
    picked = client.post(**form_on(client.get(asked), "Pick: if it was meant")).url
    service.work()

    [pull], job = repo.pulls(), service.jobs()[-1]
    assert job.is_draft and "Draft #1" in words(client.get("/groups"))
    git(repo.path, *fetch_command(client.get(picked)))
    assert "== 17" in git(repo.path, "show", f"{pull['head']['ref']}:test_fees.py")
    assert listed(client.get("/", params={"q": pull["head"]["ref"]})) == [job.id]
    repo.close(pull["number"])
    service.poll()
    assert "Pull request #1 Closed" in words(client.get(picked))


@pytest.mark.full
def test_several_causes_are_listed_with_the_patch_for_those_that_were_repaired(store, tmp_path):
    latin = b"# coding: latin-1\r\n" + bugs.FILES["maps.py"].encode().replace(b"\n", b" # \xdc\r\n")
    repo = make_repo(tmp_path / "library", bugs.FILES | {"maps.py": latin})
    checkout = Checkout.open(repo, sys.executable)
    ticket = checkout.ticket(["test_maps", "test_arithmetic"], None)
    store.submit(checkout_job(ServiceSettings(), ticket, checkout))
    [job] = drain(store, {FIX: handle_fix})

    client = visitor(store)
    shown = words(client.get("/jobs/1"))
    assert "Causes 2" in shown and "10 Fixed" in shown and "1 No fix" in shown
    (tmp_path / "job-1.patch").write_bytes(client.get("/jobs/1/patch").content)
    git(repo, "apply", "../job-1.patch")
    assert git(repo, "diff", job.product) == ""


def test_the_answer_to_one_of_several_causes_is_asked_for_its_tests_alone(store, repo):
    def cause(test):
        patch = reports.patch(diff=f"{reports.DIFF}+{test}\n")
        choice = Choice(intent="intended", title="Follow it", summary="", patch=patch)
        own = reports.report(outcome=Outcome.NO_FIX, patch=None, choices=(choice,), tests=(test,))
        why = {"outcome": own.outcome, "summary": "", "failure": own.failure}
        return CauseReport(tests=own.tests, report=own, **why)

    causes = (cause("test_a"), cause("test_b"))
    report = reports.report(outcome=Outcome.NO_FIX, patch=None, causes=causes)
    drain(store, {FIX: lambda _: report_done(report, {"report": report.model_dump(mode="json")})})
    client = visitor(store)
    page = client.get("/jobs/1")
    assert page.text.count(">Pick: if it was meant<") == 2
    assert client.get("/jobs/1/patch?choice=1").text.endswith("+test_b\n")
    form = {"csrf": token_on(page)}
    assert client.post("/jobs/1/pick", data=form | {"choice": 2}).status_code == 404
    client.post("/jobs/1/pick", data=form | {"choice": 1})
    assert store.job(2).request.items() >= {"tests": ["test_b"], "intent": "intended"}.items()
