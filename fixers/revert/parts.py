"""The parts of a culprit that can be undone today, and what each needs along with it."""

import ast
import builtins
import re
from collections.abc import Iterable
from functools import lru_cache

from fixers.lab import Culprit, Lab
from fixers.proposal import OPTIONAL, REQUIRED, Edit
from fixers.revert.hunks import Hunk, hunks
from fixers.revert.rebase import undo_edits
from fixers.source import Source, SourceFile
from fixers.syntax.history import version
from fixers.syntax.imports import is_used, remove_import
from fixers.syntax.names import Function, bindings, bindings_at
from fixers.syntax.words import names_in

PartSet = frozenset[int]
"""Some of the parts, by position."""
_DOCUMENTS = (".md", ".rst")
_FACTOR = re.compile(r"[*/] *(60|3600|1024|10{2,}(?:_000)*|1(?:_000)+|1e-?\d+)\b")


class CulpritParts:
    def __init__(self, culprit: Culprit, source: Source, lab: Lab) -> None:
        self.source = source
        product = (path for path in culprit.paths if not source.is_test(path))
        found = [hunk for path in product for hunk in _hunks_in(path, culprit, lab)]
        rebased = list(zip(found, undo_edits(found, source), strict=True))
        self.parts = [(hunk, edit) for hunk, edit in rebased if edit]
        self.code = [n for n, (hunk, _) in enumerate(self.parts) if not hunk.is_comment]
        """The parts that change more than comments."""
        self.lost = sum(edit is None and not hunk.is_comment for hunk, edit in rebased)
        """How many parts later commits have rewritten."""
        comments = (text for hunk in found for text in re.findall(r"# *(.*)", hunk.new))
        self.comments = [culprit.commit.subject, *comments]

    def edits(self, choice: Iterable[int]) -> list[Edit]:
        return [self.parts[n][1] for n in sorted(choice)]

    def with_roles(self, choice: PartSet) -> list[Edit]:
        """Only one end of a move is required, or the gate might drop the other as needless."""
        ends = {n for n in choice if any(self._is_move(n, m) for m in choice - {n})}
        required = choice - ends or {max(ends, key=lambda n: len(self.parts[n][1].text))}
        return [
            edit.model_copy(update={"role": REQUIRED if n in required else OPTIONAL})
            for n, edit in zip(sorted(choice), self.edits(choice), strict=True)
        ]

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
        """Add the other end of a move, and what defines missing names; None if that fails."""
        choice |= {n for n in self.code for m in choice if self._is_move(n, m)}
        while (files := self.files(choice)) is not None:
            missing = {name for f in files for name in _unbound(f) - _unbound(self.source[f.path])}
            if not missing:
                return choice
            paths = {file.path for file in files}
            needed = {
                n
                for n in set(self.code) - choice
                if self.parts[n][1].path in paths
                and missing & (names_in(self.parts[n][0].old) ^ names_in(self.parts[n][0].new))
            }
            if not needed:
                return None
            first = next((n for n in sorted(needed) if self._binds(choice | {n}, missing)), None)
            choice |= needed if first is None else {first}
        return None

    def _binds(self, choice: PartSet, names: set[str]) -> bool:
        files = self.files(choice)
        return files is not None and bool(names - {n for file in files for n in _unbound(file)})

    def _is_move(self, one: int, other: int) -> bool:
        """Whether two parts are the two ends of a moved statement."""
        ours, theirs = self.parts[one][0], self.parts[other][0]
        texts = ((ours.old, theirs.new), (ours.new, theirs.old))
        is_same = any(names_in(a) and a.split() == b.split() for a, b in texts)
        return is_same and ours.function is theirs.function

    def same_changes_kept(self, choice: PartSet) -> list[str]:
        """Other places where the culprit made the same change, which `choice` does not undo."""
        undone = {_outline(self.parts[n][0]) for n in choice}
        return [self.place(n) for n in self._kept(choice) if _outline(self.parts[n][0]) in undone]

    def half_unit_change(self, choice: PartSet) -> str | None:
        """What is wrong with undoing a change of unit in one place only, to follow "would"."""
        undone = {factor for n in choice for factor in _new_factors(self.parts[n][0])}
        for n in self._kept(choice):
            if shared := undone & _new_factors(self.parts[n][0]):
                return f"take the factor {min(shared)} away here, and leave it at {self.place(n)}"
        return None

    def _kept(self, choice: PartSet) -> list[int]:
        return [n for n in self.code if n not in choice]

    def place(self, part: int) -> str:
        edit = self.parts[part][1]
        return f"`{edit.path}:{self.source[edit.path].line_of(edit.start)}`"

    def cleanups(self, choice: PartSet) -> list[Edit]:
        """Undo the comment above an undone line, and drop what only the undone code used."""
        starts = {(self.parts[n][0].after.path, self.parts[n][0].start) for n in choice}
        extra = {
            n
            for n, (hunk, _) in enumerate(self.parts)
            if hunk.is_comment and (hunk.after.path, hunk.end) in starts
        }
        for n in sorted(set(self.code) - choice, reverse=True):
            if self._only_sets_unused(n, choice | extra):
                extra.add(n)
        edits = self.edits(extra)
        for file in self.files(choice | extra) or ():
            edits += _orphaned_imports(self.source[file.path], file)
        tidied = [edit.model_copy(update={"role": OPTIONAL}) for edit in edits]
        try:
            self.source.patched([*self.edits(choice), *tidied])
        except ValueError:
            return []
        return tidied

    def _only_sets_unused(self, part: int, choice: PartSet) -> bool:
        """Whether the culprit added a local variable there that nothing reads after `choice`."""
        hunk, edit = self.parts[part]
        today = self.source[edit.path]
        line = today.line_of(max(edit.end - 1, 0))
        function = today.function_at(line)
        match today.statement_at(line):
            case ast.Assign([ast.Name(name)]) if function and not hunk.old:
                return _reads_in(today, function.name, name) and any(
                    file.path == today.path and not _reads_in(file, function.name, name)
                    for file in self.files(choice) or ()
                )
        return False


def _outline(hunk: Hunk) -> tuple[str, ...]:
    """The change without the variable that its line sets."""
    return tuple(re.sub(r"^\w+ = ", "", text.strip()) for text in (hunk.old, hunk.new))


def _new_factors(hunk: Hunk) -> set[str]:
    return set(_FACTOR.findall(hunk.new)) - set(_FACTOR.findall(hunk.old))


def _hunks_in(path: str, culprit: Culprit, lab: Lab) -> list[Hunk]:
    if path.endswith(_DOCUMENTS):
        return []
    before, after = version(lab, culprit.commit.parent, path), version(lab, culprit.commit.id, path)
    return hunks(before, after) if before and after else []


def _orphaned_imports(today: SourceFile, undone: SourceFile) -> list[Edit]:
    if not (today.tree and undone.tree):
        return []
    return [
        remove_import(today, alias)
        for name, (alias, *_) in bindings(today.tree).items()
        if isinstance(alias, ast.alias) and name in bindings(undone.tree)
        if is_used(today, name) and not is_used(undone, name)
    ]


def _reads_in(file: SourceFile, function: str, name: str) -> bool:
    scopes = (node for node in file.parents if isinstance(node, Function) and node.name == function)
    return any(node.id == name for scope in scopes for node in _reads(scope))


def _reads(scope: ast.AST) -> list[ast.Name]:
    return [n for n in ast.walk(scope) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]


@lru_cache(maxsize=32)
def _unbound(file: SourceFile) -> frozenset[str]:
    reads = _reads(file.tree) if file.tree else []
    return frozenset(
        n.id for n in reads if not bindings_at(file, n, n.id) and not hasattr(builtins, n.id)
    )
