"""What a patch must achieve."""

from dataclasses import dataclass, field, replace

from fixers.lab import Findings, Result
from fixers.node_ids import holds, without_parameters
from fixers.problem import Failure
from fixers.wording import quoted
from workers.failures.comparison import place
from workers.git import Change
from workers.runner.trial import Run


@dataclass(frozen=True)
class Goal:
    failure: Failure
    tests: tuple[str, ...]
    """The failing tests; where collection fails, whatever the ticket selects."""
    seconds: float
    """What one run of them takes."""
    is_slow: bool = False
    predecessors: tuple[str, ...] = ()
    """Tests that must run first for the failure to show. Their own results do not count."""
    failing: dict[str, Failure] = field(default_factory=dict)
    """How each test, or each file that cannot be collected, fails on the base."""
    optional: frozenset[str] = frozenset()
    """Tests that fail for another reason than the ticket's."""
    excused: frozenset[str] = frozenset()
    """Tests that the patch leaves failing, which the pull request names."""
    carried: tuple[Change, ...] = ()
    """A patch's own changes to tests, where it brings the tests that fail on the base."""
    failing_seeds: tuple[int, ...] = ()
    """Set if the tests fail under these seeds, and not under all."""

    @property
    def selection(self) -> tuple[str, ...]:
        return (*self.predecessors, *(test for test in self.tests if test not in self.excused))

    def names(self, test: str) -> bool:
        """Whether the ticket is about this very test, and not only about its file or folder."""
        named = (one for one in self.tests if "::" in one)
        return test in (self.failure.test, *self.tests) or any(holds(n, test) for n in named)

    def taking(self, seconds: float, slow_after: float) -> "Goal":
        """The goal with the length of a whole run, as a test that fails early seems faster."""
        seconds = max(seconds, self.seconds)
        return replace(self, seconds=seconds, is_slow=self.is_slow or seconds > slow_after)

    def by_function(self) -> "Goal":
        """With whole functions in place of rows of parameters, whose ids an edit may change."""
        functions = (without_parameters(test) for test in self.tests if test not in self.excused)
        return replace(self, tests=tuple(dict.fromkeys(functions)))

    def _is_row(self, test: str) -> bool:
        return without_parameters(test) in self.tests

    def excusing(self, tests: list[str]) -> "Goal":
        return replace(self, excused=self.excused.union(tests))

    def focused_on(self, failure: Failure) -> "Goal":
        """The goal without the tests that fail at another place."""
        mine = self.failing.get(failure.test)
        if mine is None or mine.phase == "collect":
            return self
        return self.excusing(
            [t for t, other in self.failing.items() if place(other) != place(mine)]
        )

    def results(self, run: Findings) -> list[Result]:
        """The results that count. A test that only now is collected may be skipped."""
        ignored = self.excused.union(self.predecessors)
        return [
            result
            for result in run.results
            if result.test not in ignored
            and (result.status in ("passed", "failed") or result.test in self.failing)
        ]

    def failures(self, run: Run) -> list[Failure]:
        """What still fails, the ticket's own failure first."""
        found = [result.failure for result in self.results(run) if result.failure]
        return sorted(found, key=lambda failure: failure.test in self.optional)

    def flakiness(self, failed: int, runs: int) -> str:
        return (
            f"`{self.failure.test}` failed with {quoted(self.failure.headline)} in {failed} of "
            f"{runs} runs, so a passing run would prove no patch."
        )

    def shortfall(self, run: Run) -> str | None:
        """Why a run does not meet the goal; None if it does."""
        results = self.results(run)
        for result in results:
            if result.status != "passed":
                how = result.failure.headline if result.failure else result.status
                return f"`{result.test}` does not pass: {how}"
        ran = {result.test for result in results} | self.excused
        wanted = [test for test, failure in self.failing.items() if failure.phase != "collect"]
        wanted = [test for test in wanted if test in self.tests or not self._is_row(test)]
        if missing := [test for test in (*wanted, *run.unmatched) if test not in ran]:
            return f"`{missing[0]}` did not run"
        if run.timed_out or not run.results:
            return "no test ran to its end"
        return None if results else "every test is skipped"
