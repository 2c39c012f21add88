"""Makes red commits out of any repository's history. Each has a known fix: the people's own."""

import itertools
import json
import os
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import git

from fixers.node_ids import file_of
from fixers.source import is_test_path

KINDS = ("parent", "without-tests", "without-a-source-file", "without-source")
_MOST_FILES = 30
_MOST_COMMITS_BACK = 20
_RECORDER = """
import json, os
results = {}
def pytest_runtest_logreport(report):
    if report.failed or (report.when == "call" and report.passed):
        results[report.nodeid] = report.passed and results.get(report.nodeid, True)
def pytest_collectreport(report):
    if report.failed:
        results[report.nodeid] = False
def pytest_unconfigure():
    with open(os.environ["RESULTS"], "w") as file:
        json.dump(results, file)
"""


@dataclass(frozen=True)
class RedState:
    kind: str
    commit: str
    test: str
    fix: str
    """The people's commit, on which the test passes."""
    culprit: str | None
    suite: list[str]
    """The test files that judge a patch."""


@dataclass
class Clone:
    """A scratch clone, in which any tree can be tested with plain pytest."""

    path: Path
    python: str
    pythonpath: Sequence[str]
    timeout: float
    _results: dict[tuple[str, ...], dict[str, bool]] = field(default_factory=dict)

    def changed(self, old: str, new: str, only: str = "ACDMT") -> list[str]:
        options = ("--name-only", "--no-renames", "-z", f"--diff-filter={only}")
        return [path for path in git(self.path, "diff", *options, old, new).split("\0") if path]

    def check_out(self, commit: str) -> None:
        git(self.path, "checkout", "--quiet", "--force", "--detach", commit)
        git(self.path, "clean", "--quiet", "--force", "-d")

    def mixed(self, base: str, other: str, paths: Sequence[str], message: str = "Mix") -> str:
        """A commit on `base` that has `paths` as `other` has them."""
        self.check_out(base)
        if paths:
            git(self.path, "restore", "--staged", "--worktree", f"--source={other}", "--", *paths)
        return git(
            self.path, "commit-tree", git(self.path, "write-tree"), "-p", base, "-m", message
        )

    def results(self, commit: str, suite: Sequence[str]) -> dict[str, bool]:
        """Whether each test passed. A skipped one is left out."""
        key = (git(self.path, "rev-parse", f"{commit}^{{tree}}"), *suite)
        if key not in self._results:
            self.check_out(commit)
            present = [path for path in suite if (self.path / file_of(path)).exists()]
            self._results[key] = self._pytest(present) if present else {}
        return self._results[key]

    def _pytest(self, paths: list[str]) -> dict[str, bool]:
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "recorder.py").write_text(_RECORDER)
            output = Path(scratch, "results.json")
            roots = [*(str(self.path / root) for root in self.pythonpath), scratch]
            env = {"PYTHONPATH": os.pathsep.join(roots), "RESULTS": str(output)}
            # Bytecode is trusted by the second, and checkouts follow each other faster.
            env["PYTHONDONTWRITEBYTECODE"] = "1"
            options = ("-p", "recorder", "-p", "no:cacheprovider", "--tb=no", "--assert=plain")
            command = [self.python, "-m", "pytest", *options, "--continue-on-collection-errors"]
            try:
                subprocess.run(
                    [*command, *paths],
                    cwd=self.path,
                    env=os.environ | env,
                    capture_output=True,
                    timeout=self.timeout,
                )
            except subprocess.TimeoutExpired:
                return {}
            return json.loads(output.read_text()) if output.exists() else {}


def red_states(
    clone: Clone, head: str, commits: int, wanted: dict[str, int], whole_suite: bool
) -> Iterator[RedState]:
    """Newest first, up to the wanted number of each kind, and one of a kind for a commit."""
    left = Counter(wanted)
    history = git(clone.path, "rev-list", "--first-parent", f"--max-count={commits + 1}", head)
    ids = history.split()
    for commit, parent in itertools.pairwise(ids):
        for state in _of_commit(clone, commit, parent, set(+left), whole_suite):
            left[state.kind] -= 1
            yield state


def _of_commit(
    clone: Clone, commit: str, parent: str, kinds: set[str], whole_suite: bool
) -> Iterator[RedState]:
    paths = clone.changed(parent, commit)
    tests = [path for path in paths if is_test_path(path)]
    others = [path for path in paths if path not in tests]
    source = [path for path in others if path.endswith(".py")]
    suite = [
        p for p in tests if p.endswith(".py") and not p.endswith(("conftest.py", "__init__.py"))
    ]
    if whole_suite or len(suite) < len(tests):
        suite = ["."]
    if not suite or len(paths) > _MOST_FILES:
        return
    # A commit that only adds lines to its tests leaves none of them behind.
    counts = git(clone.path, "diff", "--numstat", parent, commit, "--", *tests) if tests else ""
    edits_tests = any(row.split()[1] != "0" for row in counts.splitlines())
    partial = [("without-tests", others)] if source and edits_tests else []
    partial += [("without-source", tests)] if source and tests else []
    for left_out in source[:2] if len(source) > 1 else ():
        partial.append(("without-a-source-file", [path for path in paths if path != left_out]))

    message = git(clone.path, "log", "-1", "--format=%B", commit) or "Change"
    for kind, kept in partial:
        if kind in kinds:
            red = clone.mixed(parent, commit, kept, message)
            tests_to_cure = _cured(clone, red, commit, suite)
            # A test that was red already is not this commit's doing.
            was = clone.results(parent, suite) if tests_to_cure else {}
            if test := next((test for test in tests_to_cure if was.get(test, True)), None):
                kinds = kinds - {kind}
                yield RedState(kind, red, test, commit, red, suite)
    if "parent" in kinds and (edits_tests or whole_suite):
        for test in _cured(clone, parent, commit, suite)[:1]:
            yield RedState("parent", parent, test, commit, _culprit(clone, parent, test), suite)


def _cured(clone: Clone, red: str, green: str, suite: list[str]) -> list[str]:
    """The tests, or files that cannot be collected, that fail on one and pass on the other."""
    failing = [test for test, passed in clone.results(red, suite).items() if not passed]
    after = clone.results(green, suite) if failing else {}
    return [test for test in failing if passes(test, after)]


def passes(test: str, results: dict[str, bool]) -> bool:
    own = [passed for id, passed in results.items() if id == test or id.startswith(f"{test}::")]
    return bool(own) and all(own)


def _culprit(clone: Clone, red: str, test: str) -> str | None:
    """By testing each older commit as it stands. None if the test was red for long."""
    ids = git(clone.path, "rev-list", "--first-parent", f"--max-count={_MOST_COMMITS_BACK}", red)
    commits = ids.split()
    for commit, parent in itertools.pairwise(commits):
        results = clone.results(parent, [file_of(test)])
        if results.get(test, True) and results.get(file_of(test), True):
            return commit
    return None
