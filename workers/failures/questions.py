"""Tells whether a check that fired had asked the machine: for a file, a variable or a GPU.

A call counts by what it resolves to and by the values in the run, never by its name alone.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fixers.analysis.checks import Guard
from fixers.problem import Frame
from fixers.source import Source, SourceFile
from fixers.syntax.names import Definition, Function, dotted, qualified, resolve
from workers.failures import faults

_QUESTIONS = {
    r"torch\.cuda\.(is_available|device_count|get_device_capability)": faults.NEED_GPU,
    r"os\.path\.(l?exists|isdir|isfile)|os\.access|shutil\.which": faults.NEED_FILES,
    r"os\.(getenv|environ(\.get)?)": faults.NEED_VARIABLE,
}
_ASKED_OF_A_PATH = ("exists", "is_dir", "is_file")
_PATH_TYPES = ("pathlib.", "_pytest._py.path.", "py._path.")
_MOST_HOPS = 3


@dataclass(frozen=True)
class FiredCheck:
    check: Guard
    frame: Frame
    source: Source

    @property
    def lack(self) -> str | None:
        """The way out, if the check can only have fired because the machine said no."""
        return self._denied(self.check.test, self.check.fires_when)

    @property
    def asked(self) -> set[str]:
        """The ways out of all questions that the condition rests on, whatever their answers."""
        reached = self._reached(self.check.file, self.check.test)
        return {way for file, node in reached if (way := self._question(file, node))}

    @property
    def values(self) -> list[str]:
        """What the run showed of the variables that the condition rests on."""
        names = (dotted(node) for _, node in self._reached(self.check.file, self.check.test))
        return [self.frame.locals[name].text for name in names if name in self.frame.locals]

    def _denied(self, node: ast.expr, outcome: bool) -> str | None:
        file = self.check.file
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self._denied(operand, not outcome)
            case ast.BoolOp(operator, operands):
                ways = [self._denied(operand, outcome) for operand in operands]
                all_had_it = isinstance(operator, ast.And) == outcome
                return next(filter(None, ways), None) if all_had_it or all(ways) else None
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                return self._denied(left, outcome != isinstance(op, ast.Is))
            case ast.Compare(_, [ast.In() | ast.NotIn() as op], [within]):
                return self._denied(within, outcome == isinstance(op, ast.In))
            case ast.Compare(left, _, [right]):
                ways = [self._question(file, side) for side in (left, right)]
                return faults.NEED_GPU if faults.NEED_GPU in ways else None
        return None if outcome else self._question(file, node)

    def _question(self, file: SourceFile, node: ast.AST) -> str | None:
        match node:
            case ast.Call(ast.Attribute(owner, name), []) if name in _ASKED_OF_A_PATH:
                return faults.NEED_FILES if self._is_path(file, owner) else None
        called = qualified(file, node.func if isinstance(node, ast.Call) else node) or ""
        return next((way for name, way in _QUESTIONS.items() if re.fullmatch(name, called)), None)

    def _is_path(self, file: SourceFile, node: ast.expr) -> bool:
        seen = self.frame.locals
        if isinstance(node, ast.Name) and node.id in seen:
            return seen[node.id].type.startswith(_PATH_TYPES)
        kinds = (
            seen[name].type if (name := dotted(part)) in seen else qualified(home, part)
            for home, part in self._reached(file, node)
        )
        return any(kind and kind.startswith(_PATH_TYPES) for kind in kinds)

    def _reached(
        self, file: SourceFile, root: ast.AST, hops: int = _MOST_HOPS
    ) -> Iterator[tuple[SourceFile, ast.AST]]:
        """The parts of an expression, and of the assignments and functions that it uses."""
        for node in ast.walk(root):
            yield file, node
            for found in self._definitions(file, node) if hops else ():
                yield from self._reached(found.file, found.node, hops - 1)

    def _definitions(self, file: SourceFile, node: ast.AST) -> list[Definition]:
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            return []
        if isinstance(node, ast.Attribute) and dotted(node.value) == "self":
            owner = next((n for n in file.ancestors(node) if isinstance(n, ast.ClassDef)), node)
            return [
                Definition(file, member if isinstance(member, Function) else file.parents[member])
                for member in ast.walk(owner)
                if (isinstance(member, Function) and member.name == node.attr)
                or (
                    isinstance(getattr(member, "ctx", None), ast.Store)
                    and dotted(member) == dotted(node)
                )
            ]
        found = resolve(self.source, file, node)
        return [found] if found and not isinstance(found.node, ast.Module | ast.ClassDef) else []
