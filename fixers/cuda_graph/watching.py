"""Runs the failing test once, to see what its statements do to the memory of its CUDA graphs."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from fixers.analysis.nodes import nodes_in
from fixers.cuda_graph.warm_up import warm_up
from fixers.frozen import Frozen
from fixers.lab import Lab, Probe
from fixers.parsing import unparse
from fixers.problem import Failure
from fixers.source import Source, SourceFile
from fixers.syntax.classes import class_around
from fixers.syntax.names import dotted, last_name, qualified
from fixers.syntax.values import probe_code

_MOST_SITES = 120


class BufferState(Frozen):
    is_unset: bool = False
    address: int = 0
    shape: tuple[int, ...] = ()
    has_grad: bool = False
    is_partial: bool = False
    is_zero: bool = False


class GraphMemory(Frozen):
    """Addresses that a capture used."""

    read: frozenset[int] = frozenset()
    written: frozenset[int] = frozenset()
    made: frozenset[int] = frozenset()


@dataclass
class BufferUse:
    """A statement that binds a name anew, fills the front of a buffer, returns a value, or is the
    warm-up before a capture."""

    how: Literal["binds", "fills", "returns", "warms"]
    file: SourceFile
    statement: ast.stmt
    node: ast.expr
    before: list[BufferState] = field(default_factory=list)
    after: list[BufferState] = field(default_factory=list)
    """When its function returns."""
    captured: list[BufferState] = field(default_factory=list)
    """Those of `before` that a graph reads, or that its capture was handed."""
    may_be_shorter: bool = False
    """A new value fills only the front of the buffer."""

    @property
    def buffer(self) -> ast.expr:
        node = self.node
        return node.value if isinstance(node, ast.Subscript) and self._is_a_view(node) else node

    def _is_a_view(self, node: ast.Subscript) -> bool:
        return self.how != "binds" and bool(nodes_in(node.slice, ast.Slice))

    @property
    def line(self) -> int:
        return (self.statement if self.how == "warms" else self.node).lineno

    @property
    def place(self) -> str:
        return f"{self.file.path}:{self.statement.lineno}"


def starts_capture(file: SourceFile, node: ast.AST) -> bool:
    names = ("capture_begin", "make_graphed_callables")
    return isinstance(node, ast.Call) and (
        last_name(node) in names or qualified(file, node.func) == "torch.cuda.graph"
    )


def buffer_uses(file: SourceFile) -> Iterator[BufferUse]:
    for node, parent in file.parents.items():
        if not (isinstance(node, ast.expr) and file.function_at(node.lineno)):
            continue
        statement = file.statement_of(node)
        is_stored = isinstance(getattr(node, "ctx", None), ast.Store)
        if isinstance(node, ast.Subscript) and front(node) and not isinstance(parent, ast.Return):
            method = parent.attr if isinstance(parent, ast.Attribute) else ""
            if is_stored or method in ("copy_", "fill_") or getattr(parent, "arg", None) == "out":
                yield BufferUse("fills", file, statement, node)
        elif is_stored and isinstance(statement, ast.Assign | ast.AnnAssign):
            if not isinstance(node, ast.Tuple | ast.List) and _outlives_the_call(file, node):
                yield BufferUse("binds", file, statement, node)
        elif isinstance(parent, ast.Return) and _replays(file, node):
            yield BufferUse("returns", file, statement, node)
        elif starts_capture(file, node) and (start := warm_up(file, statement)):
            owner = class_around(file, node)
            held = nodes_in(owner and owner.node, ast.Attribute)
            own = {name: n for n in held if (name := dotted(n) or "").startswith("self.")}
            yield from (BufferUse("warms", file, start, one) for one in own.values())


def front(node: ast.Subscript) -> ast.Slice | None:
    """The `:n` of `buffer[:n]` or `buffer[row, :n]`."""
    slices = (n for n in getattr(node.slice, "elts", [node.slice]) if isinstance(n, ast.Slice))
    return next((s for s in slices if s.upper and not getattr(s.lower, "value", s.lower)), None)


def _replays(file: SourceFile, node: ast.expr) -> bool:
    return "replay" in map(last_name, nodes_in(file.function_at(node.lineno), ast.Call))


def _outlives_the_call(file: SourceFile, target: ast.expr) -> bool:
    if not isinstance(target, ast.Name):
        return not nodes_in(target, ast.Call)
    inside = nodes_in(file.function_at(target.lineno), ast.stmt)
    outer = (node for node in inside if isinstance(node, ast.Global | ast.Nonlocal))
    return any(target.id in node.names for node in outer) or _replays(file, target)


def watch(failure: Failure, source: Source, lab: Lab) -> tuple[list[BufferUse], GraphMemory]:
    """Nothing runs unless the test captures a graph."""
    ran = {source[path]: set(lines) for path, lines in failure.executed.items() if path in source}
    starts = [
        _probe(file.path, node.lineno, "line", STEP="start")
        for file in ran
        if "graph" in file.text.lower()
        for node in nodes_in(file.tree, ast.Call)
        if node.lineno in ran[file] and starts_capture(file, node)
    ]
    if not (starts and failure.frames):
        return [], GraphMemory()
    product = (use for file in ran if not file.is_test for use in buffer_uses(file))
    uses = [use for use in product if use.line in ran[use.file]]
    uses = sorted(uses, key=lambda use: ("graph" not in use.file.text.lower(), use.how == "warms"))
    del uses[_MOST_SITES:]
    probes = []
    for use in uses:
        names = {"BUFFER": "" if use.how == "returns" else unparse(use.buffer)}
        names["PART"] = unparse(use.node) if use.how == "fills" else ""
        probes += [_probe(use.file.path, use.line, when, **names) for when in ("line", "return")]
    top = failure.frames[-1]
    end = _probe(top.path, top.line, "exception", STEP="end")
    memory = GraphMemory()
    for seen in lab.trial(probes=[*probes, end, *starts]).observations:
        if seen.probe == len(probes) and seen.value:
            memory = GraphMemory.model_validate(seen.value)
        elif seen.value:
            use = uses[seen.probe // 2]
            (use.before, use.after)[seen.probe % 2].append(BufferState.model_validate(seen.value))
    for use in uses:
        # Another model than this test's would read it.
        is_handed = unparse(use.buffer) in _handed_to_captures(use.file)
        use.captured = [
            s for s in use.before if s.address in memory.read or (s.address and is_handed)
        ]
    return uses, memory


def _handed_to_captures(file: SourceFile) -> set[str]:
    starts = (node for node in file.parents if starts_capture(file, node))
    calls = (call for node in starts for call in nodes_in(file.statement_of(node), ast.Call))
    given = (one for call in calls for one in (*call.args, *(k.value for k in call.keywords)))
    return {unparse(one) for one in given if isinstance(one, ast.Attribute | ast.Subscript)}


def _probe(
    path: str, line: int, when: Literal["line", "return", "exception"], **constants: str
) -> Probe:
    code = probe_code(__package__, "captured", **constants)
    return Probe(path=path, line=line, when=when, code=code)
