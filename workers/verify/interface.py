"""What a patch changes of the names and signatures that other code can use."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from fixers.analysis.references.targets import Targets
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import Class, decorators
from fixers.syntax.history import declared, scope_at, scope_path
from fixers.syntax.names import Function, first_line
from workers.verify.diff import Diff, FileDiff

_NEVER_RUN = re.compile(r"(^|/)(docs?|examples?|samples?|fixtures|\w*data|templates|typing)/")


class Interface:
    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self.before, self.after = Targets(diff.before), Targets(diff.after)

    @cached_property
    def removed(self) -> set[str]:
        """What a module or a class offered and no longer does, and the modules that are gone."""
        names = set(self.removed_modules)
        for file in self.diff.parsed:
            for old, new in scopes(file):
                names |= declared(old).keys() - (declared(new).keys() if new else set())
                if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
                    names |= self._no_longer_inherited(Class(file.old, old), Class(file.new, new))
        return names

    @cached_property
    def removed_modules(self) -> set[str]:
        gone = (f for f in self.diff.files if f.is_python and f.old_path not in self.diff.after)
        return {PurePosixPath(f.old_path.removesuffix("/__init__.py")).stem for f in gone}

    @cached_property
    def new_signatures(self) -> set[str]:
        """The functions and classes that take other arguments than before."""
        names = set()
        for file in self.diff.parsed:
            # Where lines are only deleted, the function may span none that is new.
            edited = {*touched(file, file.old), *touched(file, file.new)}
            for name, new in file.new_functions.items():
                old = file.old_functions.get(name)
                if {old, new} & edited and (old is None or _outline(old) != _outline(new)):
                    names |= {new.name} if old else set()
                    if new.name == "__init__" or "abstractmethod" in decorators(new):
                        names |= self._family(file, file.new.parents[new])
            for old_scope, scope in scopes(file):
                if scope and declared(old_scope).keys() - declared(scope).keys():
                    names |= self._family(file, scope)
        return names

    def files_using(self, names: set[str]) -> Iterator[SourceFile]:
        """The patched tree's files that hold any of the names as a whole word.

        Dunder names are left out: nearly every file holds `__init__`.
        """
        words = sorted(name for name in names if not name.startswith("__"))
        whole = re.compile(rf"\b({'|'.join(map(re.escape, words))})\b")
        files = self.diff.after.mentioning(*words) if words else ()
        return (file for file in files if whole.search(file.text))

    def old_file(self, file: SourceFile) -> SourceFile:
        return next((one.old for one in self.diff.files if one.path == file.path), file)

    def _family(self, file: FileDiff, scope: ast.AST) -> set[str]:
        """The names of a class and of its subclasses."""
        if not isinstance(scope, ast.ClassDef):
            return set()
        return {scope.name, *(c.name for c in self.after.subclasses(Class(file.new, scope)))}

    def _no_longer_inherited(self, old: Class, new: Class) -> set[str]:
        if list(map(ast.dump, old.node.bases)) == list(map(ast.dump, new.node.bases)):
            return set()
        was, now = (
            {name for cls in line for name in declared(cls.node)}
            for line in (self.before.ancestry(old), self.after.ancestry(new))
        )
        return was - now


@lru_cache(maxsize=1)
def interface_of(diff: Diff) -> Interface:
    """One for all the checks of a patch."""
    return Interface(diff)


@lru_cache(maxsize=8)
def scopes(file: FileDiff) -> list[tuple[ast.AST, ast.AST | None]]:
    """The old file's module and changed classes, each with what it is now."""
    paths = {
        tuple(scope_path(side, node))
        for side in (file.old, file.new)
        for node in touched(file, side)
        if isinstance(node, ast.ClassDef)
    }
    pairs = (
        [scope_at(s, list(path)) for s in (file.old, file.new)] for path in [(), *sorted(paths)]
    )
    return [(old, new) for old, new in pairs if old]


@lru_cache(maxsize=8)
def touched(file: FileDiff, side: SourceFile) -> list[ast.AST]:
    """The nodes of `file.old` or `file.new` that span a line which the patch changes."""
    spans = [hunk.new if side is file.new else hunk.old for hunk in file.hunks]
    found: list[ast.AST] = []
    pending: list[ast.AST] = [side.tree] if side.tree else []
    for node in pending:
        if isinstance(node, ast.stmt | ast.expr | ast.alias | ast.arg | ast.keyword):
            first = first_line(node) if isinstance(node, ast.stmt) else node.lineno
            if not any(first < s.stop and s.start <= (node.end_lineno or first) for s in spans):
                continue
            found.append(node)
        pending += ast.iter_child_nodes(node)
    return found


def is_illustration(path: str) -> bool:
    """Whether a file may be shown or read rather than run, and so may be broken on purpose."""
    return bool(_NEVER_RUN.search(path))


def _outline(function: Function) -> object:
    args = function.args
    required = [(name, default is None) for name, default in parameters(function).items()]
    kinds = (len(args.posonlyargs), len(args.args), bool(args.vararg), bool(args.kwarg))
    return required, kinds, decorators(function)
