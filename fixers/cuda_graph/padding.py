"""Resets the part of a static buffer that a shorter input does not overwrite."""

import ast
import re

from fixers.analysis.nodes import contains, nodes_in, stores_in, variable_names
from fixers.cuda_graph.watching import BufferUse, front
from fixers.lab import Lab
from fixers.parsing import unparse
from fixers.proposal import Edit, Role
from fixers.source import SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.history import version
from fixers.syntax.names import bindings_at, last_name
from fixers.syntax.parentheses import parse

_FILLS = {"zeros": "zero_()", "ones": "fill_(1)"}


def cleared(use: BufferUse, lab: Lab, role: Role) -> Edit | None:
    file, part, statement = use.file, use.node, use.statement
    assert isinstance(part, ast.Subscript)
    reset, live = reset_of(use, part.value, lab), front(part)
    if not (reset and live and live.upper and file.stands_alone(statement)):
        return None
    buffer, indices = file.code(part.value), getattr(part.slice, "elts", [part.slice])
    loops = [node for node in file.ancestors(statement) if isinstance(node, ast.For)]
    counters = {name.id for loop in loops for name in stores_in(loop, ast.Name)}
    rows = indices[: indices.index(live)]
    if counters & variable_names(*rows) and not counters & variable_names(part.value):
        # Row by row, so the rows past the last are stale too.
        statement, target = loops[-1], buffer
    elif any(getattr(index, "upper", None) for index in indices[len(rows) + 1 :]):
        target = f"{buffer}[{', '.join(map(file.code, rows))}]" if rows else buffer
    else:
        tail = file.code(live.upper) + (":" if isinstance(live.upper, ast.Name) else " :")
        target = f"{buffer}[{', '.join([*map(file.code, rows), tail])}]"
    text = f"{file.indent(statement.lineno)}{target}.{reset}\n"
    return file.replace_lines(statement.lineno, statement.lineno - 1, text, role)


def reset_of(use: BufferUse, buffer: ast.expr, lab: Lab) -> str | None:
    """The call that gives it its padding: as the code resets it or used to, else as it is made."""
    file, culprit = use.file, lab.culprit()
    older = version(lab, culprit.commit.parent, file.path) if culprit else None
    nodes = [node for one in (older, file) if one for node in one.parents]
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(part, "zero_" | "fill_"), args) if _is_rest(part, buffer):
                return _fill(use, args[0]) if args else "zero_()"
            case ast.Assign([ast.Subscript(_, ast.Slice(ast.expr(), None)) as part], value):
                if _is_rest(part, buffer) and not contains(value, ast.Subscript):
                    return _fill(use, value)
    for node in file.parents:
        match node:
            case ast.Assign([target], ast.Call() as made) if _name(target) == _name(buffer):
                kind = (last_name(made) or "").removeprefix("new_").removesuffix("_like")
                if kind == "full" or kind in _FILLS:
                    return _FILLS.get(kind) or _fill(use, argument(made, "fill_value", 1))
    # A `full` that was not traced to this buffer may be zero in this test alone.
    is_zero = use.before and use.before[0].is_zero and "full" not in map(last_name, nodes)
    return "zero_()" if is_zero else None


def _name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant):
        node = node.value
    return unparse(node.slice) if isinstance(node, ast.Subscript) else last_name(node)


def _is_rest(part: ast.expr, buffer: ast.expr) -> bool:
    """Whether it is all of the buffer, or any part but its front."""
    return _name(part) == _name(buffer) and not (isinstance(part, ast.Subscript) and front(part))


def _fill(use: BufferUse, value: ast.expr | None) -> str | None:
    """With the value as the place of the use can spell it."""
    if value is None:
        return None
    code = unparse(value)
    spellings = [value]
    for node in nodes_in(use.file.tree, ast.Assign):
        pairs = zip(*(getattr(n, "elts", [n]) for n in (node.targets[0], node.value)), strict=False)
        for target, stored in pairs:
            # The constructor may have kept the value, or the object that it comes from.
            if isinstance(target, ast.Attribute) and not isinstance(stored, ast.Constant):
                part = rf"(?<![\w.]){re.escape(unparse(stored))}(?!\w)"
                spellings.append(parse(re.sub(part, unparse(target), code)))
    for one in spellings:
        if all(_is_visible(use.file, use.node, name) for name in variable_names(one)):
            return f"fill_({unparse(one)})"
    return None


def _is_visible(file: SourceFile, at: ast.AST, name: str) -> bool:
    return name == "float" or bool(bindings_at(file, at, name))
