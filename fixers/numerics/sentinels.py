"""Keeps a negative id that marks padding out of a lookup whose result is masked anyway."""

import ast
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.analysis.numbers.comparison import bad_index, index_source
from fixers.analysis.twins import functions_not_run, untested_note
from fixers.numerics.runs import Operation, RecordedRun, operands
from fixers.numerics.widening import call_on
from fixers.problem import Failure
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import SourceFile
from fixers.syntax.names import Function, dotted, last_name

_CLAMP = ".clamp(min=0)"
# Not a write, which would land in row 0.
_LOOKUPS = ("gather", "take_along_dim", "index_select", "embedding", "getitem", "one_hot")
_COMPARISONS = ("eq", "ne", "lt", "ge", "gt", "le")


def clamps(run: RecordedRun) -> Iterator[Proposal]:
    if (at := bad_index(run.steps)) is None:
        return
    step = run.steps[at]
    lowest, node = index_source(step)[0].low or 0, run.node(step)
    if lowest >= 0 or node is None or step.name not in _LOOKUPS:
        return
    file = run.source[step.path]
    for name in _masked_ids(file, node):
        edits = call_on(file, name, _CLAMP)
        if run.lab.trial(edits).passed:
            others = list(_same_lookups(file, node, run.failure))
            yield Proposal(
                fixer="numerics",
                title="Keep padding ids out of a lookup",
                root_cause=f"`{step.name}` at `{step.path}:{step.line}` gets the index "
                f"{lowest:.0f} from `{name.id}`.",
                fix=f"Look up row 0 there. The function already tests `{name.id}` for a mask.",
                edits=(*edits, *others),
                notes=untested_note(others, run.source),
            )


def _masked_ids(file: SourceFile, lookup: Operation) -> Iterator[ast.Name]:
    """With no mask, the padding would count as row 0."""
    masked = _compared(file.function_at(lookup.lineno))
    for index in [lookup.slice] if isinstance(lookup, ast.Subscript) else operands(lookup):
        if "clamp" not in file.code(index):
            yield from (name for name in nodes_in(index, ast.Name) if name.id in masked)


def _same_lookups(file: SourceFile, lookup: Operation, failure: Failure) -> Iterator[Edit]:
    """A clamp changes no index that such a call accepts."""
    calls = (c for f in functions_not_run(file, failure) for c in nodes_in(f, ast.Call))
    method = last_name(lookup) if isinstance(lookup, ast.Call) else ""
    for call in (call for call in calls if last_name(call) == method):
        for name in list(_masked_ids(file, call))[-1:]:
            yield file.replace(name, name.id + _CLAMP, OPTIONAL)


def _compared(function: Function | None) -> set[str]:
    lefts = [node.left for node in nodes_in(function, ast.Compare)]
    methods = (c.func for c in nodes_in(function, ast.Call) if last_name(c) in _COMPARISONS)
    receivers = [getattr(method, "value", method) for method in methods]
    return set(filter(None, map(dotted, (*lefts, *receivers))))
