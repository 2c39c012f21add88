"""Runs the failing test with its tensors recorded, and finds the code of a recorded step."""

import ast
from dataclasses import dataclass
from functools import cached_property

from fixers.analysis.numbers.steps import Step, Variant, recording, steps_of
from fixers.lab import Lab
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.calls import arguments
from fixers.syntax.names import Function, dotted, last_name

_OPERATORS = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
}
Operation = ast.Call | ast.BinOp | ast.AugAssign | ast.UnaryOp | ast.Subscript


@dataclass
class RecordedRun:
    """One version of the code, and what the failing test computes with it."""

    failure: Failure
    lab: Lab
    base: Source
    source: Source
    paths: frozenset[str] = frozenset()
    """Where `source` differs from `base`."""

    def after(self, edits: list[Edit]) -> "RecordedRun":
        paths = self.paths | {edit.path for edit in edits}
        return RecordedRun(self.failure, self.lab, self.base, self.source.after(edits), paths)

    @property
    def edits(self) -> list[Edit]:
        return [e for p in sorted(self.paths) for e in self.base[p].edits_to(self.source[p].text)]

    @cached_property
    def steps(self) -> list[Step]:
        return self.run("")[0]

    @property
    def passed(self) -> bool:
        return self.run("")[1]

    def run(self, variant: Variant) -> tuple[list[Step], bool]:
        findings = self.lab.trial(self.edits, probes=recording(self.failure, self.base, variant))
        return steps_of(findings, self.failure), findings.passed

    def before_culprit(self, path: str) -> SourceFile | None:
        culprit = self.lab.culprit()
        if not (culprit and culprit.parent_passed and culprit.commit.parent):
            return None
        text = self.lab.text_at(culprit.commit.parent, path) if path in culprit.paths else None
        return None if text is None else SourceFile(path, text.encode(errors="replace"))

    def node(self, step: Step) -> Operation | None:
        if step.path not in self.source or step.is_result:
            return None
        nodes = [n for n in self.source[step.path].parents if isinstance(n, Operation)]
        if step.span is None:
            named = [n for n in nodes if n.lineno == step.line and _name(n) == step.name]
            return named[0] if len(named) == 1 else None
        first, last, start, end = step.span
        nodes = [n for n in nodes if (n.end_lineno, n.end_col_offset) == (last, end)]
        # Python starts a method's call on the line of its name.
        whole = (n for n in nodes if (n.lineno, n.col_offset) == (first, start))
        return next(whole, next((n for n in nodes if isinstance(n, ast.Call)), None))

    def operand(self, step: Step, at: int) -> ast.expr | None:
        """The expression that gives one of a step's input tensors."""
        parts = operands(self.node(step))
        known: dict[int, ast.expr] = {}
        for number, (one, source) in enumerate(zip(step.inputs, step.sources, strict=True)):
            maker = self.node(self.steps[source]) if source >= 0 else None
            fitting = (p for p in parts if p is maker or (one.code and dotted(p) == one.code))
            if part := next((p for p in fitting if p not in known.values()), None):
                known[number] = part
        # A property, or a call of the repository's own function, leaves no step here.
        rest = [p for p in parts if p not in known.values() and not isinstance(p, ast.Constant)]
        rest = [p for p in rest if not isinstance(p, ast.Name | ast.UnaryOp)]
        return known.get(at, rest[0] if len(rest) == len(step.inputs) - len(known) == 1 else None)


def operands(node: ast.AST | None) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            return [left, right]
        case ast.UnaryOp(_, value) | ast.Subscript(value):
            return [value]
        case ast.Call(function):
            given = [one.value if isinstance(one, ast.keyword) else one for one in arguments(node)]
            return [function.value, *given] if isinstance(function, ast.Attribute) else given
    return []


def namesake(function: Function, file: SourceFile, old: SourceFile | None) -> Function | None:
    """The same function in an older version of its file."""

    def names(node: ast.AST, where: SourceFile) -> list[str]:
        return [getattr(one, "name", "") for one in (node, *where.ancestors(node))]

    functions = (node for node in (old.parents if old else ()) if isinstance(node, Function))
    return next((n for n in functions if old and names(n, old) == names(function, file)), None)


def _name(node: ast.AST) -> str | None:
    if isinstance(node, ast.BinOp | ast.AugAssign):
        return _OPERATORS.get(type(node.op))
    return (last_name(node) or "").strip("_")
