"""Retests waivers within a budget.

Every run is one waiver's tests in a process of their own. In a shared process a neighbour that
seeds torch, or fills a cache, would make a broken test look healthy.
"""

import time
from collections import deque

from fixers.wording import count
from workers.git import changes_of
from workers.host import Host
from workers.retest.platforms import is_platform_of, is_variant_of
from workers.retest.request import RetestRequest, Retests, WaiverToRetest
from workers.retest.series import QUICK_SECONDS, Series
from workers.retest.whole_file import check_suite, check_whole_files
from workers.runner.execution.seeds import fresh_seeds
from workers.runner.gpus import normalise
from workers.runner.runner import Runner
from workers.runner.trial import Run, Trial
from workers.snapshot import source_at
from workers.waivers.inventory import Inventory

_WAVE_SECONDS = 300
"""Waivers are finished in groups of this length, so the budget never ends with all half done."""


def retest(request: RetestRequest, host: Host) -> Retests:
    with Runner(request.project, host) as runner:
        return _Retest(request, runner, host).run()


class _Retest:
    def __init__(self, request: RetestRequest, runner: Runner, host: Host) -> None:
        self.request, self.runner, self.host = request, runner, host
        self.start = time.monotonic()
        source = source_at(runner.repository, request.commit)
        self.inventory = Inventory(source, request.options, request.marks)
        self.lifted = self.inventory.lifted()

    @property
    def left(self) -> float:
        return self.request.budget - self.request.spent - (time.monotonic() - self.start)

    def run(self) -> Retests:
        everything = [self._series(candidate) for candidate in self.request.candidates]
        waiting = deque(series for series in everything if series.runs_left)
        while waiting and self.left > 0:
            self._finish(self._first_runs(waiting))
        environment = self.runner.environment
        if passing := [series for series in everything if series.finding == "passes"]:
            self.host.announce("verify", "Running what passed beside the other tests of its file.")
            lifted = Trial(commit=self.request.commit, changes=changes_of(self.lifted))
            check_whole_files(passing, self.inventory, lifted, environment.gpu, self._run_one)
            if self.request.suite:
                self.host.announce("verify", "Running the suite without those waivers.")
                suite = lifted.model_copy(update={"args": self.request.suite})
                check_suite(passing, self.inventory, suite, environment.gpu, self._run_one)
        tallies = tuple(series.tally(environment.device) for series in everything)
        return Retests(tallies=tallies, seconds=time.monotonic() - self.start)

    def _series(self, candidate: WaiverToRetest) -> Series:
        selection = self.inventory.selection(candidate.waiver)
        trial = Trial(
            commit=self.request.commit,
            changes=changes_of(self.lifted | self.inventory.tagged(candidate.waiver)),
            tests=selection.tests,
            args=selection.args,
            gpus=candidate.gpus,
            timeout=candidate.timeout,
        )
        return Series(candidate, trial, self.request.slow_seconds, self._obstacle(candidate))

    def _obstacle(self, candidate: WaiverToRetest) -> str | None:
        """The runner would fall back on what it has, but passes there prove nothing."""
        wanted, here = self.request.project.gpu, self.runner.environment
        aliases, platform = self.host.machine.gpu_aliases, candidate.waiver.platform
        if wanted and not (here.gpu and is_platform_of(normalise(wanted, aliases), here.gpu)):
            return f"The runner has no {wanted}."
        if platform and not is_variant_of(platform, here.device):
            return f"That is another board than {platform}."
        return None

    def _first_runs(self, waiting: deque[Series]) -> list[Series]:
        """Run waivers once each, until their remaining runs add up to a wave."""
        wave: list[Series] = []
        while waiting and self._cost(wave) < min(_WAVE_SECONDS, self.left / 2):
            batch = [waiting.popleft() for _ in range(min(len(waiting), self.runner.slots))]
            for series in batch:
                self.host.announce("run", f"Trying {series.candidate.waiver.test}")
            self._advance(batch)
            wave += batch
        return wave

    def _finish(self, wave: list[Series]) -> None:
        """Finish those that fit the budget, one seed at a time, so they share a fork server."""
        fitting: list[Series] = []
        for series in wave:
            if series.seconds_per_run <= QUICK_SECONDS:
                # Its one run may have been mostly the start of a warm interpreter.
                fitting.append(series)
            elif self._cost([series]) > self.request.budget:
                series.too_slow = True
            elif self._cost([*fitting, series]) <= self.left:
                fitting.append(series)
        while self.left > 0 and (due := [series for series in fitting if series.runs_left]):
            number, waivers = len(due[0].runs) + 1, count(len(due), "waiver")
            self.host.announce("run", f"Retesting {waivers}: round {number}.")
            size = 8 * self.runner.slots
            for start in range(0, len(due), size):
                self._advance(due[start : start + size])

    def _cost(self, wave: list[Series]) -> float:
        seconds = [series.runs_left * series.seconds_per_run for series in wave]
        return max([*seconds, sum(seconds) / self.runner.slots])

    def _advance(self, batch: list[Series]) -> None:
        """One more run of each. All sweeps use the same seeds, so no flaky test gets lucky."""
        if (left := self.left) <= 0:
            return
        # A longer run could not be repeated often enough, and a hang must leave time for others.
        shares = [self.request.budget / series.candidate.slow_passes for series in batch]
        trials = [
            _limited(series.trial, min(left, share), number=len(series.runs) + 1)
            for series, share in zip(batch, shares, strict=True)
        ]
        for series, share, trial, run in zip(batch, shares, trials, self._run(trials), strict=True):
            own_limit = series.trial.timeout or self.request.project.options.timeout
            if not run.timed_out or own_limit <= (trial.timeout or 0):
                series.runs.append(run)
            elif share <= left:
                series.too_slow = True

    def _run_one(self, trial: Trial) -> Run | None:
        """None if there is no time for it."""
        if self.left <= 0:
            return None
        (run,) = self._run([_limited(trial, self.left, number=1)])
        return None if run.timed_out or run.obstacle else run

    def _run(self, trials: list[Trial]) -> list[Run]:
        return [answer.runs[0] for answer in self.runner.run_all(trials)]


def _limited(trial: Trial, seconds: float, number: int) -> Trial:
    timeout = min(trial.timeout or seconds, seconds)
    return trial.model_copy(update={"timeout": timeout, "seeds": fresh_seeds(number)[-1:]})
