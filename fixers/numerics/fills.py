"""Gives masked or padded places a value that the reduction after them ignores."""

import ast
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from fixers.analysis.nodes import nodes_in
from fixers.analysis.numbers.comparison import ancestors
from fixers.analysis.twins import functions_not_run, untested_note
from fixers.numerics.runs import RecordedRun, namesake
from fixers.parsing import unparse
from fixers.proposal import OPTIONAL, Edit, Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.declining import Decline
from fixers.syntax.imports import spelling
from fixers.syntax.names import dotted, last_name, qualified, resolve
from fixers.syntax.parentheses import fitted

# For each call, the keyword of its fill value and the positions that it may have.
_FILLS = {
    "masked_fill": ("value", (1, 2)),
    "where": ("other", (2, 1)),
    "full": ("fill_value", (1,)),
    "full_like": ("fill_value", (1,)),
    "new_full": ("fill_value", (1,)),
    "fill": ("value", (0,)),
    "pad": ("value", (3,)),
    "load": ("other", (2,)),
}
_GREATEST = ("softmax", "log_softmax", "logsumexp", "max", "amax", "argmax", "maximum", "topk")
_NEUTRAL = {
    **dict.fromkeys((*_GREATEST, "scaled_dot_product_attention", "exp", "cummax"), -math.inf),
    **dict.fromkeys(("min", "amin", "argmin", "minimum", "cummin"), math.inf),
    **dict.fromkeys(("sum", "mean", "cumsum", "dot", "matmul", "linear"), 0.0),
}
_HUGE = 1e4


class Fill(NamedTuple):
    file: SourceFile
    holder: ast.AST
    value: ast.expr
    reduction: str
    dtype: str | None = None
    """An expression for the type of the filled tensor."""
    overflows: bool = False
    has_nan: bool = False


def fills(run: RecordedRun) -> Iterator[Proposal]:
    for fill in (*_recorded(run), *_in_kernels(run)):
        for edit, code in _replacements(fill, run):
            if run.lab.trial([edit]).passed or (fill.overflows and _goes_on(run.after([edit]))):
                others = [*dict.fromkeys(_same_fills(fill, code, run))]
                yield _proposal(fill, code, edit, others, run.source)
                return


def _same_fills(fill: Fill, code: str, run: RecordedRun) -> Iterator[Edit]:
    """The same value, with the same effect, in the functions of the file that did not run."""
    file = fill.file
    for call in (c for f in functions_not_run(file, run.failure) for c in nodes_in(f, ast.Call)):
        value = _value_in(file, call, run.source)
        if not value or unparse(value) != unparse(fill.value):
            continue
        if not (fill.overflows or _reduction_after(file, call) == fill.reduction):
            continue
        filled = dotted(getattr(call.func, "value", call))
        if fill.dtype and fill.dtype in code:
            if not filled or qualified(file, call.func):
                raise Decline(
                    f"The test does not run the same fill at `{file.path}:{value.lineno}`, whose "
                    "type is not clear. A patch would mend only half."
                )
            yield file.replace(value, code.replace(fill.dtype, f"{filled}.dtype"), OPTIONAL)
        else:
            yield file.replace(value, code, OPTIONAL)


def _goes_on(run: RecordedRun) -> bool:
    """Whether the test gets as far as another fill that does not fit."""
    return any(fill.overflows for fill in _recorded(run))


def _recorded(run: RecordedRun) -> Iterator[Fill]:
    steps = run.steps
    places = {
        (step.path, step.span or step.line): at
        for at, step in enumerate(steps)
        if step.name in (*_FILLS, "setitem") or (step.name == "mul" and step.masked)
    }
    for at in places.values():
        step, node = steps[at], run.node(steps[at])
        if node is None or not (value := _value_in(run.source[step.path], node, run.source)):
            continue
        reached, reduction = {at}, ""
        for later in range(at + 1, len(steps)):
            if not reached.isdisjoint(steps[later].sources):
                reached.add(later)
                reduction = reduction or steps[later].name * (steps[later].name in _NEUTRAL)
        dtype = step.dtype or next((one.dtype for one in step.inputs if "float" in one.dtype), "")
        near = (steps[n] for n in ancestors(steps, at)[::-1] if steps[n].key[:2] == step.key[:2])
        names = (one.code for s in near for one in s.inputs if one.dtype == dtype and one.code)
        given = argument(node, "dtype") if isinstance(node, ast.Call) else None
        spelt = unparse(given) if given else next((f"{name}.dtype" for name in names), None)
        has_nan = any(steps[later].nans for later in reached)
        overflows = "overflow" in step.fault
        if overflows or (reduction and "float" in dtype):
            yield Fill(run.source[step.path], node, value, reduction, spelt, overflows, has_nan)


def _in_kernels(run: RecordedRun) -> Iterator[Fill]:
    """A Triton kernel shows no steps, so its variables are followed in the text."""
    for path, lines in run.failure.executed.items():
        if path not in run.source or run.source.is_test(path):
            continue
        file = run.source[path]
        for node in file.parents if "triton" in file.text else ():
            if not isinstance(node, ast.Call) or file.statement_of(node).lineno not in lines:
                continue
            is_triton = "triton.language." in (qualified(file, node.func) or "")
            value = _value_in(file, node, run.source) if is_triton else None
            if value and (reduction := _reduction_after(file, node)):
                yield Fill(file, node, value, reduction)


def _reduction_after(file: SourceFile, fill: ast.Call) -> str | None:
    function, names = file.function_at(fill.lineno), set[str | None]()
    simple = ast.Assign | ast.AugAssign | ast.Expr | ast.Return
    statements = (node for node in ast.walk(function or fill) if isinstance(node, simple))

    def is_reached(node: ast.AST) -> bool:
        return any(part is fill or (dotted(part) or "") in names for part in ast.walk(node))

    for statement in sorted(statements, key=lambda node: node.lineno):
        calls = [node for node in ast.walk(statement) if isinstance(node, ast.Call)]
        for call in reversed(calls):
            if last_name(call) in _NEUTRAL and is_reached(call):
                return last_name(call)
        if isinstance(statement, ast.Assign | ast.AugAssign) and is_reached(statement):
            names.add(dotted(getattr(statement, "target", None) or vars(statement)["targets"][0]))
    return None


def _value_in(file: SourceFile, node: ast.AST, source: Source) -> ast.expr | None:
    parts: list[ast.expr | None] = []
    if isinstance(node, ast.Call) and (fill := _FILLS.get((last_name(node) or "").rstrip("_"))):
        parts = [argument(node, fill[0], position) for position in fill[1]]
    elif isinstance(node, ast.BinOp):
        parts = [node.right, node.left]
    elif isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        parts = [getattr(file.parents[node], "value", None)]
    return next((p for p in parts if p and _number(p, file, source) is not None), None)


def _number(node: ast.expr, file: SourceFile, source: Source) -> float | None:
    match node:
        case ast.UnaryOp(ast.USub(), inner):
            return None if (number := _number(inner, file, source)) is None else -number
        case ast.Constant(int() | float() as value) | ast.Call(_, [ast.Constant(str(value))]):
            with suppress(ValueError):
                return float(value)
        case ast.Attribute(ast.Call() as call, "min" | "max" as end) if last_name(call) == "finfo":
            return -1e38 if end == "min" else 1e38
        case ast.Attribute(_, "inf"):
            return math.inf
        case ast.Name() if (found := resolve(source, file, node)) and found.value:
            is_constant = not isinstance(found.value, ast.Name)
            return _number(found.value, found.file, source) if is_constant else None
    return None


def _replacements(fill: Fill, run: RecordedRun) -> Iterator[tuple[Edit, str]]:
    file, now = fill.file, _number(fill.value, fill.file, run.source) or 0
    neutral = math.copysign(math.inf, now) if fill.overflows else _NEUTRAL[fill.reduction]
    if not neutral and (abs(now) < _HUGE and last_name(fill.holder) != "load"):
        return  # A small constant in a sum may well be meant.
    codes = []
    if old := _former(fill, run):
        was = old[1]
        is_neutral = was == neutral or (abs(was) >= _HUGE and was * neutral > 0)
        # An infinity makes NaN of a row that is masked whole.
        codes += [old[0]] * (is_neutral and (now != neutral or fill.has_nan))
    torch = spelling(file, fill.value, "torch.finfo")
    # Whoever wrote a finite fill before a softmax may have meant to avoid just that NaN.
    stays_finite = "softmax" in fill.reduction and _HUGE <= abs(now) < math.inf
    if neutral and torch and fill.dtype and (fill.overflows or stays_finite):
        limit = f"{torch}({fill.dtype}).{'min' if neutral < 0 else 'max'}"
        codes.insert(0 if old and math.isinf(old[1]) else len(codes), limit)
    if now != neutral:
        codes.append(f'float("{neutral}")' if neutral else "0.0")
    for code in dict.fromkeys(codes):
        if code != file.code(fill.value):
            yield file.replace(fill.value, fitted(code, fill.value, fill.holder)), code


def _former(fill: Fill, run: RecordedRun) -> tuple[str, float] | None:
    """The code and the value of the same fill before the culprit."""
    file, old = fill.file, run.before_culprit(fill.file.path)
    function = file.function_at(fill.value.lineno)
    was = function and namesake(function, file, old)
    if not (function and was and old):
        return None

    def values(scope: ast.AST, where: SourceFile) -> list[ast.expr]:
        alike = (n for n in ast.walk(scope) if type(n) is type(fill.holder))
        found = (_value_in(where, node, run.source) for node in alike)
        return sorted(filter(None, found), key=where.span)

    ours, theirs = values(function, file), values(was, old)
    if len(ours) != len(theirs):
        return None
    value = theirs[ours.index(fill.value)]
    return old.code(value), _number(value, old, run.source) or 0


def _proposal(fill: Fill, code: str, edit: Edit, others: list[Edit], source: Source) -> Proposal:
    file = fill.file
    what = f"The fill value `{file.code(fill.value)}` at `{file.path}:{fill.value.lineno}`"
    effect = "gives NaN in" if fill.has_nan else "counts as data in"
    why = "does not fit the tensor's type" if fill.overflows else f"{effect} `{fill.reduction}`"
    return Proposal(
        fixer="numerics",
        title="Correct the value that fills masked places",
        root_cause=f"{what} {why}.",
        fix=f"Fill with `{code}`.",
        edits=(edit, *others),
        notes=untested_note(others, source),
    )
