import pytest

from bot.forge.events import ForgeEvent
from bot.service import inbox
from bot.trackers.client import Tracker
from bot.waivers.service import sweeping
from bot.waivers.service.feature import TICK
from bot.waivers.service.orders import SWEEP, sweep_job
from bot.waivers.service.records import branches_with_waivers
from tests.bot.waivers.example import WAIVES, files
from tests.repos import git
from workers.queue.handler import Done
from workers.queue.job import FORGE_QUEUE, Priority
from workers.retest.request import Retests, Tally

TESTS = "def test_a(): pass\ndef test_b(): pass\ndef test_c(): pass\ndef test_bad(): assert 0\n"


def lines(**bugs):
    return "".join(f"test_a.py::test_{name} SKIP (#{bug})\n" for name, bug in bugs.items())


@pytest.fixture
def serve(on_github, in_process):
    def start(waives, settings=""):
        toml = {".repair-bot.toml": f"[sweep]\npasses = 1\n{settings}"}
        repo = on_github(files(TESTS, waives, **toml))
        return repo, in_process(repo)

    return start


def sweep(repo, service, **how):
    job = service.store.submit(sweep_job(repo.name.lower()))
    service.work(**how)
    return service.store.job(job.id)


def left_by(repo, pull):
    return git(repo.bare, "show", f"{pull['head']['sha']}:{WAIVES}") + "\n"


def happen(repo, service, kind, **fields):
    with service.store.transaction() as tx:
        inbox.record(
            tx, {str(tx.now): ForgeEvent(kind=kind, repository=repo.name.lower(), **fields)}
        )
    return service.work()


def test_a_sweep_takes_closed_bugs_first_and_the_next_goes_on_from_there(serve, monkeypatch):
    monkeypatch.setattr(sweeping, "ROUND", 1)
    real = sweeping._answer

    def costly(child):
        request, answer = real(child)
        return request, answer.model_copy(update={"seconds": request.budget})

    monkeypatch.setattr(sweeping, "_answer", costly)
    repo, service = serve(lines(a=1, b=2, c=99))
    repo.open_issue("Open", "", labelled=False)
    repo.close(repo.open_issue("Closed", "", labelled=False))

    job = sweep(repo, service)
    assert "The budget leaves 2 to the next sweep." in job.result["summary"]
    (pull,) = repo.pulls()
    assert (job.result["pull_request"], left_by(repo, pull)) == (pull["html_url"], lines(a=1, c=99))
    assert [retest.priority for retest in service.jobs("retest")] == [Priority.SWEEP]

    sweep(repo, service)
    (pull,) = repo.pulls()
    assert (pull["title"], left_by(repo, pull)) == ("[test] Remove 2 waivers", lines(c=99))


def test_the_removal_is_redone_whenever_the_file_changes(serve):
    repo, service = serve(lines(a=1, bad=2))
    sweep(repo, service, queues=[FORGE_QUEUE])
    repo.push({WAIVES: lines(c=3, a=1, bad=2)})
    service.work()
    assert left_by(repo, repo.pulls()[0]) == lines(c=3, bad=2)

    head = repo.push({WAIVES: lines(b=4, a=1)})
    happen(repo, service, "push", branch="main", commit=head)
    assert left_by(repo, repo.pulls()[0]) == lines(b=4)

    # The line goes and comes back: its earlier passes say nothing about it.
    repo.push({WAIVES: lines(b=4)})
    head = repo.push({WAIVES: lines(b=4, a=1)})
    happen(repo, service, "push", branch="main", commit=head)
    assert [pull["state"] for pull in repo.pulls()] == ["closed"]


def test_the_schedule_sweeps_once_a_period_with_a_pull_request_for_each_bug(serve):
    other = "full:B200/test_a.py::test_a SKIP (#3)\n"
    repo, service = serve(lines(a=1, b=2) + other, 'pull_requests = "per-bug"\nevery_hours = 1e5')
    service.poll(TICK)
    service.poll(TICK)
    assert len(service.jobs(SWEEP)) == 1
    assert {pull["head"]["ref"]: left_by(repo, pull) for pull in repo.pulls()} == {
        "repair-bot-unwaive-bug1": lines(b=2) + other,
        "repair-bot-unwaive-bug2": lines(a=1) + other,
    }
    assert "no runner of that platform" in service.jobs(SWEEP)[0].result["details"]


@pytest.mark.full
def test_each_branch_has_its_own_retests_and_pull_request(serve):
    repo, service = serve(lines(a=1, b=2), 'branches = ["release/1"]\nevery_hours = 1e5')
    broken = TESTS.replace("test_b(): pass", "test_b(): assert 0")
    repo.push({"qa/e2e/test_a.py": broken}, branch="release/1")

    def offered():
        pulls = (pull for pull in repo.pulls() if pull["state"] == "open")
        return {pull["base"]["ref"]: left_by(repo, pull).strip() for pull in pulls}

    service.poll(TICK)
    assert offered() == {"main": "", "release/1": lines(b=2).strip()}

    head = repo.push({WAIVES: lines(c=3, a=1, b=2)}, branch="release/1")
    happen(repo, service, "push", branch="release/1", commit=head)
    assert offered() == {"main": "", "release/1": lines(c=3, b=2).strip()}
    happen(repo, service, "issue_closed", number=3)
    assert offered() == {"main": "", "release/1": lines(b=2).strip()}

    head = repo.push({WAIVES: lines(c=4)}, branch="topic")
    happen(repo, service, "push", branch="topic", commit=head)
    git(repo.bare, "update-ref", "-d", "refs/heads/release/1")
    service.poll(TICK)
    with service.store.reading() as reader:
        assert branches_with_waivers(reader, repo.name.lower()) == {None}


def test_closing_a_bug_retests_its_waivers_alone(serve):
    repo, service = serve(lines(a=1, b=2))
    happen(repo, service, "issue_closed", number=7)
    assert service.jobs("retest") == []
    happen(repo, service, "issue_closed", number=2)
    assert left_by(repo, repo.pulls()[0]) == lines(a=1)


def test_a_test_that_still_fails_is_sent_to_repair_once(serve):
    repo, service = serve(lines(bad=5), "repair = true")
    service.handlers["ticket"] = lambda work: Done()
    service.handlers["ticket_news"] = service.handlers["ticket"]
    assert [sweep(repo, service).outcome for _ in range(2)] == ["kept", "kept"]
    (ticket,) = (job.request["ticket"] for job in service.jobs("ticket"))
    assert (ticket["id"], ticket["tests"]) == ("5", ["qa/e2e/test_a.py::test_bad"])
    assert repo.pulls() == []


def test_a_retest_that_breaks_down_keeps_its_waivers(serve):
    repo, service = serve(lines(a=1))
    job = sweep(repo, service, queues=[FORGE_QUEUE])
    with service.store.transaction() as tx:
        tx.cancel(service.jobs("retest")[0].id, "The runner was retired.")
    service.work()
    assert "The runner was retired." in service.store.job(job.id).result["details"]
    assert repo.pulls() == []


def test_a_bug_that_a_tracker_lists_as_closed_is_retested_once(on_github, in_process, monkeypatch):
    monkeypatch.setattr(Tracker, "records", lambda tracker: [{"id": tracker.options.url[-1]}])
    repo = on_github(files(TESTS, lines(a=1, b=2), **{".repair-bot.toml": "sweep.every_hours = 0"}))
    tracker = {"url": f"{repo.api_url}/1", "closed_url": f"{repo.api_url}/2"}
    service = in_process(repo, intake={"trackers": [tracker]})
    for _ in range(2):
        service.poll(TICK, queues=[FORGE_QUEUE])
    assert [job.request["choice"]["bugs"] for job in service.jobs(SWEEP)] == [["2"]]


def test_a_test_that_was_flaky_needs_more_passes_next_time(serve):
    repo, service = serve(lines(a=1))
    flaky = Retests(tallies=[Tally(finding="flaky", platform="CPU", runs=2, passed=1)], seconds=1)
    service.handlers["retest"] = lambda work: Done(flaky.model_dump(mode="json"))
    for _ in range(2):
        sweep(repo, service)
    assert [job.request["candidates"][0]["passes"] for job in service.jobs("retest")] == [1, 5]
