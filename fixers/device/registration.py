"""Registers what a module holds in plain attributes, which `Module.to` leaves behind."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fixers.device.odd_one import factory
from fixers.device.recording import Expression, Recording
from fixers.lab import Lab
from fixers.proposal import OPTIONAL, REQUIRED, Edit, Role
from fixers.source import Source, SourceFile
from fixers.syntax.calls import keyword
from fixers.syntax.classes import ancestry, class_around, self_uses
from fixers.syntax.history import version
from fixers.syntax.imports import spelling
from fixers.syntax.names import dotted, last_name

_FOR_THE_HOST = ("numpy", "pin_memory")
_CONTAINERS = {"list": "torch.nn.ModuleList", "dict": "torch.nn.ModuleDict"}
_ABOUT_CHECKPOINTS = re.compile(r"checkpoint|state.dict|persist", re.IGNORECASE)

Assignment = tuple[SourceFile, ast.Assign | ast.AnnAssign, ast.Attribute]


@dataclass
class Registration:
    source: Source
    lab: Lab

    def is_for_the_host(self, read: Expression) -> bool:
        """Whether the class also uses this attribute in a way that needs the CPU."""
        uses = [(file, use) for file, use in self._uses(read) if use.attr == last_name(read.node)]
        return any(last_name(file.parents[use]) in _FOR_THE_HOST for file, use in uses)

    def is_left_behind(self, read: Expression) -> bool:
        """Whether it reads a module's attribute that was made as a plain tensor, on the CPU."""
        cls = class_around(*read) if (dotted(read.node) or "").startswith("self.") else None
        owners = ancestry(self.source, cls) if cls else ()
        if not any(last_name(base) == "Module" for one in owners for base in one.node.bases):
            return False
        own = self._assignment(read, last_name(read.node))
        return own is not None and _is_plain_tensor(own[0], own[1].value, own[0].parents[own[1]])

    def buffer(self, read: Expression) -> list[Edit]:
        """Also the tensors that are made beside it, and that the failing test did not reach."""
        own = self._assignment(read, last_name(read.node))
        if own is None or self.is_for_the_host(read):
            return []
        file, statement, _ = own
        edits = [self._as_buffer(own, REQUIRED)]
        for name in dict.fromkeys(use.attr for _, use in self._uses(read)):
            other = self._assignment(read, name)
            if other and other != own and file.parents[other[1]] is file.parents[statement]:
                is_plain = _is_plain_tensor(file, other[1].value, file.parents[statement])
                if is_plain and self._is_computed_with(read, name):
                    edits.append(self._as_buffer(other, OPTIONAL))
        return edits

    def containers(self, recording: Recording) -> list[Edit]:
        edits = []
        for read, kind in recording.unregistered.items():
            own = self._assignment(read, last_name(read.node))
            if own and (value := own[1].value) and kind in _CONTAINERS and not own[0].is_test:
                name = spelling(own[0], value, _CONTAINERS[kind])
                edits += [own[0].replace(value, f"{name}({own[0].code(value)})")] if name else []
        return list(dict.fromkeys(edits))

    def _uses(self, read: Expression) -> Iterator[tuple[SourceFile, ast.Attribute]]:
        cls = class_around(*read)
        for owner in ancestry(self.source, cls) if cls else ():
            yield from ((owner.file, use) for use in self_uses(owner.node))

    def _assignment(self, read: Expression, name: str | None) -> Assignment | None:
        """The first statement that sets the attribute."""
        for file, use in sorted(self._uses(read), key=lambda pair: pair[1].lineno):
            statement = file.parents[use]
            is_set = use.attr == name and isinstance(use.ctx, ast.Store)
            if is_set and isinstance(statement, ast.Assign | ast.AnnAssign):
                return (
                    (file, statement, use) if len(getattr(statement, "targets", "1")) == 1 else None
                )
        return None

    def _is_computed_with(self, read: Expression, name: str) -> bool:
        reads = [
            (f, u) for f, u in self._uses(read) if u.attr == name and isinstance(u.ctx, ast.Load)
        ]
        methods = {last_name(node) for file, use in reads for node in file.ancestors(use)}
        return bool(reads) and methods.isdisjoint((*_FOR_THE_HOST, "tolist", "item", "int"))

    def _as_buffer(self, assignment: Assignment, role: Role) -> Edit:
        file, statement, target = assignment
        assert statement.value
        flag = "" if self._was_saved(file, target.attr) else ", persistent=False"
        call = f'self.register_buffer("{target.attr}", {file.code(statement.value)}{flag})'
        return file.replace(statement, call, role)

    def _was_saved(self, file: SourceFile, name: str) -> bool:
        """Whether checkpoints held it until the culprit, which does not speak of them."""
        culprit = self.lab.culprit()
        old = culprit and version(self.lab, culprit.commit.parent, file.path)
        if not (culprit and old) or _ABOUT_CHECKPOINTS.search(culprit.commit.subject):
            return False
        calls = (node for node in old.parents if isinstance(node, ast.Call) and node.args)
        return any(
            last_name(call) == "register_buffer" and not keyword(call, "persistent")
            for call in calls
            if getattr(call.args[0], "value", None) == name
        )


def _is_plain_tensor(file: SourceFile, value: ast.expr | None, scope: ast.AST) -> bool:
    """Whether it is computed, through local variables, from a factory that names no device."""
    match value:
        case ast.Name(name):
            bound = (n for n in ast.walk(scope) if isinstance(n, ast.Assign))
            earlier = (n for n in bound if (n.end_lineno or 0) < value.lineno)
            values = [n.value for n in earlier if last_name(n.targets[0]) == name]
            return bool(values) and _is_plain_tensor(file, values[-1], scope)
        case ast.Call() if kind := factory(file, value):
            is_placed = keyword(value, "device") or keyword(value, "pin_memory")
            return kind != "Generator" and not is_placed
        case ast.Call(ast.Attribute(ast.Name("torch")), operands):
            return any(_is_plain_tensor(file, one, scope) for one in operands)
        case ast.Call(ast.Attribute(receiver, method)):
            is_kept = method not in (*_FOR_THE_HOST, "cpu", "item", "tolist", "size", "numel")
            return is_kept and _is_plain_tensor(file, receiver, scope)
        case ast.BinOp() | ast.UnaryOp() | ast.Subscript() | ast.Compare() | ast.Tuple():
            inner = (n for n in ast.iter_child_nodes(value) if isinstance(n, ast.expr))
            return any(_is_plain_tensor(file, one, scope) for one in inner)
    return False
