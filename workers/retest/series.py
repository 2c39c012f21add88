"""The runs of one waiver so far: how many more it needs, and what they add up to."""

from dataclasses import dataclass, field

from fixers.wording import quoted
from workers.retest.request import RetestStatus, Tally, WaiverToRetest
from workers.runner.trial import Run, Trial

QUICK_SECONDS = 30
"""A longer test is not run again once it has failed, only to learn how often it does."""
_RUNS_FOR_A_RATE = 10


def has_passed(run: Run) -> bool:
    """A test that was skipped, xfailed, or collected but never run has not passed."""
    reached = {result.test for result in run.results}
    return run.passed and reached >= set(run.collected) and not (run.timed_out or run.obstacle)


@dataclass
class Series:
    candidate: WaiverToRetest
    trial: Trial
    slow_seconds: float
    obstacle: str | None
    runs: list[Run] = field(default_factory=list)
    too_slow: bool = False
    clash: str | None = None
    beside: int = 0

    @property
    def seconds_per_run(self) -> float:
        """Seconds that the next run should take."""
        return min((run.seconds for run in self.runs), default=0)

    @property
    def is_slow(self) -> bool:
        return self.seconds_per_run > self.slow_seconds

    @property
    def runs_left(self) -> int:
        """The runs still to make."""
        wanted = self.candidate.slow_passes if self.is_slow else self.candidate.passes
        finding = self._finding_so_far()
        if finding in ("fails", "flaky") and self.seconds_per_run <= QUICK_SECONDS:
            wanted = min(wanted, _RUNS_FOR_A_RATE)
        elif finding != "passes":
            wanted = 0
        return 0 if self.too_slow else max(0, wanted - len(self.runs))

    @property
    def finding(self) -> RetestStatus:
        finding = self._finding_so_far()
        if finding != "passes":
            return finding
        if self.too_slow:
            return "too_slow"
        if self.runs_left:
            return "untried"
        return "clashes" if self.clash else "passes"

    def tally(self, platform: str) -> Tally:
        bad = [run for run in self.runs if not has_passed(run)]
        worst = min(bad, key=lambda run: (not run.obstacle, not run.failures), default=None)
        return Tally(
            finding=self.finding,
            platform=platform,
            runs=len(self.runs),
            passed=len(self.runs) - len(bad),
            seconds=sum(run.seconds for run in self.runs),
            slow=self.is_slow,
            detail=_detail(worst) if worst else self.obstacle or self.clash or "",
            failing=tuple(failure.test for failure in worst.failures[:20]) if worst else (),
            beside=self.beside,
        )

    def _finding_so_far(self) -> RetestStatus:
        bad = [run for run in self.runs if not has_passed(run)]
        if self.obstacle or any(run.obstacle for run in bad):
            return "blocked"
        if not bad:
            return "passes"
        if any(run.failures or run.timed_out for run in bad):
            return "fails" if len(bad) == len(self.runs) else "flaky"
        is_gone = all(set(run.unmatched) == set(self.trial.tests) for run in self.runs)
        return "vanished" if is_gone and not self.trial.args else "skipped"


def _detail(run: Run) -> str:
    if run.obstacle:
        return run.obstacle
    if names := next(iter(run.lacking.values()), None):
        flags = " ".join(f"--env {name}" for name in names)
        return f"{_detail(run.model_copy(update={'lacking': {}}))} (try `{flags}`)"
    if run.failures:
        failure = run.failures[0]
        error = quoted(failure.headline)
        return f"{error}, as its file is imported" if failure.phase == "collect" else error
    if run.timed_out:
        return "it timed out"
    if not run.results:
        return "pytest selects no test"
    return next((quoted(result.reason) for result in run.results if result.reason), "")
