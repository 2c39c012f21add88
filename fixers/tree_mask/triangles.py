"""Replaces a causal triangle with the tree's own mask, keeping its dtype and device."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from fixers.analysis.nodes import contains, nodes_in, variable_names
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.names import Function, dotted, last_name, own_nodes, qualified
from fixers.tree_mask.fills import Cell, fill_loop, unused
from fixers.tree_mask.rewrite import insert_after, insert_before, replace_statement, rewritten


def _is_triangle(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return (last_name(node) or "").removesuffix("_") in ("tril", "triu", "tri")
    if isinstance(node, ast.ListComp):
        return isinstance(node.elt, ast.ListComp) and contains(node.elt.elt, ast.Compare)
    return isinstance(node, ast.Compare) and any(
        sign in ast.unparse(node) for sign in ("None]", "unsqueeze")
    )


def _cell_values(file: SourceFile, cell: ast.expr, seen: SeenMask) -> list[tuple[str, str]]:
    """The two values that a comprehension's cell takes, in both orders."""
    if isinstance(cell, ast.IfExp):
        values = file.code(cell.body), file.code(cell.orelse)
    else:
        values = ("True", "False") if "True" in str(seen.array.cells[0]) else ("1", "0")
    return [values, values[::-1]]


def _blank(file: SourceFile, triangle: ast.expr, seen: SeenMask) -> Iterator[tuple[str, str]]:
    """Code for a mask like the triangle with every cell closed, and the value that opens one."""
    code = file.code(triangle)
    on, off = ("True", "False") if "bool" in code or seen.array.dtype == "bool" else ("1", "0")
    if isinstance(triangle, ast.ListComp) and isinstance(triangle.elt, ast.ListComp):
        cell = triangle.elt.elt
        counters = {loop.target: "_" for loop in (*triangle.generators, *triangle.elt.generators)}
        for opened, closed in _cell_values(file, cell, seen):
            yield rewritten(file, triangle, {cell: closed} | counters), opened
    elif not isinstance(triangle, ast.Call) or not isinstance(triangle.func, ast.Attribute):
        library = "np" if seen.array.library == "numpy" else "torch"
        yield f"{library}.zeros_like({code})", "True"
        yield f"{library}.ones_like({code})", "False"
    elif triangle.func.attr == "tri" and triangle.args:
        rows, columns = triangle.args[0], argument(triangle, "M", 1) or triangle.args[0]
        shape = f"{file.code(rows)}, {file.code(columns)}"
        dtype = "".join(f", {file.code(k)}" for k in triangle.keywords if k.arg == "dtype")
        yield f"{dotted(triangle.func.value)}.zeros(({shape}){dtype})", on
    else:
        full = (
            triangle.args[0]
            if qualified(file, triangle.func) and triangle.args
            else triangle.func.value
        )
        if triangle.func.attr.startswith("triu"):
            yield file.code(full), off if "ones" in file.code(full) else "0"
        elif ones := [n.func for n in nodes_in(full, ast.Call) if "ones" in (last_name(n) or "")]:
            yield rewritten(file, full, {ones[0]: file.code(ones[0]).replace("ones", "zeros")}), on


def _cell(mask: str, value: str, nested: bool = False) -> Cell:
    between = "][" if nested else ", "
    return lambda row, column: f"{mask}[{row}{between}{column}] = {value}"


def _node_count(seen: SeenMask) -> str:
    assert seen.fit
    extra = len(seen.fit.tree) - len(seen.tree_array.cells)
    return f"len({seen.tree_name})" + {0: "", 1: " + 1", -1: " - 1"}.get(extra, "")


def _with_prefix(
    file: SourceFile, triangle: ast.expr, seen: SeenMask, name: str, taken: set[str]
) -> Iterator[tuple[str, list[str]]]:
    """The triangle is right for a prefix, so only the tree's block is filled anew."""
    count, view = _node_count(seen), unused("block", taken | {name})
    start = f"-{count}" if count.endswith(")") else f"-({count})"
    code = file.code(triangle)
    pairs = [("0", 'float("-inf")')] if "inf" in code else [("True", "False"), ("False", "True")]
    for opened, closed in pairs:
        fill = fill_loop(seen, _cell(view, opened), taken)
        yield code, [f"{view} = {name}[{start}:, {start}:]", f"{view}[:] = {closed}", *fill]


def triangle_edits(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    for triangle in own_nodes(function):
        if not isinstance(triangle, ast.expr) or not _is_triangle(triangle):
            continue
        statement, taken = file.statement_of(triangle), variable_names(function)
        assigned = (
            isinstance(statement, ast.Assign)
            and statement.value is triangle
            and dotted(statement.targets[0])
        )
        name = assigned or unused("mask", taken)
        nested = isinstance(triangle, ast.ListComp)
        options = [
            (blank, fill_loop(seen, _cell(name, opened, nested), taken))
            for blank, opened in _blank(file, triangle, seen)
        ]
        if seen.fit and seen.fit.column:
            options += _with_prefix(file, triangle, seen, name, taken)
        for blank, fill in options:
            if assigned:
                yield [file.replace(triangle, blank), insert_after(file, statement, fill)]
            elif isinstance(statement, ast.Return) and statement.value is triangle:
                lines = [f"{name} = {blank}", *fill, f"return {name}"]
                yield [replace_statement(file, statement, lines)]
            else:
                yield [
                    insert_before(file, statement, [f"{name} = {blank}", *fill]),
                    file.replace(triangle, name),
                ]


def appended_edits(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """Where a loop only appends a row for each node, start from closed rows and fill them."""
    for pair in pairwise(function.body):
        match pair:
            case (
                ast.Assign([ast.Name(name)], ast.List([]) as empty),
                ast.For(
                    body=[
                        ast.Expr(ast.Call(ast.Attribute(rows, "append"), [ast.ListComp() as row]))
                    ]
                ) as loop,
            ) if dotted(rows) == name:
                counters = {inner.target: "_" for inner in row.generators}
                taken = variable_names(*(s for s in function.body if s is not loop)) | {
                    seen.tree_name
                }
                for opened, closed in _cell_values(file, row.elt, seen):
                    blank = rewritten(file, row, {row.elt: closed} | counters)
                    fill = fill_loop(seen, _cell(name, opened, nested=True), taken)
                    yield [
                        file.replace(empty, f"[{blank} for _ in range({_node_count(seen)})]"),
                        replace_statement(file, loop, fill),
                    ]
