"""Reads from a file's history what became of a name."""

import ast
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from fixers.lab import Commit, Lab
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.classes import self_uses
from fixers.syntax.names import Function, bindings
from fixers.syntax.words import likeness

_MOST_COMMITS = 25
_ALIKE = 0.6
_NEARLY_ALL = 0.9


class Revision(NamedTuple):
    """One module, class or function on both sides of a commit."""

    commit: Commit
    before: ast.AST
    after: ast.AST

    @property
    def label(self) -> str:
        return self.commit.label

    @property
    def added(self) -> list[str]:
        before = declared(self.before)
        return [name for name in declared(self.after) if name not in before]

    @property
    def removed(self) -> list[str]:
        after = declared(self.after)
        return [name for name in declared(self.before) if name not in after]

    def successor(self, old: str) -> str | None:
        """The name that the commit put in the place of `old`, if one clearly is."""
        if old not in self.removed:
            return None
        was = _outline(self.before, old)
        scores = {new: self._likeness(old, new) for new in self.added}
        tied = [new for new, score in scores.items() if 0 < score == max(scores.values())]
        if len(tied) == 1:
            return tied[0]
        # Names defined alike, such as two abstract methods, are paired in their order.
        twins = [name for name in self.removed if _outline(self.before, name) == was]
        return tied[twins.index(old)] if len(twins) == len(tied) else None

    def _likeness(self, old: str, new: str) -> float:
        """How alike two names are defined and used; 0 if too little for a rename."""
        was = _outline(self.before, old)
        matcher = SequenceMatcher(None, was, _outline(self.after, new), autojunk=False)
        kept = sum(block.size for block in matcher.get_matching_blocks())
        is_definition = isinstance(declared(self.before)[old], Function | ast.ClassDef)
        # A variable has few lines to compare, so unless the names are alike nearly all must match.
        needed = _ALIKE if is_definition or likeness(old, new) >= _ALIKE else _NEARLY_ALL
        return matcher.ratio() if kept >= needed * len(was) else 0


def declared(scope: ast.AST) -> dict[str, ast.AST]:
    """What a scope offers its users: parameters, definitions, and attributes set on `self`."""
    found = {name: nodes[0] for name, nodes in bindings(scope).items()}
    if isinstance(scope, Function):
        return {name: node for name, node in found.items() if isinstance(node, ast.arg)}
    if isinstance(scope, ast.ClassDef):
        stored = (use for use in self_uses(scope) if isinstance(use.ctx, ast.Store))
        return {use.attr: use for use in stored} | found
    return found


def _outline(scope: ast.AST, name: str) -> list[str]:
    """The tokens that define and use a name, with the name itself left out."""
    node = declared(scope)[name]
    mention = re.compile(rf"\b{re.escape(name)}\b")
    if isinstance(node, Function | ast.ClassDef):
        text = unparse(node)
    else:
        lines = unparse(scope).splitlines()
        own = {n for n, line in enumerate(lines) if mention.search(line) and "def " not in line}
        own |= {n + 1 for n in own if lines[n].endswith(":")}
        text = "\n".join(lines[n] for n in sorted(own))
    return re.findall(r"\w+|\S", mention.sub("_", text))


def scope_path(file: SourceFile, node: ast.AST) -> list[str]:
    """The names of the classes and functions down to `node`, itself included."""
    around = [node, *file.ancestors(node)][::-1]
    return [scope.name for scope in around if isinstance(scope, Function | ast.ClassDef)]


def scope_at(file: SourceFile, path: list[str]) -> ast.AST | None:
    scope: ast.AST | None = file.tree
    for name in path:
        scope = bindings(scope).get(name, [None])[-1] if scope else None
    return scope if isinstance(scope, ast.Module | ast.ClassDef | Function) else None


def version(lab: Lab, commit: str | None, path: str) -> SourceFile | None:
    text = lab.text_at(commit, path) if commit else None
    return None if text is None else _parsed_once(path, text)


@lru_cache(maxsize=64)
def _parsed_once(path: str, text: str) -> SourceFile:
    # The text is decoded already, so an encoding declaration no longer applies to it.
    file = SourceFile(path, b"")
    file.text = text
    return file


def revisions(lab: Lab, file: SourceFile, scope: ast.AST) -> Iterator[Revision]:
    """The commits that changed a module, class or function: the culprit, then newest first."""
    culprit, path = lab.culprit(), scope_path(file, scope)
    commits = [culprit.commit] if culprit and file.path in culprit.paths else []
    first, last = getattr(scope, "lineno", 1), getattr(scope, "end_lineno", len(file.lines))
    commits += lab.history(file.path, first, last)[:_MOST_COMMITS] if last else []
    for commit in {commit.id: commit for commit in commits}.values():
        sides = (version(lab, side, file.path) for side in (commit.parent, commit.id))
        before, after = (side and scope_at(side, path) for side in sides)
        if before and after:
            yield Revision(commit, before, after)
