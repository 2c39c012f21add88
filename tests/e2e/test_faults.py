"""A few of the drills of `benchmarks/faults.py`: real processes, and a real repair under faults."""

import subprocess

import pytest

from tests.faults.launch import on_small_disk, run_drill
from tests.tools import absent, npm_package, program

ENDS = {
    "fixer": ({"fixed": 1}, 1),
    "agent": ({"fixed": 1}, 1),
    "causes": ({"fixed": 1, "no_fix": 2}, 1),
    "verify": ({"sufficient": 1}, 0),
}


@pytest.fixture
def drill(tmp_path):
    """Takes one ticket to its end, and gives the tally."""
    npm_package("@octokit/openapi")

    def run(setup, kind="fixer", **aims):
        plan = {stage: [fault] for stage, fault in aims.items()}
        tally = run_drill(tmp_path / "drill", setup, [plan], rounds=[[(kind, 1)]])
        assert tally["violations"] == []
        assert {stage: fault for fault, stage in tally["struck"]} == aims
        assert (tally["outcomes"], tally["pull requests"]) == ENDS[kind]
        return tally

    return run


@pytest.mark.full
def test_workers_killed_in_mid_work_leave_one_pull_request_and_nothing_else(drill):
    tally = drill("sqlite", verifying="kill -9 runner", opened="kill -9 forge worker")
    assert tally["lost leases"] >= 2


@pytest.mark.full
@pytest.mark.parametrize(
    ("kind", "stage"), [("agent", "agent"), ("causes", "verifying"), ("verify", "verifying")]
)
def test_each_kind_of_job_outlasts_its_runner(drill, kind, stage):
    assert drill("sqlite", kind, **{stage: "kill -9 runner"})["lost leases"] >= 1


@pytest.mark.full
def test_a_full_disk_and_a_lost_reply_are_retried(drill, tmp_path):
    program("unshare", "apt install util-linux")
    (tmp_path / "disk").mkdir()
    if subprocess.run(on_small_disk("true"), cwd=tmp_path).returncode:
        absent("A mount namespace", "allow user namespaces")
    tally = drill("sqlite", reproducing="fill disk", opened="forge times out")
    assert tally["retries"] >= 2


@pytest.mark.full
def test_a_cluster_outlasts_restarts_of_postgresql_and_redis(drill):
    program("initdb", "apt install postgresql")
    program("redis-server", "apt install redis-server")
    drill("postgresql", reproducing="restart Redis empty", pushed="restart PostgreSQL")
