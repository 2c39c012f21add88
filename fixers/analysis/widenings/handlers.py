"""Finds the product code that already has a branch or a table row for a rejected state."""

import ast
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

from fixers.analysis.checks import is_in_check
from fixers.analysis.nodes import nodes_in, returns_value
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.parsing import parse_expression, unparse
from fixers.source import Source, SourceFile
from fixers.syntax.classes import class_around, statements
from fixers.syntax.commas import Collection
from fixers.syntax.names import Definition, Function, last_name


def key(code: ast.AST | str) -> str:
    """What identifies a state in code, however its owner is spelt: `FIBRE`, `'pad'`, `tuple`."""
    node = parse_expression(code) if isinstance(code, str) else code
    return unparse(node) if isinstance(node, ast.Constant) else last_name(node) or ""


@dataclass(frozen=True)
class StateUses:
    source: Source
    check: FailedCheck
    keys: Set[str]
    """The state's spellings."""
    subject: str
    """The last name of the variable that holds it."""
    is_type: bool = False

    @cached_property
    def handlers(self) -> list[Definition]:
        """The conditions and table keys for this very state in the code that the check guards."""
        return [use for use in self.uses if _decides(*use) and self._is_behind_check(*use)]

    def grouped_with(self, accepted: Set[str]) -> list[Definition]:
        """The conditions that pick this state and the `accepted` ones, and no other."""
        found = []
        for use in self.uses:
            group = use.file.parents[use.node]
            others = {key(n) for n in getattr(group, "elts", ()) if n is not use.node}
            if isinstance(group, Collection) and others == accepted and _decides(*use):
                found.append(use)
        return found

    @cached_property
    def uses(self) -> list[Definition]:
        """Where product code names the state, or asks for it by a predicate, outside checks."""
        direct = list(self._naming(self.keys))
        predicates = {name for use in direct if (name := _predicate_around(*use))}
        return [*direct, *self._naming(predicates)]

    def _naming(self, keys: Set[str]) -> Iterator[Definition]:
        for file in self.source.mentioning(*(name.strip("'") for name in keys if name)):
            for node in () if file.is_test else file.parents:
                is_state = isinstance(node, ast.expr) and key(node) in keys
                if is_state and not is_in_check(file, node) and self._is_about_subject(file, node):
                    yield Definition(file, node)

    def _is_about_subject(self, file: SourceFile, node: ast.AST) -> bool:
        """A number, a type or `None` turns up everywhere, so it counts only beside the subject."""
        if not self.is_type and isinstance(getattr(node, "value", ""), str | ast.AST):
            return True
        for outer in file.ancestors(node):
            match outer:
                case ast.Dict(keys) if node in keys:
                    lookups = nodes_in(self.check.function, ast.Subscript)
                    pairs = {(last_name(n.value), last_name(n.slice)) for n in lookups}
                    return (_table_name(file, outer), self.subject) in pairs
                case (
                    ast.Compare(left, [ast.Eq() | ast.Is() | ast.In() | ast.NotEq() | ast.IsNot()])
                    | ast.Call(ast.Name("isinstance"), [left, _])
                    | ast.AnnAssign(left)
                ):
                    return last_name(left) == self.subject
                case ast.arg(name):
                    return name == self.subject
                case ast.Compare() | ast.Call():
                    return False
        return False

    @cached_property
    def _reach(self) -> set[str]:
        """The names that the check's function uses, and those that its callees there use."""
        function, frame = self.check.function, self.check.caller
        names = _names(function) if function else set()
        # What a function that returns nothing guards may lie in its caller.
        if frame and not returns_value(function) and not self.source.is_test(frame.path):
            caller = self.source[frame.path].function_at(frame.line)
            names |= _names(caller) | {caller.name} if caller else set()
        nearby = (n for n in self.check.file.parents if isinstance(n, Function) and n.name in names)
        return names.union(*map(_names, nearby))

    def _is_behind_check(self, file: SourceFile, node: ast.AST) -> bool:
        function = next((n for n in file.ancestors(node) if isinstance(n, Function)), None)
        if function is None:
            tables = (n for n in file.ancestors(node) if isinstance(n, ast.Dict))
            return any(_table_name(file, table) in self._reach for table in tables)
        owner = class_around(file, node)
        is_constructed = owner is not None and owner == self.check.constructed
        return function is self.check.function or function.name in self._reach or is_constructed


def _decides(file: SourceFile, node: ast.AST) -> bool:
    """Whether `node` stands in the test, pattern or key of something that branches."""
    for outer in file.ancestors(node):
        is_test = node in (getattr(outer, "test", None), getattr(outer, "pattern", None))
        if is_test or (isinstance(outer, ast.Dict) and node in outer.keys):
            return True
        node = outer
    return False


def _predicate_around(file: SourceFile, node: ast.AST) -> str | None:
    """The name of the function that only tells whether a value is this state."""
    function = next((n for n in file.ancestors(node) if isinstance(n, Function)), None)
    match statements(function) if function else []:
        case [ast.Return(ast.Compare(_, [ast.Eq() | ast.Is()], [right]))] if right is node:
            return function.name if function else None
    return None


def _names(scope: ast.AST) -> set[str]:
    return set(filter(None, map(last_name, ast.walk(scope))))


def _table_name(file: SourceFile, table: ast.Dict) -> str | None:
    match file.parents[table]:
        case ast.Assign([target]) | ast.AnnAssign(target):
            return last_name(target)
    return None
