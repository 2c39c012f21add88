import subprocess
from pathlib import Path

from tests.tools import program


def test_the_example_workflow_passes_actionlint():
    actionlint = program("actionlint", "micromamba install --channel conda-forge actionlint")
    workflow = Path(__file__).parents[2] / "examples/github-actions/repair.yml"
    done = subprocess.run([actionlint, workflow], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
