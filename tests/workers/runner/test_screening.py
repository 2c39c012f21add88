"""Screening may discard only what also fails in a fresh process."""

import tomllib
from pathlib import Path

import pytest

from tests.tools import GPUS, ON_A_GPU
from tests.workers.runner.conftest import trial

TRAPS = tomllib.loads(Path(__file__).with_name("screening_traps.toml").read_text())
QUICK = ("called at import", "memo past the failure")
# A right guess stands after wrong ones, which get further than the control and leave their traces.
GUESSES = ("x + 1", "x * 5", "x - 1", "x * 2", "x // 0", "2 * x")
WRONG = [guess not in ("x * 2", "2 * x") for guess in GUESSES]
DOUBLE, CHECK = "def double(x): return GUESS", "def test_it(): assert lib.double(3) == 6"
MODES = pytest.mark.parametrize("mode", ["forks", "in place"])


def discarded(runner, lib, test, mode=None, guesses=GUESSES):
    """For each guess, whether screening discards it."""
    control, *rivals = (
        trial(
            {"lib.py": lib.replace("GUESS", guess), "test_it.py": f"import lib\n{test}"},
            "test_it.py",
            env={"REPAIR_BOT_MODE": str(mode)},
        )
        for guess in ("x", *guesses)
    )
    failing, cured = (one.runs[0] for one in runner.run_all([control, rivals[3]]))
    assert failing.failures and cured.passed, failing.output + cured.output
    # With this time, fresh processes never look faster. The memory stands for the use of a GPU.
    memory = {"peak_gpu_memory": int(mode == "in place"), "peak_memory": 0} if mode else {}
    failing = failing.model_copy(update={"seconds": 60, **memory})
    return [bool(findings) for findings in runner.screen(control, failing, rivals, 60)]


@MODES
@pytest.mark.parametrize(
    "name", [one if one in QUICK else pytest.param(one, marks=pytest.mark.full) for one in TRAPS]
)
def test_no_right_guess_is_discarded(runner, name, mode):
    trap = TRAPS[name]
    found = discarded(runner, trap["lib"], trap["test"], mode)
    assert all(is_wrong for is_wrong, is_gone in zip(WRONG, found, strict=True) if is_gone)
    assert (found == WRONG) == (mode in trap["works"])


@MODES
@pytest.mark.full
def test_a_guess_that_ends_or_hangs_the_process_is_left_to_a_fresh_one(runner, mode):
    guesses = ("__import__('os').abort()", "x + 1", "any(iter(int, 1))", "x * 2", "x - 1", "x * 5")
    assert discarded(runner, DOUBLE, CHECK, mode, guesses) == [
        False,
        True,
        False,
        False,
        True,
        True,
    ]


def test_it_can_be_switched_off(open_runner):
    assert not any(discarded(open_runner(screen=False), DOUBLE, CHECK))


class TestOnAGpu:
    pytestmark = ON_A_GPU

    @pytest.fixture
    def on_gpu(self, open_runner):
        return open_runner(machine={"gpus": [GPUS[0].index]})

    def test_the_context_is_kept_until_a_kernel_faults(self, on_gpu):
        lib = (
            "import torch\nTABLE = torch.arange(20, device='cuda')\n"
            "def double(x): return TABLE[torch.tensor([GUESS], device='cuda')].item()"
        )
        guesses = ("x + 1", "x * 99", "x - 1", "x * 2", "x * 5", "2 * x")
        found = discarded(on_gpu, lib, CHECK, guesses=guesses)
        assert found == [True, False, True, False, True, False]

    def test_a_tensor_that_a_guess_changed_is_not_passed_on(self, on_gpu):
        lib = f"import torch\nTOTAL = torch.zeros(1, device='cuda')\n{DOUBLE}"
        test = "def test_it(): assert (six := lib.double(3)) != 3 and lib.TOTAL.add_(six) == 6"
        found = discarded(on_gpu, lib, test)
        assert found[0] and not (found[3] or found[5])

    @pytest.mark.parametrize(("inside", "outside"), [("GUESS", "x"), ("x", "GUESS")])
    def test_a_triton_kernel_is_not_swapped_and_its_launch_is(self, on_gpu, inside, outside):
        lib = (
            "import torch, triton, triton.language as tl\n"
            f"@triton.jit\ndef kernel(out, x): tl.store(out, {inside})\n"
            "def double(x):\n    out = torch.zeros(1, dtype=torch.int32, device='cuda')\n"
            f"    kernel[(1,)](out, {outside})\n    return out.item()"
        )
        assert discarded(on_gpu, lib, CHECK) == (WRONG if inside == "x" else [False] * 6)
