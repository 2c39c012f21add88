"""Writes an expression of one place so that it means the same at another."""

import ast
import builtins
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.imports import add_import, reference, spelling
from fixers.syntax.names import Definition, bindings_at, find, imported_name, module_name
from fixers.syntax.parentheses import fitted


class MovedCode(NamedTuple):
    text: str
    imports: tuple[Edit, ...] = ()


def carried(
    source: Source,
    code: str,
    origin: Definition,
    target: Definition,
    holes: Mapping[str, str] | None = None,
) -> MovedCode | None:
    """None if `code` needs a name that `target` cannot have.

    `holes` gives the target's own code for parts of the expression, by their `ast.dump`.
    """
    own, holes = SourceFile("", f"({code})".encode()), holes or {}
    edits, imports = [], list[Edit]()
    for node in _parts(own.tree, holes) if own.tree else ():
        if ast.dump(node) in holes:
            edits.append(own.replace(node, fitted(holes[ast.dump(node)], node, own.parents[node])))
        elif spelt := _name(source, own.code(node), origin, target):
            edits.append(own.replace(node, spelt.text))
            imports += spelt.imports
        else:
            return None
    return MovedCode(own.patched(edits).decode()[1:-1], tuple(imports)) if own.tree else None


def _parts(node: ast.AST, holes: Mapping[str, str]) -> Iterator[ast.expr]:
    if isinstance(node, ast.Name) or (isinstance(node, ast.expr) and ast.dump(node) in holes):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _parts(child, holes)


def is_local(file: SourceFile, at: ast.AST, name: str) -> bool:
    """Whether a function around `at` has given `name` a value by then."""
    line = getattr(at, "lineno", 0)
    places = (getattr(node, "lineno", line) for node in bindings_at(file, at, name))
    return any(place < line and file.function_at(place) for place in places)


def _name(source: Source, name: str, origin: Definition, target: Definition) -> MovedCode | None:
    bound = bindings_at(*origin, name)
    if not bound:
        return MovedCode(name) if hasattr(builtins, name) else None
    if isinstance(bound[-1], ast.alias):
        whole = imported_name(origin.file, bound[-1])
    elif is_local(*origin, name):
        return MovedCode(name) if is_local(*target, name) else None
    else:
        whole = f"{module_name(source, origin.file.path)}.{name}"
        if not find(source, whole, origin.file.path):
            return None
    module, _, last = whole.rpartition(".")
    if not module:
        spelt = spelling(*target, whole)
        return (
            MovedCode(spelt) if spelt else MovedCode(whole, tuple(add_import(target.file, whole)))
        )
    written = reference(source, *target, module, last)
    return written and MovedCode(written[0], tuple(written[1]))
