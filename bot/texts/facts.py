"""Arranges a report's facts for the templates, which hold no logic."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from pathlib import PurePosixPath
from typing import NamedTuple

from unidiff.patch import Hunk, Line

from bot.texts.evidence import unsaid_examples
from bot.tickets.ticket import Ticket
from fixers.node_ids import function_name
from fixers.problem import Failure
from fixers.proposal import Kind
from fixers.source import is_test_path
from fixers.wording import count, quoted, shorten
from workers.git.hunks import hunks_by_file
from workers.repair.report import Check, Patch, Rejection, Report, RunRecord
from workers.runner.gpus import normalise, satisfies

_CHECK_LABELS = {"unbroken": "Related tests"}
_MAIN_CHECKS = ("reproduced", "cured", "unbroken")
_FRAMES_SHOWN = 6


class ChangedFile(NamedTuple):
    path: str
    added: int
    removed: int


class ReportedGpu(NamedTuple):
    name: str
    was_used: bool


class RunRow(NamedTuple):
    """The runs of one check on one tree."""

    check: str
    patched: bool
    runs: int
    cold: int
    passed: int
    failed: int
    skipped: int


class ChangedExpectation(NamedTuple):
    """The lines that one hunk takes out and puts in."""

    place: str
    old: list[str]
    new: list[str]

    @property
    def diff(self) -> str:
        return "\n".join([*(f"-{line}" for line in self.old), *(f"+{line}" for line in self.new)])


class ReportFacts:
    def __init__(self, report: Report) -> None:
        self._report = report

    @staticmethod
    def label(check: Check) -> str:
        return _CHECK_LABELS.get(check.name, check.name.capitalize())

    @property
    def main_checks(self) -> list[Check]:
        """Those that a reviewer reads: whether the tests pass, and whatever did not hold."""
        checks = self._report.checks
        is_tested = any(check.name == "cured" for check in checks)
        return [c for c in checks if c.name in _MAIN_CHECKS or not (c.passed and is_tested)]

    @property
    def other_checks(self) -> list[Check]:
        main = self.main_checks
        return [check for check in self._report.checks if check not in main]

    def summary_of(self, check: Check) -> str:
        """Without the error, which the traceback shows."""
        failure = self._report.failure
        return check.summary.replace(f", with {quoted(failure.headline)}" if failure else "", "")

    @property
    def doubts(self) -> list[str]:
        """That nothing speaks for the patch goes without saying beside a particular doubt."""
        general = [f.sentence for f in self._report.findings if f.check == "no-support"]
        return [doubt for doubt in self._report.doubts if doubt not in general] or general

    def gpus(self, tickets: Sequence[Ticket]) -> list[ReportedGpu]:
        used = self._report.environment and self._report.environment.gpu
        names = dict.fromkeys(normalise(ticket.gpu) for ticket in tickets if ticket.gpu)
        return [ReportedGpu(name, bool(used and satisfies(used, name))) for name in names]

    @property
    def changes(self) -> list[ChangedFile]:
        return [
            ChangedFile(path, sum(h.added for h in hunks), sum(h.removed for h in hunks))
            for path, hunks in _hunks(self._report.patch)
        ]

    @property
    def expectations(self) -> list[ChangedExpectation]:
        patch = self._report.patch
        steps = patch.steps if patch else ()
        paths = {e.path for step in steps if step.kind == Kind.EXPECTATION for e in step.edits}
        return [
            ChangedExpectation(
                f"{path}:{next(filter(None, (_changed_line(line) for line in hunk)))}",
                [line.value.rstrip("\r\n") for line in hunk if line.is_removed],
                [line.value.rstrip("\r\n") for line in hunk if line.is_added],
            )
            for path, hunks in _hunks(patch)
            if path in paths
            for hunk in hunks
        ]

    @property
    def blames_uncommitted(self) -> bool:
        culprit = self._report.culprit
        return culprit is not None and culprit.commit.is_uncommitted

    @property
    def is_stopgap(self) -> bool:
        return self._report.is_stopgap

    @property
    def diff(self) -> str:
        return bare_diff(self._report.patch.diff) if self._report.patch else ""

    @property
    def test_files(self) -> list[str]:
        """The changed files that belong to the tests, waiver files aside."""
        waiver_files = {waiver.path for waiver in self._report.waivers}
        paths = (change.path for change in self.changes)
        is_test = self._report.patch.is_test if self._report.patch else is_test_path
        return [path for path in paths if is_test(path) and path not in waiver_files]

    @property
    def notes(self) -> list[str]:
        report = self._report
        steps = report.patch.steps if report.patch else ()
        notes = [note for step in steps for note in step.notes]
        notes += [note for check in report.checks for note in check.notes]
        notes += [*report.notes, *(report.environment.notes if report.environment else ())]
        return [note for note in dict.fromkeys(notes) if note not in report.doubts]

    @property
    def patch_notes(self) -> list[str]:
        """What the fixers and a failed check say of the patch."""
        steps = self._report.patch.steps if self._report.patch else ()
        notes = {note for step in steps for note in step.notes}
        notes |= {note for check in self._report.checks if not check.passed for note in check.notes}
        return [note for note in self.notes if note in notes]

    @property
    def run_notes(self) -> list[str]:
        of_the_patch = set(self.patch_notes)
        return [note for note in self.notes if note not in of_the_patch]

    @property
    def proofs(self) -> list[str]:
        """Those that the test plan does not give already."""
        steps = self._report.patch.steps if self._report.patch else ()
        said = " ".join(check.summary for check in self._report.checks)
        return [step.proof for step in steps if step.proof and step.proof not in said]

    @property
    def support(self) -> str | None:
        """The gate's positive evidence, unless a proof or a check has said it."""
        support = self._report.support
        said = [*self.proofs, *(check.summary for check in self._report.checks)]
        return None if support and any(support in text for text in said) else support

    @property
    def examples(self) -> list[str]:
        return unsaid_examples(self._report.examples, self._report.doubts)

    @property
    def runs(self) -> list[RunRow]:
        return [
            _row(self.label(check), runs)
            for check in self._report.checks
            for patched in (False, True)
            if (runs := [run for run in check.runs if run.patched == patched])
        ]

    @property
    def rejected(self) -> list[Rejection]:
        """Patches that were tried, before the reasons of fixers that offered none."""
        shown = {bare_diff(choice.patch.diff) for choice in self._report.choices}
        others = (one for one in self._report.rejected if bare_diff(one.diff) not in shown)
        return sorted(others, key=lambda rejection: not rejection.diff)

    @property
    def versions(self) -> str:
        versions = self._report.environment.versions if self._report.environment else {}
        return ", ".join(f"{name} {version}" for name, version in versions.items())

    @property
    def traceback(self) -> str:
        return _traceback(self._report.failure) if self._report.failure else ""

    @property
    def subject(self) -> str:
        """What the report is about, in a few words."""
        report = self._report
        if report.tests:
            name = PurePosixPath(function_name(report.tests[0])).name
            name = name or "pytest's start"
            others = len(report.tests) - 1
            return f"{name} and {count(others, 'other')}" if others else name
        if report.remark and report.remark.path:
            return f"the remark on {PurePosixPath(report.remark.path).name}"
        return "the remark" if report.remark else "the ticket"


def bare_diff(diff: str) -> str:
    """Without git's bookkeeping lines."""
    return re.sub(r"(?m)^(?:diff --git |index [0-9a-f]+\.\.).*\n", "", diff)


def _hunks(patch: Patch | None) -> Iterable[tuple[str, Sequence[Hunk]]]:
    if patch is None:
        return ()
    # Git lists files in the order of their bytes.
    paths = sorted(patch.files, key=lambda path: path.encode(errors="surrogateescape"))
    return zip(paths, chain(hunks_by_file(patch.diff).values(), repeat([])), strict=False)


def _changed_line(line: Line) -> int | None:
    return None if line.is_context else line.source_line_no or line.target_line_no


def _row(check: str, runs: list[RunRecord]) -> RunRow:
    return RunRow(
        check=check,
        patched=runs[0].patched,
        runs=len(runs),
        cold=sum(run.cold for run in runs),
        passed=sum(run.passed for run in runs),
        failed=sum(run.failed for run in runs),
        skipped=sum(run.skipped for run in runs),
    )


def _traceback(failure: Failure) -> str:
    """The cause under the repository's frames that led to it, then what pytest saw of it."""
    frames = reversed(failure.frames[:_FRAMES_SHOWN])
    lines = [f"{frame.path}:{frame.line}: in {frame.function}" for frame in frames]
    cause, seen = failure.error, failure.chain[0]
    message = f"{cause.type}: {cause.message.strip()}".removesuffix(": ")
    lines += [shorten(line, 300) for line in message.split("\n")[:8]]
    if failure.cause != cause:
        lines.append(
            f"(while handling {shorten(failure.cause.type + ': ' + failure.cause.message, 200)})"
        )
    if cause.process:
        lines.append(f"(raised in {cause.process})")
    if seen.type != cause.type:
        lines.append(f"(pytest saw {seen.type})")
    return "\n".join(lines)
