"""Fixes a loop that writes cells: it stops at the parent, or does not clear its buffer."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import contains, nodes_in, stores_in, variable_names
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.proposal import OPTIONAL, Edit
from fixers.source import SourceFile
from fixers.syntax import words
from fixers.syntax.names import Function, bindings, dotted, last_name, own_nodes
from fixers.tree_mask.fills import Cell, fill_loop
from fixers.tree_mask.rewrite import comments_in, insert_before, replace_statement, rewritten


def _target(statement: ast.AST) -> ast.Subscript | None:
    match statement:
        case ast.Assign([ast.Subscript() as target, *_]) | ast.AugAssign(ast.Subscript() as target):
            return target
    return None


def _indices(target: ast.expr) -> tuple[ast.expr, list[ast.expr]]:
    """The array and all its indices, be they `[a, b]` or `[a][b]`."""
    if not isinstance(target, ast.Subscript):
        return target, []
    array, outer = _indices(target.value)
    return array, outer + (
        target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
    )


def _fills(function: Function) -> Iterator[tuple[ast.stmt, list[ast.Subscript]]]:
    """Each outermost loop or statement that writes cells, with the cells that it writes."""
    pending = list(function.body)
    while pending:
        statement = pending.pop(0)
        if isinstance(statement, ast.If | ast.With):
            pending = [*statement.body, *getattr(statement, "orelse", ()), *pending]
        elif targets := list(filter(None, map(_target, (statement, *own_nodes(statement))))):
            yield statement, targets


def _closed(fill: ast.stmt, seen: SeenMask) -> str:
    """The value of a closed cell: the other one than the fill writes."""
    written = {ast.unparse(n.value) for n in nodes_in(fill, ast.Assign) if _target(n)}
    if written & {"0", "0.0"} and "-inf" in str(seen.array.cells):
        return 'float("-inf")'
    return "False" if "True" in written else "True" if "False" in written else "0"


def clearing_edits(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """Clear the buffer, or just this call's slot of it, before the first write."""
    fills = list(_fills(function))
    cleared = set()
    for statement, targets in fills:
        array, indices = _indices(targets[0])
        moving = {
            name
            for name, bound in bindings(function).items()
            if any(getattr(b, "lineno", 0) >= statement.lineno for b in bound)
        }
        slots = [
            file.code(i) for i in indices[:1] if isinstance(i, ast.Name) and i.id not in moving
        ]
        buffer = file.code(array) + "".join(f"[{slot}]" for slot in slots)
        if buffer in cleared:
            continue
        cleared.add(buffer)
        closed = _closed(statement, seen)
        if seen.array.library == "list":
            lines = [f"for row in {buffer}:", f"    row[:] = [{closed}] * len(row)"]
        elif seen.array.library == "numpy":
            lines = [f"{buffer}.fill({closed})"]
        else:
            lines = [
                f"{buffer}.zero_()" if closed in ("0", "False") else f"{buffer}.fill_({closed})"
            ]
        yield [insert_before(file, statement, lines)]


def _cell_writer(file: SourceFile, loop: ast.stmt, target: ast.Subscript) -> Cell | None:
    """Writes a cell as `target` does, with the offsets that do not move in the loop."""
    write, (_, indices) = file.parents[target], _indices(target)
    if (
        len(indices) < 2
        or not isinstance(write, ast.Assign)
        or isinstance(write.value, ast.Subscript)
    ):
        return None
    moving = set(bindings(loop))

    def offset(index: ast.expr) -> str:
        match index:
            case ast.BinOp(left, ast.Add(), right):
                sides = [left, right]
            case ast.Slice(ast.expr() as lower):
                sides = [lower]
            case _:
                sides = []
        fixed = (side for side in sides if dotted(side) and not variable_names(side) & moving)
        return "".join(f"{file.code(side)} + " for side in fixed)

    row, column = indices[-2:]

    def cell(at_row: str, at_column: str) -> str:
        moved = {row: offset(row) + at_row, column: offset(column) + at_column}
        return rewritten(file, write, moved)

    return cell


def refill_edits(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """Replace one loop with a walk from each node up to the root."""
    for loop, targets in reversed(list(_fills(function))):
        arrays = {ast.unparse(_indices(target)[0]) for target in targets}
        # Any other work of the loop would be lost with it.
        has_effects = contains(loop, ast.Raise, ast.Assert, ast.Expr, ast.Return)
        if len(arrays) > 1 or has_effects or stores_in(loop, ast.Attribute):
            continue
        inside = set(ast.walk(loop))
        around = [name for name in nodes_in(function, ast.Name) if name not in inside]
        comments = comments_in(file, loop.lineno + 1, loop.end_lineno)
        taken = {name.id for name in around} | {seen.tree_name}
        for target in reversed(targets):
            if cell := _cell_writer(file, loop, target):
                edit = replace_statement(file, loop, comments + fill_loop(seen, cell, taken))
                yield [*_idle_indices(file, function, around, edit), edit]


def _idle_indices(
    file: SourceFile, function: Function, around: list[ast.Name], refill: Edit
) -> Iterator[Edit]:
    """Drop `nodes = arange(...)` where only the replaced fill read it."""
    needed = {name.id for name in around if isinstance(name.ctx, ast.Load)}
    needed |= words.names_in(refill.text)
    replaced = words.names_in(file.text[refill.start : refill.end])
    for statement in function.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Call() as call) if name in replaced - needed:
                if last_name(call) in ("arange", "len", "range"):
                    yield file.replace_lines(
                        statement.lineno, statement.end_lineno or 0, "", OPTIONAL
                    )


def climbing_edits(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """Where a row opens just the cell of its parent, go on from there up to the root."""
    for target in filter(None, map(_target, own_nodes(function))):
        write, (_, indices) = file.parents[target], _indices(target)
        if len(indices) < 2 or not isinstance(write, ast.Assign) or seen.tree.form != "parents":
            continue
        guard = file.parents[write]
        if not isinstance(guard, ast.If) or guard.body != [write] or guard.orelse:
            continue
        # The column may have an offset, for a prefix.
        tested = variable_names(indices[-1]) & variable_names(guard.test)
        if len(tested) != 1 or "ancestor" in variable_names(function):
            continue
        (parent,) = tested
        lines = [
            f"ancestor = {parent}",
            f"while {rewritten(file, guard.test, _as_ancestor(guard.test, parent))}:",
            f"    {rewritten(file, write, _as_ancestor(indices[-1], parent))}",
            f"    ancestor = {seen.tree_name}[ancestor]",
        ]
        yield [replace_statement(file, guard, lines)]


def _as_ancestor(code: ast.expr, parent: str) -> dict[ast.expr, str]:
    return {n: "ancestor" for n in nodes_in(code, ast.Name) if n.id == parent}
