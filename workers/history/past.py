"""Runs the failing tests on an older commit: as they were then, or as they are today."""

from collections.abc import Sequence
from functools import cached_property
from os.path import commonpath
from pathlib import PurePosixPath
from typing import Any, Literal, NamedTuple

from fixers.node_ids import file_of, function_name, without_parameters
from fixers.problem import Failure
from fixers.wording import quoted
from workers.failures.comparison import same_failure
from workers.git import Change
from workers.git.file_history import former_names
from workers.runner.trial import Run, Trial
from workers.trials.goal import Goal
from workers.trials.harness import Harness

_MOST_DATA_FILES = 100


class Sighting(NamedTuple):
    """What one run showed of the tests."""

    kind: Literal["passes", "fails", "absent", "skipped", "unknown"]
    trial: Trial
    failures: tuple[Failure, ...] = ()
    passed: tuple[str, ...] = ()
    obstacle: str = ""
    """For `unknown`: what kept the tests from running."""

    def shows(self, known: Sequence[Failure]) -> bool:
        return any(_is_alike(one, other) for one in self.failures for other in known)


def on_commit(commit: str, goal: Goal, harness: Harness, **fields: Any) -> Trial:
    """The goal's tests on an older commit, with today's test files and their data carried back."""
    source = harness.source
    files = {file_of(test) for test in (*goal.selection, *goal.failing)}
    folders = {folder for file in files for folder in PurePosixPath(file).parents}
    files |= {str(folder / name) for folder in folders for name in ("conftest.py", "__init__.py")}
    files |= {*goal.failure.executed, *(frame.path for frame in goal.failure.frames)}
    changed = harness.repository.changed_paths(commit, harness.base)
    changed = [path for path in changed if path in source and source.is_test(path)]
    # No trace shows which data files a test reads, so the nearest are taken.
    data = [path for path in changed if not path.endswith(".py") and path != _waivers(harness)]
    data.sort(key=lambda path: -len(commonpath([path, file_of(goal.failure.test)])))
    named = {file_of(test) for test in goal.tests}
    carried = [
        path
        for path in changed
        if path in files or any(str(folder) in named for folder in PurePosixPath(path).parents)
    ]
    return _trial(commit, [*carried, *data[:_MOST_DATA_FILES]], goal, harness, **fields)


class Past:
    def __init__(self, goal: Goal, harness: Harness) -> None:
        self._goal, self._harness = goal, harness
        self._seeds = goal.failing_seeds[:1] or (0,)

    def todays(self, commit: str) -> Sighting:
        return self.look(on_commit(commit, self._goal, self._harness, seeds=self._seeds))

    def own(self, commit: str) -> Sighting:
        """With the commit's own tests and data, under the ids that the tests had then."""
        trial, text = self._own_trial(commit)
        goal, tests, seen = self._goal, trial.tests, self.look(trial)
        functions = tuple(dict.fromkeys(without_parameters(test) for test in tests))
        if seen.kind == "absent" and functions != tests:
            # Its parameters had other ids. A row that fails in another way is no part of this.
            rows = self.look(seen.trial.model_copy(update={"tests": functions}))
            return rows if rows.kind == "passes" or rows.shows([goal.failure]) else seen
        is_absent = seen.kind == "unknown" and self._lacks_test(text)
        return Sighting("absent", seen.trial) if is_absent else seen

    def start_own(self, commit: str) -> None:
        self._harness.start_early(self._own_trial(commit)[0])

    def _own_trial(self, commit: str) -> tuple[Trial, bytes | None]:
        """Also gives the test's file as it was then."""
        goal, repository = self._goal, self._harness.repository
        tests, file = goal.selection, file_of(goal.failure.test)
        text = repository.read(commit, file)
        for former in self._former_names if text is None else ():
            if (text := repository.read(commit, former)) is not None:
                tests = tuple(former + t[len(file) :] if file_of(t) == file else t for t in tests)
                break
        return _trial(commit, [], goal, self._harness, tests=tests, seeds=self._seeds), text

    def look(self, trial: Trial) -> Sighting:
        return self.look_at_each_seed(trial)[0]

    def look_at_each_seed(self, trial: Trial) -> list[Sighting]:
        runs = self._harness.run_all([trial], despite_obstacles=True)
        return [self._sighting(trial, run) for run in runs]

    def _sighting(self, trial: Trial, run: Run) -> Sighting:
        goal = self._goal
        ignored = goal.excused.union(goal.predecessors)
        results = [result for result in run.results if result.test not in ignored]
        failures = tuple(result.failure for result in results if result.failure)
        passed = tuple(result.test for result in results if result.status == "passed")
        uncollected = [failure for failure in failures if failure.phase == "collect"]
        if run.obstacle:
            return Sighting("unknown", trial, obstacle=run.obstacle.rstrip("."))
        if goal.failure.phase == "collect":
            # Once the tests are collected, it is enough that some pass.
            failures = tuple(uncollected) or (() if passed else failures)
        elif uncollected and len(uncollected) == len(failures) and not passed:
            return Sighting("unknown", trial, obstacle=quoted(uncollected[0].headline))
        if failures or passed:
            return Sighting("fails" if failures else "passes", trial, failures, passed)
        return Sighting("skipped" if results else "absent", trial)

    def _lacks_test(self, text: bytes | None) -> bool:
        """Whether a file that could not be run lacks the function that today's defines."""
        test, source = self._goal.failure.test, self._harness.source
        definition = f"def {function_name(test)}(".encode()
        is_defined = file_of(test) in source and definition in source.read(file_of(test))
        return is_defined and definition not in (text or b"")

    @cached_property
    def _former_names(self) -> list[str]:
        harness, file = self._harness, file_of(self._goal.failure.test)
        is_file = file in harness.source
        return former_names(harness.repository, harness.base, file) if is_file else []


def _waivers(harness: Harness) -> str | None:
    return harness.waivers.file.path if harness.waivers.file else None


def _trial(commit: str, carried: list[str], goal: Goal, harness: Harness, **fields: Any) -> Trial:
    """An old waiver would hide the test, so today's waivers always hold."""
    paths = [path for path in dict.fromkeys(carried) if path != _waivers(harness)]
    if harness.waivers.file and not harness.waivers.lifted:
        paths.append(harness.waivers.file.path)
    changes = [Change(path=path, content=harness.source.read(path)) for path in paths]
    return harness.attempt(goal, changes, commit=commit, **fields)


def _is_alike(one: Failure, other: Failure) -> bool:
    """Lines and messages drift from commit to commit; the type and the function drift less."""
    if same_failure(one, other):
        return True
    if "collect" in (one.phase, other.phase) or not (one.frames and other.frames):
        return False
    ours, theirs = ((f.cause.type, f.frames[0].function) for f in (one, other))
    return ours == theirs
