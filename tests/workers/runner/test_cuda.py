"""The runner on a real GPU."""

import os
import subprocess
import sys

import pytest

from tests.tools import GPUS, ON_A_GPU
from tests.workers.runner.conftest import assert_passed, run_in, statuses, trial

pytestmark = ON_A_GPU

FILES = {
    "lib.py": """
        import torch

        def look_up(position):
            table = torch.arange(4, device="cuda")
            found = table[torch.tensor([position], device="cuda")]
            return found.item()

        def reserve(share):
            total = torch.cuda.mem_get_info()[1]
            return torch.empty(int(total * share), dtype=torch.uint8, device="cuda")
    """,
    "test_it.py": """
        import lib, torch

        def test_past_the_end(): lib.look_up(9)
        def test_inside(): assert lib.look_up(2) == 2
        def test_half(): lib.reserve(0.5)
        def test_too_much(): lib.reserve(2)
        def test_draw(): raise OSError(torch.rand(1, device="cuda").item())
    """,
}
HOG = """
import sys, torch
held = torch.empty(int(torch.cuda.mem_get_info()[1] * 0.7), dtype=torch.uint8, device="cuda")
print(flush=True)
sys.stdin.read()
"""


@pytest.fixture
def on_gpu(open_runner):
    return open_runner(FILES, machine={"gpus": [GPUS[0].index]})


def test_cuda_works_in_a_warm_fork_under_the_seed(on_gpu):
    warm, cold = on_gpu.run_all(
        [
            trial(None, "test_it.py::test_draw", seeds=(0, 2)),
            trial(None, "test_it.py::test_draw", cold=True),
        ]
    )
    first, second, again = (run.failures[0].headline for run in (*warm.runs, *cold.runs))
    assert first == again != second and first.startswith("OSError: 0.")
    assert not warm.runs[0].cold and warm.runs[0].peak_gpu_memory > 0
    environment = warm.environment
    assert (environment.gpu, environment.device) == (GPUS[0].type, GPUS[0].name)
    assert {"driver", "CUDA", "torch"} <= environment.versions.keys()


def test_a_gpu_that_was_not_assigned_cannot_be_had(on_gpu):
    if on_gpu.environment.sandbox != "bubblewrap":
        pytest.skip("only bubblewrap hides devices")
    source = """
        import os, torch
        def test_it():
            del os.environ["CUDA_VISIBLE_DEVICES"]
            assert not torch.cuda.is_available()
    """
    for cold in (False, True):
        assert_passed(run_in(on_gpu, {"test_none.py": source}, "test_none.py", gpus=0, cold=cold))


def test_a_device_assert_is_a_bug_with_its_line_and_poisons_no_other_test(on_gpu):
    done = run_in(on_gpu, None, "test_it.py::test_past_the_end", "test_it.py::test_inside")
    assert (list(statuses(done).values()), done.obstacle) == (["failed", "passed"], None)
    (failure,) = done.failures
    assert "device-side assert" in failure.headline
    assert (failure.frames[0].path, failure.frames[0].line) == ("lib.py", 5)


def test_out_of_memory_is_the_machines_fault_only_when_another_process_holds_it(on_gpu):
    env = {**os.environ, "CUDA_VISIBLE_DEVICES": GPUS[0].uuid}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    alone = run_in(on_gpu, None, "test_it.py::test_half", "test_it.py::test_too_much")
    assert (list(statuses(alone).values()), alone.obstacle) == (["passed", "failed"], None)
    assert alone.failures[0].cause.type == "OutOfMemoryError"
    with subprocess.Popen([sys.executable, "-c", HOG], env=env, **pipes) as hog:
        hog.stdout.readline()
        assert "another process held" in run_in(on_gpu, None, "test_it.py::test_half").obstacle
        assert run_in(on_gpu, None, "test_it.py::test_too_much").obstacle is None


def test_trials_that_crowd_each_other_out_are_run_again_alone(on_gpu):
    assert_passed(run_in(on_gpu, None, "test_it.py::test_inside"))
    source = "import lib, time\ndef test_it(): held = lib.reserve(0.6); time.sleep(1)"
    for done in on_gpu.run(trial({"test_big.py": source}, "test_big.py", seeds=(0, 1, 2))).runs:
        assert_passed(done)


def test_a_dependency_that_starts_cuda_goes_cold(open_runner, make_venv, tmp_path):
    python, packages = make_venv(tmp_path / "venv")
    (packages / "eager.py").write_text("import torch\ntorch.cuda.is_available()")
    runner = open_runner(
        {**FILES, "conftest.py": "import eager"}, python=python, machine={"gpus": None}
    )
    assert_passed(run_in(runner, None, "test_it.py::test_inside"))
    assert "initialises CUDA" in runner.environment.notes[0]
