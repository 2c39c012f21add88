"""Runs tests that pass alone beside the other tests of their file, as CI will."""

from collections.abc import Callable, Sequence
from functools import cached_property

from fixers.node_ids import file_of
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
        gpus = max((s.candidate.gpus for s in group if s.candidate.gpus), default=None)
        whole = lifted.model_copy(
            update={"tests": (path,), "gpus": gpus, "timeout": _LIMIT_SECONDS}
        )
        _File(whole, inventory, gpu, run).check(group)


class _File:
    def __init__(self, whole: Trial, inventory: Inventory, gpu: str | None, run: RunOne) -> None:
        self._whole, self._run = whole, run
        listed = run(whole.model_copy(update={"collect_only": True}))
        self._waivers = {
            test: {w for w in inventory.covering(test) if w.applies_to(gpu, is_platform_of)}
            for test in (listed.collected if listed else ())
        }

    def check(self, group: list[Series]) -> None:
        if not self._broken_by(group):
            return
        accepted: list[Series] = []
        for series in group:
            if broken := self._broken_by([*accepted, series]):
                series.clash = listing(broken, 3)
            else:
                accepted.append(series)

    def _broken_by(self, group: list[Series]) -> list[str]:
        """The tests that fail once these waivers are gone, and do not today."""
        run = self._run_without(group)
        if run is None:
            return []
        broken = [f.test for f in run.failures if f.test not in self._failing_today]
        passed = {result.test for result in run.results if result.status == "passed"}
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
        return self._run(self._whole.model_copy(update={"tests": tests})) if tests else None
