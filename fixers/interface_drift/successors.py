"""Finds what became of a name: from history, or else from the definitions as they are."""

import ast
import re
from collections.abc import Iterable
from typing import NamedTuple

from fixers.analysis.typos import is_typo
from fixers.interface_drift.context import FailureContext
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import statements
from fixers.syntax.declining import Decline
from fixers.syntax.history import Revision, declared, revisions
from fixers.syntax.names import Definition, Function, last_name
from fixers.syntax.words import likeness, words

_ALIKE = 0.6
_UNITS = [
    {"ns", "us", "ms", "millis", "milliseconds", "s", "sec", "secs", "seconds", "minutes", "hours"},
    {"bits", "bytes", "kb", "kib", "mb", "mib", "gb", "gib", "tokens", "blocks", "chars"},
    {"percent", "pct", "fraction", "ratio"},
    {"min", "max"},
    {"enable", "disable"},
    {"enabled", "disabled"},
    {"include", "exclude"},
    {"keep", "drop", "skip"},
    {"allow", "deny"},
]


class Rename(NamedTuple):
    owner: Definition
    """The module, class or function that had the name."""
    old: str
    new: str
    revision: Revision | None = None

    @property
    def cause(self) -> str:
        where = getattr(self.owner.node, "name", self.owner.file.path)
        if self.revision:
            return f"`{self.old}` of `{where}` became `{self.new}` in {self.revision.label}"
        return f"`{where}` has `{self.new}`, and no `{self.old}`"

    @property
    def doubts(self) -> list[str]:
        if not self.revision:
            rename = f"`{self.old}` became `{self.new}`"
            return [f"No history shows that {rename}; the definitions suggest it."]
        old = declared(self.revision.before).get(self.old)
        new = declared(self.revision.after).get(self.new)
        if isinstance(old, Function) and isinstance(new, Function) and _body(old) != _body(new):
            return [f"{self.revision.label.capitalize()} also changed what `{self.new}` does."]
        return []

    def checked(self) -> "Rename":
        """Raises `Decline` if a call by position would now mean something else."""
        before = declared(self.revision.before).get(self.old) if self.revision else None
        sides = (before, declared(self.owner.node).get(self.new))
        old, new = (list(parameters(f)) if isinstance(f, Function) else [] for f in sides)
        if [name for name in old if name in new] != [name for name in new if name in old]:
            raise Decline(
                f"`{self.old}` also had its parameters reordered. Its callers need their "
                "arguments reordered, not just a new name."
            )
        return self


def _body(function: Function) -> list[type]:
    """Its structure alone: a commit that renames one name often renames others."""
    return [type(node) for statement in statements(function) for node in ast.walk(statement)]


def defines(file: SourceFile | None, name: str) -> bool:
    """Whether a module defines a name itself, rather than importing it."""
    node = declared(file.tree).get(name) if file and file.tree else None
    return not isinstance(node, ast.alias | None)


def removal(context: FailureContext, owner: Definition, old: str) -> Revision | None:
    """The commit that took `old` out of a module, class or function."""
    return next((r for r in revisions(context.lab, *owner) if old in r.removed), None)


def renamed_in(
    context: FailureContext, owner: Definition, revision: Revision, old: str
) -> Rename | None:
    """The rename, unless the meaning changed along with the name."""
    # A name that only became private or public is the same name, however its uses changed.
    same = [n for n in revision.added if n.strip("_") == old.strip("_") and old in revision.removed]
    new = same[0] if same else revision.successor(old)
    if new is None or new not in declared(owner.node):
        return None
    # A definition that no use has followed to a name one letter away is itself misspelt.
    mentions = sum(len(re.findall(rf"\b{new}\b", f.text)) for f in context.source.mentioning(new))
    if mentions == 1 and is_typo(old, new):
        return None
    is_used_alike = _treatment(revision.before, old) == _treatment(revision.after, new)
    if is_converted(old, new) or not is_used_alike:
        raise Decline(
            f"In {revision.label}, `{old}` gave way to `{new}`, which seems to mean something "
            "else. Its users need their values converted, not just a new name."
        )
    return Rename(owner, old, new, revision).checked()


def guessed(owner: Definition, old: str, candidates: Iterable[str]) -> Rename | None:
    """The one candidate that is clearly most like `old`."""
    scores = sorted(((likeness(old, new), new) for new in set(candidates)), reverse=True)
    (best, new), (second, _) = [*scores, (0, ""), (0, "")][:2]
    if best < _ALIKE or best - second < 0.1 or is_converted(old, new):
        return None
    return Rename(owner, old, new)


def is_converted(old: str, new: str) -> bool:
    """Whether the names differ in unit or in sense, as `timeout_s` and `timeout_ms` do."""
    ours, theirs = set(words(old)) - set(words(new)), set(words(new)) - set(words(old))
    is_negated = bool({"no", "not"} & (ours | theirs))
    return is_negated or any(ours & unit and theirs & unit for unit in _UNITS)


def _treatment(scope: ast.AST, name: str) -> set[str]:
    """A value's default, and the scalings and negations applied to it."""
    definition = declared(scope)[name]
    if isinstance(definition, Function | ast.ClassDef):
        return set()
    default = parameters(scope).get(name) if isinstance(scope, Function) else None
    flag = default.value if isinstance(default, ast.Constant) else None
    found = {repr(flag)} if isinstance(flag, bool) else set()
    for node in ast.walk(scope):
        match node:
            case ast.UnaryOp(ast.Not(), operand) if last_name(operand) == name:
                found.add("not")
            case ast.BinOp(left, op, ast.Constant(factor)) | ast.BinOp(
                ast.Constant(factor), op, left
            ):
                found |= {f"{type(op).__name__} {factor!r}"} if last_name(left) == name else set()
    return found
