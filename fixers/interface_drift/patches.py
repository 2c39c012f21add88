"""Finds the names that tests give as strings to `patch` and `setattr`."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from fixers.proposal import Edit, Role
from fixers.source import Source, SourceFile
from fixers.syntax.calls import string_like
from fixers.syntax.names import Definition, find, last_name, resolve

_BY_STRING = {"patch", "setattr", "delattr"}
_BY_OBJECT = {"object", "setattr", "delattr", "spy"}


class PatchTarget(NamedTuple):
    file: SourceFile
    node: ast.Constant
    owner: Definition | None
    """What the name is looked up in, where that is known."""
    prefix: str
    suffix: str

    def edit(self, name: str, role: Role, prefix: str | None = None) -> Edit:
        text = f"{self.prefix if prefix is None else prefix}{name}{self.suffix}"
        return self.file.replace(self.node, string_like(self.file, self.node, text), role)


def targets(source: Source, file: SourceFile, name: str) -> Iterator[PatchTarget]:
    for call in file.parents:
        match call:
            case ast.Call(_, [ast.Constant(str(path)) as node, *_]) if (
                last_name(call) in _BY_STRING
            ):
                before, found, after = f"{path}.".partition(f".{name}.")
                if found:
                    owner = find(source, before, file.path)
                    yield PatchTarget(file, node, owner, f"{before}.", f".{after}"[:-1])
            case ast.Call(_, [holder, ast.Constant(text) as node, *_]) if text == name:
                if last_name(call) in _BY_OBJECT:
                    yield PatchTarget(file, node, resolve(source, file, holder), "", "")
