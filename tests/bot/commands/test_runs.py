"""Green means tested."""

import pytest

from bot.commands.parser import prefix_of
from tests.bot.commands.talk import NO_RUNNER, named_stages
from tests.repos import git

ODD_TESTS = """
import pytest

@pytest.mark.skip
def test_off(): pass
def test_first(): pass
def test_quits(request): request.session.shouldstop = "enough"
def test_last(): pass
"""
ODD = {"test_odd.py": ODD_TESTS}


def row(reply, start):
    return next(line for line in reply.splitlines() if line.startswith(f"| `{start}"))


def test_a_full_run_turns_green_is_reused_and_vouches_for_an_identical_tree_only(talk_on):
    talk = talk_on()
    assert "No full run has passed" in talk.say("/bot reuse-pipeline")[0]
    started, ended = talk.say("/bot run")
    (job,) = talk.service.jobs("run")
    heading = f"[Job {job.id}](https://bot.example.com/jobs/{job.id}): `run` at {talk.head[:12]}"
    assert started.startswith(f"{heading} triggered")
    assert ended.startswith(f"{heading} ended with **SUCCESS**. 1 test passed in 1 stage.")
    assert [status["state"] for status in talk.statuses()] == ["pending", "success"]

    assert f"reused from job {job.id}" in talk.say("/bot run")[1]
    assert (len(talk.test_jobs()), talk.state()) == (1, "success")

    talk.push({"NOTES.md": "Other prices.\n"})
    assert "No full run has passed" in talk.say("/bot reuse-pipeline")[0]
    talk.say("/bot run", queues=NO_RUNNER)
    assert (len(talk.test_jobs()), talk.state()) == (2, "pending")
    other = talk.head

    talk.push({"NOTES.md": "Prices.\n"})
    talk.say("/bot reuse-pipeline")
    assert (talk.state(other), talk.state()) == ("error", "success")
    assert "tested an identical tree" in talk.statuses()[-1]["description"]
    assert f"The status of {talk.head[:12]} is **success**" in talk.say("/bot status")[0]


@pytest.mark.full
def test_a_newer_failure_outvotes_an_older_pass(talk_on):
    talk = talk_on()
    talk.say("/bot run")
    passing = talk.service.handlers["run_tests"]

    def obstructed(work):
        done = passing(work)
        done.result["runs"][0]["obstacle"] = "The GPU was lost."
        return done

    talk.service.handlers["run_tests"] = obstructed
    assert "failed. The GPU was lost." in talk.say("/bot run --disable-reuse-test")[1]
    assert talk.state() == "failure"
    assert "failed: use `run`" in talk.say("/bot reuse-pipeline")[0]
    talk.say("/bot run", queues=NO_RUNNER)
    assert (len(talk.test_jobs()), talk.state()) == (3, "pending")


def test_a_partial_run_never_sets_the_status_and_needs_each_of_its_ids_to_pass(talk_on):
    talk = talk_on(files=ODD)
    verify = "/bot run --only-qa-verify test"
    assert "**SUCCESS**" in talk.say(f"{verify} test_shop.py")[1]
    ended = talk.say(f"{verify} test_shop.py test_shop.py::test_nothing")[1]
    assert "**FAILURE**" in ended
    assert "No test is selected by `test_shop.py::test_nothing`" in ended
    ended = talk.say(f"{verify} test_shop.py test_odd.py::test_off")[1]
    assert "**FAILURE**" in ended
    assert "skipped, which verifies nothing" in ended
    assert "No full run has passed" in talk.say("/bot reuse-pipeline")[0]
    assert talk.repo.statuses == []


@pytest.mark.full
def test_a_stage_that_did_not_run_whole_is_no_pass(talk_on):
    stages = named_stages(
        good="test_shop.py",
        quits="test_odd.py",
        empty='test_shop.py -k "nothing"',
        deleted="test_gone.py",
        never="test_never.py",
    )
    files = ODD | {"test_gone.py": "def test_it(): pass"}
    # The pull request's own settings would leave out every stage but the good one.
    change = {"test_gone.py": None, ".repair-bot.toml": named_stages(good="test_shop.py")}
    talk = talk_on(stages, files, change)
    ended = talk.say("/bot run --disable-fail-fast")[1]
    assert "4 of 5 stages did not pass" in ended
    assert "failed. pytest ended with 1 test not run." in row(ended, "quits")
    for stage in ("empty", "deleted", "never"):
        assert "failed. No test is selected" in row(ended, stage)
    assert "success" not in [status["state"] for status in talk.statuses()]


def test_a_run_of_skipped_tests_is_a_failure(talk_on):
    talk = talk_on(named_stages(off="test_odd.py::test_off"), ODD)
    assert "Every test was skipped" in talk.say("/bot run")[1]
    assert talk.state() == "failure"


def test_a_failure_stops_the_rest_and_its_reply_tells_whose_it_is(talk_on):
    gpu = 'tests = ["test_shop.py"]\ngpu = "*h100*"\ngpus = 2'
    talk = talk_on(named_stages(cpu="tests = ['test_shop.py', 'test_old.py']", gpu=gpu))
    shout = f"{talk.repo.token} @team fixes #1 | <b>\\n/bot skip --comment x"
    old = f'def test_old():\n    raise OSError("{shout}")\n'
    talk.repo.push({"test_old.py": old})
    git(talk.repo.path, "push", "--force", "origin", "main:topic")
    new = old + "def test_new(): assert 0\n"
    talk.push({"shop.py": "def price(count):\n    return count / 0\n", "test_old.py": new})

    (started,) = talk.say("/bot run", queues=NO_RUNNER)
    assert "No runner with 2 x H100 is alive" in started
    assert "gpu: No runner with 2 x H100" in talk.say("/bot status", queues=NO_RUNNER)[0]
    talk.service.work()
    ended = talk.replies()[-1]
    assert "`ZeroDivisionError: division by zero` at `shop.py:2` | passes |" in ended
    assert row(ended, "test_old.py::test_old").endswith("| also fails |")
    assert row(ended, "test_old.py::test_new").endswith("| does not exist |")
    assert "stopped. It was stopped, as `cpu` failed." in row(ended, "gpu")
    assert talk.state() == "failure"
    assert talk.repo.token not in ended
    assert "fixes #1" not in ended
    assert not any(map(prefix_of, ended.splitlines()))


def test_a_second_run_aborts_the_first_whose_end_cannot_touch_the_status(talk_on):
    talk = talk_on()
    talk.say("/bot run", queues=NO_RUNNER)
    aborted, _ = talk.say("/bot run", queues=NO_RUNNER)
    assert "**ABORTED**. A newer `run` by maintainer took its place." in aborted
    assert [job.state for job in talk.test_jobs()] == ["cancelled", "queued"]

    first, second = talk.service.jobs("run")
    with talk.service.store.transaction() as tx:
        tx.cancel(second.id, "Cancelled on the dashboard.")
        tx.retry(first.id, "Retried on the dashboard.")
    talk.service.work()
    assert talk.service.store.job(first.id).outcome == "success"
    assert "success" not in [status["state"] for status in talk.statuses()]
    assert talk.state() == "error"


def test_a_cancelled_stage_a_kill_and_a_closing_all_end_without_a_pass(talk_on):
    talk = talk_on(named_stages(one="test_shop.py", two="test_shop.py::test_price"))
    talk.say("/bot run", queues=NO_RUNNER)
    with talk.service.store.transaction() as tx:
        tx.cancel(talk.service.jobs("run")[0].id + 2, "Cancelled on the dashboard.")
    talk.service.work()
    assert "1 of 2 stages did not pass" in talk.replies()[-1]

    talk.say("/bot run", queues=NO_RUNNER)
    aborted, _, killed = talk.say("/bot kill")
    assert "**ABORTED**. Killed by maintainer." in aborted
    assert f"Stopped job {talk.service.jobs('run')[1].id}." in killed
    assert "Nothing was running." in talk.say("/bot kill")[1]

    talk.say("/bot run", queues=NO_RUNNER)
    talk.announce(talk.head, action="closed")
    talk.service.work(NO_RUNNER)
    assert "Its pull request was closed." in talk.replies()[-1]
    assert {status["state"] for status in talk.statuses()} == {"pending", "failure", "error"}


def test_skip_needs_a_reason_and_says_that_nothing_was_tested(talk_on):
    talk = talk_on()
    talk.say("/bot run", queues=NO_RUNNER)
    assert "needs its reason" in talk.say("/bot skip", queues=NO_RUNNER)[0]
    assert talk.state() == "pending"
    talk.say(f'/bot skip --comment "Only the notes{", really" * 50}"')
    status = talk.statuses()[-1]
    assert (status["state"], status["context"]) == ("success", "repair-bot")
    assert status["description"].startswith("Skipped by maintainer, not tested: Only the notes")
    assert [job.state for job in talk.test_jobs()] == ["cancelled"]
    talk.push({})
    assert "No full run has passed" in talk.say("/bot reuse-pipeline")[0]


def test_a_status_that_the_forge_refuses_is_told_of(talk_on):
    talk = talk_on()
    talk.repo.github.fail("repos/create-commit-status", 403, "Resource not accessible", times=2)
    assert "The commit's status could not be set" in talk.say("/bot skip --comment Notes")[1]
