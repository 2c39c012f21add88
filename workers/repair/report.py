"""A repair's request and its evidence. Prose is plain text, with `backticks` around code."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Literal, Self

from fixers.analysis.numbers.divergence import Divergence
from fixers.frozen import Frozen
from fixers.lab import Culprit
from fixers.problem import Failure, Remark
from fixers.proposal import Edit, Exhibit, Kind, Proposal
from fixers.source import is_test_path
from workers.git import Change
from workers.known import Suspect
from workers.model_usage import Usage
from workers.runner.trial import Environment
from workers.trials.request import BaseRequest
from workers.verify.evidence import Check, CheckName, Example, Finding, RunRecord, Verdict

__all__ = [
    "CauseReport",
    "Check",
    "CheckName",
    "Choice",
    "CulpritPackage",
    "Intent",
    "Outcome",
    "Patch",
    "Rejection",
    "RepairRequest",
    "Report",
    "RunRecord",
    "Suspect",
    "Upgrade",
    "Verdict",
    "VersionDifference",
    "WaiverRuling",
]


Intent = Literal["intended", "unintended", "pin", "loosen", "restore"]
"""What a person says to pick a choice: that the culprit's change was meant or was not, that a
dependency may be capped, or that a limit may be loosened. Each is a flag of the same name."""


class Outcome(StrEnum):
    FIXED = "fixed"
    NO_FIX = "no_fix"
    NOT_REPRODUCED = "not_reproduced"
    FLAKY = "flaky"
    ENVIRONMENT = "environment"
    DUPLICATE = "duplicate"


class WaiverRuling(Frozen):
    """What became of one waiver line of the ticket's bug or tests."""

    path: str
    line: int
    test: str
    text: str
    removed: bool
    why: str


class Patch(Frozen):
    base: str
    tree: str
    """The git tree that the evidence belongs to: `base` with `changes`."""
    changes: tuple[Change, ...]
    diff: str
    edits: tuple[Edit, ...]
    """All the steps' edits, relative to `base`. Waiver lines are in `changes` alone."""
    steps: tuple[Proposal, ...]
    """The proposals that make it up, in order."""
    test_files: tuple[str, ...] | None = None
    """Those of its files that belong to the tests, as the runner found. Older patches lack it."""
    exact_diff: bytes = b""
    """For `git apply`: `diff` loses bytes that are not UTF-8. Older patches lack it."""

    def is_test(self, path: str) -> bool:
        if self.test_files is None or path not in self.files:
            return is_test_path(path)
        return path in self.test_files

    @property
    def files(self) -> list[str]:
        return [change.path for change in self.changes]

    @property
    def changes_expectation(self) -> bool:
        return any(step.kind == Kind.EXPECTATION for step in self.steps)

    @property
    def fixers(self) -> list[str]:
        return list(dict.fromkeys(step.fixer for step in self.steps))


class Choice(Frozen):
    """A proved patch that is right only if a person gives this answer."""

    intent: Intent
    title: str
    summary: str
    patch: Patch
    doubts: tuple[str, ...] = ()
    is_stopgap: bool = False
    """It leaves the cause in place, or undoes what the culprit set out to do."""


class VersionDifference(Frozen):
    """A package, or `python`, that is not installed in the version that is expected."""

    name: str
    installed: str
    expected: str
    """A specifier, such as `==5.2.0`."""
    source: str | None
    """The file that expects it; None for a green run's log."""
    is_called: bool = False
    """The failing calls use it."""


class CulpritPackage(Frozen):
    """The tests pass with the release `good`, and fail with `bad`, the next that could be tried."""

    name: str
    good: str
    bad: str


class Upgrade(Frozen):
    """What is known of versions, where no commit is guilty."""

    differences: tuple[VersionDifference, ...] = ()
    """The nearest to the failure first."""
    called: dict[str, str] = {}
    """The versions of the libraries in the failing calls."""
    culprit_package: CulpritPackage | None = None
    has_tried_versions: bool = False
    notes: tuple[str, ...] = ()


class Rejection(Frozen):
    """A proposal that was turned down, or with no diff, a fixer's reason to offer none."""

    fixer: str
    why: str
    title: str = ""
    diff: str = ""


class RepairRequest(BaseRequest):
    remark: Remark | None = None
    """Used when there is no test."""
    description: str = ""
    """The ticket's words, for a model or an agent. Empty for a review's remark."""
    patch: Patch | None = None
    """Carry this patch over to `commit` and put it through the gate, in place of a search."""
    reproduce_only: bool = False
    """Stop once the failure is reproduced, with the outcome `no_fix`."""
    intent: Intent | None = None
    """It picks one of a report's `choices`."""
    green_versions: dict[str, str] = {}
    """The versions of packages, and of `python`, in a run on which the tests passed."""
    suite_from: str | None = None
    """With no test: repair all that fails when pytest is run in this folder, such as `.`."""
    one_patch: bool = False
    """Where one patch does not cure all the tests, only list the `causes`."""


class CauseReport(Frozen):
    """What became of the tests that fail for one reason."""

    tests: tuple[str, ...]
    failure: Failure
    outcome: Outcome
    summary: str
    report: "Report | None" = None
    """Of its own repair, if it had one. That stands on the patches of the causes before it."""
    was_hidden: bool = False
    """It showed only once another cause was repaired."""
    ran_out: bool = False
    """Time ran out: the whole budget, or this cause's share of it."""

    @classmethod
    def of(cls, failures: Sequence[Failure], outcome: Outcome, summary: str, **more: Any) -> Self:
        tests = tuple(failure.test for failure in failures)
        return cls(tests=tests, failure=failures[0], outcome=outcome, summary=summary, **more)


class Report(Frozen):
    outcome: Outcome
    summary: str
    """Why the outcome is what it is, with the way out where there is one."""
    base: str
    tests: tuple[str, ...] = ()
    """The tests that failed, or else those that were tried, as pytest names them."""
    failure: Failure | None = None
    remark: Remark | None = None
    patch: Patch | None = None
    checks: tuple[Check, ...] = ()
    doubts: tuple[str, ...] = ()
    """All that a person must weigh: the proposals', the checks' and the environment's."""
    findings: tuple[Finding, ...] = ()
    """The gate's, which are among the doubts too."""
    support: str | None = None
    """The gate's positive evidence for the patch."""
    examples: tuple[Example, ...] = ()
    choices: tuple[Choice, ...] = ()
    """With `no_fix`, the proved patches that need a person's word."""
    reason: str | None = None
    """Why the patch takes the culprit's change as meant, or as an accident."""
    is_stopgap: bool = False
    """The patch is a choice that is a stopgap, and a person asked for it."""
    rejected: tuple[Rejection, ...] = ()
    culprit: Culprit | None = None
    divergence: Divergence | None = None
    """The first wrong number."""
    upgrade: Upgrade | None = None
    suspects: tuple[Suspect, ...] = ()
    waivers: tuple[WaiverRuling, ...] = ()
    measurements: tuple[Exhibit, ...] = ()
    """Failure rates, spreads and peak memory, where no patch is right."""
    notes: tuple[str, ...] = ()
    """Such as why no culprit is named, or that a slow test was repeated less."""
    command: str = ""
    """A shell line that repeats the failure from the repository's root."""
    usage: tuple[Usage, ...] = ()
    """What a model or an agent used and said."""
    environment: Environment | None = None
    timings: dict[str, float] = {}
    """Seconds by stage."""
    causes: tuple[CauseReport, ...] = ()
    """For a suite, and for tests that fail for several reasons. The repaired ones come first."""
    partial: "Report | None" = None
    """With `no_fix`: the report of the causes that were repaired, as one patch."""

    @property
    def repairs(self) -> list[str]:
        """For each step of the patch, what was wrong and what it does."""
        steps = self.patch.steps if self.patch else ()
        return list(dict.fromkeys(f"{step.root_cause} {step.fix}" for step in steps))

    @property
    def mended(self) -> "Report | None":
        """The report that holds the patch: this one, or that of the causes that were repaired."""
        return self if self.patch else self.partial

    @property
    def verdict(self) -> Verdict:
        if self.patch is None:
            return Verdict.INSUFFICIENT
        return Verdict.NEEDS_FOLLOW_UP if self.doubts else Verdict.SUFFICIENT
