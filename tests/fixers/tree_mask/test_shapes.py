"""Faults in many shapes, through the whole repair. Each patch then faces an unseen check."""

import subprocess
import sys
import tomllib
from pathlib import Path
from textwrap import indent

import pytest

from tests.repos import make_repo, project
from workers.repair.repair import repair
from workers.repair.report import RepairRequest
from workers.trials.options import RepairOptions

SHAPES = tomllib.loads(Path(__file__).with_name("shapes.toml").read_text())
ORACLE = """
def want(parents):
    def path(node):
        return [] if node < 0 else [node, *path(parents[node])]
    return [[other in path(node) for other in range(len(parents))] for node in range(len(parents))]

def words(parents):
    starts = range(0, len(parents), 32)
    rows = [[sum(b << n for n, b in enumerate(r[s:s + 32])) for s in starts] for r in want(parents)]
    return [[word - (word >> 31 << 32) for word in row] for row in rows]
"""
IMPORTS = "from draft import *\nfrom oracle import want, words\n"


@pytest.mark.full
@pytest.mark.parametrize("name", SHAPES)
def test_shape(name, tmp_path):
    shape = SHAPES[name]
    test = f"{IMPORTS}def test_mask():\n{indent(shape['test'], '    ')}\n"
    files = {"draft.py": shape["code"], "oracle.py": ORACLE, "test_draft.py": test}
    repo = make_repo(tmp_path / "repo", files)
    options = RepairOptions(fixers=("tree-mask",), max_repeats=3)

    report = repair(RepairRequest(project=project(repo), tests=("test_draft.py",), options=options))

    assert report.outcome == "fixed", (report.rejected, report.notes)
    (change,) = report.patch.changes
    (repo / change.path).write_bytes(change.content)
    unseen = subprocess.run([sys.executable, "-c", IMPORTS + shape["after"]], cwd=repo)
    assert unseen.returncode == 0, change.content.decode()
