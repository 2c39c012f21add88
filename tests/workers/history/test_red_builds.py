"""The shapes in which a commit turns a build red."""

import subprocess
from types import SimpleNamespace

import pytest

from tests.repos import commit, git, make_repo, project
from workers.history.bisection import Bisection
from workers.history.culprit import find_culprit, last_good_source, on_last_good
from workers.host import Host
from workers.runner.runner import Runner
from workers.trials.budget import Budget
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.request import BaseRequest

FILE = "tests/test_fee.py"
BROKEN = {"shop.py": "import gone\n"}


def fee(code):
    return {"shop.py": f"def fee(n):\n    return {code}\n"}


def expects(value, file=FILE):
    return {file: f"from shop import fee\n\n\ndef test_fee():\n    assert fee(2) == {value}\n"}


def rows(id):
    mark = f"@pytest.mark.parametrize('n', [2], ids=['{id}'])"
    return {FILE: f"import pytest, shop\n{mark}\ndef test_fee(n):\n    assert shop.fee(n) == 2\n"}


GOLDEN = {
    FILE: """
        import pathlib, shop

        def test_fee():
            assert str(shop.fee(2)) == pathlib.Path("tests/fee.txt").read_text()
    """
}
SUBTESTS = {
    FILE: """
        import unittest, shop

        class Fees(unittest.TestCase):
            def test_fee(self):
                for n in (0, 2):
                    with self.subTest(n=n):
                        self.assertEqual(shop.fee(n), n)
    """
}
GREEN = fee("n") | expects(2)


def search(repo):
    request = BaseRequest(project=project(repo))
    with Runner(request.project, Host()) as runner:
        harness = Harness(request, runner, Host(), Budget(120))
        failure = harness.run(harness.trial(trace=True)).failures[0]
        goal = Goal(failure, (failure.test,), 1, failing={failure.test: failure})
        runs, run_all = [], runner.run_all
        runner.run_all = lambda trials: runs.extend(trials) or run_all(trials)
        culprit = find_culprit(goal, harness)
        found = SimpleNamespace(culprit=culprit, runs=len(runs), notes=harness.notes)
        if last_good_source(culprit, harness.repository):
            assert harness.run(on_last_good(culprit.commit.parent, goal, harness)).passed
        return found


# The commits before the culprit, the culprit, those after it, and whether its parent passed.
SHAPES = {
    "code, test and data together": (
        [fee("n") | GOLDEN | {"tests/fee.txt": "2"}],
        fee("n + 1") | {FILE: GOLDEN[FILE] + "    # More.\n", "tests/fee.txt": "4"},
        [{}],
        True,
    ),
    "a source file left out": ([GREEN], {"shop.py": "from rates import fee\n"}, [], True),
    "a test that came later": (
        [fee("n")],
        fee("n + 1"),
        [GOLDEN | {"tests/fee.txt": "2"}],
        True,
    ),
    "a new test": ([fee("n")], expects(3), [{}], False),
    "a new test after commits that cannot be imported": (
        [BROKEN | {FILE: "import shop\n"}],
        fee("n") | expects(3),
        [],
        False,
    ),
    "ids that changed": ([fee("n") | rows("a")], fee("n + 1"), [rows("b")], True),
    "a test that moved": (
        [fee("n") | expects(2, "test_old.py")],
        fee("n + 1"),
        [{"test_old.py": None} | expects(2) | fee("1 + n")],
        True,
    ),
    "subtests": ([fee("n") | SUBTESTS], fee("n * 2"), [], True),
    "another error at first": ([GREEN], fee("m"), [fee("n + 1")], True),
    "old commits that cannot be imported": (
        [BROKEN | expects(2), {}, {}, fee("n")],
        fee("n + 1"),
        [fee("n + 2"), fee("n + 3")],
        True,
    ),
}


@pytest.mark.parametrize(("before", "files", "after", "passed"), SHAPES.values(), ids=SHAPES)
@pytest.mark.full
def test_the_commit_that_turned_the_test_red_is_named(tmp_path, before, files, after, passed):
    repo = make_repo(tmp_path, before[0])
    ids = [commit(repo, each) for each in (*before[1:], files, *after)]
    culprit = search(repo).culprit

    assert (culprit.commit.id, culprit.parent_passed) == (ids[len(before) - 1], passed)


def test_a_merge_on_top_of_a_long_history_takes_three_runs(tmp_path):
    repo = make_repo(tmp_path, GREEN)
    empty = "commit refs/heads/main\ncommitter T <t@example.com> 0 +0000\ndata 0\n"
    stream = f"{empty}from refs/heads/main^0\n{empty * 3000}".encode()
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=repo, check=True)
    git(repo, "switch", "--create", "topic")
    commit(repo, fee("n + 1") | expects(4))
    git(repo, "switch", "main")
    git(repo, "merge", "--no-ff", "--message", "Merge pull request #9 from topic", "topic")
    found = search(repo)

    assert (found.culprit.pull_request, found.runs) == (9, 3)


def test_a_parent_that_did_not_run_is_reported_with_its_error(tmp_path):
    repo = make_repo(tmp_path, BROKEN | expects(2))
    commit(repo, fee("n + 1"))
    found = search(repo)

    assert found.culprit is None
    assert "did not run on its parent (`ModuleNotFoundError" in found.notes[0]


def test_a_test_that_fails_since_long_ago_does_not_blame_its_author(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2001-01-01T00:00:00")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2001-01-01T00:00:00")
    repo = make_repo(tmp_path, fee("n"))
    commit(repo, expects(3))
    monkeypatch.delenv("GIT_AUTHOR_DATE")
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    for _ in range(21):
        commit(repo, {})
    found = search(repo)

    assert found.culprit is None
    assert "21 commits ago" in found.notes[0]


def test_the_commits_that_are_tried_ahead_are_those_that_would_come_next():
    bisection = Bisection(100, changes=list(range(99)))
    ahead = bisection.ahead(3)

    assert (len(ahead), bisection.states) == (3, {0: "bad"})
    for at in ahead:
        assert bisection.next() == at
        bisection.states[at] = "bad"
