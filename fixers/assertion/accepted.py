"""Finds what a clause accepts today: its members, and the predicates beside its own."""

import ast
import copy

from fixers.analysis.checks import is_in_check
from fixers.analysis.widenings.failed_check import FailedCheck
from fixers.assertion.clauses import Clause
from fixers.source import Source
from fixers.syntax.calls import parameters
from fixers.syntax.classes import (
    ancestry,
    class_around,
    class_of,
    classes_in,
    is_property,
    is_self,
    member,
    self_uses,
    statements,
)
from fixers.syntax.commas import Collection
from fixers.syntax.names import Definition, Function, bindings, last_name, resolve
from fixers.syntax.words import words

_DECIDING = ast.Compare | ast.BinOp | ast.Starred | ast.Subscript
_WRAPPERS = {"frozenset", "list", "set", "tuple"}


def literal_behind(
    check: FailedCheck, source: Source, node: ast.expr
) -> tuple[Definition, Definition | None]:
    """The expression that `node` stands for, and the assignment that names it, if one does."""
    found, named = check.passed_for(source, node) or Definition(check.file, node), None
    assignment = _assignment(check, source, found)
    if assignment and assignment.value:
        found, named = Definition(assignment.file, assignment.value), assignment
    if isinstance(found.node, ast.BinOp) and isinstance(found.node.right, Collection):
        found = Definition(found.file, found.node.right)
    match found.node:
        case ast.Call(ast.Name(wrapper), [inner]) if wrapper in _WRAPPERS:
            found = Definition(found.file, inner)
    return found, named


def _assignment(check: FailedCheck, source: Source, use: Definition) -> Definition | None:
    owner = class_around(*use)
    if not (owner and isinstance(use.node, ast.Attribute) and is_self(use.node.value)):
        return resolve(source, *use)
    actual = check.instance and class_of(source, check.instance)
    name, cls = use.node.attr, actual or owner
    stores = [
        Definition(older.file, older.file.parents[store])
        for older in ancestry(source, cls)
        for store in self_uses(older.node)
        if store.attr == name and isinstance(store.ctx, ast.Store)
    ]
    return stores[0] if len(stores) == 1 else member(source, cls, name)


def members(check: FailedCheck, source: Source, clause: Clause) -> list[Definition]:
    """The values or types that a clause names."""
    if clause.allowed is None:
        return []
    file, node = literal_behind(check, source, clause.allowed)[0]
    if clause.form != "equal" and isinstance(node, Collection):
        return [Definition(file, item) for item in node.elts]
    if clause.form == "type":
        return [Definition(file, item) for item in _alternatives(node)]
    return [Definition(check.file, clause.allowed)] if clause.form == "equal" else []


def _alternatives(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.BinOp):
        return [*_alternatives(node.left), *_alternatives(node.right)]
    return [node]


def sibling_predicates(check: FailedCheck, source: Source, clause: Clause) -> list[ast.expr]:
    """The clause, rewritten with each other predicate of the same class or module."""
    name = last_name(clause.node)
    if clause.form != "predicate" or not name:
        return []
    if isinstance(clause.node, ast.Call) and clause.node.args:
        return _sibling_functions(check, source, clause.node)
    assert clause.subject
    owners = [c for f in source.mentioning(f"def {name}") for c in classes_in(f) if c.method(name)]
    found: dict[str, ast.expr] = {}
    for cls in (older for owner in owners for older in ancestry(source, owner)):
        for other in sorted(cls.members.keys() - {name}):
            method = cls.method(other)
            if method and _is_predicate(method):
                read = ast.Attribute(clause.subject, other)
                found[other] = read if is_property(method) else ast.Call(read, [], [])
    return list(found.values())


def _sibling_functions(check: FailedCheck, source: Source, call: ast.Call) -> list[ast.expr]:
    own = resolve(source, check.file, call.func)
    if not (own and own.file.tree and isinstance(own.node, Function)):
        return []
    found: list[ast.expr] = []
    for name, (*_, node) in bindings(own.file.tree).items():
        is_alike = words(name)[:1] == words(own.node.name)[:1] and node is not own.node
        if is_alike and isinstance(node, Function) and _is_predicate(node):
            sibling = copy.deepcopy(call)
            if isinstance(sibling.func, ast.Attribute):
                sibling.func.attr = name
            else:
                sibling.func = ast.Name(name)
            found.append(sibling)
    return found


def _is_predicate(function: Function) -> bool:
    """Whether a function answers yes or no about its one argument, and does nothing else."""
    body = statements(function)
    if len(parameters(function)) != 1 or not body or not isinstance(body[-1], ast.Return):
        return False
    value = body[-1].value
    answers = isinstance(value, ast.Compare | ast.BoolOp | ast.UnaryOp)
    named = words(function.name)[:1] in (["is"], ["has"], ["uses"], ["supports"], ["can"])
    return (answers or named) and all(isinstance(s, ast.Return | ast.If) for s in body)


def other_users(source: Source, clause: Clause, named: Definition) -> dict[str, bool]:
    """Where else a named set decides something, and whether that is a check of the same thing."""
    assert isinstance(named.node, ast.Assign | ast.AnnAssign)
    target = named.node.targets[0] if isinstance(named.node, ast.Assign) else named.node.target
    name, found = last_name(target) or "", {}
    for file in source.mentioning(name):
        for use, parent in () if file.is_test else file.parents.items():
            is_read = isinstance(use, ast.Name | ast.Attribute) and isinstance(use.ctx, ast.Load)
            decides = isinstance(parent, _DECIDING) or last_name(parent) == "isinstance"
            if is_read and decides and last_name(use) == name and parent is not clause.node:
                tested = parent.left if isinstance(parent, ast.Compare) else None
                is_same = tested is not None and last_name(tested) == last_name(clause.subject)
                found[Definition(file, use).place] = is_same and is_in_check(file, use)
    return found
