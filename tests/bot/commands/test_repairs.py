"""`fix`, `rebase`, `waive` and `unwaive` reach the rest of the service, and are answered."""

import pytest

from tests.bot.commands.talk import NO_RUNNER, Talk
from tests.bot.waivers.example import files as waived_files
from tests.forges import bugs
from tests.forges.hosted import MAINTAINER
from tests.repos import git


@pytest.mark.full
def test_fix_on_an_issue_and_a_rebase_that_leaves_a_persons_commit(on_github, in_process):
    settings = bugs.QUICK + '[commands]\nprefix = "/mend"\n'
    repo = on_github(bugs.FILES | {".repair-bot.toml": settings})
    talk = Talk(repo, in_process(repo), {"NOTES.md": ""})
    assert "not one of the bot's repairs" in talk.say("/mend rebase")[1]

    talk.number = repo.open_issue(*bugs.report_of("test_maps[1]"), labelled=False)
    assert "is at work" in talk.say("/mend fix", queues=NO_RUNNER)[0]
    assert "is already repairing this" in talk.say("/mend fix", queues=NO_RUNNER)[0]
    talk.service.work()
    _, pull = repo.pulls()
    assert "`fix` ended with **SUCCESS**" in talk.replies()[-1]
    assert pull["html_url"] in talk.replies()[-1]
    assert "`/mend run --only-qa-verify test test_library.py::test_maps[1]`" in pull["body"]

    branch, talk.number = pull["head"]["ref"], pull["number"]
    theirs = repo.push({"maps.txt": "A person's note."}, branch=branch)
    repo.push({"other.txt": "The base moves on."})
    assert "**FAILURE**. A person has committed to this branch" in talk.say("/mend rebase")[1]
    assert repo.head(branch) == theirs


def test_fix_on_a_pull_request_takes_the_tests_that_its_run_failed(talk_on):
    talk = talk_on(change={"shop.py": "from collections import Mapping\nprice = (3).__mul__\n"})
    assert "nothing to repair yet" in talk.say("/bot fix")[0]
    talk.say("/bot run")
    (started,) = talk.say("/bot fix", queues=NO_RUNNER)
    assert f"`fix` at {talk.head[:12]} triggered" in started
    (repair,) = talk.service.jobs("repair")
    assert (repair.request["commit"], repair.request["tests"]) == (talk.head, ["test_shop.py"])
    assert repair.request["project"]["untrusted"]
    assert any("`fix` at" in text and "**ABORTED**" in text for text in talk.say("/bot kill"))


@pytest.mark.full
def test_fix_on_a_line_of_a_forks_pull_request_replies_with_the_patch(talk_on):
    checks = "".join(f"    if count > {most}:\n        raise ValueError\n" for most in (9, 99))
    shop = f"def price(count):\n{checks}    return 3 * count\n"
    talk = talk_on('[repair]\nfixers = ["dead-check"]\n', change={"shop.py": shop})
    talk.repo.move_to_fork(talk.number, "contributor")
    for body in ("This cannot fire after the check above.", "/bot fix"):
        comment, pull = talk.repo.remark(talk.number, "shop.py", 4, body), {"number": talk.number}
        talk.deliver(
            "pull_request_review_comment", "created", MAINTAINER, pull_request=pull, comment=comment
        )
    talk.service.work()
    assert "**SUCCESS**" in talk.replies()[-1]
    assert "\n-    if count > 99:\n" in talk.replies()[-1]
    assert len(talk.repo.pulls()) == 1


@pytest.mark.full
def test_rebase_proves_the_patch_on_the_new_base(on_github, in_process):
    repo = on_github(bugs.FILES)
    talk = Talk(repo, in_process(repo), {"NOTES.md": ""})
    talk.number = repo.open_issue(*bugs.report_of("test_maps[1]"), labelled=False)
    talk.say("/bot fix")
    _, pull = repo.pulls()
    talk.number, base = pull["number"], repo.push({"other.txt": "The base moves on."})
    assert f"**SUCCESS**. The patch is proved again on {base[:12]}" in talk.say("/bot rebase")[1]
    assert git(repo.bare, "rev-parse", f"{pull['head']['ref']}^") == base
    assert base[:12] in repo.pulls()[-1]["body"]


def test_unwaive_on_a_pull_request_is_about_its_base(talk_on):
    talk = talk_on()
    talk.repo.push({"VERSION": "1"}, branch="release")
    talk.repo.api_pulls_update(None, {"base": {"ref": "release"}}, talk.number)
    assert "no such waiver on `release`" in talk.say("/bot unwaive --bug 1")[1]


@pytest.mark.full
def test_a_test_is_waived_and_given_back(on_github, in_process):
    tests = "import os\ndef test_a(): assert os.path.exists('mended')\n"
    repo = on_github(waived_files(tests, "", **{".repair-bot.toml": "sweep.passes = 1"}))
    talk = Talk(repo, in_process(repo), {"NOTES.md": ""})
    assert "must cite a bug" in talk.say("/bot waive qa/e2e/test_a.py::test_a")[0]
    assert "Name the waived tests" in talk.say("/bot unwaive")[0]

    talk.number = repo.open_issue("It fails", "FAILED qa/e2e/test_a.py::test_a", labelled=False)
    assert "**SUCCESS**" in talk.say("/bot waive")[1]
    added = repo.pulls()[-1]["number"]
    assert "+qa/e2e/test_a.py::test_a SKIP" in repo.diff(added)
    repo.merge(added)
    repo.push({"mended": ""})
    ended = talk.say("/bot unwaive")[1]
    removal = repo.pulls()[-1]
    assert "**SUCCESS**" in ended
    assert removal["html_url"] in ended
    assert "-qa/e2e/test_a.py::test_a SKIP" in git(repo.bare, "show", removal["head"]["sha"])
