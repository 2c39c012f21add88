"""Puts back the state that the warm-up before a capture has advanced."""

import ast

from fixers.analysis.nodes import block_of, nodes_in
from fixers.parsing import unparse
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.names import bindings, last_name, qualified


def warm_up(file: SourceFile, capture: ast.stmt) -> ast.stmt | None:
    """The first statement before a capture that makes its calls, or sets up their stream."""

    def calls(node: ast.AST) -> set[str]:
        found = (call.func for call in nodes_in(node, ast.Call))
        return {unparse(f) for f in found if not (qualified(file, f) or "").startswith("torch.")}

    if not isinstance(capture, ast.With):
        return None
    block = block_of(file.parents[capture], capture)
    before = block[: block.index(capture)]
    at = next((at for at, one in enumerate(before) if calls(one) & calls(capture)), None)
    # A copy made after `wait_stream` would race with the side stream.
    while at and "stream" in unparse(before[at - 1]).lower():
        at -= 1
    return None if at is None else before[at]


def restored(file: SourceFile, start: ast.stmt, states: list[ast.expr]) -> list[Edit]:
    block, function = block_of(file.parents[start], start), file.function_at(start.lineno)
    capture = next(one for one in block if warm_up(file, one) is start)
    names = {f"saved_{last_name(state)}": file.code(state) for state in states}
    if function is None or names.keys() & bindings(function).keys() or len(names) < len(states):
        return []
    indent, end = file.indent(start.lineno), capture.end_lineno or 0
    saves = "".join(f"{indent}{name} = {state}.clone()\n" for name, state in names.items())
    copies = "".join(f"{indent}{state}.copy_({name})\n" for name, state in names.items())
    return [
        file.replace_lines(start.lineno, start.lineno - 1, saves),
        file.replace_lines(end + 1, end, copies),
    ]
