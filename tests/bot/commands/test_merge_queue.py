"""A merge queue waits for the bot's status on a commit of its own."""

import pytest

from tests.bot.commands.talk import NO_RUNNER
from tests.forges.openapi import webhook_sample
from tests.repos import git


def enqueue(talk):
    """As GitHub does: the pull request, merged into the newest main, on a branch of the queue."""
    repo, base = talk.repo, talk.repo.head("main")
    branch = f"gh-readonly-queue/main/pr-{talk.number}-{base}"
    git(repo.path, "checkout", "-B", branch, base)
    git(repo.path, "merge", "--no-ff", talk.head)
    git(repo.path, "push", "origin", branch)
    return branch, repo.head(branch)


@pytest.mark.full
def test_the_queues_commit_is_tested_once_and_can_fail_where_the_head_passed(talk_on):
    talk = talk_on(
        change={"test_more.py": "def test_tax():\n    import tax\n"}, files={"tax.py": ""}
    )
    talk.say("/bot run")
    talk.repo.push({"tax.py": "import gone\n"})
    branch, commit = enqueue(talk)
    group = webhook_sample("merge_group", "checks_requested")["merge_group"]
    group |= {"head_ref": f"refs/heads/{branch}", "head_sha": commit}
    talk.deliver("merge_group", "checks_requested", "ann", merge_group=group)
    talk.deliver("push", None, "ann", ref=f"refs/heads/{branch}", after=commit)
    talk.service.work()
    assert [status["state"] for status in talk.statuses(commit)] == ["pending", "failure"]
    assert talk.state() == "success"
    assert "triggered by the merge queue" in talk.replies()[-2]


def test_a_poll_finds_the_queue_and_a_skip_carries_over(talk_on):
    talk = talk_on()
    _, untested = enqueue(talk)
    talk.service.poll(queues=NO_RUNNER)
    assert talk.statuses(untested) == [], "the status cannot be required if the head has none"

    talk.say('/bot skip --comment "Only notes \U0001f4dd"', queues=NO_RUNNER)
    assert talk.state() == "success"
    talk.repo.push({"OTHER.md": "More\n"})
    _, commit = enqueue(talk)
    talk.service.poll(queues=NO_RUNNER)
    assert (talk.state(commit), talk.test_jobs()) == ("success", [])
    assert "not tested: maintainer skipped" in talk.statuses(commit)[-1]["description"]


@pytest.mark.full
def test_a_reviews_status_is_given_again_too(talk_on):
    talk = talk_on('[commands]\nreview_status_name = "reviewed"\n')
    talk.say("/bot review")
    _, commit = enqueue(talk)
    talk.service.poll()
    last = talk.statuses(commit)[-1]
    assert (last["context"], last["state"]) == ("reviewed", "success")
