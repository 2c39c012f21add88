"""Fills a captured buffer in place, where the code gave its name to another tensor."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.cuda_graph.padding import reset_of
from fixers.cuda_graph.watching import BufferUse, buffer_uses, front, starts_capture
from fixers.lab import Lab
from fixers.parsing import unparse
from fixers.proposal import Edit, Role
from fixers.syntax.classes import class_around
from fixers.syntax.history import scope_at, scope_path, version
from fixers.syntax.names import last_name
from fixers.syntax.parentheses import operand


def filled(uses: list[BufferUse], lab: Lab, role: Role) -> Edit | None:
    """For the captured targets of one assignment."""
    file, statement = uses[0].file, uses[0].statement
    targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
    sides = [
        getattr(node, "elts", None) for node in (targets[0], getattr(statement, "value", None))
    ]
    pairs = [(targets[0], getattr(statement, "value", None))]
    if sides[0]:
        pairs = list(zip(sides[0], sides[1] or (), strict=False))
        values = "".join(file.code(value) for _, value in pairs[1:] if value)
        if len(pairs) != len(sides[0]) or any(file.code(t) in values for t in sides[0][:-1]):
            return None
    lines: list[str] = []
    for target, value in pairs:
        use = next((use for use in uses if use.node is target), None)
        if not (target and value) or len(targets) > 1:
            return None
        own = _in_place(use, value, lab) if use else [f"{file.code(target)} = {file.code(value)}"]
        if not own:
            return None
        lines += own
    return file.replace(statement, f"\n{file.indent(statement.lineno)}".join(lines), role)


def _in_place(use: BufferUse, value: ast.expr, lab: Lab) -> list[str]:
    file, name = use.file, use.file.code(use.node)
    if last_name(value) == "Parameter" and isinstance(value, ast.Call) and value.args:
        value = value.args[0]
    buffer = f"{name}.data" if any(state.has_grad for state in use.before) else name
    code = file.code(value)
    if last_name(value) in ("zeros", "zeros_like", "new_zeros"):
        return [f"{buffer}.zero_()"] if _keeps_its_shape(use) else []
    if any(state.is_unset for state in use.before):
        first = f"    {name} = {operand(file, value)}.clone()"
        lines = [f"if {name} is None:", first, "else:", f"    {buffer}.copy_({code})"]
        return lines if _keeps_its_shape(use) else []
    if _keeps_its_shape(use) and not (use.may_be_shorter or _was_filled_in_front(use, lab)):
        return [f"{buffer}.copy_({code})"]
    if not (reset := reset_of(use, use.node, lab)):
        return []
    new = code if isinstance(value, ast.Name) else f"new_{last_name(use.node) or 'values'}"
    lines = [f"{buffer}[: len({new})].copy_({new})", f"{buffer}[len({new}) :].{reset}"]
    return lines if new == code else [f"{new} = {code}", *lines]


def _keeps_its_shape(use: BufferUse) -> bool:
    return {s.shape for s in use.after if s.address} <= {s.shape for s in use.captured}


def _was_filled_in_front(use: BufferUse, lab: Lab) -> bool:
    """Whether the function took shorter inputs before the culprit, though this test has none."""
    culprit = lab.culprit()
    older = culprit and version(lab, culprit.commit.parent, use.file.path)
    function = older and scope_at(older, scope_path(use.file, use.statement))
    parts = (node for node in nodes_in(function or None, ast.Subscript) if front(node))
    return any(unparse(part.value) == unparse(use.node) for part in parts)


def untested(mended: list[BufferUse], watched: list[BufferUse]) -> Iterator[BufferUse]:
    """The same use of the same buffers, in methods that did not run and capture nothing anew."""
    ran = {use.statement for use in watched}
    for file in dict.fromkeys(use.file for use in mended):
        for other in buffer_uses(file):
            function = file.function_at(other.statement.lineno)
            calls = nodes_in(function, ast.Call)
            captures = any(
                starts_capture(file, c) or "capture" in (last_name(c) or "") for c in calls
            )
            is_dropped = isinstance(getattr(other.statement, "value", None), ast.Constant)
            if other.statement in ran or captures or (is_dropped and other.how == "binds"):
                continue
            if function and function.name != "__init__" and any(_same(other, u) for u in mended):
                yield other


def _same(one: BufferUse, other: BufferUse) -> bool:
    is_alike = one.how == other.how and unparse(one.buffer) == unparse(other.buffer)
    return is_alike and class_around(one.file, one.node) == class_around(other.file, other.node)
