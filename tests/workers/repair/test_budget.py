"""A repair ends with its budget, whatever is running, and a patch that was found gets its proof."""

import time

import pytest

from tests.repos import make_repo, project
from tests.workers.repair.scripted import Scripted, repair_with, swap
from workers.host import Host
from workers.repair.report import RepairRequest
from workers.repair.search.watchdog import interrupted_when_late
from workers.runner.options import RunnerOptions
from workers.runner.runner import Runner
from workers.runner.trial import Trial
from workers.trials.budget import Budget, OutOfTime
from workers.trials.harness import Harness

SLEEPING = {"test_it.py": "import time\ndef test_it():\n    time.sleep(999)\ndef test_ok(): ...\n"}


def test_a_deadline_ends_running_and_waiting_trials_and_the_runner_goes_on(tmp_path):
    with Runner(project(make_repo(tmp_path, SLEEPING)), Host()) as runner:
        endless = Trial(commit="HEAD", tests=("test_it.py::test_it",), seeds=tuple(range(0, 40, 2)))
        with pytest.raises(TimeoutError), runner.within(1):
            runner.run(endless)
        (run,) = runner.run(Trial(commit="HEAD", tests=("test_it.py::test_ok",))).runs

    assert (run.passed, run.cold) == (True, False)


def test_the_first_build_is_not_cut_by_the_budget(tmp_path):
    on = project(make_repo(tmp_path, SLEEPING))
    on = on.model_copy(update={"options": RunnerOptions(setup="sleep 2; touch built")})
    request = RepairRequest(project=on, tests=("test_ok",), options={"budget": 1})
    with Runner(on, Host()) as runner:
        harness = Harness.start(request, runner, Host())
        assert harness.budget.left > 0
        code = "import os; result = os.path.exists('built')"
        assert runner.evaluate(harness.base, (), code).value is True


def test_a_fixer_that_only_computes_is_stopped():
    with pytest.raises(OutOfTime), interrupted_when_late(Budget(0.01)):
        for _ in range(10**10):
            pass


def test_a_proof_may_outlast_its_stage_but_not_its_task():
    budget = Budget(1000)
    with budget.at_most(100), budget.stage("undo", share=0):
        with budget.proving():
            assert 100 < budget.left <= 150
        with pytest.raises(OutOfTime):
            budget.check()
    with budget.proving():
        assert 950 < budget.left <= 1000


def test_a_patch_that_time_left_unproved_is_shown_as_such(tmp_path, monkeypatch):
    def spent(context):
        context.harness.budget._end = time.monotonic()
        context.harness.budget.check()

    monkeypatch.setattr("workers.repair.search.proof.judge", spent)
    files = {"a.py": "N = 1\n", "test_a.py": "from a import N\ndef test_n():\n    assert N > 1\n"}
    fixer = Scripted([[swap("a.py", "1", "2")]])
    report = repair_with(monkeypatch, make_repo(tmp_path, files), fixer, tests=("test_n",))

    assert report.summary == "The budget of 240 s ran out before a patch was proved."
    assert "time ran out during its proof" in report.rejected[0].why
    assert "+N = 2" in report.rejected[0].diff
