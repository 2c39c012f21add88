"""Decides whether a commit or an upgrade broke the tests, and offers a cap as the last resort."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from fixers.lab import Culprit
from fixers.node_ids import file_of
from fixers.proposal import Kind
from fixers.wording import listing
from workers.history.culprit import find_culprit
from workers.repair.candidate import Candidate
from workers.repair.report import CulpritPackage, Outcome, RepairRequest, Upgrade, VersionDifference
from workers.repair.search.proof import ProvedPatch
from workers.repair.search.walk import Search
from workers.repair.stop import Rejected, Stop
from workers.repair.upgrade import texts
from workers.repair.upgrade.cap import cap
from workers.repair.upgrade.declared import PYTHON, declarations
from workers.repair.upgrade.differences import differences
from workers.repair.upgrade.green_commit import why_no_commit
from workers.repair.upgrade.libraries import Libraries, libraries_of
from workers.repair.upgrade.releases import ReleaseSearch
from workers.runner.errors import Declined
from workers.trials.budget import OutOfTime
from workers.trials.goal import Goal

_MOST_TRIED = 8
_SLIPS = ("NameError", "UnboundLocalError")


class UpgradeInquiry:
    def __init__(self, request: RepairRequest, goal: Goal, search: Search) -> None:
        self._request, self._search, self._harness = request, search, search.harness
        self._whole_goal, self._goal = goal, goal.focused_on(goal.failure)
        runner = self._harness.runner
        self._installed = runner.releases.installed | {PYTHON: runner.interpreter.version}
        test_file = file_of(goal.failure.test)
        self._declared = declarations(self._harness.source, test_file, self._installed[PYTHON])
        self._package: CulpritPackage | None = None
        self._cleared: list[str] = []
        self._notes: list[str] = []
        self._is_a_commit = False

    def culprit(self) -> Culprit | None:
        """The guilty commit, if any. Otherwise it looks for the guilty release."""
        harness, culprit = self._harness, None
        with harness.stage("culprit", "Looking for the commit that brought it in", share=0.35):
            suspect = next(iter(self._suspects), None)
            if why := suspect and why_no_commit(suspect, self._declared, self._goal, harness):
                harness.notes.append(why)
            else:
                culprit = find_culprit(self._goal, harness)
        self._is_a_commit = bool(culprit and culprit.parent_passed)
        if self._is_a_commit:
            return culprit
        if harness.host.machine.try_versions and not self._is_a_slip:
            with harness.stage("culprit", "Trying other releases of its libraries", share=0.5):
                self._try_releases()
        self._search.blames_upgrade = bool(self._package or self._suspects)
        # A commit that only added the test may have passed, with the releases of its day.
        return None if self._search.blames_upgrade else culprit

    def patch(self, find: Callable[[], ProvedPatch | None]) -> ProvedPatch | None:
        """What `find` gives, or else the cap. Raises `Stop` if an upgrade is left unmended."""
        if not self._search.blames_upgrade:
            return find()
        if not self._package:
            if found := find():
                return self._with_doubts(found)
            raise Stop(Outcome.NO_FIX, texts.suspected(self._suspects))
        earlier = self._request.patch.steps if self._request.patch else ()
        was_picked = any(step.kind == Kind.PIN for step in earlier)
        with suppress(OutOfTime), self._harness.budget.stage("following", share=0.6):
            if not was_picked and (found := find()):
                return self._with_doubts(found)
        capped = self._capped(self._package)
        if capped and (was_picked or self._request.intent == "pin"):
            return capped
        choices = (capped.choice("pin"),) if capped else ()
        raise Stop(Outcome.NO_FIX, texts.proved(self._package, self._suspects), choices=choices)

    def upgrade(self) -> Upgrade | None:
        if self._is_a_commit:
            return None
        called = {name: self._installed[name] for name in self._libraries.called}
        notes = list(self._notes)
        if self._cleared and not self._package:
            notes.append(
                f"No release of {listing(self._cleared, 8)} that was tried cures the test."
            )
        if not (self._differences or called or notes or self._package):
            return None
        return Upgrade(
            differences=self._differences,
            called=called,
            culprit_package=self._package,
            has_tried_versions=self._harness.host.machine.try_versions,
            notes=tuple(notes),
        )

    @cached_property
    def _libraries(self) -> Libraries:
        return libraries_of(self._goal.failure, self._harness.source, self._harness.runner)

    @cached_property
    def _differences(self) -> tuple[VersionDifference, ...]:
        found = differences(self._installed, self._declared, self._request.green_versions)
        if not found:
            return ()
        called, imported = self._libraries
        order = [
            name for name in dict.fromkeys([*called, PYTHON, *imported, *found]) if name in found
        ]
        return tuple(found[name].model_copy(update={"is_called": name in called}) for name in order)

    @property
    def _suspects(self) -> list[VersionDifference]:
        called = (one for one in self._differences if one.is_called and not self._is_a_slip)
        return [one for one in called if one.name not in self._cleared]

    @property
    def _is_a_slip(self) -> bool:
        """The repository's own code uses a name that it never bound."""
        failure = self._goal.failure
        return failure.cause.type in _SLIPS and failure.cause.frames[-1:] == failure.frames[:1]

    def _try_releases(self) -> None:
        expected = {one.name: one.expected for one in self._differences}
        called, imported = self._libraries
        declared = (one.name for one in self._declared if one.name in self._installed)
        first = (one.name for one in self._suspects)
        names = dict.fromkeys([*first, *called, *expected, *imported, *declared, "pytest"])
        names.pop(PYTHON, None)
        for name in list(names)[:_MOST_TRIED]:
            search = ReleaseSearch(self._goal, self._harness, name, self._installed[name])
            try:
                self._package = search.find(expected.get(name))
            except Declined as reason:
                self._notes.append(str(reason))
                continue
            except OutOfTime:
                self._notes.append(f"The budget ran out while trying releases of `{name}`.")
                return
            if self._package:
                self._notes += search.notes(self._package)
                with suppress(OutOfTime):
                    self._search.old_warnings = search.warnings(self._package.good)
                return
            if search.runs:
                self._cleared.append(name)
            elif search.refusal:
                self._notes.append(search.refusal)

    def _capped(self, package: CulpritPackage) -> ProvedPatch | None:
        harness = self._harness
        try:
            if (step := cap(package, self._declared, harness.source)) is None:
                return None
            candidate = Candidate(harness.source).then(step)
            harness.host.announce("verify", f"Proving: {step.title}")
            # The file may hold the caps of earlier causes too.
            releases = (f"{package.name}=={package.good}", *harness.trial().releases)
            harness.release_with.update(dict.fromkeys(candidate.changes, releases))
            return replace(self._search.gate.prove(candidate, self._whole_goal), is_stopgap=True)
        except (Rejected, OutOfTime) as why:
            self._notes.append(f"No cap is offered. {str(why) or 'The budget ran out.'}")
            return None

    def _with_doubts(self, found: ProvedPatch) -> ProvedPatch:
        """A patch for today's release may break the one that others still have."""
        package, harness, goal = self._package, self._harness, found.goal or self._goal
        doubts = [texts.untested(one) for one in self._suspects[:3]]
        if package:
            releases = [f"{package.name}=={package.good}"]
            trial = harness.attempt(goal, found.patch.changes, releases=releases)
            with suppress(OutOfTime):
                (run,) = harness.run_all([trial], despite_obstacles=True)
                doubts = [texts.needs_newer(package)] if goal.shortfall(run) else []
        return replace(found, doubts=(*found.doubts, *doubts))
