"""Arranges a pull request's diff and the gate's evidence for the review's template."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.commands.runs.comparison import FailedTest, failed_test
from bot.commands.runs.judging import Part
from bot.settings.repository import RepositorySettings
from bot.stages.catalog import FOLDER
from bot.texts.evidence import EvidenceFacts
from workers.verify.checks.messages import StaleMessage, stale_messages
from workers.verify.checks.skips import waivers_only_in
from workers.verify.diff import Diff, FileDiff
from workers.verify.evidence import Evidence, Finding
from workers.waivers.file import WaiverFile
from workers.waivers.waiver import Waiver

_LIST_FOLDERS = frozenset({FOLDER, "qa", "test_lists"})


@dataclass(frozen=True)
class ReviewFacts:
    change: Diff
    settings: RepositorySettings
    evidence: Evidence
    part: Part | None
    """The traced run of the related tests, if there are any."""

    @property
    def verdict(self) -> str:
        return self.evidence.verdict

    @property
    def objections(self) -> list[str]:
        return [f.sentence for f in self.evidence.findings if f.level == "blocks"]

    @property
    def doubts(self) -> list[str]:
        return [f.sentence for f in self.evidence.findings if f.level == "doubt"]

    @property
    def failures(self) -> Sequence[FailedTest]:
        part, base = self.part, self.evidence.before
        return [failed_test(failure, part, base) for failure in part.failures] if part else []

    @cached_property
    def gate(self) -> EvidenceFacts:
        return EvidenceFacts(self.evidence)

    @cached_property
    def product_findings(self) -> list[Finding]:
        """Those with a place outside the tests, their lists and their waivers."""
        of_tests = {file.path for file in self.change.files if file not in self.product}
        return [
            finding
            for finding in self.evidence.findings
            if finding.path and finding.path not in of_tests | self._waiver_files
        ]

    @property
    def other_findings(self) -> list[Finding]:
        return [f for f in self.evidence.findings if f not in self.product_findings]

    @property
    def other_failures(self) -> list[FailedTest]:
        """Those that no finding names."""
        return [failed for failed in self.failures if not self.gate.names(failed.test)]

    @property
    def other_not_run(self) -> dict[str, list[str]]:
        """In the files for which no finding says so."""
        said = {f.path for f in self.evidence.findings if f.check.endswith("-not-run")}
        return {path: lines for path, lines in self.not_run.items() if path not in said}

    @cached_property
    def product(self) -> list[FileDiff]:
        return [f for f in self.change.files if not (f.is_test or f in self.test_lists)]

    @cached_property
    def test_files(self) -> list[FileDiff]:
        others = {file.path for file in self.test_lists} | self._waiver_files
        return [file for file in self.change.files if file.is_test and file.path not in others]

    @cached_property
    def test_lists(self) -> list[FileDiff]:
        folder = f"{(self.settings.stages.test_db or FOLDER).strip('/')}/"
        return [
            file
            for file in self.change.files
            if file.path.endswith((".yml", ".yaml", ".txt"))
            and file.path not in self._waiver_files
            and (file.path.startswith(folder) or _LIST_FOLDERS.intersection(file.path.split("/")))
        ]

    @cached_property
    def stale(self) -> list[StaleMessage]:
        return [one for file in self.change.parsed for one in stale_messages(file.old, file.new)]

    @property
    def is_traced(self) -> bool:
        """Whether it is known which lines ran. With no related test, none did."""
        return any(check.name == "unbroken" for check in self.evidence.checks)

    @cached_property
    def not_run(self) -> dict[str, list[str]]:
        executed = self.evidence.after.executed if self.evidence.after else {}
        found = {file.path: file.not_run(executed) for file in self.product if self.is_traced}
        return {path: lines for path, lines in found.items() if lines}

    @cached_property
    def waivers_added(self) -> list[Waiver]:
        return waivers_only_in(self.change.after, self.change.before, self.settings.waivers)

    @cached_property
    def waivers_removed(self) -> list[Waiver]:
        return waivers_only_in(self.change.before, self.change.after, self.settings.waivers)

    @cached_property
    def _waiver_files(self) -> set[str]:
        sides = (self.change.before, self.change.after)
        return {f.path for side in sides if (f := WaiverFile.find(side, self.settings.waivers))}
