"""Looks in product code for signs that a rejected state is intended."""

import ast
from dataclasses import replace
from functools import cached_property

from fixers.analysis.checks import is_in_check
from fixers.assertion import prose
from fixers.assertion.failed_check import conditions_around
from fixers.assertion.option import CheckContext, Option
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.classes import class_around
from fixers.syntax.commas import Collection
from fixers.syntax.names import Function, dotted, last_name


class Intent:
    """What the code says of the state that an option admits."""

    def __init__(self, context: CheckContext, option: Option) -> None:
        self.context, self.option = context, option
        self.check = context.check
        self.objection = prose.objection(context.check, option, context.culprit_subject)

    @cached_property
    def handlers(self) -> list[str]:
        """The places behind the check that have code for this very state."""
        places = (
            f"{file.path}:{node.lineno}"
            for file, node in self._uses
            if any(conditions_around(file, node)) and self._is_behind_check(file, node)
        )
        return list(dict.fromkeys(places))

    @cached_property
    def evidence(self) -> list[str]:
        found = [f"{place} already handles it" for place in self.handlers[:2]]
        for file, node in self._uses:
            place = f"{file.path}:{node.lineno}"
            if self._is_beside_accepted(file, node):
                found.append(f"{place} treats it like the accepted states")
            elif self._is_declared(file, node):
                found.append(f"{place} declares it")
        found += prose.support(self.check, self.option)
        return list(dict.fromkeys(found))[:3]

    @property
    def is_mistaken_for(self) -> str | None:
        """The accepted value in whose unmarked last branch a new string would land."""
        if not self.option.new.endswith(("'", '"')):
            return None
        accepted = [ast.unparse(node) for node in self.option.accepted]
        as_options = (replace(self.option, new=code, aliases=frozenset()) for code in accepted)
        unmarked = [one.new for one in as_options if not Intent(self.context, one).handlers]
        return unmarked[0] if len(unmarked) == 1 < len(accepted) else None

    @property
    def would_wrap(self) -> bool:
        """Whether the first unsigned dtype is let into code that subtracts."""
        accepted = " ".join(map(ast.unparse, self.option.accepted))
        nodes = ast.walk(self.check.function) if self.check.function else ()
        subtracts = any(
            isinstance(n, ast.BinOp)
            and isinstance(n.op, ast.Sub)
            and dotted(n.left)
            and dotted(n.right)
            for n in nodes
        )
        return subtracts and "uint" in self.option.new and "uint" not in accepted

    @cached_property
    def _uses(self) -> list[tuple[SourceFile, ast.expr]]:
        """Where product code names the state, other than to check for it."""
        new = ast.parse(self.option.new, mode="eval").body
        keys = {_key(new), *self.option.aliases} - {""}
        elsewhere = self.context.source.mentioning(*(key.strip("'") for key in keys))
        files = [self.check.file] if self.option.clause.form == "bound" else elsewhere
        return [
            (file, node)
            for file in files
            if not file.is_test
            for node in file.parents
            if isinstance(node, ast.expr) and _key(node) in keys and not is_in_check(file, node)
            if self._is_about_subject(file, node)
        ]

    def _is_about_subject(self, file: SourceFile, node: ast.expr) -> bool:
        """A number, a type or `None` turns up everywhere, so it counts only beside the subject."""
        clause = self.option.clause
        is_common = clause.form == "type" or (
            isinstance(node, ast.Constant) and not isinstance(node.value, str)
        )
        if not is_common:
            return True
        subject = last_name(clause.subject) or clause.about
        if self.check.function and parameters(self.check.function).get(subject) is node:
            return True
        for outer in file.ancestors(node):
            if isinstance(outer, ast.Dict) and node in outer.keys:
                return self._is_table_for(file, outer, subject)
            if isinstance(outer, ast.Compare | ast.Call | ast.arg | ast.AnnAssign):
                return subject in _tested(outer)
        return False

    def _is_table_for(self, file: SourceFile, table: ast.Dict, subject: str) -> bool:
        name = _table_name(file, table)
        lookups = (
            n for n in ast.walk(self.check.function or table) if isinstance(n, ast.Subscript)
        )
        return any(last_name(n.value) == name and last_name(n.slice) == subject for n in lookups)

    @cached_property
    def _reach(self) -> set[str]:
        """The names that the check's function uses, and those that its callees there use."""
        names = _names(self.check.function) if self.check.function else set()
        frame = self.check.caller
        caller = frame and self.context.source[frame.path].function_at(frame.line)
        if (
            frame
            and caller
            and _only_checks(self.check.function)
            and not self.context.source.is_test(frame.path)
        ):
            names |= _names(caller) | {caller.name}
        nearby = (n for n in self.check.file.parents if isinstance(n, Function) and n.name in names)
        return names.union(*map(_names, nearby))

    def _is_behind_check(self, file: SourceFile, node: ast.expr) -> bool:
        function, owner = file.function_at(node.lineno), class_around(file, node)
        if function is None:
            tables = (n for n in file.ancestors(node) if isinstance(n, ast.Dict))
            return any(_table_name(file, table) in self._reach for table in tables)
        is_constructed = owner is not None and owner == self.check.constructed
        return function is self.check.function or function.name in self._reach or is_constructed

    def _is_beside_accepted(self, file: SourceFile, node: ast.expr) -> bool:
        accepted = set(map(_key, self.option.accepted))
        accepted |= {name.removeprefix("is_").upper() for name in accepted}
        group = file.parents[node]
        if isinstance(group, ast.Compare):
            group = file.parents[group]
        is_group = isinstance(group, Collection | ast.BoolOp)
        decides = any(isinstance(n, ast.If | ast.IfExp) for n in file.ancestors(node))
        return (
            is_group
            and decides
            and any(_key(other) in accepted for other in ast.walk(group) if other is not node)
        )

    def _is_declared(self, file: SourceFile, node: ast.expr) -> bool:
        """Whether an annotation or default of the checked function or class names the state."""
        for outer in file.ancestors(node):
            if isinstance(outer, ast.arguments):
                return file.parents[outer] is self.check.function
            if isinstance(outer, ast.AnnAssign):
                return file.parents[outer] in self.check.file.ancestors(self.check.statement)
        return False


def _key(node: ast.AST) -> str:
    """What identifies a state in code, however its owner is spelt."""
    if isinstance(node, ast.Constant | ast.Compare):
        return ast.unparse(node)
    return last_name(node) or ""


def _only_checks(function: Function | None) -> bool:
    """Whether a function returns nothing, so that what it guards lies in its caller."""
    nodes = ast.walk(function) if function else ()
    return not any(isinstance(node, ast.Return) and node.value for node in nodes)


def _names(scope: ast.AST) -> set[str]:
    return set(filter(None, map(last_name, ast.walk(scope))))


def _tested(node: ast.AST) -> set[str | None]:
    """The names that a comparison, `isinstance` or annotation is about."""
    match node:
        case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_]):
            return set()
        case ast.Compare(left) | ast.Call(ast.Name("isinstance"), [left, _]) | ast.AnnAssign(left):
            return {last_name(left), ast.unparse(left)}
    return {node.arg} if isinstance(node, ast.arg) else set()


def _table_name(file: SourceFile, table: ast.Dict) -> str | None:
    match file.parents[table]:
        case ast.Assign([target]) | ast.AnnAssign(target):
            return last_name(target)
    return None
