"""Cuts padding off a result, where it would otherwise compete with the data."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.analysis.numbers.steps import Step
from fixers.numerics.runs import RecordedRun
from fixers.numerics.widening import call_on
from fixers.proposal import Proposal
from fixers.source import SourceFile
from fixers.syntax.names import bindings_at, dotted

_PRODUCTS = ("linear", "matmul", "mm", "bmm", "einsum", "addmm")
_MOST_TRIALS = 4


def trims(run: RecordedRun) -> Iterator[Proposal]:
    for step, size, pad in list(_padded_products(run))[:_MOST_TRIALS]:
        file, node = run.source[step.path], run.node(step)
        assert isinstance(node, ast.expr)
        edits = call_on(file, node, f"[..., : {size}]")
        if run.lab.trial(edits).passed:
            yield Proposal(
                fixer="numerics",
                title="Cut the padding off a result",
                root_cause=f"The padding from `{pad.path}:{pad.line}` gives `{file.code(node)}` "
                f"{step.shape[-1]} columns, and those past `{size}` count as data.",
                fix=f"Keep the first `{size}` columns. The operand stays padded.",
                edits=tuple(edits),
            )


def _padded_products(run: RecordedRun) -> Iterator[tuple[Step, str, Step]]:
    """Each product whose last axis has a padded size, with a name for the size before that."""
    seen = set()
    for pad in (step for step in run.steps if step.name in ("pad", "cat") and step.inputs):
        pairs = zip(pad.inputs[0].shape, pad.shape, strict=False)
        grown = {new for old, new in pairs if new > old}
        for step in run.steps:
            is_padded = step.name in _PRODUCTS and not grown.isdisjoint(step.shape[-1:])
            node = run.node(step) if is_padded and step.path == pad.path else None
            if isinstance(node, ast.expr) and node not in seen:
                seen.add(node)
                yield from ((step, size, pad) for size in _sizes(run.source[pad.path], pad, node))


def _sizes(file: SourceFile, pad: Step, at: ast.expr) -> list[str]:
    """The names that the padding function rounds up, and that the product's place can read."""
    sums = nodes_in(file.function_at(pad.line), ast.BinOp)
    rounded = (n for n in sums if isinstance(n.op, ast.Mod | ast.FloorDiv | ast.Sub))
    names = (dotted(node) for one in rounded for node in ast.walk(one))
    kept = (f"self.{n}" if n and f"self.{n} = {n}" in file.text else n for n in names)
    return [
        name
        for name in dict.fromkeys(kept)
        if name and name != "self" and not name.isupper()
        if bindings_at(file, at, name.partition(".")[0])
    ]
