"""Small edits to one statement. They know nothing of the fault: the oracle chooses among them."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent
from typing import NamedTuple

from fixers.analysis.nodes import block_of, nodes_in, stores_in, variable_names
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import Function, dotted, last_name
from fixers.syntax.parentheses import fitted, operand
from fixers.tree_mask.rewrite import block, indices_of, insert_after, insert_before, rewritten

_SWAPS = (
    ("+", "-"), ("//", "%"), ("|", "&"), ("<", "<=", ">", ">="), ("==", "!="), ("and", "or"),
    ("=", "|=", "+="), ("True", "False"), ("zeros", "ones"), ("tril", "triu"), ("min", "max"),
    ("break", "continue"), ("if", "while"),
)  # fmt: skip
_BLOCKED = 'float("-inf")'
_TOKEN = re.compile(r"\w+|[-+|&<>=!%/*]+")
_OPERANDS = (ast.Subscript, ast.Slice, ast.BinOp, ast.Compare, ast.Tuple, ast.Call, ast.keyword)


OFF_BY_ONE = 1.35
"""No edit that only moves a bound by one costs more."""


class SmallEdit(NamedTuple):
    cost: float
    """Of edits that behave alike, the cheapest is offered."""
    edits: tuple[Edit, ...]
    needs_more: bool = False
    """It seldom helps alone, so it is also tried with each edit near it."""


def header_of(statement: ast.stmt) -> list[ast.expr]:
    """The expressions of a statement, without those of the statements in it."""
    is_a_check = isinstance(statement, ast.Assert | ast.Raise | Function)
    parts = (n for n in ast.iter_child_nodes(statement) if isinstance(n, ast.expr))
    return [] if is_a_check else [node for part in parts for node in nodes_in(part, ast.expr)]


def _is_code(path: str) -> bool:
    return all(map(str.isidentifier, path.split(".")))


def _is_number(file: SourceFile, node: ast.expr) -> bool:
    """Whether it stands where an index, a bound or a size may."""
    parent = file.parents[node]
    if isinstance(getattr(node, "ctx", None), ast.Store) or node is getattr(parent, "func", None):
        return False
    if isinstance(parent, ast.Subscript) and node is parent.value:
        return False
    fits = isinstance(node, ast.Name | ast.Attribute | ast.BinOp | ast.Subscript | ast.UnaryOp)
    fits |= type(getattr(node, "value", None)) is int or last_name(node) in ("len", "int")
    is_option = isinstance(parent, ast.keyword) and parent.arg in ("dtype", "device")
    return fits and not is_option and isinstance(parent, (*_OPERANDS, ast.Assign, ast.AugAssign))


def _numbers(file: SourceFile, function: Function, seen: SeenMask) -> list[str]:
    arrays = seen.snapshot.arrays
    parts = (n for s in nodes_in(function, ast.stmt) for n in header_of(s) if _is_number(file, n))
    used = [file.code(n) for n in parts if dotted(n) or last_name(n) == "len"]
    known = [
        name
        for name in arrays
        if name.partition(".")[0] in variable_names(function) | {*parameters(function)}
    ]
    names = (n for n in [*used, *known] if n not in arrays or isinstance(arrays[n].cells, int))
    return [name for name in dict.fromkeys(names) if _is_code(name)][:14]


def _number_texts(
    file: SourceFile, node: ast.expr, names: list[str]
) -> Iterator[tuple[float, str]]:
    code, parent = file.code(node), file.parents[node]
    # A number that is squared or shifted by itself in a loop would fill the memory.
    assigned = {n.id for t in header_of(file.statement_of(node)) for n in stores_in(t, ast.Name)}
    others = [name for name in names if name != code]
    if isinstance(node, ast.BinOp):
        yield from ((1, file.code(side)) for side in (node.left, node.right))
    match node:
        case ast.Attribute(ast.Name(inner)) | ast.Subscript(_, ast.Name(inner)):
            yield 1.4, inner
    if isinstance(node, ast.Constant | ast.UnaryOp) and code.lstrip("-").isdecimal():
        yield from ((1.2, str(int(code) + step)) for step in (1, -1))
    elif not (isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub)):
        yield from ((1.3, f"{code} {sign} 1") for sign in "+-")
        yield from ((2, f"{name} + {code}") for name in others)
        yield from ((2.1, f"{code} - {name}") for name in others)
    is_shift = isinstance(getattr(parent, "op", None), ast.LShift | ast.Pow)
    yield from ((1.5, name) for name in others if not (is_shift and name in assigned))
    yield from [(2.0, "0")] * (not isinstance(parent, ast.Compare))
    if dotted(node):
        yield from (
            (2.4 + (name != code) / 10, f"{code} * {name}")
            for name in names
            if name not in assigned
        )
        yield from ((2.5, f"{code} {sign} {name}") for name in [*others, "1"] for sign in "+-")


def _texts(file: SourceFile, node: ast.expr, seen: SeenMask) -> Iterator[tuple[float, str]]:
    code, is_additive = file.code(node), "-inf" in str(seen.array.cells)
    match node:
        case ast.Slice(lower, upper, None) if bool(lower) != bool(upper):
            bound = operand(file, lower or upper or node)
            yield from ((1.15, ":"), (2, f"-{bound}:"), (2, f":{bound}"), (2, f"{bound}:"))
        case ast.Subscript(_, ast.Tuple([*_, a, b])) | ast.Subscript(ast.Subscript(_, a), b):
            yield 1.5, rewritten(file, node, {a: file.code(b), b: file.code(a)})
        case ast.Constant(0) if is_additive:
            yield 1.5, _BLOCKED
        case ast.Call(ast.Attribute(owner, "zeros"), [shape]) if is_additive:
            fill = {node.func: f"{file.code(owner)}.full", shape: f"{file.code(shape)}, {_BLOCKED}"}
            yield 1.5, rewritten(file, node, fill)
        case ast.Call(ast.Attribute(attr="pad"), [_, _], []) if is_additive:
            yield from (
                (1.5, f"{code[:-1]}, {key}={_BLOCKED})") for key in ("constant_values", "value")
            )
        case ast.BinOp(ast.List([ast.BinOp() as row]), ast.Mult(), count):
            yield 1, f"[{file.code(row)} for _ in range({file.code(count)})]"
    if (
        isinstance(node, ast.Name | ast.BinOp)
        and _is_number(file, node)
        and _is_code(seen.tree_name)
    ):
        yield from ((2.3, f"{seen.tree_name}[{name}]") for name in sorted(variable_names(node)))
    if isinstance(node, ast.Subscript | ast.Name) and isinstance(
        file.parents[node], ast.Assign | ast.Call
    ):
        yield 2, f"{code}.clone()" if seen.array.library == "torch" else f"{code}.copy()"


def _word_edits(file: SourceFile, node: ast.expr) -> Iterator[tuple[ast.expr, str]]:
    """For code that packs bits: the count of words, a column's word and bit, and the sign."""
    sizes = (
        name
        for name, _, value in (line.strip().partition(" = ") for line in file.lines)
        if value == "32"
    )
    bits, code, parent = (
        next(filter(str.isidentifier, sizes), "32"),
        file.code(node),
        file.parents[node],
    )
    spare = "31" if bits == "32" else f"{bits} - 1"
    match node:
        case ast.BinOp(count, ast.FloorDiv(), size) if file.code(size) in (bits, "32"):
            whole = parent if isinstance(parent, ast.Call) and last_name(parent) == "max" else node
            yield whole, f"({file.code(count)} + {spare}) // {bits}"
        case ast.Call(
            args=[ast.Tuple([count, ast.Constant(1) as one]), *_] | [count, ast.Constant(1) as one]
        ):
            yield one, f"({file.code(count)} + {spare}) // {bits}"
        case ast.BinOp(_, ast.LShift(), amount) if variable_names(amount):
            column = min(nodes_in(amount, ast.Name), key=lambda name: name.id in ("min", bits)).id
            yield amount, f"{column} % {bits}"
            for target in stores_in(file.statement_of(node), ast.Subscript):
                yield indices_of(target)[1][-1], f"{column} // {bits}"
            if unparse(node.left) == "1":
                yield node, f"-(1 << 31) if {column} % 32 == 31 else 1 << ({column} % 32)"
        case ast.Name(ctx=ast.Load()) if stores_in(parent, ast.Subscript) and isinstance(
            parent, ast.Assign
        ):
            yield node, f"{code} - (1 << 32) if {code} >> 31 else {code}"
        case ast.Call(keywords=[ast.keyword("dtype", dtype), *_]) if "int32" in file.code(dtype):
            cast = "to" if "torch" in code else "astype"
            yield node, f"{code.replace('int32', 'int64')}.{cast}({file.code(dtype)})"


def _replacing(file: SourceFile, node: ast.expr, text: str) -> tuple[Edit]:
    start, end = file.span(node)
    is_bare = isinstance(node, ast.Slice) or file.text[start - 1] + file.text[end : end + 1] == "()"
    if is_bare and text.isidentifier() and isinstance(file.parents[node], ast.BinOp):
        return (file.edit(start - 1, end + 1, text),)
    return (file.replace(node, text if is_bare else fitted(text, node, file.parents[node])),)


def _swaps(file: SourceFile, statement: ast.stmt) -> Iterator[SmallEdit]:
    start, end = file.span(statement)
    end = file.span(statement.body[0])[0] if hasattr(statement, "body") else end
    for token in _TOKEN.finditer(file.text, start, end):
        for other in (o for group in _SWAPS if token[0] in group for o in group if o != token[0]):
            yield SmallEdit(1.1, (file.edit(*token.span(), other),))


def _moves(file: SourceFile, statement: ast.stmt) -> Iterator[SmallEdit]:
    """Above the statement before it, below or into a neighbour, or out of its block."""
    parent = file.parents[statement]
    siblings, lines = (
        block_of(parent, statement),
        dedent(file.indent(statement.lineno) + file.code(statement)).splitlines(),
    )
    at = siblings.index(statement)
    outer = (
        [parent] if isinstance(parent, ast.For | ast.While | ast.If) and len(siblings) > 1 else []
    )
    inner = [body[-1] for s in siblings[:at][-1:] if (body := getattr(s, "body", None))]
    added = [insert_before(file, s, lines) for s in (*siblings[:at][-2:], *outer)]
    added += [insert_after(file, s, lines) for s in (*siblings[at + 1 :][:2], *outer, *inner)]
    gone = file.replace_lines(statement.lineno, statement.end_lineno or 0, "")
    for edit in added:
        first, last = sorted((gone, edit), key=lambda each: (each.start, each.end))
        text = first.text + file.text[first.end : last.start] + last.text
        yield SmallEdit(1.4, (file.edit(first.start, last.end, text),))


def _additions(
    file: SourceFile, target: ast.Subscript, seen: SeenMask, names: list[str]
) -> Iterator[SmallEdit]:
    """Beside a write of cells: a clearing, a write of the diagonal, or the parent's whole row."""
    array, indices = indices_of(target)
    write, codes = file.statement_of(target), [file.code(index) for index in indices]
    kind, is_list = seen.fit.view.kind if seen.fit else "dense", not seen.array.is_tensor
    flags = ("False", "True") if "True" in str(seen.array.cells) else ("0", "1")
    closed = _BLOCKED if kind == "additive" else flags[kind == "inverted"]

    def part(*at: str) -> str:
        return file.code(array) + (f"[{('][' if is_list else ', ').join(at)}]" if at else "")

    options = []
    for lead in (codes[:count] for count in reversed(range(len(codes)))):
        cells = part(*lead)
        if is_list:
            options += [[f"{cells}[:] = [{closed}] * len({cells})"]]
            options += [[f"for cells in {cells}:", f"    cells[:] = [{closed}] * len(cells)"]]
        else:
            options += [[f"{part(*lead or ':')} = {closed}"]]
            options += [
                [f"{part(*lead, *[':'] * (len(codes) - len(lead) - 1), f'{n}:')} = {closed}"]
                for n in names
            ]
    column = {name: old for name in names for old in nodes_in(indices[-1], ast.Name)[-1:]}
    options += [[rewritten(file, write, {old: name})] for name, old in column.items()]
    around = [
        s
        for s in (write, *file.ancestors(write))
        if isinstance(s, ast.For | ast.While | ast.If) or s is write
    ]
    for depth, statement in enumerate(reversed(around)):
        yield from (
            SmallEdit(2.2 + depth / 10, (insert_before(file, statement, lines),))
            for lines in options
        )
    for parent in dict.fromkeys((file.code(indices[-1]), *names)):
        if kind == "packed" or not is_list:
            row = codes[:-1] or codes
            yield SmallEdit(
                2.1, (file.replace(write, f"{part(*row)} |= {part(*row[:-1], parent)}"),)
            )
    guard = file.parents[write]
    for parent in (
        sorted(variable_names(guard.test)) if isinstance(guard, ast.If) and not guard.orelse else ()
    ):
        start, end = file.span(file.statement_of(guard))
        climb = block(file, write, [f"{parent} = {seen.tree_name}[{parent}]"]).rstrip()
        yield SmallEdit(2, (file.edit(start, end, f"while{file.text[start + 2 : end]}\n{climb}"),))


def small_edits(
    file: SourceFile, function: Function, statement: ast.stmt, seen: SeenMask
) -> Iterator[SmallEdit]:
    loops = [loop for loop in nodes_in(function, ast.For) if loop not in file.ancestors(statement)]
    # What a loop leaves in its variables is right only by chance.
    left = variable_names(*(loop.target for loop in loops)) - variable_names(statement)
    names = [name for name in _numbers(file, function, seen) if name not in left]
    nodes = header_of(statement)
    arrays = [name for name in seen.snapshot.arrays if name.isidentifier() and name not in names]
    packs = "<<" in file.code(function) or bool(seen.fit and seen.fit.view.kind == "packed")
    for node in nodes:
        texts = [
            *_texts(file, node, seen),
            *(_number_texts(file, node, names) if _is_number(file, node) else ()),
        ]
        # Not every text may stand at every place, as a slice may not in parentheses.
        for cost, text in texts:
            with suppress(SyntaxError):
                yield SmallEdit(cost, _replacing(file, node, text))
        for part, text in _word_edits(file, node) if packs else ():
            yield SmallEdit(1, _replacing(file, part, text), needs_more=True)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift):
            rows = {f"{array}[{name}]" for name in variable_names(node.right) for array in arrays}
            yield from (SmallEdit(2, _replacing(file, node, row)) for row in sorted(rows))
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield from _additions(file, node, seen, names)
    if nodes or isinstance(statement, ast.Break | ast.Continue):
        yield from _swaps(file, statement)
    if isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr) and file.stands_alone(
        statement
    ):
        yield from _moves(file, statement)
    if isinstance(statement, ast.For) and not statement.orelse and nodes_in(statement, ast.Break):
        # A search that finds nothing must end the walk around it.
        yield SmallEdit(
            1, (insert_after(file, statement, ["else:", "    break"]),), needs_more=True
        )
