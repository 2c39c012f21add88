"""Collects the rewrites of one removed API across files, and makes the proposal."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from fixers.drift.errors import LocatedError
from fixers.drift.imports import Imports
from fixers.drift.limits import is_in_package, reason_to_leave, supports_older
from fixers.drift.rules import Rule
from fixers.drift.template import BoundArgs, render, usual_quote
from fixers.drift.uses import Use, leaf
from fixers.lab import Lab
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Exhibit, Proposal, Role
from fixers.source import Located, Source, SourceFile
from fixers.syntax.parentheses import fitted
from fixers.syntax.words import title
from fixers.wording import abridged

_MOST_LISTED = 6


class FilePatch:
    """One file's edits. Rewrite inner expressions first: an outer one includes their text."""

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.imports = Imports(file)
        self.required_imports: set[ast.AST] = set()
        """Import statements whose edit is required, though the error is not at them."""
        self._edits: list[Edit] = []

    def code(self, node: Located) -> str:
        """A node's text with the edits so far."""
        start, end = self.file.span(node)
        text = self.file.text[start:end]
        for edit in sorted(self.within(node), key=lambda e: (e.start, e.end), reverse=True):
            text = text[: edit.start - start] + edit.text + text[edit.end - start :]
        return text

    def within(self, node: Located) -> list[Edit]:
        start, end = self.file.span(node)
        return [edit for edit in self._edits if start <= edit.start and edit.end <= end]

    def add(self, *edits: Edit) -> None:
        self._edits += edits

    def replace(self, node: Located, text: str, role: Role) -> None:
        inner = self.within(node)
        role = REQUIRED if any(edit.is_required for edit in inner) else role
        self._edits = [edit for edit in self._edits if edit not in inner]
        self.add(self.file.replace(node, text, role))

    def replace_expression(self, node: ast.expr, text: str, role: Role) -> None:
        self.replace(node, fitted(text, node, self.file.parents[node]), role)

    def render(
        self, template: str, bound: BoundArgs, at: ast.expr, old: Use | None, modules: Sequence[str]
    ) -> str:
        """A rule's expression as it would be written at `at`, in place of `old`."""
        quote = usual_quote(self.file, at.lineno)

        def code_of(node: ast.expr | ast.keyword) -> str:
            if node in self.file.parents:
                return self.code(node)
            return unparse(node).replace("'", quote)

        if old:
            self.imports.release(old)
        return render(
            template, bound, code_of, lambda name: self.imports.spell(name, at, old, modules), quote
        )

    def edits(self, error: LocatedError) -> list[Edit]:
        def role_of(statement: ast.stmt) -> Role:
            is_required = statement in self.required_imports or error.is_at(self.file, statement)
            return REQUIRED if is_required else OPTIONAL

        data = self.file.patched(self._edits)
        after = SourceFile(self.file.path, data) if self._edits else self.file
        imports = self.imports.edits(after, role_of)
        return sorted([*self._edits, *imports], key=lambda edit: (edit.start, edit.end))


class DriftPatch:
    """One attempt to answer an error: its edits in all files, with their doubts and notes."""

    def __init__(self, error: LocatedError, source: Source, lab: Lab) -> None:
        self.error, self.source, self.lab = error, source, lab
        self.doubts: list[str] = []
        self._notes: list[str] = []
        self._files: dict[SourceFile, FilePatch] = {}
        self._left: dict[str, list[str]] = defaultdict(list)

    def __getitem__(self, file: SourceFile) -> FilePatch:
        return self._files.setdefault(file, FilePatch(file))

    def fresh(self) -> "DriftPatch":
        """An empty patch for the same error."""
        return DriftPatch(self.error, self.source, self.lab)

    def files(self, *words: str) -> Iterator[SourceFile]:
        """The file that failed, then the package's others that hold any of `words`."""
        yield self.error.file
        for file in self.source.mentioning(*words):
            if file is not self.error.file and is_in_package(file.path):
                yield file

    def files_using(self, names: Collection[str]) -> Iterator[SourceFile]:
        """Those that may use these full names. `int` is in most files, and parsing is slow."""
        leaves = "|".join({leaf(name) for name in names})
        roots = "|".join({name.partition(".")[0] for name in names})
        bare = rf"\b({leaves})\b"
        brings_bare = rf"from ({roots})\b|import [\w, ]*{bare}"
        for file in self.files(*leaves.split("|")):
            imports = "builtins" in roots or re.search(brings_bare, file.text)
            is_named = re.search(bare if imports else rf"\.{bare}", file.text)
            if is_named or file is self.error.file:
                yield file

    def role(self, file: SourceFile, node: ast.expr | ast.stmt | ast.alias) -> Role | None:
        """The role of an edit to `node`; None where it must be left as it is."""
        if self.error.is_at(file, node):
            return REQUIRED
        if reason := reason_to_leave(file, node):
            self.leave(file, node, reason)
            return None
        return OPTIONAL

    def leave(self, file: SourceFile, node: Located, reason: str) -> None:
        self._left[reason].append(f"`{file.path}:{node.lineno}`")

    def note_rule(self, rule: Rule, file: SourceFile, keeps_older: bool = False) -> None:
        """Record the doubts and notes that come with using `rule` in `file`."""
        if rule.doubt:
            self.doubts.append(rule.doubt)
        if keeps_older:
            self._notes.append(f"Files that support releases before {rule.needs} still do.")
        elif supports_older(self.source, file, rule.needs):
            self.doubts.append(
                f"The new form needs {rule.needs}, and `{file.path}` supports older releases."
            )
        elif rule.needs:
            self._notes.append(f"The new form needs {rule.needs} or later.")

    def proposal(self, fixer: str, summary: str, root_cause: str, fix: str) -> Proposal | None:
        """None unless the use that failed is among those rewritten."""
        edits = [edit for file in self._files for edit in self._edits_to(file)]
        if not any(edit.is_required for edit in edits):
            return None
        exhibits = []
        if self.error.swallowed:
            exhibits = [Exhibit(title="The error as it was raised", text=self.error.text[:1000])]
            root_cause += f" The error at `{self.error.place}` is caught before pytest sees it."
        left = [
            f"Left as it is, {why}: {abridged(places, _MOST_LISTED)}."
            for why, places in self._left.items()
        ]
        return Proposal(
            fixer=fixer,
            title=title(summary, "Follow a change in a library's API"),
            root_cause=root_cause,
            fix=fix,
            edits=tuple(edits),
            doubts=tuple(dict.fromkeys(self.doubts)),
            notes=tuple(dict.fromkeys([*self._notes, *left])),
            exhibits=tuple(exhibits),
        )

    def _edits_to(self, file: SourceFile) -> list[Edit]:
        edits = self[file].edits(self.error)
        if edits and file.is_test and not any(edit.is_required for edit in edits):
            # The gate rejects a test that loses a literal, which optional edits must not risk.
            after = SourceFile(file.path, file.patched(edits))
            if _literals(file) - _literals(after):
                self._left["since a test would lose a literal"].append(f"`{file.path}`")
                return []
        return edits


def _literals(file: SourceFile) -> Counter[str]:
    values = (node.value for node in file.parents if isinstance(node, ast.Constant))
    return Counter(repr(value) for value in values if not isinstance(value, bool | None))
