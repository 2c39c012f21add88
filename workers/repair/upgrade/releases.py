"""Runs the failing tests on other releases of a library, to find the one that breaks them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from fixers.lab import OldWarning
from fixers.wording import listing
from workers.failures.comparison import recurrence
from workers.history.bisection import Bisection, State
from workers.repair.report import CulpritPackage
from workers.runner.errors import Declined
from workers.runner.trial import Run
from workers.trials.goal import Goal
from workers.trials.harness import Harness


@dataclass
class ReleaseSearch:
    """Releases are numbered from 0, the installed one, as commits are from the newest."""

    goal: Goal
    harness: Harness
    name: str
    installed: str
    runs: dict[str, Run] = field(default_factory=dict)
    refusal: str = ""
    """Why the last release that could not be installed was not."""

    def find(self, expected: str | None) -> CulpritPackage | None:
        """With an `expected` range, only its newest release is tried, and those up to it."""
        releases = self._releases(expected)
        bisection = Bisection(len(releases), changes=list(range(len(releases) - 1)))
        if expected and len(releases) > 1:
            bisection.states[len(releases) - 1] = self._state(releases[-1])
            if bisection.good is None:
                return None
        while (at := bisection.next()) is not None:
            bisection.states[at] = self._state(releases[at])
            # Beyond a release that passes, to fail in any way is to be broken.
            for nearer in range(1, bisection.good or 0):
                if releases[nearer] in self.runs:
                    bisection.states[nearer] = "bad"
        if bisection.good is None:
            return None
        good, bad = releases[bisection.good], releases[bisection.bad]
        if not self.goal.is_slow and any(map(self.goal.shortfall, self._run(good, 1, 2))):
            return None
        return CulpritPackage(name=self.name, good=good, bad=bad)

    def notes(self, package: CulpritPackage) -> Iterator[str]:
        """What makes the pair less exact than it looks."""
        release = self._release(package.good)
        if others := self.harness.runner.releases.companions(release):
            yield f"`{release}` was installed with {listing(others)}, which it needs."
        low, high = sorted(map(Version, (package.good, package.bad)))
        if between := [version for version in self._known if low < version < high]:
            yield f"In between, {listing(map(str, between))} could not be tried. {self.refusal}"

    def warnings(self, version: str) -> tuple[OldWarning, ...]:
        """What this release warns of, whatever the repository's settings hide."""
        trial = self.harness.attempt(
            self.goal, releases=[self._release(version)], args=("-Walways",)
        )
        return self.harness.run_all([trial], despite_obstacles=True)[0].warnings

    @property
    def _known(self) -> list[Version]:
        return self.harness.runner.releases.versions(self.name)

    def _release(self, version: str) -> str:
        return f"{self.name}=={version}"

    def _releases(self, expected: str | None) -> list[str]:
        try:
            known, now = self._known, Version(self.installed)
        except InvalidVersion:
            raise Declined(
                f"The version of `{self.name}` has no place among its releases."
            ) from None
        older = [version for version in known[::-1] if version < now]
        if expected is None:
            return [self.installed, *map(str, older)]
        wanted = max(SpecifierSet(expected).filter(known), default=None)
        if wanted is None:
            raise Declined(f"The index has no `{self.name}{expected}`.")
        way = older if wanted < now else [version for version in known if version > now]
        return [self.installed, *map(str, way[: way.index(wanted) + 1])]

    def _state(self, version: str) -> State:
        self.harness.budget.check()
        self.harness.host.announce("culprit", f"Trying {self.name} {version}")
        try:
            self.harness.runner.releases.install(self._release(version), self.harness.budget.left)
        except Declined as reason:
            self.refusal = str(reason)
            return "skip"
        (run,) = self._run(version, 0)
        self.runs[version] = run
        if not (run.obstacle or self.goal.shortfall(run)):
            return "good"
        # A release that fails in another way may only be too old for this code.
        return "bad" if recurrence(self.goal.failure, run) else "skip"

    def _run(self, version: str, *seeds: int) -> list[Run]:
        trial = self.harness.attempt(self.goal, releases=[self._release(version)], seeds=seeds)
        return self.harness.run_all([trial], despite_obstacles=True)
