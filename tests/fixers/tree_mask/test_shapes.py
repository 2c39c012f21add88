"""Faults in many shapes. Each patch then faces an unseen check."""

import subprocess
import sys
import tomllib
from pathlib import Path
from textwrap import indent

import pytest

from fixers.source import Source
from fixers.tree_mask.fixer import TreeMask
from tests.fixers.quick_lab import TEST, QuickLab
from tests.repos import make_repo, project
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

SHAPES = tomllib.loads(Path(__file__).with_name("shapes.toml").read_text())
ORACLE = """
def want(parents):
    rows = [[False] * len(parents) for _ in parents]
    for node, row in enumerate(rows):
        while node >= 0:
            row[node], node = True, parents[node]
    return rows

def words(parents):
    starts = range(0, len(parents), 32)
    rows = [[sum(b << n for n, b in enumerate(r[s:s + 32])) for s in starts] for r in want(parents)]
    return [[word - (word >> 31 << 32) for word in row] for row in rows]
"""
IMPORTS = "from draft import *\nfrom oracle import want, words\n"


def files_of(code, test):
    test = f"{IMPORTS}def test_it():\n{indent(test, '    ')}\n"
    return {"draft.py": code, "oracle.py": ORACLE, TEST: test}


def proposed(code, test):
    """The patched code, if any, and what the fixer says."""
    files = files_of(code, test)
    lab = QuickLab([files], Source.of(files).with_tests(lambda path: path != "draft.py"))
    for proposal in TreeMask().propose(lab.trial().failures[0], lab.source, lab):
        return lab.source.after(proposal.edits)["draft.py"].text, proposal.root_cause
    return None, " ".join(lab.declined)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.full if n % 2 else ())
        for n, name in enumerate(name for name in SHAPES if SHAPES[name].get("quick"))
    ],
)
def test_a_shape_is_mended(name):
    shape = SHAPES[name]
    patched, said = proposed(shape["code"], shape["test"])
    if "after" in shape:
        assert patched, said
        assert QuickLab([files_of(patched, shape["after"])]).trial().passed, patched
    else:
        assert patched is None
    assert shape.get("says", "") in said


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in SHAPES if "after" in SHAPES[name]])
def test_a_shape_passes_the_gate(name, tmp_path):
    shape = SHAPES[name]
    repo = make_repo(tmp_path / "repo", files_of(shape["code"], shape["test"]))
    options = RepairOptions(fixers=("tree-mask",), max_repeats=3)

    report = repair(RepairRequest(project=project(repo), tests=(TEST,), options=options))

    assert report.outcome == "fixed", (report.rejected, report.notes)
    (change,) = report.patch.changes
    (repo / change.path).write_bytes(change.content)
    unseen = subprocess.run([sys.executable, "-c", IMPORTS + shape["after"]], cwd=repo)
    assert unseen.returncode == 0, change.content.decode()
