"""Finds the commit that brought a failure in, by running today's test on older commits."""

from pathlib import PurePosixPath

from fixers.lab import Culprit
from fixers.node_ids import file_of
from fixers.source import Source
from fixers.wording import count
from workers.failures.comparison import same_failure
from workers.git import Change, Repository
from workers.history import log
from workers.history.bisection import Bisection, State
from workers.runner.trial import Run, Trial
from workers.snapshot import source_at
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_ABSENCE = ("ImportError", "ModuleNotFoundError", "AttributeError", "NameError", "TypeError")


def find_culprit(goal: Goal, harness: Harness) -> Culprit | None:
    """The culprit; or None, with a note that says why."""
    found = _search(goal.focused_on(goal.failure), harness)
    if isinstance(found, str):
        harness.notes.append(f"No culprit is named: {found}.")
        return None
    return found


def last_good_source(culprit: Culprit | None, repository: Repository) -> Source | None:
    """The files of the culprit's parent."""
    parent = culprit.commit.parent if culprit and culprit.parent_passed else None
    return source_at(repository, parent) if parent else None


def on_commit(commit: str, goal: Goal, harness: Harness, **fields: object) -> Trial:
    """The goal's tests on an older commit, with today's test files carried back."""
    files = {file_of(test) for test in (*goal.selection, *goal.failing)}
    folders = {folder for file in files for folder in PurePosixPath(file).parents}
    files |= {str(folder / name) for folder in folders for name in ("conftest.py", "__init__.py")}
    files |= {*goal.failure.executed, *(frame.path for frame in goal.failure.frames)}
    carried = [
        path for path in sorted(files) if path in harness.source and harness.source.is_test(path)
    ]
    if harness.waivers.file and not harness.waivers.lifted:
        carried.append(harness.waivers.file.path)
    changes = [Change(path=path, content=harness.source.read(path)) for path in carried]
    return harness.attempt(goal, changes, commit=commit, **fields)


def _search(goal: Goal, harness: Harness) -> Culprit | str:
    repository = harness.repository
    if repository.is_shallow():
        return "this is a shallow clone (`git fetch --unshallow` gives it its history)"
    if goal.is_slow and not harness.options.bisect_slow_tests:
        return "the test is slow, and `bisect_slow_tests` is not set"
    commits = repository.first_parent_history(harness.base)
    bisection = Bisection(len(commits), _suspects(goal, commits, harness))
    runs: dict[int, Run] = {}
    try:
        while (at := bisection.next()) is not None:
            (runs[at],) = harness.run_all(
                [on_commit(commits[at], goal, harness)], despite_obstacles=True
            )
            bisection.states[at] = _state(runs[at], goal)
        return _conclude(bisection, commits, runs, goal, harness)
    except OutOfTime:
        return f"the search ran out of time{_range(bisection, commits)}"


def _suspects(goal: Goal, commits: list[str], harness: Harness) -> list[int]:
    """The commits that last changed the lines in the traceback, the files that ran, the test."""
    if len(commits) < 3:
        return []
    frames = [frame for frame in goal.failure.frames if not harness.source.is_test(frame.path)][:3]
    found = [
        commit
        for frame in frames
        for commit in log.line_history(
            harness.repository, harness.base, frame.path, frame.line, frame.line
        )[:1]
    ]
    if ran := [path for path in goal.failure.executed if not harness.source.is_test(path)]:
        found += log.file_history(harness.repository, harness.base, ran[:200])[:2]
    # Today's test may pass only from its last change on, a stretch that strides would jump over.
    found += log.file_history(harness.repository, harness.base, [file_of(goal.failure.test)])[:1]
    numbers = {id: at for at, id in enumerate(commits[:-1])}
    return [numbers[commit.id] for commit in found if commit.id in numbers]


def _state(run: Run, goal: Goal) -> State:
    if run.obstacle:
        return "skip"
    if any(same_failure(failure, goal.failure) for failure in goal.failures(run)):
        return "bad"
    if goal.shortfall(run) is None:
        return "good"
    # The failure was at collection, and here the tests are collected and some pass.
    collected = all(failure.phase != "collect" for failure in run.failures)
    passes = any(result.status == "passed" for result in run.results)
    return "good" if goal.failure.phase == "collect" and collected and passes else "skip"


def _conclude(
    bisection: Bisection, commits: list[str], runs: dict[int, Run], goal: Goal, harness: Harness
) -> Culprit | str:
    bad = bisection.bad
    if bad == len(commits) - 1:
        return "the failure is as old as the first commit"
    commit, parent = commits[bad : bad + 2]
    tested = count(len(runs), "older commit")
    if bisection.good == bad + 1:
        seeds = () if goal.is_slow else (1, 2)
        again = harness.run_all(
            [on_commit(parent, goal, harness, seeds=seeds)], despite_obstacles=True
        )
        if any(_state(run, goal) != "good" for run in again):
            return f"the test does not pass every time on `{parent[:10]}`"
        evidence = f"Today's test fails on this commit and passes on its parent ({tested} run)."
        return log.describe(harness.repository, commit, evidence)
    if bad + 1 in runs and _arrived_together(commit, parent, runs[bad + 1], goal, harness):
        (own,) = harness.run_all([harness.attempt(goal, commit=commit)], despite_obstacles=True)
        if _state(own, goal) == "good":
            return f"the test passed as it was written in `{commit[:10]}`, and has changed since"
        evidence = "The test and the code that it fails in arrived in this commit, and fail there."
        return log.describe(harness.repository, commit, evidence)
    return f"the test cannot run on the commits before `{commit[:10]}`{_range(bisection, commits)}"


def _arrived_together(commit: str, parent: str, before: Run, goal: Goal, harness: Harness) -> bool:
    """Whether the parent cannot run the test because `commit` brought both it and its code."""
    failure = goal.failure
    written = set(harness.repository.added_or_modified(parent, commit))
    in_traceback = [
        frame.path for frame in failure.frames if not harness.source.is_test(frame.path)
    ]
    code = in_traceback or [path for path in failure.executed if not harness.source.is_test(path)]
    if written.isdisjoint(code):
        return False
    if failure.test in before.unmatched:
        # The code gave the test a new parameter, unless one of the old ones failed there too.
        function = failure.test.partition("[")[0]
        old = harness.run(on_commit(parent, goal, harness, tests=(function,)))
        return bool(old.results) and all(f.cause.type != failure.cause.type for f in old.failures)
    is_absent = any(other.cause.type in _ABSENCE for other in before.failures)
    return is_absent and _brought_test(commit, parent, written, goal, harness.repository)


def _brought_test(
    commit: str, parent: str, written: set[str], goal: Goal, repository: Repository
) -> bool:
    test = next((test for test in (goal.failure.test, *goal.tests) if "::" in test), None)
    if test is None:
        files = {file_of(test) for test in goal.tests}
        return any(path in written and repository.read(parent, path) is None for path in files)
    name = test.partition("[")[0].rpartition("::")[2].encode()
    was_there, is_there = (
        name in (repository.read(c, file_of(test)) or b"") for c in (parent, commit)
    )
    return file_of(test) in written and is_there and not was_there


def _range(bisection: Bisection, commits: list[str]) -> str:
    if bisection.good is None:
        return ""
    return f", and it lies in `{commits[bisection.good][:10]}..{commits[bisection.bad][:10]}`"
