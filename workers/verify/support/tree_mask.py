"""The patch only changes how one function makes a mask, which then fits generated trees."""

import ast

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.tree_masks import prove_mask
from fixers.analysis.tree_masks.oracle import MaskProof
from fixers.analysis.tree_masks.places import has_tree_or_mask_words, may_make_a_mask, place_of
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function, bindings, dotted
from workers.trials.lab import BaseLab
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.support.remainder import is_same, product_files


def support(context: RunContext) -> str | None:
    files, failure = product_files(context), context.old_failure
    if not (failure and files and len(files) == 1):
        return None
    file, diff = files[0], context.diff
    if len(changed := file.functions.get("changes", [])) != 1:
        return None
    old, new = file.old_functions[changed[0]], file.new_functions[changed[0]]
    place = place_of(file.old, old)
    # A new function counts only if the old code cannot call it, as it would an override.
    added = [file.new_functions[name] for name in file.functions.get("adds", ())]
    fresh = [f for f in added if f.name[-2:] != "__" and not any(diff.before.mentioning(f.name))]
    bodies = {*old.body, *new.body, *fresh}
    if not (
        any(sign(place, diff.before) for sign in (has_tree_or_mask_words, may_make_a_mask))
        and is_same(context, file, lambda node: [] if node in bodies else node)
    ):
        return None
    proof = prove_mask(diff.before, diff.after, failure, BaseLab(context.harness, context.goal))
    if proof and proof.place == place and _covers(proof, file, old, new):
        return proof.sentence
    return None


def _covers(proof: MaskProof, file: FileDiff, old: Function, new: Function) -> bool:
    """Whether the changed statements can affect nothing but the masks that were compared."""
    touched = [
        statement
        for function, lines in ((old, file.removed_lines), (new, file.added_lines))
        for statement in nodes_in(function, ast.stmt)[1:]
        if not lines.isdisjoint(_own_lines(statement))
    ]
    written = {_target(node) for statement in touched for node in _written(statement)}
    if proof.was_stale and not _always_refreshes(touched, new):
        return False
    local = written & (bindings(new).keys() | bindings(old).keys()) - parameters(new).keys()
    # What else the function hands out must be written as before, from unchanged variables.
    was, now = (_other_outputs(function, proof.masks) for function in (old, new))
    return (
        written <= local | proof.masks
        and list(map(ast.dump, was)) == list(map(ast.dump, now))
        and variable_names(*now).isdisjoint(local - proof.masks)
    )


def _always_refreshes(touched: list[ast.stmt], function: Function) -> bool:
    """Whether the changed statements run on every call, under no condition.

    A few trees cannot show that a cache's key or a condition tells every two trees apart.
    """
    # Only the tree was varied, so a fixed number may stand in for another argument.
    takes_more = len(parameters(function).keys() - {"self"}) > 1
    numbers = [n for s in touched for n in nodes_in(s, ast.Constant) if type(n.value) is int]
    return not (takes_more and numbers) and all(
        statement in function.body and isinstance(statement, ast.Expr | ast.Assign | ast.Delete)
        for statement in touched
    )


def _own_lines(statement: ast.stmt) -> range:
    body = getattr(statement, "body", None)
    last = max(body[0].lineno - 1, statement.lineno) if body else statement.end_lineno or 0
    return range(statement.lineno, last + 1)


def _written(statement: ast.AST) -> list[ast.AST]:
    stores = (n for n in ast.walk(statement) if isinstance(getattr(n, "ctx", None), ast.Store))
    return [node for node in stores if not isinstance(node, ast.Tuple)]


def _target(node: ast.AST) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return dotted(node) or "_"


def _other_outputs(function: Function, masks: frozenset[str]) -> list[ast.AST]:
    found: list[ast.AST] = []
    for node in nodes_in(function, ast.stmt)[1:]:
        match node:
            case ast.Return(ast.Tuple(items)):
                found += [n for at, n in enumerate(items) if f"<result>.{at}" not in masks]
            case ast.Return(value) if value and not any(m.startswith("<result>") for m in masks):
                found.append(value)
            case ast.Raise() | ast.Assert() | ast.Global() | ast.Nonlocal():
                found.append(node)
            case ast.Expr(ast.Call() as call) if not _may_refresh(call):
                found.append(node)
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign():
                found += [node] * any("." in t for t in {*map(_target, _written(node))} - masks)
    return found


def _may_refresh(call: ast.Call) -> bool:
    """Whether it calls a method of `self` or of a local variable, and not of an attribute."""
    return isinstance(call.func, ast.Attribute) and "." not in _target(call.func.value)
