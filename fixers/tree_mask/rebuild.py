"""Writes a mask anew from its tree, where no small edit makes the code that is there right."""

import ast
import re
from collections.abc import Callable, Iterator
from itertools import product

from fixers.analysis.nodes import contains, nodes_in, stores_in, variable_names
from fixers.analysis.tree_masks.survey import SeenMask
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.classes import statements
from fixers.syntax.names import Function, bindings, dotted, own_nodes
from fixers.syntax.words import names_in
from fixers.tree_mask.rewrite import (
    indices_of,
    insert_after,
    insert_before,
    replace_statements,
    rewritten,
)

Cell = Callable[[str, str], str]
"""The statement that opens the cell at a row and a column."""


def _unused(name: str, taken: set[str]) -> str:
    return next(n for n in (name, f"tree_{name}", f"draft_{name}", f"{name}_") if n not in taken)


def _walk(seen: SeenMask, cell: Cell, taken: set[str]) -> list[str]:
    """The loop that opens each node's ancestors. The code around it still needs `taken`."""
    tree, name = seen.tree, seen.tree_name
    extra = len(seen.fit.tree) - len(tree) if seen.fit else 0
    node, above, table = (_unused(n, taken) for n in ("node", "ancestor", "parent_of"))
    if tree.form == "choices":
        paths = _unused("paths", taken)
        rooted = extra == 0 and tree.root_mark == -1
        return [
            f"{paths} = [{'(), ' * rooted}*map(tuple, {name})]",
            f"for {node}, path in enumerate({paths}):",
            f"    for depth in range({'1, ' * (extra < 0)}len(path) + 1):",
            f"        {cell(node, f'{paths}.index(path[:depth])')}",
        ]
    shift = {0: "", 1: " + 1", -1: " - 1"}[extra]
    start, count = [], f"len({name})"
    step = f"int({name}[{above}])" if seen.tree_array.is_tensor else f"{name}[{above}]"
    going = f"{above} is not None" if tree.root_mark is None else f"{above} >= 0"
    if tree.form != "parents":
        name += ".tolist()" * seen.tree_array.is_tensor
        rows = f"{name}.items()" if tree.keyed else f"enumerate({name})"
        pairs = f"parent, below in {rows} for child in below"
        if tree.form == "edges":
            pairs = f"{'parent, child' if tree.root_mark == -1 else 'child, parent'} in {name}"
        start, count = [f"{table} = {{child: parent for {pairs}}}"], f"len({table}) + 1"
        step, going = f"{table}.get({above})", f"{above} is not None"
    rootless = extra == -1 or (tree.form == "parents" and tree.root_mark == 0)
    return [
        *start,
        *[cell("0", "0")] * (extra == 1),
        f"for {node} in range({'1, ' * (extra == -1)}{count}):",
        *[f"    {cell(node + shift, '0')}"] * (extra == 1 or (rootless and not extra)),
        f"    {above} = {node}",
        f"    while {f'{above} > 0' if rootless else going}:",
        f"        {cell(node + shift, above + shift)}",
        f"        {above} = {step}",
    ]


def _refills(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """The walk in place of a loop or statement that does nothing but write cells."""
    for fill in reversed([s for s in own_nodes(function) if isinstance(s, ast.For | ast.Assign)]):
        targets = stores_in(fill, ast.Subscript)
        is_inner = any(isinstance(outer, ast.For | ast.While) for outer in file.ancestors(fill))
        does_more = contains(fill, ast.Raise, ast.Assert, ast.Expr, ast.Return) or stores_in(
            fill, ast.Attribute
        )
        if is_inner or does_more or len({unparse(indices_of(t)[0]) for t in targets}) != 1:
            continue
        inside = set(ast.walk(fill))
        taken = {n.id for n in nodes_in(function, ast.Name) if n not in inside} | {seen.tree_name}
        for target in (t for t in reversed(targets) if len(indices_of(t)[1]) > 1):
            row, column = indices_of(target)[1][-2:]
            # Offsets, such as a prefix's, do not move in the loop.
            fixed = [
                [f"{name} + " for name in sorted(variable_names(index) - {*bindings(fill)})]
                for index in (row, column)
            ]
            for down, right in product(["", *fixed[0]], ["", *fixed[1]]):

                def cell(at_row: str, at_column: str) -> str:
                    moved = {row: down + at_row, column: right + at_column}  # noqa: B023
                    return rewritten(file, file.statement_of(target), moved)  # noqa: B023

                yield [replace_statements(file, [fill], _walk(seen, cell, taken))]


def _blanks(file: SourceFile, node: ast.expr, seen: SeenMask) -> Iterator[str]:
    """Code for an array like this expression's, with one value in every cell."""
    code = file.code(node)
    match node:
        case ast.ListComp(ast.Compare() | ast.BoolOp() | ast.IfExp() | ast.Call() as cell):
            values = ("False", "True") if "True" in str(seen.array.cells) else ("0", "1")
            if isinstance(cell, ast.IfExp):
                values = (file.code(cell.body), file.code(cell.orelse))
            yield from (
                rewritten(file, node, {cell: v, node.generators[0].target: "_"}) for v in values
            )
        case ast.Call(ast.Attribute(owner, "tril" | "triu" | "tril_" | "triu_"), args):
            for full in map(file.code, (owner, *args[:1])):
                yield from (full.replace("ones", "zeros"), full)
        case ast.Call(ast.Attribute(owner, "tri"), [rows, *rest], options):
            shape = f"{file.code(rows)}, {file.code((*rest, rows)[0])}"
            dtype = "".join(f", {file.code(k)}" for k in options if k.arg == "dtype")
            yield f"{file.code(owner)}.zeros(({shape}){dtype})"
        case ast.Compare() if re.search(r"None\]|unsqueeze", code):
            library = "np" if seen.array.library == "numpy" else "torch"
            yield from (f"{library}.{fill}_like({code})" for fill in ("zeros", "ones"))


def _redrawn(
    file: SourceFile, node: ast.expr, seen: SeenMask, taken: set[str]
) -> Iterator[list[Edit]]:
    """A blank array in place of one expression's cells, such as a triangle's, and then the walk."""
    is_list, statement = isinstance(node, ast.ListComp), file.statement_of(node)
    whole = file.parents[node] if is_list and isinstance(file.parents[node], ast.ListComp) else node
    assert isinstance(whole, ast.expr)
    name = _unused("mask", taken)
    last: ast.stmt | None = None
    match statement:
        case ast.Assign([target], assigned) if assigned is whole and dotted(target):
            name, last = file.code(target), statement
        case ast.Expr(ast.Call(ast.Attribute(rows, "append"))):
            name, last = file.code(rows), file.statement_of(file.parents[statement])
    starts: list[tuple[str, str, list[str]]] = [
        (blank, name, []) for blank in _blanks(file, node, seen)
    ]
    if starts and seen.fit and seen.fit.column and not is_list:
        # The triangle is right for a prefix, so only the tree's block is filled anew.
        extra = len(seen.fit.tree) - len(seen.tree_array.cells)
        size, block = (
            f"-len({seen.tree_name})" + f" - {extra}" * (extra > 0),
            _unused("block", taken),
        )
        view = f"{block} = {name}[{size}:, {size}:]"
        starts += [
            (file.code(node), block, [view, f"{block}[:] = {closed}"])
            for closed in ("False", "True", 'float("-inf")')
        ]
    values = (
        ["True", "False"] if "True" in str(seen.array.cells) or "bool" in file.code(node) else []
    )
    for (blank, array, lines), value in product(starts, [*values, "1", "0"]):
        template = f"{array}[{{}}{'][' if is_list else ', '}{{}}] = {value}"
        fill = [*lines, *_walk(seen, template.format, taken)]
        counters = (
            {whole.generators[0].target: "_"}
            if whole is not node
            and isinstance(whole, ast.ListComp)
            and not variable_names(whole.generators[0].target) & names_in(blank)
            else {}
        )
        whole_blank = rewritten(file, whole, {node: blank} | counters)
        made = [f"{name} = {whole_blank}", *fill]
        if last:
            yield [file.replace(whole, whole_blank), insert_after(file, last, fill)]
        elif isinstance(statement, ast.Return) and statement.value is whole:
            yield [replace_statements(file, [statement], [*made, f"return {name}"])]
        else:
            yield [insert_before(file, statement, made), file.replace(whole, name)]


def _repacked(file: SourceFile, function: Function, dense: str) -> Iterator[list[Edit]]:
    """A packer's body anew, if all that it does is to return the words of a dense mask."""
    body = statements(function)
    code = "\n".join(map(file.code, body))
    library = re.search(r"\b(\w+)\.int32\b", code)
    if (
        library
        and isinstance(body[-1], ast.Return)
        and not names_in(code) & {"self", "raise", "assert"}
    ):
        module = library[1]
        device, cast = (f", device={dense}.device", "to") if module == "torch" else ("", "astype")
        lines = [
            f"columns = {dense}.shape[-1]",
            f"shape = (*{dense}.shape[:-1], (columns + 31) // 32)",
            f"words = {module}.zeros(shape, dtype={module}.int32{device})",
            "for column in range(columns):",
            f"    flags = {dense}[..., column].{cast}({module}.int32)",
            "    words[..., column // 32] |= flags << (column % 32)",
            "return words",
        ]
        yield [replace_statements(file, body, lines)]


def new_builders(file: SourceFile, function: Function, seen: SeenMask) -> Iterator[list[Edit]]:
    """Each way to write the function's mask anew, as a set of edits."""
    if seen.tree.form == "closure":
        yield from _repacked(file, function, seen.tree_name)
    elif seen.tree.form in ("parents", "choices", "children", "edges"):
        for node in nodes_in(function, ast.ListComp, ast.Call, ast.Compare):
            yield from _redrawn(file, node, seen, variable_names(function))
        yield from _refills(file, function, seen)
