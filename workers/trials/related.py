"""Chooses the tests that a patch must not break, and runs them on the base once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

from fixers.lab import Findings, Probe, Result
from fixers.node_ids import file_of, holds
from fixers.source import Source
from workers.git import Change
from workers.runner.trial import Run, Trial
from workers.trials.harness import Harness, Obstacle
from workers.trials.import_graph import ImportGraph

# What a test file and a test cost at the least, to judge a suite without collecting it.
_SECONDS_A_FILE = 0.02
_SECONDS_A_TEST = 0.004
_SHARE_FOR_WHOLE_SUITE = 0.1
_NEGLIGIBLE_SECONDS = 0.5
_IMPORTERS = "the tests that import the changed files"


@dataclass(frozen=True)
class Suite:
    name: str
    """How the pull request calls it."""
    tests: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    """Related test files that did not fit the budget or the machine."""


class Related:
    def __init__(
        self, harness: Harness, source: Source | None = None, max_files: int | None = None
    ) -> None:
        """`source` is the patched tree, where a patch may have added tests or imports."""
        self._harness, self._source, self._max_files = harness, source or harness.source, max_files
        self._executes: dict[str, dict[str, bool]] = defaultdict(dict)
        """By path and test file: whether a trace showed one of its tests to run a line there."""
        self._importers = cache(self._by_execution)

    @cached_property
    def graph(self) -> ImportGraph:
        return ImportGraph(self._source)

    def files_for(self, paths: Sequence[str]) -> list[str]:
        """The related test files, or the required tests, without running any."""
        options = self._harness.options
        if options.required:
            return list(options.required)
        nearest = self.graph.tests_reaching(paths)
        if not options.suite:
            return nearest
        collected = self._harness.run(
            self._harness.trial(args=options.suite, collect_only=True)
        ).collected
        chosen = set(nearest)
        return [test for test in collected if file_of(test) in chosen] or nearest

    def coverage(
        self, paths: Sequence[str], changes: Sequence[Change] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        """The related tests, each with the lines that it ran in `paths`."""
        harness, tests = self._harness, self.files_for(paths)
        is_plain = not (changes or probes)
        if not is_plain:
            tests = [test for test in tests if self._runs(test, paths) is not False] or tests
        if not tests:
            return Findings()
        lifted, limit = [*changes, *harness.waivers.lifted], harness.budget.total / 4
        trial = partial(harness.trial, lifted, trace=True, timeout=limit)
        if is_plain:
            # Traced everywhere, and in one order if all will end, it serves other causes too.
            (run,) = harness.run_sharing(trial(tests=sorted(tests) if self._fits else tests))
            self._learn(run, paths)
        else:
            run = harness.run(trial(tests=tests, trace_paths=paths, probes=probes))
        return Findings(
            results=tuple(_traced_in(paths, result) for result in run.results),
            observations=run.observations,
        )

    def trial(self, suite: Suite, changes: Sequence[Change] = (), **fields: Any) -> Trial:
        return self._harness.trial(changes, tests=suite.tests, args=suite.args, **fields)

    def compare(
        self, paths: Sequence[str], changes: Sequence[Change], *, is_local: bool = False
    ) -> tuple[Suite, Run | None, Run | None]:
        """The widest suite that fits, and its runs without and, traced, with `changes`.

        If `is_local`, only tests that import `paths` can execute the changes.
        """
        suite = self._widest(paths, is_local=is_local)
        while suite.tests or suite.name != _IMPORTERS:
            # The required tests are never cut short: only the budget ends them.
            limit = None if self._harness.options.required else self._limit()
            trials = [
                self.trial(suite, timeout=limit),
                self.trial(suite, changes, timeout=limit, trace=True, trace_paths=paths),
            ]
            try:
                before, after = self._harness.run_sharing(*trials)
            except Obstacle:
                if (modest := self._without_demanding(suite, paths)) is None:
                    raise
                suite = modest
                continue
            self._learn(after, paths)
            # Where the base runs to its end, a time-out of a test that passed is the patch's.
            slow = before if before.timed_out else after
            passed = set(before.passed_tests)
            hangs = any(f.phase == "timeout" and f.test in passed for f in slow.failures)
            if not slow.timed_out or not limit or (hangs and before.seconds < limit / 4):
                return suite, before, after
            # The hang that the patch cures may hold up most of the base's tests, in any selection.
            is_cured = self._harness.hanging and before.hung and not after.failures
            if is_cured and not after.timed_out:
                return suite, before, after
            if suite.tests and (part := _finished_part(suite, before, after)):
                return part
            suite = self._narrower(suite, slow, paths)
        return suite, None, None

    def _limit(self) -> float:
        """Seconds for one run. A pair takes half of what is left at most, so the proof can end."""
        budget, side_by_side = self._harness.budget, min(self._harness.runner.slots, 2)
        return min(budget.total, budget.left * side_by_side) / 4

    def _widest(self, paths: Sequence[str], *, is_local: bool) -> Suite:
        options = self._harness.options
        if options.required:
            return Suite("the required tests", tests=options.required)
        if self._max_files:
            nearest, limit = tuple(self.graph.tests_reaching(paths)), self._max_files
            return Suite(_IMPORTERS, nearest[:limit], left_out=nearest[limit:])
        if options.suite:
            return Suite("the given suite", args=options.suite)
        if self._fits and not (is_local and self._least_seconds > _NEGLIGIBLE_SECONDS):
            return Suite("the whole suite")
        return Suite(_IMPORTERS, self._importers(tuple(paths)))

    @cached_property
    def _least_seconds(self) -> float:
        counts = self.graph.tests_in.values()
        return len(counts) * _SECONDS_A_FILE + sum(counts) * _SECONDS_A_TEST

    @property
    def _fits(self) -> bool:
        return self._least_seconds <= _SHARE_FOR_WHOLE_SUITE * self._harness.budget.total

    def _learn(self, run: Run, paths: Sequence[str]) -> None:
        ended = {result.test for result in run.results}
        unfinished = {file_of(test) for test in (*run.hung, *set(run.collected) - ended)}
        for result in run.results:
            file = file_of(result.test)
            for path in paths:
                if result.executed.get(path):
                    self._executes[path][file] = True
                elif file not in unfinished:
                    self._executes[path].setdefault(file, False)

    def _runs(self, test: str, paths: Sequence[str]) -> bool | None:
        """Whether a test's file executes any of `paths`; None if no trace has shown that."""
        seen = [self._executes[path].get(file_of(test)) for path in paths]
        return any(seen) or (None if None in seen else False)

    def _by_execution(self, paths: tuple[str, ...]) -> tuple[str, ...]:
        """The importers, in the order in which to run them if not all will fit."""
        ranks = {True: 0, None: 1, False: 2}
        nearest = self.graph.tests_reaching(paths)
        return tuple(sorted(nearest, key=lambda file: ranks[self._runs(file, paths)]))

    def _without_demanding(self, suite: Suite, paths: Sequence[str]) -> Suite | None:
        """The related files that ask for no GPUs or nodes of their own; None if all are such."""
        rules = self._harness.request.project.options.paths
        demanding = [file_of(rule.path) for rule in rules if rule.gpus or rule.nodes > 1]
        files = dict.fromkeys(map(file_of, suite.tests or self.files_for(paths)))
        gone = [file for file in files if any(holds(path, file) for path in demanding)]
        if self._harness.options.required or not (gone or (demanding and not suite.tests)):
            return None
        kept = tuple(file for file in files if file not in gone)
        return Suite(_IMPORTERS, kept, left_out=(*suite.left_out, *gone))

    def _narrower(self, suite: Suite, slow: Run, paths: Sequence[str]) -> Suite:
        """After a time-out: the files that import the change, then those of them that finished."""
        if not suite.tests:
            collected = {file_of(test) for test in slow.collected}
            nearest = [
                p for p in self._by_execution(tuple(paths)) if p in collected or not collected
            ]
            if len(nearest) < len(collected):
                return Suite(_IMPORTERS, tuple(nearest))
            suite = Suite(suite.name, tests=tuple(nearest))
        stuck = {file_of(failure.test) for failure in slow.failures if failure.phase == "timeout"}
        finished = {file_of(result.test) for result in slow.results} - stuck
        room = min(max(len(finished), 1), len(suite.tests) - 1)
        kept = [path for path in suite.tests if path not in stuck][:room]
        left_out = (*suite.left_out, *(path for path in suite.tests if path not in kept))
        return Suite(_IMPORTERS, tuple(kept), left_out=left_out)


def _traced_in(paths: Sequence[str], result: Result) -> Result:
    executed = {path: result.executed[path] for path in paths if path in result.executed}
    return result.model_copy(update={"executed": executed})


def _finished_part(suite: Suite, before: Run, after: Run) -> tuple[Suite, Run, Run] | None:
    """The tests that ended in both runs, if any did: running only those would show no more."""
    stuck = {f.test for run in (before, after) for f in run.failures if f.phase == "timeout"}
    unfinished = stuck.union(
        *(set(run.collected) - {result.test for result in run.results} for run in (before, after))
    )

    def cut(run: Run) -> Run:
        results = tuple(result for result in run.results if result.test not in unfinished)
        collected = tuple(test for test in run.collected if test not in unfinished)
        return run.model_copy(update={"results": results, "collected": collected})

    first, second = cut(before), cut(after)
    if not (first.collected and second.collected):
        return None
    files = set(map(file_of, unfinished))
    left_out = (*suite.left_out, *(path for path in suite.tests if path in files))
    reached = tuple(dict.fromkeys(map(file_of, second.collected)))
    return Suite(_IMPORTERS, reached, left_out=left_out), first, second
