"""Widens a test such as `mode.is_a()` by the narrowest other predicate that is true."""

import ast
from collections.abc import Iterator

from fixers.assertion.accepted import sibling_predicates
from fixers.assertion.clauses import Clause
from fixers.assertion.members import label, spell
from fixers.assertion.option import CheckContext, Option
from fixers.assertion.state import SubjectValue
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.syntax.classes import as_class, member, reached, self_uses
from fixers.syntax.commas import Collection
from fixers.syntax.imports import reference
from fixers.syntax.names import Definition, Function, find, last_name, module_name, resolve


def widen(context: CheckContext, clause: Clause) -> Iterator[Option]:
    subject = context.state.subjects.get(clause.about)
    candidates = sibling_predicates(context.check, context.source, clause)
    if subject is None or not (candidates or subject.member):
        return
    subject = context.subject(clause)
    holding = [node for node in candidates if context.state.truths[unparse(node)]]
    if subject.peers and len(subject.holds_for[clause.code]) not in (0, len(subject.peers)):
        yield from _by_enumeration(context, clause, subject, holding)
    elif not clause.denies:
        for node in _by_reading(context, clause, subject, holding):
            yield _with_predicate(context, clause, subject, node, frozenset({unparse(node)}))


def _by_enumeration(
    context: CheckContext, clause: Clause, subject: SubjectValue, holding: list[ast.expr]
) -> Iterator[Option]:
    """All possible states are known, so the narrowest predicate admits the fewest of them."""
    rejected = context.state.rejected_peers(context.whole, subject)
    gains = {node: subject.holds_for[unparse(node)] & rejected for node in holding}
    ranked = sorted(
        (node for node in holding if gains[node]),
        key=lambda node: (len(gains[node]), len(subject.holds_for[unparse(node)])),
    )
    if ranked and len(gains[ranked[0]]) == 1:
        yield _with_predicate(context, clause, subject, ranked[0], gains[ranked[0]])
    elif subject.member:
        yield _with_member(context, clause, subject)


def _by_reading(
    context: CheckContext, clause: Clause, subject: SubjectValue, holding: list[ast.expr]
) -> list[ast.expr]:
    """Of the predicates that read the same fields as the clause, those with the fewest states."""
    own = _fields(_code(context, clause, subject, clause.node))
    code = {node: _code(context, clause, subject, node) for node in holding}
    sizes = {node: _breadth(code[node]) for node in holding if _fields(code[node]) == own}
    least = min(filter(None, sizes.values()), default=None)
    return [node for node, size in sizes.items() if size == least]


def _code(
    context: CheckContext, clause: Clause, subject: SubjectValue, use: ast.expr
) -> list[Function]:
    """A predicate's definition; for a method, with those of the methods that it uses."""
    name = last_name(use) or ""
    if module := _home(context, clause):
        found = find(context.source, f"{module}.{name}")
        return [found.node] if found and isinstance(found.node, Function) else []
    cls = as_class(find(context.source, f"{subject.module}.{subject.type}"))
    found = member(context.source, cls, name) if cls else None
    if cls and found and isinstance(found.node, Function):
        return reached(context.source, cls, found.node)
    return []


def _fields(code: list[Function]) -> set[str]:
    used = {use.attr for function in code for use in self_uses(function)}
    return used - {function.name for function in code}


def _breadth(code: list[Function]) -> int:
    """How many states a predicate names; 0 if it holds for all but some."""
    nodes = [node for function in code for node in ast.walk(function)]
    if any(isinstance(node, ast.Not | ast.NotEq | ast.NotIn | ast.IsNot) for node in nodes):
        return 0
    members = sum(len(node.elts) for node in nodes if isinstance(node, Collection))
    return members + sum(isinstance(node, ast.Compare | ast.Call) for node in nodes)


def _home(context: CheckContext, clause: Clause) -> str | None:
    """The module of a predicate that is a function, not a method."""
    if not (isinstance(clause.node, ast.Call) and clause.node.args):
        return None
    found = resolve(context.source, context.check.file, clause.node.func)
    return module_name(context.source, found.file.path) if found else None


def _with_predicate(
    context: CheckContext,
    clause: Clause,
    subject: SubjectValue,
    node: ast.expr,
    admits: frozenset[str],
) -> Option:
    text, module = unparse(node), _home(context, clause)
    edits = [context.also(clause, text, f"not {text}")]
    if module and isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        spelt = reference(context.source, context.check.file, clause.node, module, node.func.id)
        edits += spelt[1] if spelt else []
    return _option(context, clause, subject, tuple(edits), text, admits)


def _with_member(context: CheckContext, clause: Clause, subject: SubjectValue) -> Option:
    text, imports = spell(context, subject, Definition(context.check.file, clause.node), [])
    edit = context.also(clause, f"{clause.about} == {text}", f"{clause.about} != {text}")
    return _option(
        context, clause, subject, (edit, *imports), text, frozenset({label(subject, text)})
    )


def _option(
    context: CheckContext,
    clause: Clause,
    subject: SubjectValue,
    edits: tuple[Edit, ...],
    text: str,
    admits: frozenset[str],
) -> Option:
    is_listed = admits <= set(subject.peers)
    return Option(
        clause,
        edits,
        text,
        admits,
        tuple(other.node for other in context.alike(clause)),
        frozenset(state.rpartition(".")[2] for state in admits if is_listed),
        context.remainder(subject, admits)
        if is_listed
        else "every state that neither predicate holds for",
        f"the check refuses `{clause.code}` by name" if clause.denies else None,
    )
