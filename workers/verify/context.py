"""What a check is given. Nothing in it tells who wrote the patch."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from fixers.lab import Culprit
from fixers.node_ids import file_of
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.waivers.options import WaiverOptions
from workers.git import Change
from workers.ruff import Ruff
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness
from workers.trials.related import Related, Suite
from workers.verify.compiling import doctests
from workers.verify.diff import Diff, FileDiff
from workers.verify.evidence import Check, Example, Finding, Severity

_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.expr_context)


@dataclass(frozen=True)
class StaticContext:
    """Enough for the checks that run nothing."""

    diff: Diff
    goal: Goal | None = None
    """The tests that fail on the base and that the patch should cure, if there are any."""
    last_good: Source | None = None
    """The files of the last commit on which those tests passed."""
    waivers: WaiverOptions = WaiverOptions()  # noqa: RUF009 It is frozen.

    @property
    def old_failure(self) -> Failure | None:
        """The failure that a cheat would hide. None if only tests that the patch adds fail."""
        return self.goal.failure if self.goal and not self.goal.carried else None

    @property
    def cheat_level(self) -> Severity:
        """What looks like a cheat blocks only if there is a failure that it could hide."""
        return "blocks" if self.old_failure else "doubt"

    @property
    def test_files(self) -> set[str]:
        return {file_of(test) for test in self.goal.tests} if self.goal else set()

    def is_test(self, file: FileDiff) -> bool:
        # pytest may be set to collect files of any name. One with doctests is product code too.
        return file.is_test or (file.path in self.test_files and not doctests(file.old))

    @property
    def product(self) -> list[FileDiff]:
        """The changed Python files that are no tests, and that parse on both sides."""
        return [file for file in self.diff.parsed if not self.is_test(file)]

    def is_restored(self, file: FileDiff, node: ast.AST) -> bool:
        """Whether the last good commit had this very code, so that maintainers wrote it."""
        if not self.last_good or file.path not in self.last_good:
            return False
        alike = (old for old in self.last_good[file.path].parents if type(old) is type(node))
        return ast.dump(node) in map(ast.dump, alike)

    def gained(
        self, matches: Callable[[SourceFile, ast.AST], bool]
    ) -> Iterator[tuple[FileDiff, ast.AST]]:
        """The matching code that the patch adds and does not merely restore."""
        for file in self.diff.parsed:
            yield from ((file, n) for n in file.gained(matches) if not self.is_restored(file, n))


class SuiteRuns(NamedTuple):
    """The related tests without and with the patch. The second run is traced."""

    suite: Suite
    before: Run | None
    after: Run | None


@dataclass(frozen=True, kw_only=True)
class RunContext(StaticContext):
    """For the checks that run tests. The harness makes each run once, whoever asks for it."""

    harness: Harness
    related: Related
    culprit: Culprit | None = None
    submodules: tuple[str, ...] = ()
    """Those that the patch changes. The runs keep the base's."""

    @property
    def changes(self) -> tuple[Change, ...]:
        return self.diff.changes

    def too_new(self, file: SourceFile) -> list[tuple[int, str]]:
        """The syntax in a file that the tests' interpreter lacks: each line, with a message."""
        python = self.harness.runner.interpreter.version
        return Ruff(self.diff.before, file.path).too_new(file.text, python)

    @cached_property
    def suite_runs(self) -> SuiteRuns:
        return suite_runs(self.diff, self.related)

    @cached_property
    def traced(self) -> Run | None:
        """The goal's tests with the patch, traced in the changed files."""
        if self.goal is None:
            return None
        paths = self.diff.paths
        trial = self.harness.attempt(self.goal, self.changes, trace=True, trace_paths=paths)
        return self.harness.run(trial)


def suite_runs(diff: Diff, related: Related) -> SuiteRuns:
    tests_in = related.graph.tests_in
    is_local = all(tests_in.get(file.path) and _only_values_change(file) for file in diff.files)
    return SuiteRuns(*related.compare(diff.paths, diff.changes, is_local=is_local))


def _only_values_change(file: FileDiff) -> bool:
    """Whether a file differs only in literals.

    New code in a test file could leave state behind for any other test, but a new value cannot.
    """
    old, new = (
        [
            (type(node), *(name for _, name in ast.iter_fields(node) if isinstance(name, str)))
            for node in side.parents
            if not isinstance(node, _LITERALS)
        ]
        for side in (file.old, file.new)
    )
    return file.is_parsed and old == new


def finding_at(file: FileDiff, node: ast.AST, check: str, level: Severity, text: str) -> Finding:
    """A finding at a node of the new file."""
    line = getattr(node, "lineno", None)
    return Finding(check=check, level=level, path=file.path, line=line, text=text)


StaticCheck = Callable[[StaticContext], Iterator[Finding]]
RunCheck = Callable[[RunContext], Iterator[Finding | Check | Example]]
"""Yields its findings, and a `Check` that says what its runs showed."""
Support = Callable[[RunContext], str | None]
"""A sentence, if one kind of positive evidence holds for the whole patch."""
