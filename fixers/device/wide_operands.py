"""Finds, by reading, where a value in float32 meets a tensor in an operation that refuses it."""

import ast
from collections.abc import Iterator

from fixers.analysis.compiled import is_kernel
from fixers.analysis.nodes import block_of, nodes_in
from fixers.device.odd_one import Clash
from fixers.device.recording import Expression
from fixers.device.remedies import Remedy, suffixed
from fixers.proposal import OPTIONAL, Edit
from fixers.source import SourceFile
from fixers.syntax.names import Function, bindings, dotted, last_name, own_nodes, qualified

_PRODUCTS = ("matmul", "mm", "bmm", "einsum", "linear", "scaled_dot_product_attention")
_WRITES = ("index_add", "index_copy", "scatter_add", "scatter", "index_put")
_CASTS = ("to", "type", "type_as", "half", "bfloat16", "long", "int", "bool", "argmax", "item")


def casts(file: SourceFile, skipped: set[Function | None]) -> Iterator[Edit]:
    """Each cast is to the partner's dtype, so it does nothing where the two agree."""
    for function in (n for n in file.parents if isinstance(n, Function) and n not in skipped):
        wide: set[str | None] = set()
        for statement in () if is_kernel(file, function) else own_nodes(function):
            if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
                continue
            is_cast = False
            for operands in (_operands(file, node) for node in ast.walk(statement)):
                odd = [one for one in operands if _is_wide(one, wide)]
                partners = (_tensor_in(one, function) for one in operands if one not in odd)
                if len(odd) == 1 and (partner := next(filter(None, partners), None)):
                    is_cast = True
                    yield suffixed(Expression(file, odd[0]), f".to({partner}.dtype)", OPTIONAL)
            if isinstance(statement, ast.Assign):
                names = {
                    dotted(t) for t in getattr(statement.targets[0], "elts", statement.targets)
                }
                is_wide = _is_wide(statement.value, wide) and not is_cast
                wide = wide | names - {None} if is_wide else wide - names


def later_factors(clash: Clash, mended: list[Remedy]) -> Iterator[Remedy]:
    """What the failed product's result is multiplied with next, and would fail in the same way."""
    file, failed = clash.recording.file, clash.recording.operation
    if not (mended and mended[0].at == clash.recording.at(clash.odd[0])):
        return
    like = clash.spelling(mended[0].at, clash.odd[0].scope)
    if not (like and _operands(file, failed)):
        return
    results: set[ast.AST | str | None] = {failed}
    statement = file.statement_of(failed)
    block = block_of(file.parents[statement], statement)
    for step in block[block.index(statement) :]:
        if not isinstance(step, ast.Assign | ast.AugAssign | ast.Return):
            return
        # Inner products come first.
        for node in reversed(list(ast.walk(step))):
            operands = _operands(file, node)
            others = [one for one in operands if results.isdisjoint((one, dotted(one)))]
            if node is failed or len(others) == len(operands):
                continue
            results.add(node)
            for at in (Expression(file, one) for one in others):
                if not {*_CASTS, "float", "double"} & set(map(last_name, ast.walk(at.node))):
                    says = f"calls `.to({like})` on `{at.code}`, the next factor"
                    yield Remedy(at, "converted", says, (suffixed(at, f".to({like})"),))
        for target in getattr(step, "targets", ()):
            results -= set(map(dotted, ast.walk(target)))
            results |= {dotted(target)} - {None} if step.value in results else set()


def _operands(file: SourceFile, node: ast.AST) -> list[ast.expr]:
    """Those that must have one dtype."""
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            return [left, right]
        case ast.Call(ast.Attribute(owner, name), args) if args:
            given = args if qualified(file, owner) else [owner, *args]
            if name in _PRODUCTS:
                return [one for one in given if not isinstance(one, ast.Constant)][:3]
            if name.rstrip("_") in _WRITES:
                return [given[0], given[-1]]
    return []


def _is_wide(node: ast.AST, wide: set[str | None]) -> bool:
    name = last_name(node)
    match node:
        case ast.Name():
            return name in wide
        case ast.Attribute(value, "T" | "mT" | "values") | ast.Subscript(value):
            return _is_wide(value, wide)
        case ast.BinOp(left, _, right):
            return _is_wide(left, wide) or _is_wide(right, wide)
        case ast.Call(ast.Attribute(owner), args, named):
            given = (*args, *(one.value for one in named))
            if name == "float" or "float32" in map(last_name, given):
                return True
            is_typed = name in _CASTS or any(one.arg == "dtype" for one in named)
            first = args[:1] if dotted(owner) in ("torch", "F", "torch.nn.functional") else [owner]
            return not is_typed and any(_is_wide(one, wide) for one in first)
    return False


def _tensor_in(node: ast.expr, function: Function) -> str | None:
    """The variable that an operand is, or is a view of, unless its dtype is named there."""
    if any(last_name(call) in _CASTS for call in nodes_in(node, ast.Call)):
        return None
    match node:
        case ast.Attribute(value, "T" | "mT") | ast.Subscript(value):
            return _tensor_in(value, function)
        case ast.Call(ast.Attribute(value, "t" | "transpose" | "permute" | "view" | "reshape")):
            return _tensor_in(value, function)
    head = (dotted(node) or "").partition(".")[0]
    return dotted(node) if head in bindings(function) else None
