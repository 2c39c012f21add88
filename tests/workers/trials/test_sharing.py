"""What one stage, cause or job has run, another does not run again, unless it may be stale."""

from contextlib import contextmanager

import pytest

from tests.repos import make_repo, project
from workers.git import Change
from workers.host import Host
from workers.repair.report import RepairRequest
from workers.runner.execution import kept_runs
from workers.runner.options import MachineOptions, RunnerOptions
from workers.runner.runner import Runner
from workers.trials import related
from workers.trials.budget import Budget
from workers.trials.harness import Harness
from workers.trials.related import Related
from workers.verify.context import suite_runs
from workers.verify.diff import Diff

FILES = {
    "shop.py": "def price():\n    return 1\n",
    "tax.py": "def rate():\n    return 2\n",
    "test_a.py": "import shop, tax\ndef test_rate():\n    assert tax.rate() == 2\n",
    "test_b.py": "import shop, tax\ndef test_price():\n    assert shop.price() == 1\n",
}


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.setattr(kept_runs, "_LEAST_SECONDS", 0)
    host = Host(machine=MachineOptions(cache=tmp_path / "cache"))

    @contextmanager
    def start(on):
        with Runner(on, host) as runner:
            yield Harness(RepairRequest(project=on), runner, host, Budget(600))

    return start


def base_run(job, on):
    with job(on) as harness:
        return harness.run_sharing(harness.trial())[0], harness.notes


def test_a_later_job_takes_the_run_of_the_base_while_its_failures_still_fail(tmp_path, job):
    (data := tmp_path / "data").mkdir()
    test = f"import os\ndef test_data():\n    assert os.listdir({str(data)!r})\n"
    repo = make_repo(tmp_path / "repo", {**FILES, "test_c.py": test})
    on = project(repo).model_copy(update={"options": RunnerOptions(mounts=(str(data),))})
    first, _ = base_run(job, on)
    second, notes = base_run(job, on)

    assert second == first
    assert "from an earlier job" in notes[0]

    (data / "file").touch()
    third, notes = base_run(job, on)
    assert (first.passed, third.passed, notes) == (False, True, [])


def test_no_run_of_unmerged_code_is_kept(tmp_path, job):
    on = project(make_repo(tmp_path / "repo", FILES))
    runner = Runner(on.model_copy(update={"untrusted": True}), Host())
    with job(on) as harness:
        (run,) = harness.run_sharing(trial := harness.trial())
        assert harness.runner.kept.load(trial) == run
        assert harness.runner.kept.load(harness.trial(take=1)) is None
    assert runner.kept.load(trial) is None


def test_one_coverage_serves_two_causes_and_orders_the_related_tests(tmp_path, job, monkeypatch):
    monkeypatch.setattr(related, "_SHARE_FOR_WHOLE_SUITE", 0)
    with job(project(make_repo(tmp_path / "repo", FILES))) as harness:
        tests = Related(harness)
        one, other = (tests.coverage([path]).results for path in ("shop.py", "tax.py"))
        suite, _, _ = tests.compare(["shop.py"], [Change(path="shop.py", content=b"")])

    assert [result.executed for result in one] == [{}, {"shop.py": (2,)}]
    assert [result.executed for result in other] == [{"tax.py": (2,)}, {}]
    assert [result.seconds for result in one] == [result.seconds for result in other]
    assert suite.tests == ("test_b.py", "test_a.py")


def test_a_new_value_in_a_test_needs_only_its_importers(tmp_path, job, monkeypatch):
    monkeypatch.setattr(related, "_NEGLIGIBLE_SECONDS", 0)
    with job(project(make_repo(tmp_path / "repo", FILES))) as harness:

        def tests_for(new):
            change = Change(path="test_a.py", content=FILES["test_a.py"].replace("2", new).encode())
            return suite_runs(Diff(harness.source, [change]), Related(harness)).after.collected

        assert tests_for("[3, 4]") == ("test_a.py::test_rate",)
        assert "test_b.py::test_price" in tests_for("2\n    shop.price = None")
