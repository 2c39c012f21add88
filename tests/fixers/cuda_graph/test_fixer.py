"""What the fixer proposes for each broken rule."""

from textwrap import dedent, indent

import pytest

from fixers.cuda_graph.fixer import CudaGraph
from tests.fixers.quick_lab import QuickLab

RUNNER = """\
import math
import torch

class Runner:
    def __init__(self, pad=-1.0):
        self.pad = pad
        self.x = torch.full((4,), pad)
        self.table = torch.zeros(2, 3)
        self.last = torch.zeros(4)
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.out = self.forward(self.x)
    def forward(self, x):
        return x + self.table.sum()
    def step(self, x, rows=()):
{}
        self.graph.replay()
        return self.out.tolist()
    def reset(self):
        self.x = torch.zeros_like(self.x)
"""
STEPS = """\
import torch
from lib import Runner
def test_it():
    runner = Runner()
    assert runner.step(torch.ones(4), {0}) == [{1}] * 4
    assert runner.step(torch.ones({2}), {3}) == {4}
"""
FULL = STEPS.format([], 1, 4, [], [1] * 4)
SHORTER = STEPS.format([], 1, 2, [], [1, 1, -1, -1])
ROWS = STEPS.format([[1, 1], [1]], 4, 4, [[1]], [2] * 4)
CAPTURED = """\
import torch
from lib import f
def test_it():
    x, graph = torch.ones(4), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = f(x)
    x.copy_(torch.tensor([-8.0, 0, 1, 3]))
    expected = f(x.clone())
    graph.replay()
    assert torch.allclose(out, expected)
"""


def new_lines(code, test):
    """The lines that cure the test, over as many steps as it takes; or why there are none."""
    lab = QuickLab([{"lib.py": code, "test_it.py": test}])
    for _ in range(3):
        for failure in lab.trial().failures:
            for proposal in list(CudaGraph().propose(failure, lab.source, lab))[:1]:
                lab.source = lab.source.after(proposal.edits)
        if lab.declined or lab.trial().passed:
            break
    lines = lab.source["lib.py"].lines
    assert lab.declined or lab.trial().passed, lines
    return lab.declined or [line.strip() for line in lines if line not in code.splitlines(True)]


def runner(step):
    return RUNNER.format(indent(step, " " * 8))


@pytest.mark.parametrize(
    ("step", "test", "expected"),
    [
        ("self.x = x * 1\nself.last = x", FULL, ["self.x.copy_(x * 1)", "self.x.zero_()"]),
        ("self.last, self.x = x, x", FULL, ["self.last = x", "self.x.copy_(x)", "self.x.zero_()"]),
        (
            "self.x = x",
            SHORTER.replace("ones(4), []) == [1] * 4", "ones(3), []) == [1, 1, 1, -1]"),
            ["self.x[: len(x)].copy_(x)", "self.x[len(x) :].fill_(self.pad)", "self.x.zero_()"],
        ),
        (
            "n = len(x)\nself.x[:n].copy_(x)\nself.last[:n] = x",
            SHORTER,
            ["self.x[n:].fill_(self.pad)"],
        ),
        (
            "self.x.copy_(x)\nfor i, row in enumerate(rows):\n"
            "    self.table[i, : len(row)] = torch.tensor(row)",
            ROWS,
            ["self.table.zero_()"],
        ),
    ],
)
def test_only_captured_buffers_are_mended(step, test, expected):
    assert new_lines(runner(step), test) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("return x / x.abs().max().item()", "return x / x.abs().max()"),
        (
            "peak = x.abs().max().item()\nreturn x / max(peak, 2.0)",
            "return x / peak.clamp(min=2.0)",
        ),
        ("return x / math.sqrt(float(x.var()))", "return x / torch.sqrt(x.var().float())"),
        (
            "if (x < 0).any():\n    return -x\nreturn x",
            "return torch.where((x < 0).any(), -x, x)",
        ),
        (
            "if x is not None and x.min() < 0:\n    low = x.min()\n    x = x - low\nreturn x",
            "x = torch.where(x.min() < 0, x - low, x)",
        ),
        (
            "y = x * 1\nif (y > 1).any():\n    y[y > 1] *= 2\nreturn y",
            "y.copy_(torch.where(y > 1, y * 2, y))",
        ),
        (
            "m = x < 0\nif m.any():\n    x = x.clone()\n    x[:].masked_fill_(m, 9)\nreturn x",
            "x[:].masked_fill_(m, 9)",
        ),
        (
            "low = x < 0\nif not low.any():\n    return x\ny = x.clone()\ny[low] = 9\nreturn y",
            "y.copy_(torch.where(low, 9, y))",
        ),
        (
            "y = x[:, None].repeat(1, 2)\nm = x < 0\nif m.any():\n    y[m, 1] = 9\nreturn y",
            "y[:, 1].copy_(torch.where(m, 9, y[:, 1]))",
        ),
        ("return x[x > 0].sum()", "return torch.where(x > 0, x, 0).sum()"),
        ("at = x.argmax().item()\nreturn x * x[at]", "return x * x[at.view(1)][0]"),
        (
            "return x * torch.tensor(2.0, device=x.device)",
            "return x * torch.full((), 2.0, device=x.device)",
        ),
        (
            "if x.isnan().any():\n    raise ValueError\nreturn x * 2",
            "if not (torch.cuda.is_available() and torch.cuda.is_current_stream_capturing()):",
        ),
    ],
)
def test_a_sync_during_capture_goes(body, expected):
    code = f"import math\nimport torch\ndef f(x):\n{indent(body, '    ')}\n"
    assert expected in new_lines(code, CAPTURED)


def test_a_class_that_replays_its_graph_checks_before_each_replay():
    check = "        assert x.max() < 9\n        return x +"
    code = runner("self.x.copy_(x)").replace("        return x +", check)
    assert "assert self.x.max() < 9" in new_lines(code, FULL)


def test_a_branch_that_does_more_than_apply_its_mask_stays():
    body = "low = x < 0\nif low.any():\n    x = x * 2\n    x.masked_fill_(low, 9)\nreturn x"
    (why,) = new_lines(f"import torch\ndef f(x):\n{indent(body, '    ')}\n", CAPTURED)
    assert "makes the host wait" in why


def test_the_padding_value_is_reached_through_the_object_that_was_kept():
    code = runner("self.x[: len(x)] = x").replace("self.pad = pad", "self.kept = pad")
    code = code.replace("(4,), pad)", "(4,), pad.real)")
    assert new_lines(code, SHORTER) == ["self.x[len(x) :].fill_(self.kept.real)"]


def test_a_view_of_the_output_is_copied_before_it_is_returned():
    code = runner("self.x.copy_(x)").replace("self.out.tolist()", "self.out[:2]")
    code += "    def tail(self):\n        self.graph.replay()\n        return self.out[2:]\n"
    test = FULL.partition("    assert")[0] + "    kept = runner.step(torch.ones(4))\n"
    test += "    runner.step(torch.zeros(4))\n    assert kept.tolist() == [1, 1]\n"
    assert new_lines(code, test) == ["return self.out[:2].clone()", "return self.out[2:].clone()"]


def test_a_value_that_the_host_needs_is_named_and_left():
    code = dedent("""
        def f(x):
            f.peak = x.max().item()
            return x
    """)
    (why,) = new_lines(code, CAPTURED)
    assert "`f.peak = x.max().item()` at `lib.py:3` makes the host wait" in why


def test_a_buffer_that_this_model_ignores_is_mended_with_the_others():
    code = runner("self.x[: len(x)] = x\nself.last[: len(x)] = x")
    code = code.replace("forward(self.x)", "forward(self.x, self.last)")
    code = code.replace("forward(self, x)", "forward(self, x, unused)")
    expected = ["self.x[len(x) :].fill_(self.pad)", "self.last[len(x) :].zero_()"]
    assert new_lines(code, SHORTER) == expected


def test_a_shorter_value_that_comes_after_the_failure_is_provided_for():
    lab = QuickLab([{"lib.py": runner("self.x = x"), "test_it.py": SHORTER}])
    proposals = list(CudaGraph().propose(lab.trial().failures[0], lab.source, lab))
    assert [lab.trial(proposal.edits).passed for proposal in proposals] == [False, True]


def test_a_state_that_the_warm_up_advanced_is_put_back():
    code = """\
import torch
class Counter:
    def __init__(self, start):
        self.x = torch.ones(2)
        self.total = start.clone()
        for _ in range(3):
            self.forward()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph):
            self.out = self.forward()
    def forward(self):
        self.total += self.x
        return self.total * 1
    def step(self):
        self.graph.replay()
        return self.out.tolist()
"""
    test = "import torch\nfrom lib import Counter\ndef test_it():\n"
    test += "    assert Counter(torch.full((2,), 5.0)).step() == [6, 6]\n"
    expected = ["saved_total = self.total.clone()", "self.total.copy_(saved_total)"]
    assert new_lines(code, test) == expected
