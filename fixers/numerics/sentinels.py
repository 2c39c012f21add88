"""Keeps a negative id that marks padding out of a lookup whose result is masked anyway."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in, variable_names
from fixers.analysis.numbers.comparison import bad_index, index_source
from fixers.numerics.runs import RecordedRun, operands
from fixers.numerics.widening import call_on
from fixers.proposal import Proposal
from fixers.syntax.names import Function, dotted, last_name

_COMPARISONS = ("eq", "ne", "lt", "ge", "gt", "le")


def clamps(run: RecordedRun) -> Iterator[Proposal]:
    if (at := bad_index(run.steps)) is None:
        return
    step = run.steps[at]
    lowest, node = index_source(step)[0].low or 0, run.node(step)
    if lowest >= 0 or node is None:
        return
    file = run.source[step.path]
    # With no mask, the padding would count as row 0.
    masked = _compared(file.function_at(step.line))
    given = [node.slice] if isinstance(node, ast.Subscript) else operands(node)
    for index in (one for part in given for one in getattr(part, "elts", [part])):
        ids = (n for n in ast.walk(index) if isinstance(n, ast.Name) and n.id in masked)
        for name in ids if len(variable_names(index) & masked) == 1 else ():
            edits = call_on(file, name, ".clamp(min=0)")
            if run.lab.trial(edits).passed:
                yield Proposal(
                    fixer="numerics",
                    title="Keep padding ids out of a lookup",
                    root_cause=f"`{step.name}` at `{step.path}:{step.line}` gets the index "
                    f"{lowest:.0f} from `{name.id}`.",
                    fix=f"Look up row 0 there. The function already tests `{name.id}` for a mask.",
                    edits=tuple(edits),
                )


def _compared(function: Function | None) -> set[str]:
    lefts = [node.left for node in nodes_in(function, ast.Compare)]
    methods = (c.func for c in nodes_in(function, ast.Call) if last_name(c) in _COMPARISONS)
    receivers = [getattr(method, "value", method) for method in methods]
    return set(filter(None, map(dotted, (*lefts, *receivers))))
