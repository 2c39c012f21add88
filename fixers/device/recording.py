"""Runs the failing test with its expressions watched, to learn where each tensor came from."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fixers.analysis.compiled import is_kernel
from fixers.frozen import Frozen
from fixers.lab import Lab, Probe
from fixers.parsing import TemplateStr, unparse
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.names import Function, bindings, first_line
from fixers.syntax.values import probe_code

Scope = dict[str, str]
"""Expressions such as `x.device` and `self.dtype`, with their values."""
_READS = (ast.Name, ast.Attribute)
_OPS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript, ast.IfExp, ast.ListComp)
_NOT_WATCHED = frozenset({"annotation", "returns", "pattern", "decorator_list", "type_params"})
_MOST_FILES = 60


class Sight(Frozen):
    """A value of one expression."""

    id: int
    node: int
    role: Literal["local", "held", "callee", "op"]
    """`held` is a read of an attribute or a global."""
    kind: Literal["tensor", "module", "generator", "device"]
    device: str
    dtype: str
    ndim: int = 1
    has_grad: bool = False
    is_part: bool
    """The expression gave a list, tuple or dict that holds it."""
    source: int | None
    """Where the same tensor was seen before."""
    inputs: tuple[int, ...]
    """With no source: what it was computed from."""
    depth: int
    scope: Scope
    caller: tuple[str, int, Scope]


class _Dump(Frozen):
    sights: dict[int, Sight]
    latest: list[tuple[int, list[int]]]
    unregistered: dict[int, str]


class Expression(NamedTuple):
    file: SourceFile
    node: ast.expr

    @property
    def code(self) -> str:
        return self.file.code(self.node)

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.node.lineno}"

    @property
    def function(self) -> Function | None:
        return next((n for n in self.file.ancestors(self.node) if isinstance(n, Function)), None)


@dataclass
class Recording:
    expressions: list[Expression]
    sights: dict[int, Sight]
    file: SourceFile
    operation: ast.AST
    """The expression, or the assignment, that raised."""
    operands: list[Sight]
    unregistered: dict[Expression, str]
    """Reads of a plain `list` or `dict` of modules."""

    def at(self, sight: Sight) -> Expression:
        return self.expressions[sight.node]

    def source(self, sight: Sight) -> Sight | None:
        return None if sight.source is None else self.sights.get(sight.source)

    def inputs(self, sight: Sight) -> list[Sight]:
        return [self.sights[n] for n in sight.inputs if n in self.sights]

    def past(self, sight: Sight) -> list[Sight]:
        """It and all that it came from, nearest first."""
        found = {sight.id: sight}
        for one in (queue := [sight]):
            for older in filter(None, (self.source(one), *self.inputs(one))):
                if older.id not in found:
                    queue.append(found.setdefault(older.id, older))
        return queue


def record(failure: Failure, source: Source, lab: Lab) -> Recording | None:
    frames = [f for f in failure.cause.frames if f.in_repository and f.path in source]
    ran = sorted(failure.executed, key=lambda path: -len(failure.executed[path]))
    paths = [p for p in dict.fromkeys([*(f.path for f in frames), *ran]) if p in source]
    files = [source[path] for path in paths[:_MOST_FILES]]
    code, expressions = probe_code(__package__, "recorder"), list[Expression]()
    edits, probes = [], []
    for file in files:
        if file.tree and file.tree.body:
            edits.append(_watched(file, expressions))
            probes.append(Probe(path=file.path, line=first_line(file.tree.body[0]), code=code))
    for top in frames[:1]:
        probes.append(Probe(path=top.path, line=top.line, code=code, when="exception", limit=1))
    findings = lab.trial(edits, probes=probes)
    again = next((one for one in findings.failures if one.test == failure.test), None)
    tests = (failure.test, "")
    dumps = [seen.value for seen in findings.observations if seen.value and seen.test in tests]
    if not (again and again.frames and dumps and again.frames[0].path in source):
        return None
    dump, file = _Dump.model_validate(dumps[-1]), source[again.frames[0].path]
    statement = file.statement_at(again.frames[0].line)
    latest: dict[ast.AST, list[int]] = {expressions[n].node: ids for n, ids in dump.latest}
    # The operation that raised is the one around the last expression that got a value.
    nodes = (expressions[node].node for node, _ in reversed(dump.latest))
    last = next((node for node in nodes if any(n is statement for n in file.ancestors(node))), None)
    if last is None:
        return None
    operation = next(n for n in file.ancestors(last) if _is_op(n) or n is statement)
    operands = [dump.sights[n] for node in _operands(operation) for n in latest.get(node, ())]
    unregistered = {expressions[node]: kind for node, kind in dump.unregistered.items()}
    return Recording(expressions, dump.sights, file, operation, operands, unregistered)


def _is_op(node: ast.AST) -> bool:
    return isinstance(node, _OPS) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _is_watched(node: ast.AST) -> bool:
    return _is_op(node) or (isinstance(node, _READS) and isinstance(node.ctx, ast.Load))


def _operands(node: ast.AST) -> Iterator[ast.AST]:
    """The nearest watched expressions inside, and the receiver of a method."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        yield node.func.value
    for child in ast.iter_child_nodes(node):
        yield from [child] if _is_watched(child) or _is_updated(child, node) else _operands(child)


def _is_updated(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(parent, ast.AugAssign) and node is parent.target and isinstance(node, _READS)


def _watchable(file: SourceFile, node: ast.AST) -> Iterator[ast.expr]:
    """Outer ones first."""
    if isinstance(node, ast.JoinedStr | TemplateStr) or (
        isinstance(node, Function) and is_kernel(file, node)
    ):
        return
    if isinstance(node, ast.expr) and (_is_watched(node) or _is_updated(node, file.parents[node])):
        yield node
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _NOT_WATCHED:
                yield from _watchable(file, child)


def _role(at: Expression) -> str:
    file, node = at
    if getattr(file.parents[node], "func", None) is node:
        return "callee"
    if isinstance(node, ast.Name) and at.function and node.id in bindings(at.function):
        return "local"
    return "held" if isinstance(node, _READS) else "op"


def _watched(file: SourceFile, expressions: list[Expression]) -> Edit:
    """Wrap the file's expressions, each on its own lines, and number them in `expressions`."""
    assert file.tree
    nodes = list(_watchable(file, file.tree))
    numbers: dict[ast.AST, int] = {node: len(expressions) + n for n, node in enumerate(nodes)}
    expressions += [Expression(file, node) for node in nodes]
    marks: list[tuple[int, int, str]] = []
    for node in nodes:
        number, parent = numbers[node], file.parents[node]
        operands = tuple(numbers[one] for one in _operands(node) if one in numbers)
        opening = f"(__seen__({number}, {_role(expressions[number])!r}, {operands}, "
        if isinstance(parent, ast.AugAssign) and _is_updated(node, parent):
            # The target of `+=` cannot be wrapped, so it is read once more before the value.
            start, end = file.span(parent.value)
            marks += [(start, 0, f"({opening}{unparse(node)})), ("), (end, -1, "))[1]")]
        else:
            start, end = file.span(node)
            marks += [(start, number + 1, opening), (end, -2, "))")]
    pieces, done = [], 0
    for offset, _, text in sorted(marks):
        pieces += [file.text[done:offset], text]
        done = offset
    return file.edit(0, done, "".join(pieces))
