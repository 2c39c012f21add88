"""Whole repairs, by the installed fixers, of failures that pytest itself never sees."""

import pytest

from tests.repos import make_repo, project
from tests.tools import program
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

RANK = """
    import collections


    def is_table(value):
        return isinstance(value, collections.Mapping)
"""
SPAWNING = """
    import multiprocessing, sys
    from work import is_table

    if __name__ == "__main__":
        child = multiprocessing.get_context("spawn").Process(target=is_table, args=({},))
        child.start()
        child.join()
        sys.exit(child.exitcode and "a worker died")
"""
RANKS = """
    from mpi4py import MPI
    from work import is_table

    assert MPI.COMM_WORLD.size == 2
    if MPI.COMM_WORLD.rank == 1:
        is_table({})
"""
LAUNCH = """
    import subprocess, sys

    def test_launch():
        quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        subprocess.run([*{launcher!r}, sys.executable, "main.py"], check=True, **quiet)
"""


@pytest.mark.parametrize(
    "script",
    [SPAWNING, pytest.param(RANKS, marks=pytest.mark.full)],
    ids=["two-processes-down", "mpi-rank"],
)
def test_a_bug_in_a_descendant_is_repaired(tmp_path, script):
    launcher = []
    if script is RANKS:
        mpirun = program("mpirun", "apt-get install openmpi-bin")
        launcher = [mpirun, "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    program("bwrap", "apt-get install bubblewrap")
    files = {"work.py": RANK, "main.py": script, "test_main.py": LAUNCH.format(launcher=launcher)}
    request = RepairRequest(
        project=project(make_repo(tmp_path, files)),
        tests=("test_launch",),
        error="CalledProcessError",
        options=RepairOptions(max_repeats=3),
    )

    report = repair(request)

    assert report.outcome == "fixed", report
    assert report.failure.cause.process
    assert report.environment.sandbox == "bubblewrap"
    assert "abc" in report.patch.diff
