import pytest

from tests.fixtures.store import drain, take
from tests.repos import make_repo, project
from workers.queue import leases
from workers.queue.job import NewJob
from workers.queue.kinds import RUNNER_HANDLERS, repair_job, run_tests_job, runner_queues
from workers.repair.report import RepairRequest
from workers.runner.gpus import Gpu
from workers.runner.options import PathOptions, RunnerOptions
from workers.runner.trial import RunRequest, Runs

CARD = Gpu(index=0, uuid="", minor=0, name="", type="H100", capability="sm90", memory=0, driver="")


@pytest.mark.parametrize(
    ("gpu", "test", "is_taken"),
    [
        (None, "a.py", True),
        ("CPU", "a.py", True),
        ("h100_pcie", "a.py", True),
        ("SM_90", "a.py", True),
        ("big box", "a.py", True),
        ("B200", "a.py", False),
        ("H100", "four/a.py::test", False),
    ],
)
def test_a_runner_with_two_cards_takes_what_they_can_run(store, gpu, test, is_taken):
    options = RunnerOptions(paths=(PathOptions(path="four", gpus=4),))
    request = RepairRequest(project=project(".", gpu=gpu, options=options), tests=(test,))
    store.submit(repair_job(request))
    queues = runner_queues([CARD, CARD], {"big-box": "H100", "other": "B200"})
    assert bool(take(store, queues)) is is_taken


def test_a_job_that_names_no_gpu_is_charged_only_on_a_runner_that_has_one(store):
    charged = []
    for cards in ([], [CARD, CARD]):
        store.submit(NewJob(kind="a", queue="cpu"))
        job = take(store, runner_queues(cards, {}))
        with store.transaction() as tx:
            tx.now += 600
            leases.renew(tx, job)
        charged.append(round(store.job(job.id).gpu_seconds / 600))
    assert charged == [0, 1]


def test_a_job_runs_tests(store, tmp_path):
    repo = make_repo(tmp_path / "repo", {"test_a.py": "def test_a():\n    assert 1 == 2\n"})
    store.submit(run_tests_job(RunRequest(project=project(repo), commit="HEAD", cold=True)))
    [job] = drain(store, RUNNER_HANDLERS)
    [run] = Runs.model_validate(job.result).runs
    assert [failure.test for failure in run.failures] == ["test_a.py::test_a"]
