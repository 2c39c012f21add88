"""Fixes bit packing that works only up to 32 columns: the word count, word, bit and sign."""

import ast
import re
from collections.abc import Iterator
from itertools import product

from fixers.analysis.nodes import variable_names
from fixers.analysis.tree_masks.places import shifts_in
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.classes import statements
from fixers.syntax.names import Function, bindings, last_name, own_nodes
from fixers.syntax.parentheses import operand
from fixers.tree_mask.rewrite import block, comments_in, rewritten


def _word_size(file: SourceFile) -> str:
    """The file's constant for 32, or else the number."""
    named = bindings(file.tree).items() if file.tree else ()
    values = {name: getattr(bound[-1], "value", bound[-1]) for name, bound in named}
    return next((name for name, value in values.items() if ast.unparse(value) == "32"), "32")


def _column(amount: ast.expr) -> ast.expr:
    """The column in a shift's amount: `j` for `j % 32`, `j & 31` or `min(j, 31)`."""
    if isinstance(amount, ast.BinOp) and isinstance(amount.op, ast.Mod | ast.BitAnd):
        return amount.left
    if isinstance(amount, ast.Call) and last_name(amount) == "min":
        return next(arg for arg in amount.args if variable_names(arg))
    return amount


def _rounded_up(count: str, bits: str) -> str:
    return f"({count} + 31) // 32" if bits == "32" else f"({count} + {bits} - 1) // {bits}"


def _counts(file: SourceFile, function: Function, bits: str) -> Iterator[list[Edit]]:
    """Round a count of words up."""
    columns = variable_names(*(shift.right for shift in shifts_in(function)))
    for node in own_nodes(function):
        match node:
            case ast.BinOp(
                ast.Name() | ast.Call() | ast.Attribute() | ast.Subscript() as count,
                ast.FloorDiv(),
                size,
            ) if ast.unparse(size) in (bits, "32") and not variable_names(count) & columns:
                whole = file.parents[node]
                whole = whole if isinstance(whole, ast.Call) and last_name(whole) == "max" else node
                yield [file.replace(whole, _rounded_up(file.code(count), bits))]
            case ast.Call(
                args=[ast.Tuple([count, ast.Constant(1) as one]), *_]
                | [count, ast.Constant(1) as one]
            ) if last_name(node) == "zeros":
                yield [file.replace(one, _rounded_up(file.code(count), bits))]


def _places(file: SourceFile, shift: ast.BinOp, bits: str) -> Iterator[list[Edit]]:
    """Send each column to its own bit, and if need be to its own word."""
    column = operand(file, _column(shift.right))
    bit = f"{column} % {bits}"
    wrapped = file.text[: file.span(shift.right)[0]].rstrip().endswith("(")
    edit = file.replace(shift.right, bit if wrapped else f"({bit})")
    edits = [] if ast.unparse(shift.right) == bit else [edit]
    yield edits
    statement = file.statement_of(shift)
    if isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Subscript):
        index = statement.target.slice
        word = index.elts[-1] if isinstance(index, ast.Tuple) else index
        if ast.unparse(word) != f"{column} // {bits}":
            yield [*edits, file.replace(word, f"{column} // {bits}")]


def _signs(file: SourceFile, function: Function) -> Iterator[list[Edit]]:
    """Make a word with bit 31 negative before it is stored as int32."""
    for node in own_nodes(function):
        match node:
            case ast.Assign([ast.Subscript()], ast.Name() as word):
                yield [
                    file.replace(word, f"{word.id} - (1 << 32) if {word.id} >> 31 else {word.id}")
                ]
            case ast.AugAssign(
                ast.Subscript(), _, ast.BinOp(ast.Constant(1), ast.LShift(), amount) as bit
            ):
                code = operand(file, amount)
                yield [
                    file.replace(bit, f"-(1 << 31) if {file.code(amount)} == 31 else 1 << {code}")
                ]
            case ast.Call(args=[ast.expr(), *_]) if last_name(node) in ("tensor", "array"):
                if (dtype := argument(node, "dtype")) and ast.unparse(dtype).endswith(".int32"):
                    wide = rewritten(file, node, {dtype: file.code(dtype).replace("32", "64")})
                    narrow = "to" if last_name(node) == "tensor" else "astype"
                    yield [file.replace(node, f"{wide}.{narrow}({file.code(dtype)})")]


def packing_edits(file: SourceFile, function: Function) -> Iterator[list[Edit]]:
    """Combinations of small changes, fewest first."""
    bits = _word_size(file)
    places = [edits for shift in shifts_in(function) for edits in _places(file, shift, bits)]
    options = product([[], *_counts(file, function, bits)], [[], *places])
    combined = sorted((count + place for count, place in options), key=len)
    yield from filter(None, combined)
    for edits, sign in product(combined, _signs(file, function)):
        yield edits + sign


def repacking_edits(file: SourceFile, function: Function, dense: str) -> Iterator[list[Edit]]:
    """Write a packer's body anew, if all that it does is to return the words of a dense mask."""
    body = statements(function)
    code = "".join(file.code(statement) for statement in body)
    library = re.search(r"\b(\w+)\.int32\b", code)
    if (
        not library
        or not isinstance(body[-1], ast.Return)
        or re.search(r"\b(self|raise|assert)\b", code)
    ):
        return
    module, bits = library[1], _word_size(file)
    is_torch = module == "torch"
    device = f", device={dense}.device" * is_torch
    convert = "to" if is_torch else "astype"
    lines = [
        *comments_in(file, body[0].lineno + 1, body[-1].end_lineno),
        f"columns = {dense}.shape[-1]",
        f"shape = (*{dense}.shape[:-1], {_rounded_up('columns', bits)})",
        f"words = {module}.zeros(shape, dtype={module}.int32{device})",
        "for column in range(columns):",
        f"    flags = {dense}[..., column].{convert}({module}.int32)",
        f"    words[..., column // {bits}] |= flags << (column % {bits})",
        "return words",
    ]
    yield [
        file.replace_lines(body[0].lineno, body[-1].end_lineno or 0, block(file, body[0], lines))
    ]


def inheriting_edits(
    file: SourceFile, function: Function, name: str, parents: str
) -> Iterator[list[Edit]]:
    """Where a row of the words `name` gets only its parent's bit, give it the parent's row."""
    for shift in shifts_in(function):
        parent, statement = file.code(_column(shift.right)), file.statement_of(shift)
        if "par" not in parent.lower() and parents not in parent:
            continue
        yield [file.replace(shift, f"{name}[{parent}]")]
        match statement:
            case ast.AugAssign(ast.Subscript(words, ast.Tuple([row, _]))):
                code = file.code(words)
                yield [file.replace(statement, f"{code}[{file.code(row)}] |= {code}[{parent}]")]
