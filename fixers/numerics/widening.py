"""Moves an operation, and the arithmetic that feeds it, from half precision to float32."""

import ast
from collections.abc import Iterator

from fixers.analysis.numbers.steps import HALF, Step
from fixers.numerics.runs import RecordedRun
from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.calls import add_argument, keyword
from fixers.syntax.imports import spelling
from fixers.syntax.names import dotted, last_name
from fixers.syntax.parentheses import operand

# These refuse operands of two types.
_PRODUCTS = {"matmul", "mm", "bmm", "mv", "dot", "einsum", "linear", "addmm", "baddbmm", "cdist"}
_ARITHMETIC = {
    *("add", "sub", "rsub", "mul", "div", "rdiv", "pow", "rpow", "square", "abs", "neg", "sqrt"),
    *("rsqrt", "sum", "mean", "cumsum", "var", "outer", "masked_fill", "norm", "std", "amax"),
    *("clamp", "clamp_min", "maximum", "vector_norm", "log", "log1p", "softmax", "sigmoid"),
}
_VIEWS = {"getitem", "unsqueeze", "view", "reshape", "expand", "repeat_interleave", "flatten"}
_FACTORIES = ("zeros", "ones", "full", "arange", "linspace", "tensor", "new_")
_CASTS = {"half", "bfloat16", "to", "type", "type_as"}


def call_on(file: SourceFile, node: ast.expr, call: str) -> list[Edit]:
    """Two insertions, so that edits inside the node do not overlap them."""
    start, end = file.span(node)
    is_enclosed = file.text[start - 1] + file.text[end : end + 1] == "()"
    if operand(file, node) == file.code(node):
        return [file.edit(end, end, call)]
    if is_enclosed and not isinstance(file.parents[node], ast.Call | ast.Tuple):
        return [file.edit(end + 1, end + 1, call)]
    return [file.edit(start, start, "("), file.edit(end, end, f"){call}")]


def widened(run: RecordedRun, first: int) -> list[Edit]:
    """Empty if some operand has no expression of its own, as a module's weight has none."""
    region, edits = _region(run.steps, first), []
    sites = {run.node(run.steps[at]): run.steps[at] for at in sorted(region, reverse=True)}
    for node, step in sites.items():
        if node is None:
            return []
        file = run.source[step.path]
        total = _accumulator(file, node)
        edits += [edit for start in _starts(file, node, total) for edit in _in_float32(file, start)]
        like = step.inputs[-1].code if _narrows(step) and len(step.inputs) > 1 else None
        if like and (cast := _cast_of(file, node)):
            # `.to(x)` also moves the tensor.
            edits.append(file.edit(*cast, f".to({like}.device).float()"))
            continue
        if _narrows(step) and step.inputs[0].dtype == "float32" and (cast := _cast_of(file, node)):
            edits.append(file.edit(*cast, ""))
            continue
        if step.name in _CASTS or step.name.startswith(_FACTORIES):
            edits += _in_float32(file, node) if isinstance(node, ast.Call) else []
            continue
        inside = [
            source >= 0 and run.node(run.steps[source]) in sites and one.code != (total or "")
            for one, source in zip(step.inputs, step.sources, strict=True)
        ]
        narrow = [
            at
            for at, one in enumerate(step.inputs)
            if one.dtype in HALF and not inside[at] and one.code != (total or "")
        ]
        if step.name not in _PRODUCTS:
            # One wide operand widens the others, unless it is a mere scalar.
            narrow = sorted(narrow, key=lambda at: not step.inputs[at].shape)[: not any(inside)]
        for part in (run.operand(step, at) for at in narrow):
            if part is None:
                return []
            edits += call_on(file, part, ".float()")
    return list(dict.fromkeys(edits))


def _region(steps: list[Step], first: int) -> set[int]:
    """A larger input would overflow sooner, so what leads to the step is widened with it."""
    region, returned = {first}, {step.sources[0] for step in steps if step.is_result}
    for at in range(first, -1, -1):
        for source in steps[at].sources if at in region and steps[at].name not in _CASTS else ():
            step = steps[source]
            is_near = source >= 0 and step.key[:2] == steps[first].key[:2] and step.dtype in HALF
            is_plain = step.name in _ARITHMETIC or step.name.startswith(_FACTORIES)
            is_plain |= step.name in _VIEWS and step.sources[:1] > (-1,)
            # Digits that a cast has dropped do not come back.
            if is_near and (is_plain or _narrows(step)) and source not in returned:
                region.add(source)
    return region


def _narrows(step: Step) -> bool:
    return step.name in _CASTS and bool(step.inputs) and step.inputs[0].dtype not in HALF


def _cast_of(file: SourceFile, node: ast.AST) -> tuple[int, int] | None:
    """Where the `.to(dtype)` of a call is, unless it also names a device."""
    match node:
        case ast.Call(ast.Attribute(value, name), args, named) if name in _CASTS:
            start, end = file.text.index(".", file.span(value)[1]), file.span(node)[1]
            if len(args) + len(named) <= 1 and "device" not in file.text[start:end]:
                return start, end
    return None


def _accumulator(file: SourceFile, node: ast.AST) -> str | None:
    """The variable that this operation adds to, round after round."""
    match file.statement_of(node):
        case ast.AugAssign(target) as statement if statement is node:
            return dotted(target.value if isinstance(target, ast.Subscript) else target)
        case ast.Assign([target], ast.BinOp() as value) if value is node:
            is_repeated = isinstance(target, ast.Attribute) or any(
                isinstance(outer, ast.For | ast.While) for outer in file.ancestors(node)
            )
            is_read = dotted(target) in map(dotted, (value.left, value.right))
            return dotted(target) if is_repeated and is_read else None
        case ast.Expr(ast.Call(ast.Attribute(target, name))) if name.endswith("_"):
            return dotted(target)
    return None


def _starts(file: SourceFile, node: ast.AST, total: str | None) -> Iterator[ast.expr]:
    """The first values of an accumulator, in its function or for an attribute its class."""
    kinds = ast.ClassDef if "." in (total or "") else ast.FunctionDef
    scope = next((outer for outer in file.ancestors(node) if isinstance(outer, kinds)), None)
    for one in ast.walk(scope) if scope and total else ():
        match one:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
                is_start = dotted(target) == total and total not in map(dotted, ast.walk(value))
                if is_start and not isinstance(value, ast.Constant):
                    yield value


def _in_float32(file: SourceFile, node: ast.expr) -> list[Edit]:
    name, wide = last_name(node) or "", spelling(file, node, "torch.float32")
    if isinstance(node, ast.Call) and wide:
        if given := keyword(node, "dtype"):
            return [file.replace(given.value, wide)]
        if name.startswith(_FACTORIES):
            return [add_argument(file, node, f"dtype={wide}")]
    if cast := _cast_of(file, node):
        return [file.edit(*cast, ".float()")]
    return call_on(file, node, ".float()")
