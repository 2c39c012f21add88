"""The parts of a culprit that can be undone today, and what each needs along with it."""

import builtins
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property, lru_cache
from itertools import pairwise

from fixers.lab import Culprit, Lab
from fixers.parsing import unbound_globals
from fixers.proposal import Edit
from fixers.revert.details.detail import TOKEN, Detail
from fixers.revert.hunks import Hunk, hunks
from fixers.revert.rebase import undo_edits
from fixers.source import SETTINGS, Source, SourceFile
from fixers.syntax.history import scope_at, scope_path, version
from fixers.syntax.names import Function
from fixers.syntax.words import names_in

PartSet = frozenset[int]
"""Some of the parts, by position."""
_DOCUMENT = re.compile(r"(?!.*templates?/).*\.(md|rst)")
_DEFINITION = re.compile(r"\s*(?:(?:import|from|def|async def|class) |@|\w+(?::.*)? = )")


class CulpritParts:
    """At first the parts are lines and statements. The search adds details of some of them."""

    def __init__(self, culprit: Culprit, source: Source, lab: Lab) -> None:
        self.source = source
        self._before: dict[str, SourceFile] = {}
        found = []
        for path in (p for p in culprit.paths if not (source.is_test(p) or _DOCUMENT.fullmatch(p))):
            before, after = (
                version(lab, at, path) for at in (culprit.commit.parent, culprit.commit.id)
            )
            if before and after:
                self._before[path] = before
                found += hunks(before, after)
        rebased = list(zip(found, undo_edits(found, source), strict=True))
        self.parts = [(hunk, edit) for hunk, edit in rebased if edit]
        self.code = [n for n, (hunk, _) in enumerate(self.parts) if not hunk.is_comment]
        """The lines and statements that change more than comments."""
        self.product = frozenset(n for n in self.code if not SETTINGS.search(self.parts[n][1].path))
        """Those outside the settings of pytest and CI, which no patch may change."""
        self.details: dict[int, Detail] = {}
        self.lost = sum(edit is None and not hunk.is_comment for hunk, edit in rebased)
        """How many parts later commits have rewritten."""
        self._completed: dict[PartSet, PartSet | None] = {}

    def add(self, path: str, detail: Detail) -> int:
        """Make a detail of today's file a part, and give its position."""
        file = self.source[path]
        part = Hunk(file, *detail[:3]), file.edit(*detail[:3])
        known = next((n for n in self.details if self.parts[n][1] == part[1]), None)
        if known is not None:
            return known
        self.details[len(self.parts)] = detail
        self.parts.append(part)
        return len(self.parts) - 1

    def edits(self, choice: Iterable[int]) -> list[Edit]:
        return [self.parts[n][1] for n in sorted(choice)]

    def result(self, choice: PartSet) -> frozenset[tuple[str, bytes]]:
        """The changed files, which two choices may have in common."""
        return frozenset(self.source.patched(self.edits(choice)).items())

    def are_apart(self, choice: PartSet) -> bool:
        """Whether no two of the parts overlap, and no two details start at one place."""
        spans = sorted((edit.path, edit.start, edit.end) for edit in self.edits(choice))
        starts = {(self.parts[n][1].path, self.details[n].start) for n in choice & {*self.details}}
        is_clear = all(one[0] != other[0] or one[2] <= other[1] for one, other in pairwise(spans))
        return is_clear and len(starts) == len(choice & {*self.details})

    def files(self, choice: PartSet) -> list[SourceFile] | None:
        """The changed Python files; None if the parts do not fit together."""
        edits = self.edits(choice)
        try:
            after = self.source.after(edits)
        except ValueError:
            return None
        files = [after[path] for path in {edit.path for edit in edits} if path.endswith(".py")]
        return files if all(file.tree for file in files) else None

    def completed(self, choice: PartSet) -> PartSet | None:
        """Add the other end of a move, the other lines of a statement, and what defines missing
        names; None if that fails."""
        if choice not in self._completed:
            whole = choice.union(*(self.other_ends.get(n, ()) for n in choice))
            whole = whole if self.files(whole) is not None else self.with_neighbours(whole)
            self._completed[choice] = self._with_definitions(whole)
        return self._completed[choice]

    def with_neighbours(self, choice: PartSet) -> PartSet:
        """Add the parts that follow on from these without a gap."""
        runs: list[set[int]] = []
        last = None
        for n in (n for n in range(len(self.parts)) if n not in self.details):
            edit = self.parts[n][1]
            if last != (edit.path, edit.start):
                runs.append(set())
            runs[-1].add(n)
            last = edit.path, edit.end
        return choice.union(*(run for run in runs if run & choice))

    def _with_definitions(self, choice: PartSet) -> PartSet | None:
        while (files := self.files(choice)) is not None:
            missing = {
                name
                for f in files
                for name in _unbound(f.text) - _unbound(self.source[f.path].text)
            }
            if not missing:
                return choice
            paths = {file.path for file in files}
            # A detail is better served by a detail, which keeps the rest of its line.
            pool = [*self.details] if choice & {*self.details} else []
            pool.sort(key=lambda n: len(self.parts[n][0].new))
            needed = [
                n
                for n in (*pool, *self.code)
                if n not in choice and self.parts[n][1].path in paths
                if missing & (names_in(self.parts[n][0].old) ^ names_in(self.parts[n][0].new))
            ]
            first = next((n for n in needed if self._binds(choice | {n}, missing)), None)
            more = {*needed} - {*pool} if first is None else {first}
            if not more:
                return None
            choice |= more
        return None

    def _binds(self, choice: PartSet, names: set[str]) -> bool:
        files = self.files(choice)
        return files is not None and bool(
            names - {n for file in files for n in _unbound(file.text)}
        )

    @cached_property
    def other_ends(self) -> dict[int, set[int]]:
        """For each end of a statement that moved within its function, the other end."""
        by_old_text, found = defaultdict(list), defaultdict(set)
        for n in self.code:
            by_old_text[*self.parts[n][0].old.split()].append(n)
        for n in (n for n in self.code if names_in(self.parts[n][0].new)):
            for m in by_old_text[*self.parts[n][0].new.split()]:
                if m != n and self.parts[n][0].function is self.parts[m][0].function:
                    found[n].add(m)
                    found[m].add(n)
        return dict(found)

    def only_defines(self, part: int) -> bool:
        """Whether the culprit added an import or a definition there, outside any function."""
        hunk = self.parts[part][0]
        is_outermost = not hunk.new.lstrip("\n")[:1].isspace()
        return not hunk.old and is_outermost and bool(_DEFINITION.match(hunk.new))

    def old_tokens(self, part: int) -> set[str]:
        """The tokens that the part's function had before the culprit."""
        hunk = self.parts[part][0]
        before, function = self._before.get(hunk.after.path), hunk.function
        old = before and function and scope_at(before, scope_path(hunk.after, function))
        return (
            set(TOKEN.findall(before.code(old))) if before and isinstance(old, Function) else set()
        )

    def place(self, part: int) -> str:
        edit = self.parts[part][1]
        return f"`{edit.path}:{self.source[edit.path].line_of(edit.start)}`"


@lru_cache(maxsize=32)
def _unbound(text: str) -> frozenset[str]:
    """The global names that a file reads and never defines."""
    return frozenset(unbound_globals(text) - vars(builtins).keys())
