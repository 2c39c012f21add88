"""Casts a widened value back, as late as possible, so that results keep their types."""

import ast
import re

from fixers.analysis.numbers.steps import HALF, Step
from fixers.numerics.runs import RecordedRun
from fixers.numerics.widening import call_on
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import parameters
from fixers.syntax.names import bindings

_MOST_CASTS = 5
_LARGEST = {"float16": 65504, "bfloat16": 3e38}
# Activations of this size leave room for a product or a sum in half precision.
_MODEST = 256


def narrowed(run: RecordedRun, base: list[Step]) -> RecordedRun | None:
    """None if some function would give its caller another type than in `base`."""
    before = {step.key: step for step in reversed(base) if step.is_result}
    for _ in range(_MOST_CASTS):
        leaks = (s for s in run.steps if s.key in before and _is_leak(s, before[s.key], run))
        if leak := next(leaks, None):
            edits = _at_return(leak, before[leak.key], run)
        elif run.steps and run.steps[-1].fault:
            edits = _at_mixed_types(run.steps[-1], list(before.values()), run)
        else:
            return run
        if not edits:
            return None
        run = run.after(edits)
    return None


def _is_leak(step: Step, before: Step, run: RecordedRun) -> bool:
    if before.dtype not in HALF or step.dtype == before.dtype:
        return False
    function = run.source[step.path].function_at(step.line)
    given = (n for n in (parameters(function) if function else ()) if n in before.scope)
    rebound = bindings(function) if function else {}
    was_given_wide = any(
        step.scope.get(name) != before.scope[name] and len(rebound[name]) == 1 for name in given
    )
    # What does not fit stays wide, for the caller to bring into range.
    return step.is_outer or not (was_given_wide or step.largest > _LARGEST[before.dtype])


def _at_return(step: Step, before: Step, run: RecordedRun) -> list[Edit]:
    file = run.source[step.path]
    statement = file.statement_at(step.line)
    if not isinstance(statement, ast.Return) or (value := statement.value) is None:
        return []
    if isinstance(value, ast.Tuple):
        value = value.elts[step.position]
    # In `normed * weight`, the weight's own type must still decide that of the result.
    maker = run.steps[step.sources[0]]
    while run.node(maker) is value and isinstance(value, ast.BinOp) and len(maker.inputs) == 2:
        types = [one.dtype for one in maker.inputs]
        wide = types.index(step.dtype) if step.dtype in types else 0
        part, inner = run.operand(maker, wide), run.steps[maker.sources[wide]]
        is_late = maker.name in ("mul", "add") and types[1 - wide] == before.dtype
        if not (part and is_late and 1 / 2 < inner.largest < _MODEST):
            break
        value, maker = part, inner
    return _cast(file, value, before.dtype, before.scope, step.scope)


def _at_mixed_types(step: Step, results: list[Step], run: RecordedRun) -> list[Edit]:
    """An operation has refused a widened operand beside a narrow one."""
    types = [one.dtype for one in step.inputs]
    narrow = next((at for at, dtype in enumerate(types) if dtype in HALF), None)
    if narrow is None or "float32" not in types:
        return []
    wide, file = types.index("float32"), run.source[step.path]
    maker = run.steps[step.sources[wide]]
    if maker.largest > _MODEST and (part := run.operand(step, narrow)):
        return call_on(file, part, ".float()")
    given = run.operand(step, wide) if maker.key[:2] == step.key[:2] else None
    if given and (partner := step.inputs[narrow].code):
        return call_on(file, given, f".to({partner}.dtype)")
    step = step if given else maker
    file, value = run.source[step.path], given or run.node(maker)
    scope = next((one.scope for one in results if one.function == step.function), {})
    return _cast(file, value, types[narrow], scope, scope) if isinstance(value, ast.expr) else []


def _cast(
    file: SourceFile, value: ast.expr, dtype: str, before: dict[str, str], now: dict[str, str]
) -> list[Edit]:
    """Takes the type from a parameter or an attribute, so that every precision keeps working."""
    if (function := file.function_at(value.lineno)) is None:
        return []
    bound = bindings(function)
    roots = {
        name: re.split(r"[.[]", name.lstrip("="))[0] for name in before if before[name] == dtype
    }
    for name, root in sorted(roots.items(), key=lambda item: item[1] not in parameters(function)):
        code = name[1:] if name.startswith("=") else f"{name}.dtype"
        if len(bound.get(root, ())) == 1 and now.get(name) == dtype:
            return call_on(file, value, f".to({code})")
        if root in parameters(function) and root != "self":
            kept = "input_dtype" if "dtype" in bound else "dtype"
            first = function.body[bool(ast.get_docstring(function))].lineno
            line = file.replace_lines(first, first - 1, f"{file.indent(first)}{kept} = {code}\n")
            return [line] * (kept not in bound) + call_on(file, value, f".to({kept})")
    return []
