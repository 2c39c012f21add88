"""In `shapes.txt`, `-` marks today's line, `+` the patch's, `<` an older one, and `?` the test."""

import re
from pathlib import Path

import pytest

from fixers.numerics.fixer import Numerics
from tests.workers.repair.numeric import red_build
from workers.repair.candidate import Candidate
from workers.repair.search.lab import TrialLab

pytestmark = pytest.mark.full

_, *PARTS = re.split(r"(?m)^== (.*)\n", (Path(__file__).parent / "shapes.txt").read_text())
SHAPES = {name.replace("-", "_"): text for name, text in zip(PARTS[::2], PARTS[1::2], strict=True)}
HELPERS = """import torch
def half(*values): return torch.tensor(values).half()
def close(got, want): return torch.allclose(got.float(), torch.as_tensor(want).float(), .02, .02)
"""


def version(shape, mark):
    mark = mark if f"\n{mark}" in shape else "-"
    lines = (line for line in shape.splitlines() if line[:1] not in "-+<?" or line[:1] == mark)
    return "import torch\n" + "".join(f"{re.sub('^[-+<]', ' ', line)}\n" for line in lines)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    tests = HELPERS + "".join(
        f"from {name} import *\ndef test_{name}():\n    assert {shape.partition('? ')[2]}"
        for name, shape in SHAPES.items()
    )
    good, bad = ({f"{n}.py": version(s, mark) for n, s in SHAPES.items()} for mark in "<-")
    with red_build(tmp_path_factory.mktemp("lib"), {**good, "test_it.py": tests}, bad) as built:
        yield built


@pytest.mark.parametrize("name", SHAPES)
def test_shape(build, name):
    goal, source = build.goal(f"test_{name}"), build.harness.source
    lab = TrialLab(build.harness, None, Candidate(source), goal, build.culprit)

    edits = [edit for one in Numerics().propose(goal.failure, source, lab) for edit in one.edits]

    assert source.after(edits)[f"{name}.py"].text == version(SHAPES[name], "+"), lab.declined
    assert lab.trial(edits).passed != name.startswith("leaves")
