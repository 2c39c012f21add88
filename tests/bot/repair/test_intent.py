"""The service asks whether a change was meant, and publishes the answer that a person gives."""

import pytest

from bot.publish.expectations import changes_expectation
from fixers.proposal import Kind
from tests import reports
from tests.bot import fees
from tests.bot.commands.talk import NO_RUNNER, Talk
from tests.bot.web.dashboard.server import visitor, words
from tests.forges.hosted import MAINTAINER
from tests.repos import git, make_repo
from workers.git import Repository, changes_of
from workers.snapshot import source_at


@pytest.fixture
def red(on_github, in_process):
    """`red(change, settings)`: people talk on a labelled issue about the test that it broke."""

    def start(change, settings=""):
        repo = on_github(fees.FILES | {".repair-bot.toml": fees.SETTINGS + settings})
        repo.push(change)
        talk = Talk(repo, in_process(repo), {"NOTES.md": ""})
        talk.number = repo.open_issue("Fees are off", f"FAILED {fees.TEST}")
        return talk

    return start


@pytest.mark.full
def test_a_ticket_gets_choices_and_the_answer_opens_a_draft_that_a_rebase_keeps(red):
    talk = red(fees.RAISED, '[commands]\nprefix = "/mend"\n')
    repo = talk.repo
    talk.service.poll()
    (asking,) = talk.replies()
    assert asking.startswith(f"## Was this change meant?\n\n@{MAINTAINER}, did you mean")
    assert "Anyone with write access can answer" in asking
    assert "+    assert fees.due(10) == 17" in asking and "+    return price + 5" in asking
    assert "`/mend fix --intended`" in asking and "`/mend fix --unintended`" in asking
    assert "If it was an accident (a stopgap)" in asking and len(repo.pulls()) == 1
    page = words(visitor(talk.service.store).get(f"/jobs/{talk.service.jobs()[0].id}"))
    assert "Stopgap" in page and "/mend fix --unintended" in page and "== 17" in page

    assert "give one of them" in talk.say("/mend fix --intended --unintended")[0]
    assert "**SUCCESS**" in talk.say("/mend fix --intended")[-1]
    talk.number = repo.pulls()[-1]["number"]
    repo.push({"other.txt": "The base moves on."})
    assert "proved again" in talk.say("/mend rebase")[-1]
    _, pull = repo.pulls()
    message = git(repo.bare, "log", "-1", "--format=%B", pull["head"]["ref"])
    assert pull["draft"] and "**An expectation changes.**" in pull["body"]
    for text in (pull["body"], message):
        assert "A person says that the change was meant." in text
        assert "`15` is expected, and the product now gives `17`" in text
    assert "-    assert fees.due(10) == 15\n+    assert fees.due(10) == 17" in pull["body"]


@pytest.mark.full
def test_without_the_setting_a_clear_update_is_only_a_choice(red):
    talk = red(fees.TESTED)
    talk.service.poll()
    (job,), (asking,) = talk.service.jobs(), talk.replies()
    assert (job.outcome, len(talk.repo.pulls())) == ("no_fix", 1)
    assert [choice["command"] for choice in job.result["choices"]] == ["/bot fix --intended"]
    assert "`update_expectations = true`" in asking and "test_new" in asking
    page = words(visitor(talk.service.store).get(f"/jobs/{job.id}"))
    assert "/bot fix --intended" in page and page.count("== 17") == 1


@pytest.mark.full
def test_the_other_answer_does_not_join_an_open_pull_request(red):
    talk = red(fees.RAISED)
    talk.say("/bot fix --intended")
    talk.say("/bot fix --unintended")
    _, update, undo = talk.repo.pulls()
    assert "+    assert fees.due(10) == 17" in talk.repo.diff(update["number"])
    assert "+    return price + 5" in talk.repo.diff(undo["number"])
    assert "[chore] Stopgap: " in undo["title"] and "**Fix:**" not in undo["body"]


@pytest.mark.full
def test_with_the_setting_a_clear_update_is_a_draft(red):
    talk = red(fees.TESTED, fees.ALLOWED)
    talk.service.poll()
    _, pull = talk.repo.pulls()
    assert pull["draft"] and "**Why this patch:** The commit" in pull["body"]


def test_the_answer_and_the_tests_reach_a_pull_requests_repair(on_github, in_process):
    repo = on_github(fees.FILES)
    talk = Talk(repo, in_process(repo), fees.RAISED)
    talk.say(f"/bot fix {fees.TEST} on H100 --unintended", queues=NO_RUNNER)
    (repair,), (ticket,) = talk.service.jobs("repair"), talk.service.jobs()
    assert (repair.request["intent"], repair.request["tests"]) == ("unintended", [fees.TEST])
    assert ticket.request["words"] == f"{fees.TEST} on H100"


@pytest.mark.parametrize(("new", "is_changed"), [("== 17", True), ("== 15  # A note.", False)])
def test_a_runner_cannot_hide_that_an_expectation_changes(tmp_path, new, is_changed):
    repository = Repository(make_repo(tmp_path, fees.FILES))
    source = source_at(repository, base := repository.resolve("HEAD"))
    file = source["test_fees.py"]
    edits = tuple(file.edits_to(file.text.replace("== 15", new)))
    step = reports.proposal(edits=edits, kind=Kind.PATTERN)
    changes = changes_of(source.patched(edits))
    patch = reports.patch(step, base=base, edits=edits, changes=changes, test_files=())
    report = reports.report(patch=patch, tests=(fees.TEST,))
    assert changes_expectation(repository, report) == is_changed
