"""Runs tests with edits and probes, for the gate's proofs and for the fixers' lab."""

from collections.abc import Sequence
from dataclasses import dataclass

from fixers.lab import Findings, Probe
from fixers.proposal import Edit
from workers.git import Change, changes_of
from workers.trials.goal import Goal
from workers.trials.harness import Harness


@dataclass(frozen=True)
class BaseLab:
    """`Lab.trial` on the base commit."""

    harness: Harness
    goal: Goal | None

    def trial(
        self, edits: Sequence[Edit] = (), tests: Sequence[str] = (), probes: Sequence[Probe] = ()
    ) -> Findings:
        return self.run(changes_of(self.harness.source.patched(edits)), tests, probes)

    def run(
        self,
        changes: Sequence[Change],
        tests: Sequence[str],
        probes: Sequence[Probe],
        seed: int = 0,
    ) -> Findings:
        harness = self.harness
        if tests:
            lifted, limit = [*changes, *harness.waivers.lifted], harness.budget.total / 4
            run = harness.run(
                harness.trial(lifted, tests=tests, probes=probes, timeout=limit, seeds=(seed,))
            )
            return Findings(results=run.results, observations=run.observations)
        if self.goal is None:
            return Findings()
        run = harness.run(harness.attempt(self.goal, changes, probes=probes, seeds=(seed,)))
        return Findings(results=tuple(self.goal.results(run)), observations=run.observations)
