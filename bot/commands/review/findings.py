"""Arranges what a review found, and gives its verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.commands.review.change import Change, FileChange
from bot.commands.review.messages import StaleMessage, stale_messages
from bot.commands.runs.comparison import FailedTest
from bot.commands.runs.judging import Part
from bot.settings.repository import RepositorySettings
from bot.stages.catalog import FOLDER
from fixers.wording import count
from workers.waivers.inventory import Inventory
from workers.waivers.waiver import Waiver

_LIST_FOLDERS = frozenset({FOLDER, "qa", "test_lists"})
_PROSE = (".md", ".rst", ".txt")


@dataclass(frozen=True)
class Findings:
    change: Change
    settings: RepositorySettings
    part: Part | None
    """The traced run of the related tests, if there are any."""
    failures: Sequence[FailedTest]
    left_out: Sequence[str]
    """Related test files beyond the limit."""

    @cached_property
    def product(self) -> list[FileChange]:
        return [f for f in self.change.files if not (f.is_test or f in self.test_lists)]

    @cached_property
    def test_files(self) -> list[FileChange]:
        others = {file.path for file in self.test_lists} | self._waiver_files
        return [file for file in self.change.files if file.is_test and file.path not in others]

    @cached_property
    def test_lists(self) -> list[FileChange]:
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
        files = (file for file in self.change.files if file.is_python)
        return [found for file in files for found in stale_messages(file.old, file.new)]

    @property
    def is_traced(self) -> bool:
        """Whether it is known which lines ran. With no related test, none did."""
        return self.part is None or bool(self.part.run and not self.part.run.obstacle)

    @cached_property
    def not_run(self) -> dict[str, list[str]]:
        executed = self.part.run.executed if self.part and self.part.run else {}
        found = {file.path: file.not_run(executed) for file in self.product if self.is_traced}
        return {path: lines for path, lines in found.items() if lines}

    @cached_property
    def waivers_added(self) -> list[Waiver]:
        return _beyond(*reversed(self._inventories))

    @cached_property
    def waivers_removed(self) -> list[Waiver]:
        return _beyond(*self._inventories)

    @cached_property
    def _inventories(self) -> tuple[Inventory, Inventory]:
        options = self.settings.waivers
        return Inventory(self.change.before, options), Inventory(self.change.after, options)

    @property
    def _waiver_files(self) -> set[str]:
        return {inventory.file.path for inventory in self._inventories if inventory.file}

    @cached_property
    def objections(self) -> list[str]:
        """Each makes the verdict `insufficient`."""
        found = list(self.part.faults) if self.part else []
        if own := [failure for failure in self.failures if failure.on_base != "also fails"]:
            found.append(f"{count(len(own), 'related test')} failed, and not as on the base.")
        for file in self.change.files:
            if file.is_python and file.new.tree is None and file.old.tree is not None:
                found.append(f"`{file.path}` does not parse.")
        has_code = any(file.code_lines or file.functions for file in self.product)
        if has_code and not found and not (self.part and self.part.passed):
            found.append("Code has changed, and no test that reaches it passed.")
        return found

    @cached_property
    def doubts(self) -> list[str]:
        return list(self._doubts())

    def _doubts(self) -> Iterator[str]:
        unseen = [f for f in self.product if not (f.is_read or f.path.endswith(_PROSE))]
        removed_tests = [
            name
            for file in self.test_files
            for name in file.functions.get("removes", ())
            if name.rpartition(".")[2].startswith("test")
        ]
        counted = (
            (self.stale, "message", "may be stale"),
            (self.not_run, "file", "changed in lines that no test ran"),
            (self.waivers_added, "waiver", "added"),
            (removed_tests, "test", "removed"),
            (self.failures, "related test", "failing"),
            (self.left_out, "related test file", "not run"),
            (unseen, "changed file", "that a trace of Python cannot see"),
        )
        return (f"{count(len(items), noun)} {what}." for items, noun, what in counted if items)

    @property
    def verdict(self) -> str:
        if self.objections:
            return "insufficient"
        return "needs follow-up" if self.doubts else "sufficient"


def _beyond(one: Inventory, other: Inventory) -> list[Waiver]:
    """The waivers that only the first has. One that has moved, or is worded anew, is the same."""
    known = {(waiver.test, waiver.platform, waiver.action) for waiver in other.waivers}
    return [
        w for w in one.waivers if w.switches_off and (w.test, w.platform, w.action) not in known
    ]
