"""Runs tests that pass alone beside the other tests of their file or suite, as CI will."""

from collections.abc import Callable, Sequence
from functools import cached_property
from posixpath import normpath

from fixers.node_ids import file_of, holds
from fixers.wording import listing
from workers.retest.platforms import is_platform_of
from workers.retest.series import QUICK_SECONDS, Series
from workers.runner.trial import Run, Trial
from workers.waivers.inventory import Inventory

_LIMIT_SECONDS = 60
"""A file that takes longer is left to CI."""

RunOne = Callable[[Trial], Run | None]


def check_whole_files(
    passing: Sequence[Series], inventory: Inventory, lifted: Trial, gpu: str | None, run: RunOne
) -> None:
    """Sets `clash` or `beside` on each series."""
    by_file: dict[str, list[Series]] = {}
    for series in passing:
        if series.seconds_per_run <= QUICK_SECONDS:
            for path in dict.fromkeys(file_of(r.test) for r in series.runs[0].results):
                by_file.setdefault(path, []).append(series)
    for path, group in by_file.items():
        whole = _for(group, lifted, tests=(path,), timeout=_LIMIT_SECONDS)
        _Neighbours(whole, inventory, gpu, run).check(group)


def check_suite(
    passing: Sequence[Series], inventory: Inventory, suite: Trial, gpu: str | None, run: RunOne
) -> None:
    """The suite was asked for, so a waiver stays if it cannot be run."""
    group = [series for series in passing if not series.clash]
    if group and not _Neighbours(_for(group, suite), inventory, gpu, run).check(group):
        for series in group:
            series.obstacle = "The tests of `--suite` did not run to their end."


def _for(group: list[Series], trial: Trial, **fields: object) -> Trial:
    gpus = max((s.candidate.gpus for s in group if s.candidate.gpus), default=None)
    return trial.model_copy(update={"gpus": gpus, **fields})


class _Neighbours:
    def __init__(self, whole: Trial, inventory: Inventory, gpu: str | None, run: RunOne) -> None:
        listed = run(whole.model_copy(update={"collect_only": True}))
        self._waivers = {
            test: {w for w in inventory.covering(test) if w.applies_to(gpu, is_platform_of)}
            for test in (listed.collected if listed else ())
        }
        # A path among the arguments would bring back the tests that stay waived.
        args = (a for a in whole.args if not any(holds(normpath(a), t) for t in self._waivers))
        self._whole, self._run = whole.model_copy(update={"args": tuple(args)}), run
        self._is_complete = bool(self._waivers)

    def check(self, group: list[Series]) -> bool:
        """Whether every run ended."""
        accepted: list[Series] = []
        for series in group if self._broken_by(group) else ():
            if broken := self._broken_by([*accepted, series]):
                series.clash = listing(broken, 3)
            else:
                accepted.append(series)
        return self._is_complete

    def _broken_by(self, group: list[Series]) -> list[str]:
        """The tests that fail once these waivers are gone, and do not today."""
        run = self._run_without(group)
        if run is None:
            return []
        broken = [f.test for f in run.failures if f.test not in self._failing_today]
        passed = set(run.passed_tests)
        for series in group:
            own = {result.test for result in series.runs[0].results}
            series.beside = len(passed - own) if passed & own and not broken else series.beside
        return broken

    @cached_property
    def _failing_today(self) -> set[str]:
        run = self._run_without([])
        return {failure.test for failure in run.failures} if run else set()

    def _run_without(self, group: list[Series]) -> Run | None:
        gone = {series.candidate.waiver for series in group}
        tests = tuple(test for test, waivers in self._waivers.items() if waivers <= gone)
        run = self._run(self._whole.model_copy(update={"tests": tests})) if tests else None
        self._is_complete &= bool(run) or not tests
        return run
