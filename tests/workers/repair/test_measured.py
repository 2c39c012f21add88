"""Limits that noise crosses, memory, and hangs across ranks, through the whole repair."""

import pytest

from tests.repos import commit, make_repo, project
from tests.tools import ON_A_GPU, program
from tests.workers.repair.numeric import red_build
from tests.workers.repair.scripted import patched, repair_with
from workers.host import Host
from workers.repair.explain.collectives import waiting_ranks
from workers.repair.measure.memory import peak_memory
from workers.runner.runner import Runner
from workers.runner.trial import Trial
from workers.snapshot import source_at

NOISY = """
    import random

    def test_it():
        accuracy = 0.9 + random.gauss(0, 0.01)
        assert accuracy >= 0.9
"""
ROUNDED = """
    from pytest import approx

    def test_it():
        assert 1 + {} == approx(1, abs=1e-5)
"""


def diagnose(monkeypatch, repo, **fields):
    return repair_with(monkeypatch, repo, tests=("test_it",), options={"budget": 60}, **fields)


def test_the_limit_that_would_hold_is_a_choice(tmp_path, monkeypatch):
    report = diagnose(monkeypatch, make_repo(tmp_path, {"test_it.py": NOISY}))

    (choice,) = report.choices
    limit = choice.patch.changes[0].content.decode().split()[-1]
    assert (report.outcome, report.patch, choice.intent) == ("flaky", None, "loosen")
    assert 0.82 < float(limit) < 0.89
    assert f"A limit that would hold: {limit}" in report.measurements[0].text


@pytest.mark.full
def test_a_looser_limit_is_a_draft_if_a_person_asks(tmp_path, monkeypatch):
    repo = make_repo(tmp_path, {"test_it.py": ROUNDED.format("3.33e-5")})
    report = diagnose(monkeypatch, repo, intent="loosen")

    assert b"approx(1, abs=4e-05)" in patched(report, "test_it.py")
    assert report.verdict == "needs follow-up"


@pytest.mark.parametrize("before", [None, "0"], ids=["wide-miss", "shift"])
def test_no_limit_is_loosened_for_a_fault(tmp_path, monkeypatch, before):
    test = "from lib import ERROR\n" + ROUNDED.format("ERROR").replace("\n    ", "\n")
    repo = make_repo(tmp_path, {"test_it.py": test, "lib.py": f"ERROR = {before or 0.1}\n"})
    if before:
        commit(repo, {"lib.py": "ERROR = 3e-5\n"})
    report = diagnose(monkeypatch, repo, intent="loosen")

    assert (report.patch, report.choices) == (None, ())
    assert "would hold" not in report.measurements[0].text


HOARD = """
    import torch

    def run(kept):
        weights = torch.ones(2**21, device=DEVICE)
        for _ in range(8):
            scores = weights * 2
            kept.append(scores.sum())
        return scores[:1]
"""


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.full), pytest.param("cuda", marks=ON_A_GPU)]
)
def test_the_lines_that_hold_tensors_are_named(tmp_path, device):
    good = HOARD.replace("DEVICE", repr(device))
    bad = good.replace("scores.sum()", "scores[:1]").replace(
        "return scores[:1]", "weights.repeat(2**25)"
    )
    test = "import lib\ndef test_it():\n    lib.run([])\n"
    with red_build(tmp_path, {"lib.py": good, "test_it.py": test}, {"lib.py": bad}) as build:
        _, holders = peak_memory(build.goal("test_it"), build.culprit, build.harness)

    before, now = (part.split() for part in holders.text.split("now\n"))
    assert before[3:6] == ["16", "MiB", "lib.py:6"]
    assert now[:3] == ["64", "MiB", "lib.py:6"]
    assert now[-1] == "lib.py:8."


MPI = """
    from mpi4py import MPI

    def main(comm):
        if comm.rank == 1:
            return
        comm.allreduce(1)

    main(MPI.COMM_WORLD)
"""
GLOO = """
    import multiprocessing, sys
    import torch, torch.distributed as dist

    def main(rank):
        dist.init_process_group("gloo", f"file://{sys.argv[1]}", rank=rank, world_size=3)
        if rank == 1:
            multiprocessing.Event().wait()
        dist.all_reduce(torch.ones(1))

    for rank in range(3):
        multiprocessing.get_context("fork").Process(target=main, args=(rank,)).start()
"""
LAUNCH = """
    import subprocess, sys

    def test_it(tmp_path):
        subprocess.run([*{!r}, sys.executable, "main.py", tmp_path / "store"])
"""
WAITS = {
    MPI: [
        "Rank 1 never reached allreduce at main.py:6, where ranks 0, 2 wait.",
        "rank 0 waits in allreduce at main.py:6: comm.allreduce(1)",
        "rank 1 has left Python; it was last at main.py:5: return",
    ],
    GLOO: [
        "Rank 1 never reached all_reduce at main.py:8, where ranks 0, 2 wait.",
        "rank 0 waits in all_reduce at main.py:8: dist.all_reduce(torch.ones(1))",
        "rank 1 is at main.py:7: multiprocessing.Event().wait()",
    ],
}


@pytest.mark.parametrize(
    ("script", "seconds"),
    [(MPI, 10), pytest.param(GLOO, 45, marks=pytest.mark.full)],
    ids=["mpi", "gloo"],
)
def test_the_rank_that_never_came_is_named(tmp_path, script, seconds):
    launcher = []
    if script is MPI:
        launcher = [program("mpirun", "apt-get install openmpi-bin"), "--allow-run-as-root"]
        launcher += ["--oversubscribe", "--mca", "mpi_yield_when_idle", "1", "-n", "3"]
    repo = make_repo(tmp_path, {"main.py": script, "test_it.py": LAUNCH.format(launcher)})
    with Runner(project(repo), Host()) as runner:
        (run,) = runner.run(Trial(commit="HEAD", trace=True, timeout=seconds)).runs
        source = source_at(runner.repository, runner.resolve("HEAD"))

    assert waiting_ranks(run.failures[0], source).text.splitlines()[:3] == WAITS[script]
    assert run.failures[0].cause.rank == 0
