"""Widens a test of a predicate by the narrowest sibling that holds."""

import ast
from collections.abc import Iterator

from fixers.assertion.accepted import sibling_predicates
from fixers.assertion.clauses import Clause, clauses_of
from fixers.assertion.members import label, spell
from fixers.assertion.option import Option, Scene
from fixers.assertion.state import Subject
from fixers.proposal import Edit
from fixers.syntax.classes import as_class, member, reached, self_uses
from fixers.syntax.imports import reference
from fixers.syntax.names import Definition, Function, find, last_name, module_name, resolve


def widen(scene: Scene, clause: Clause) -> Iterator[Option]:
    subject = scene.state.subjects.get(clause.about)
    candidates = sibling_predicates(scene.check, scene.source, clause)
    if subject is None or not (candidates or subject.member):
        return
    subject = scene.subject(clause)
    holding = [node for node in candidates if scene.state.truths[ast.unparse(node)]]
    if subject.peers and len(subject.holds_for[clause.code]) not in (0, len(subject.peers)):
        yield from _by_enumeration(scene, clause, subject, holding)
    elif not clause.denies:
        for node in _by_reading(scene, clause, subject, holding):
            yield _with_predicate(scene, clause, subject, node, frozenset({ast.unparse(node)}))


def _by_enumeration(
    scene: Scene, clause: Clause, subject: Subject, holding: list[ast.expr]
) -> Iterator[Option]:
    """Every state is known, so narrowness is a matter of counting."""
    rejected = scene.state.rejected_peers(scene.whole, subject)
    gains = {node: subject.holds_for[ast.unparse(node)] & rejected for node in holding}
    ranked = sorted(
        (node for node in holding if gains[node]),
        key=lambda node: (len(gains[node]), len(subject.holds_for[ast.unparse(node)])),
    )
    if ranked and len(gains[ranked[0]]) == 1:
        yield _with_predicate(scene, clause, subject, ranked[0], gains[ranked[0]])
    elif subject.member:
        yield _with_member(scene, clause, subject)


def _by_reading(
    scene: Scene, clause: Clause, subject: Subject, holding: list[ast.expr]
) -> list[ast.expr]:
    """Of the predicates that read what the clause's own does, those that name the fewest states."""
    own = _reading(scene, subject, clause.node)
    readings = {node: _reading(scene, subject, node) for node in holding}
    related = {node: size for node, (fields, size) in readings.items() if fields == own[0] and size}
    return [node for node, size in related.items() if size == min(related.values())]


def _reading(scene: Scene, subject: Subject, use: ast.expr) -> tuple[set[str], int]:
    """The fields that a predicate reads, and how many states it names: 0 if it is open-ended."""
    functions: list[Function] = []
    fields: set[str] = set()
    cls = as_class(find(scene.source, f"{subject.module}.{subject.type}"))
    if isinstance(use, ast.Call) and use.args:
        found = _function(scene, use)
        functions = [found.node] if found and isinstance(found.node, Function) else []
    elif cls and (found := member(scene.source, cls, last_name(use) or "")):
        functions = (
            reached(scene.source, cls, found.node) if isinstance(found.node, Function) else []
        )
        fields = {use.attr for f in functions for use in self_uses(f)} - {f.name for f in functions}
    nodes = [node for function in functions for node in ast.walk(function)]
    if any(isinstance(node, ast.Not | ast.NotEq | ast.NotIn | ast.IsNot) for node in nodes):
        return fields, 0
    sizes = (
        len(n.elts)
        if isinstance(n, ast.Tuple | ast.List | ast.Set)
        else isinstance(n, ast.Compare | ast.Call)
        for n in nodes
    )
    return fields, sum(sizes)


def _function(scene: Scene, call: ast.Call) -> Definition | None:
    """A sibling function, which the check's file need not import yet."""
    for clause in clauses_of(scene.whole):
        own = (
            resolve(scene.source, scene.check.file, clause.node.func)
            if isinstance(clause.node, ast.Call)
            else None
        )
        if own and (
            found := find(
                scene.source, f"{module_name(scene.source, own.file.path)}.{last_name(call)}"
            )
        ):
            return found
    return None


def _with_predicate(
    scene: Scene, clause: Clause, subject: Subject, node: ast.expr, admits: frozenset[str]
) -> Option:
    imports: list[Edit] = []
    if (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Name)
        and (found := _function(scene, node))
    ):
        module = module_name(scene.source, found.file.path)
        spelt = reference(scene.source, scene.check.file, clause.node, module, node.func.id)
        imports = spelt[1] if spelt else []
    text = ast.unparse(node)
    return _option(
        scene, clause, subject, (scene.also(clause, text, f"not {text}"), *imports), text, admits
    )


def _with_member(scene: Scene, clause: Clause, subject: Subject) -> Option:
    text, imports = spell(scene, subject, Definition(scene.check.file, clause.node), [])
    edit = scene.also(clause, f"{clause.about} == {text}", f"{clause.about} != {text}")
    return _option(
        scene, clause, subject, (edit, *imports), text, frozenset({label(subject, text)})
    )


def _option(
    scene: Scene,
    clause: Clause,
    subject: Subject,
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
        tuple(other.node for other in scene.alike(clause)),
        frozenset(state.rpartition(".")[2] for state in admits if is_listed),
        scene.remainder(subject, admits)
        if is_listed
        else "every state that neither predicate holds for",
        f"the check refuses `{clause.code}` by name" if clause.denies else None,
    )
