"""Tells from the repository's history whether one name took another's place, and means the same."""

import ast
import re
from collections.abc import Callable, Iterable
from functools import cache

from fixers.analysis.references.targets import Target, Targets
from fixers.parsing import unparse
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.history import declared, scope_at, scope_path
from fixers.syntax.names import Function, bindings

Versions = Callable[[str], Iterable[bytes]]
"""What a file held after each commit that changed it, newest first."""


class Successors:
    def __init__(self, targets: Targets, versions: Versions) -> None:
        self._targets = targets
        self._versions = cache(lambda path: [SourceFile(path, data) for data in versions(path)])

    def step(self, file: SourceFile, scope: ast.AST, name: str) -> tuple[ast.AST, ast.AST] | None:
        """A module, class or function on both sides of the commit that took `name` from it."""
        path, newer = scope_path(file, scope), scope
        for version in self._versions(file.path) if name not in declared(scope) else ():
            if older := scope_at(version, path):
                if name in declared(older):
                    return older, newer
                newer = older
        return None

    def is_renamed(self, file: SourceFile, scope: ast.AST, old: str, new: str) -> bool:
        """Whether a commit put `new` for `old`, with the same values and operations on it."""
        step = self.step(file, scope, old)
        if step is None or new not in declared(scope):
            return False
        was, now = (declared(side) for side in step)
        changed = was.keys() ^ now.keys()
        outline = _outline(step[0], old, changed)
        olds = [n for n in was if n in changed and _outline(step[0], n, changed) == outline]
        news = [n for n in now if n in changed and _outline(step[1], n, changed) == outline]
        # Twins, such as two abstract methods, keep their order.
        return len(olds) == len(news) and news[olds.index(old)] == new

    def is_renamed_anywhere(self, old: str, new: str) -> bool:
        """The same for some class or module of the product."""
        return any(
            self.is_renamed(file, scope, old, new)
            for file in self._targets.source.mentioning(new)
            if not file.is_test
            for scope in (file.tree, *file.parents)
            if isinstance(scope, ast.Module | ast.ClassDef) and new in declared(scope)
        )

    def is_moved(self, origin: Target | None, old: str, found: Target, new: str) -> bool:
        """Whether `found`, now called `new`, is what the module `origin` had as `old`."""
        step = origin and self.step(origin.file, origin.node, old)
        if step and not isinstance(declared(step[0])[old], ast.alias):
            homes = (found.file, *self._versions(found.file.path))
            outline = _outline(step[0], old, {old, new}, uses=False)
            # Under another name, an equal constant may be equal by chance.
            return (old == new or isinstance(found.node, Function | ast.ClassDef)) and any(
                _outline(home.tree, new, {old, new}, uses=False) == outline
                for home in homes
                if home.tree and new in declared(home.tree)
            )
        # The module is gone, or only passed the name on.
        trees = (f.tree for f in self._targets.source.mentioning(new) if f.tree and not f.is_test)
        bound = (node for tree in trees for node in bindings(tree).get(new, ()))
        return old == new and [n for n in bound if not isinstance(n, ast.alias)] == [found.node]


def _outline(scope: ast.AST, name: str, changed: set[str], *, uses: bool = True) -> list[str]:
    """The lines that define and use a name, with every name that came or went blanked out."""
    node = declared(scope)[name]
    if isinstance(node, Function | ast.ClassDef) or not uses:
        lines = _lines(node)
    else:
        lines = [one for one in _lines(scope) if re.search(rf"\b{name}\b", one)]
        lines = [line for line in lines if not line.startswith(("def ", "async def "))]
    if isinstance(scope, Function):
        default = parameters(scope).get(name)
        lines.append(unparse(default) if default else "")
    blank = re.compile(rf"\b({'|'.join(map(re.escape, changed))})\b")
    return [blank.sub("_", line) for line in lines]


def _lines(node: ast.AST) -> list[str]:
    text = re.sub(r'(?s)""".*?"""', "", unparse(node))
    return list(filter(None, map(str.strip, text.splitlines())))
