"""Git's command lines are written in `workers/git/` and nowhere else."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
RAW_CALL = re.compile(
    r"""\.(run|text)\(\s*"[a-z-]+"[,)]|(repository|checkout)\.(run|text)\(|[\[(]"git",""",
)


def test_only_the_git_package_runs_git():
    files = [file for package in ("bot", "workers") for file in (ROOT / package).rglob("*.py")]
    callers = {file for file in files if RAW_CALL.search(file.read_text())}
    assert {file.parent for file in callers} == {ROOT / "workers/git"}
