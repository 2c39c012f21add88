"""The tests that a request is about: those that it names, or else the suite."""

from collections.abc import Iterable
from typing import NamedTuple

from fixers.node_ids import holds
from fixers.problem import Failure
from fixers.wording import count
from workers.runner.guest.selection import scope_of
from workers.runner.trial import Run
from workers.trials.harness import Harness
from workers.trials.selection import run_named

# The gate runs the suite again, without and with each patch.
_SHARE_FOR_A_RUN = 0.5


class Scope(NamedTuple):
    tests: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    is_named: bool = False

    @classmethod
    def of_suite(cls, folder: str, harness: Harness) -> "Scope":
        """What `pytest` runs in a folder, with the suite's arguments if there are any."""
        args = harness.options.suite
        if folder == "." or any(holds(folder, arg) for arg in args):
            return cls(args=args)
        root = harness.pytest_settings().get(folder)
        return cls(root.starts if root else (folder,), args)

    def run(self, harness: Harness) -> Run:
        limit = harness.budget.total * _SHARE_FOR_A_RUN
        if self.is_named:
            return run_named(self.tests, harness, timeout=limit)[1]
        return harness.run(harness.trial(tests=self.tests, args=self.args, timeout=limit))

    def selecting(self, failures: Iterable[Failure]) -> tuple[str, ...]:
        """The ids that show these failures. Of what cannot be collected, only the wanted part."""
        ids: list[str] = []
        for failure in failures:
            place = scope_of(failure.test)
            wanted = [one for one in (*self.tests, *self.args) if holds(place, one)]
            is_part = failure.phase == "collect" and wanted and (place != "." or not self.args)
            ids += wanted if is_part else [place]
        return tuple(dict.fromkeys(ids))


def failures_of(run: Run) -> list[Failure]:
    """Without the test that happened to be running when a slow suite was stopped."""
    others = sum(r.seconds for r in run.results if not (r.failure and r.failure.phase == "timeout"))
    is_slow = run.timed_out and others > run.seconds / 2
    return [failure for failure in run.failures if not (is_slow and failure.phase == "timeout")]


def unfinished(run: Run) -> str:
    """A sentence, if the run did not get to its end."""
    ended = {failure.test for failure in failures_of(run)}
    ended |= {result.test for result in run.results if result.status != "failed"}
    if not (left := set(run.collected) - ended):
        return ""
    if not run.timed_out:
        return f"pytest stopped with {count(len(left), 'test')} still to run."
    return (
        f"The run was stopped after {run.seconds:.0f} s, with {count(len(left), 'test')} to go: "
        "raise `--budget`, or narrow `--suite`."
    )
