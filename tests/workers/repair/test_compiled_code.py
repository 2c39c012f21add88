"""Repairs in code that Python's tracer cannot enter."""

import sys

import pytest

from tests.repos import commit, make_repo
from tests.tools import ON_A_GPU, program
from workers.git import Change
from workers.host import Host
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.runner.options import RunnerOptions
from workers.runner.runner import Runner
from workers.runner.trial import Project, Trial
from workers.trials.options import RepairOptions
from workers.verify.evidence import VerifyRequest
from workers.verify.verify import verify

SUM = """\
#define FIRST 0
extern "C" int total(int n) {
  int sum = 0;
  // Every item counts.
  for (int i = FIRST; i < n; ++i) sum += 1;
  return sum;
}
"""
SCALED = SUM.replace("(int n)", "(int n, int scale)").replace("return sum", "return sum * scale")
CALLS_IT = "import ctypes\ndef test_it(): assert ctypes.CDLL('./sum.so').total(3, 1) == 3\n"
KERNEL = """\
import torch
import triton
import triton.language as tl

@triton.jit
def _offsets(row, stride, width, BLOCK: tl.constexpr):
    return row * stride + tl.arange(0, BLOCK)

@triton.jit
def _row_sum(x, out, stride, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    offsets = _offsets(row, stride, width, BLOCK)
    values = tl.load(x + offsets, mask=tl.arange(0, BLOCK) < width, other=0.0)
    tl.store(out + row, tl.sum(values, axis=0))

def row_sum(x):
    out = x.new_empty(len(x))
    _row_sum[(len(x),)](x, out, x.stride(0), x.shape[1], BLOCK=8)
    return out
"""
LAUNCHES_IT = """\
import torch
from kernel import row_sum
def test_it():
    assert row_sum(torch.ones(2, 5, device="{}")).tolist() == [5, 5]
"""
DOUBLES = "import {0}\n@{1}\ndef double(x):\n    return x * {2}\n"
USES_IT = "import torch, lib\ndef test_it(): assert lib.double({}) == 2\n"


def project(repo, setup=None, **env):
    options = RunnerOptions(setup=setup, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **env})
    return Project(repo=str(repo), python=sys.executable, options=options)


def undone(project):
    options = RepairOptions(fixers=("revert",), max_repeats=3)
    return repair(RepairRequest(project=project, tests=("test_it.py",), options=options))


def summary(checks, name):
    return next(check.summary for check in checks if check.name == name)


@pytest.fixture
def native(tmp_path):
    def build(culprit, subject="Add a scale"):
        repo = make_repo(tmp_path, {"sum.cpp": SUM, "test_it.py": CALLS_IT})
        commit(repo, {"sum.cpp": culprit}, subject)
        return project(repo, f"{program('g++', 'apt install g++')} -shared sum.cpp -o sum.so")

    return build


@pytest.mark.parametrize("slip", [("i < n", "i <= n"), ("FIRST 0", "FIRST 1")])
def test_a_slip_in_native_code_is_undone_and_the_feature_stays(native, slip):
    report = undone(native(SCALED.replace(*slip)))
    assert [change.content.decode() for change in report.patch.changes] == [SCALED]
    assert "`sum.cpp`, but the tests fail without it" in summary(report.checks, "exercised")


def test_a_detail_that_the_subject_names_is_only_a_choice(native):
    report = undone(
        native(
            SCALED.replace("i = FIRST", "i = 1 + offset").replace(
                "  int sum", "  int offset = 0;\n  int sum"
            ),
            "Add a scale and an offset",
        )
    )
    assert (report.outcome, [choice.intent for choice in report.choices]) == (
        "no_fix",
        ["unintended"],
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_a_slip_in_a_triton_kernel_is_undone(tmp_path, device):
    repo = make_repo(tmp_path, {"kernel.py": KERNEL, "test_it.py": LAUNCHES_IT.format(device)})
    scaled = (
        KERNEL.replace("out, stride, width,", "out, stride, width, scale,")
        .replace("axis=0))", "axis=0) * scale)")
        .replace("x.shape[1],", "x.shape[1], 1.0,")
    )
    commit(repo, {"kernel.py": scaled.replace("< width", "< width - 1")}, "Add a scale")
    report = undone(project(repo, TRITON_INTERPRET=str(int(device == "cpu"))))
    assert [change.content.decode() for change in report.patch.changes] == [scaled]
    assert summary(report.checks, "exercised") == "The failing tests execute the change."
    assert "Compiled code cannot be replayed: `_row_sum`" in summary(report.checks, "replayed")


COMPILED = DOUBLES.format("torch", "torch.compile(backend='eager')", 2)


@pytest.mark.parametrize(
    ("code", "test", "line"),
    [
        pytest.param(
            COMPILED, USES_IT.format("torch.ones(1)"), 4, marks=pytest.mark.full, id="dynamo"
        ),
        pytest.param(
            DOUBLES.format("numba", "numba.njit", 2),
            USES_IT.format(1),
            4,
            marks=ON_A_GPU,
            id="numba",
        ),
        pytest.param(
            KERNEL,
            LAUNCHES_IT.format("cuda").replace("kernel", "lib"),
            7,
            marks=ON_A_GPU,
            id="triton",
        ),
    ],
)
def test_compiled_lines_count_as_run(tmp_path, code, test, line):
    if "numba" in code:
        pytest.importorskip("numba")
    repo = make_repo(tmp_path, {"lib.py": code, "test_it.py": test})
    with Runner(project(repo), Host()) as runner:
        (run,) = runner.run(Trial(commit="HEAD", tests=("test_it.py",), trace=True)).runs
    assert run.passed and line in run.results[0].executed["lib.py"]


@pytest.mark.full
def test_a_change_to_torchscript_is_shown_by_running_without_it(tmp_path):
    old, new = (DOUBLES.format("torch", "torch.jit.script", factor) for factor in (3, 2))
    repo = make_repo(tmp_path, {"lib.py": old, "test_it.py": USES_IT.format("torch.ones(1)")})
    changes = (Change(path="lib.py", content=new.encode()),)
    evidence = verify(VerifyRequest(project=project(repo), tests=("test_it.py",), changes=changes))
    assert evidence.verdict == "needs follow-up"
    assert "`lib.py`, but the tests fail without it" in summary(evidence.checks, "exercised")
