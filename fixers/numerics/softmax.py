"""Subtracts the maximum in a softmax that is written out, and whose `exp` overflows."""

import ast
from collections.abc import Iterator

from fixers.numerics.runs import RecordedRun
from fixers.proposal import Proposal
from fixers.syntax.calls import argument
from fixers.syntax.names import bindings


def shifts(run: RecordedRun) -> Iterator[Proposal]:
    steps = run.steps
    at = next((at for at, step in enumerate(steps) if step.overflows), None)
    if at is None or steps[at].name != "exp":
        return
    # Only a ratio to its own sum is the same after a shift.
    users = {step.name: n for n, step in enumerate(steps) if at in step.sources}
    if users.keys() != {"sum", "div"} or steps[users["div"]].sources != (at, users["sum"]):
        return
    step, total = steps[at], steps[users["sum"]]
    file, node, value = run.source[step.path], run.node(total), run.operand(step, 0)
    function = file.function_at(step.line)
    if not (isinstance(node, ast.Call) and value and function) or "logits" in (
        () if isinstance(value, ast.Name) else bindings(function)
    ):
        return
    dim = argument(node, "dim", int(run.operand(total, 0) in node.args)) or argument(node, "axis")
    name, edits = file.code(value), []
    if not isinstance(value, ast.Name):
        line = file.statement_of(value).lineno
        edits.append(file.replace_lines(line, line - 1, f"{file.indent(line)}logits = {name}\n"))
        name = "logits"
    shifted = f"{name} - {name}.amax({f'{file.code(dim)}, keepdim=True' if dim else ''})"
    is_receiver = isinstance(file.parents[value], ast.Attribute)
    yield Proposal(
        fixer="numerics",
        title="Subtract the maximum before `exp`",
        root_cause=f"`exp` at `{step.path}:{step.line}` overflows {step.dtype}, in a softmax.",
        fix="Subtract the maximum first. The ratio to the sum stays the same.",
        edits=(*edits, file.replace(value, f"({shifted})" if is_receiver else shifted)),
    )
