"""The patch only removes checks that are proved never to fire, and what only they used."""

import ast

from fixers.analysis.checks import Guard, guard_clauses
from fixers.analysis.dead_checks import why_never_fires
from fixers.analysis.nodes import is_inert, is_pure, nodes_in
from fixers.syntax.names import Function, bindings_at
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.support.remainder import is_same, outline, product_files


def support(context: RunContext) -> str | None:
    reasons: list[str] = []
    for file in product_files(context) or ():
        checks = [c for c in guard_clauses(file.old) if file.removed_lines.issuperset(c.lines)]
        # z3 is asked only about a file that has lost a check.
        if len(guard_clauses(file.new)) >= len(guard_clauses(file.old)):
            checks = []
        proofs = {c: why_never_fires(context.diff.before, file.path, c.lines[-1]) for c in checks}
        dead = [check for check, why in proofs.items() if why]
        if not _only_loses(context, file, dead):
            return None
        reasons += filter(None, proofs.values())
    return f"The patch only removes what is proved dead: {' '.join(reasons)}" if reasons else None


def _only_loses(context: RunContext, file: FileDiff, dead: list[Guard]) -> bool:
    left: dict[ast.AST, object] = {}
    for check in dead:
        kept = "orelse" if check.fires_when else "body"
        left[check.node] = getattr(check.node, kept, [])
    gone = {node for check in dead for part in check.parts for node in ast.walk(part)}
    left |= dict.fromkeys(_orphans(context, file, gone), ())

    def rewrite(node: ast.AST) -> object:
        is_plain_if = isinstance(node, ast.If) and not node.orelse and is_pure(node.test)
        if node in left:
            return left[node] or []
        return [] if is_plain_if and not outline(getattr(node, "body", []), rewrite) else node

    return is_same(context, file, rewrite)


def _orphans(context: RunContext, file: FileDiff, gone: set[ast.AST]) -> list[ast.AST]:
    """The removed assignments that only the code in `gone` read."""
    found: list[ast.AST] = []
    assignments = nodes_in(file.old.tree, ast.Assign) + nodes_in(file.old.tree, ast.AnnAssign)
    for node in sorted(assignments, key=lambda node: -node.lineno):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if node.lineno not in file.removed_lines or not value or not is_inert(value):
                    continue
                around = file.old.ancestors(node)
                scope = next(
                    n for n in around if isinstance(n, Function | ast.ClassDef | ast.Module)
                )
                users = {n for n in nodes_in(scope, ast.Name) if n.id == name}
                is_private = isinstance(scope, Function) or (
                    isinstance(scope, ast.Module)
                    and name.startswith("_")
                    and not any(context.diff.after.mentioning(name))
                )
                is_only = bindings_at(file.old, node, name) == [node]
                if is_private and is_only and users & gone and users <= gone | {*ast.walk(node)}:
                    found.append(node)
                    gone = gone | {*ast.walk(node)}
    return found
