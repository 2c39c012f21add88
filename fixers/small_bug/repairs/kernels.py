"""The slips of a Triton kernel: a stride, a bound, a mask or a count of blocks."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import nodes_in
from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.calls import add_argument, argument, parameters
from fixers.syntax.imports import spelling
from fixers.syntax.names import Function, bindings, dotted, last_name
from fixers.syntax.parentheses import operand
from fixers.syntax.words import likeness, words

_WRONG_NAME = "one variable in place of another"


def kernel_slips(suspect: SuspectStatement) -> Iterator[Repair]:
    function = suspect.function
    if function is None or "triton" not in suspect.file.text:
        return
    if is_kernel(suspect.file, function):
        yield from _unused(suspect, function)
        yield from _masks(suspect, function)
        yield from _namesakes(suspect, function)
        yield from _sums(suspect)
        yield from _wide_offsets(suspect)
    yield from _last_block(suspect)


def _shown(repair: Repair) -> Repair:
    return replace(repair, from_code=True)


def _reads(suspect: SuspectStatement, function: Function) -> Iterator[ast.Name]:
    names = (n for n in suspect.nodes() if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
    return (name for name in names if name.id in bindings(function))


def _earlier(suspect: SuspectStatement, function: Function) -> list[str]:
    lines = {n: min(getattr(at, "lineno", 0) for at in to) for n, to in bindings(function).items()}
    return [name for name, line in lines.items() if line < suspect.statement.lineno]


def _unused(suspect: SuspectStatement, kernel: Function) -> Iterator[Repair]:
    """A parameter or a variable that nothing reads belongs somewhere."""
    reads = [n.id for n in nodes_in(kernel, ast.Name) if isinstance(n.ctx, ast.Load)]
    file, given = suspect.file, parameters(kernel)
    for name in (name for name in _earlier(suspect, kernel) if name not in reads):
        fault = f"no use of `{name}`, which the kernel never reads"
        for node in _reads(suspect, kernel):
            parent, is_stride = file.parents[node], "stride" in name
            operator = getattr(parent, "op", None)
            # What it stands in for has a use of its own too.
            is_peer = reads.count(node.id) > 1 and (node.id in given) == (name in given)
            if is_peer and (isinstance(operator, ast.Mult) or not is_stride):
                yield _shown(suspect.rewrite(fault, node, name, 2 + 2 * likeness(name, node.id)))
            if isinstance(parent, ast.BinOp) and isinstance(operator, ast.Mod | ast.FloorDiv):
                other = "//" if isinstance(operator, ast.Mod) else "%"
                if node is parent.right and not is_stride:
                    text = f"{operand(file, parent.left)} {other} {name}"
                    yield _shown(suspect.rewrite(fault, parent, text, 2))
        sums = (n for n in suspect.nodes() if isinstance(n, ast.BinOp) and type(n.op) is ast.Add)
        for term in (one.right for one in sums if "stride" in name):
            if not isinstance(term, ast.BinOp | ast.Constant):
                yield _shown(suspect.rewrite(fault, term, f"{file.code(term)} * {name}", 2))


def _masks(suspect: SuspectStatement, kernel: Function) -> Iterator[Repair]:
    """The lanes past the end must be neither read, written nor counted."""
    file = suspect.file
    calls = [call for call in nodes_in(kernel, ast.Call) if last_name(call) in ("load", "store")]
    given = {call: argument(call, "mask", 1 + (last_name(call) == "store")) for call in calls}
    masks = dict.fromkeys(file.code(mask) for mask in given.values() if mask)
    for node in (n for n in suspect.nodes() if isinstance(n, ast.Call)):
        if node in given and not given[node]:
            fill = ", other=0" * (last_name(node) == "load")
            for mask in masks:
                edit = add_argument(file, node, f"mask={mask}{fill}")
                yield _shown(Repair(suspect, "an access with no mask", (edit,), 2))
        elif node in given and last_name(node) == "load" and not argument(node, "other", 2):
            for fill in ('float("-inf")', 'float("inf")'):
                edit = add_argument(file, node, f"other={fill}")
                yield Repair(suspect, "no value for its masked lanes", (edit,))
        elif last_name(node) in ("sum", "max", "min") and node.args:
            where = spelling(file, node, "triton.language.where")
            fill = {"max": 'float("-inf")', "min": 'float("inf")'}.get(last_name(node) or "", "0.0")
            for mask in masks if where else ():
                text = f"{where}({mask}, {file.code(node.args[0])}, {fill})"
                yield suspect.rewrite("masked lanes in its result", node.args[0], text, 1.5)


def _namesakes(suspect: SuspectStatement, kernel: Function) -> Iterator[Repair]:
    """`stride_k` for `stride_v`, or the size of a block for that of the data."""
    sizes = [name for name in parameters(kernel) if _is_size(name)]
    for node in _reads(suspect, kernel):
        for name in _earlier(suspect, kernel):
            is_pointer = "ptr" in name.lower() or "ptr" in node.id.lower()
            is_alike = not {*words(name)}.isdisjoint(words(node.id)) and not is_pointer
            if name != node.id and (is_alike or (name in sizes and node.id in sizes)):
                yield suspect.rewrite(_WRONG_NAME, node, name, 0.5 + likeness(name, node.id))


def _is_size(name: str) -> bool:
    return name.isupper() or not {"n", "num", "len", "size", "dim", "width"}.isdisjoint(words(name))


def _sums(suspect: SuspectStatement) -> Iterator[Repair]:
    """A loop that overwrites what was set up before it was meant to add to it."""
    file, statement = suspect.file, suspect.statement
    loop = next((n for n in file.ancestors(statement) if isinstance(n, ast.For)), None)
    match statement:
        case ast.Assign([ast.Name(name) as target], value) if loop and suspect.function:
            is_set_up = getattr(bindings(suspect.function)[name][0], "lineno", 0) < loop.lineno
            if is_set_up and name not in map(dotted, ast.walk(value)):
                fault, code = "a running value that it overwrites", file.code(value)
                edit = file.edit(file.span(target)[1], file.span(statement)[1], f" += {code}")
                yield _shown(Repair(suspect, fault, (edit,), 3))
                if greater := spelling(file, value, "triton.language.maximum"):
                    yield _shown(suspect.rewrite(fault, value, f"{greater}({name}, {code})", 2))


def _wide_offsets(suspect: SuspectStatement) -> Iterator[Repair]:
    """A program's number is 32 bits wide, and so is its product with a stride."""
    file = suspect.file
    for node in suspect.nodes() if "illegal memory access" in suspect.failure.headline else ():
        is_bare = isinstance(node, ast.Call) and last_name(file.parents[node]) != "to"
        wide = spelling(file, node, "triton.language.int64")
        if is_bare and wide and last_name(node) == "program_id":
            text = f"{file.code(node)}.to({wide})"
            repair = suspect.rewrite("an offset that outgrows 32 bits", node, text, 3)
            yield replace(repair, is_harmless=True)


def _last_block(suspect: SuspectStatement) -> Iterator[Repair]:
    file = suspect.file
    is_inside = suspect.function and is_kernel(file, suspect.function)
    for node in suspect.nodes():
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv):
            cdiv = spelling(file, node, "triton.language.cdiv" if is_inside else "triton.cdiv")
            if cdiv and "block" in file.code(node.right).lower():
                text = f"{cdiv}({file.code(node.left)}, {file.code(node.right)})"
                yield _shown(suspect.rewrite("a count that drops the last block", node, text, 3))
