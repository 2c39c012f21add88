"""Swapped arguments, a near-miss name, and a missing import."""

import ast
import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations

from fixers.parsing import unparse
from fixers.proposal import REQUIRED
from fixers.small_bug.statement import Repair, SuspectStatement
from fixers.syntax.calls import rename
from fixers.syntax.classes import class_around, is_self, self_uses
from fixers.syntax.imports import add_import, module_spelling
from fixers.syntax.names import bindings, last_name
from fixers.syntax.words import words

_SYMMETRIC = {"min", "max", "isinstance", "issubclass", "getattr", "hasattr", "setattr", "super"}
_OPPOSITES = (
    "min max, any all, start end, start stop, first last, left right, low high, lo hi, x y, i j, "
    "lower upper, width height, row col, rows cols, key value, keys values, old new, src dst, "
    "source target, lstrip rstrip, split rsplit, find rfind, startswith endswith, floor ceil, "
    "append extend"
)
_PAIRS = [pair.split() for pair in _OPPOSITES.split(", ")]
_MISSING = re.compile(r"name '(\w+)' is not defined|has no attribute '(\w+)'")


def swapped_arguments(suspect: SuspectStatement) -> Iterator[Repair]:
    file = suspect.file
    for node in suspect.nodes():
        if isinstance(node, ast.Call) and last_name(node) not in _SYMMETRIC:
            parts = node.args[:4]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.FloorDiv):
            parts = [p for p in (node.left, node.right) if not isinstance(p, ast.BinOp)]
        else:
            continue
        for one, other in combinations([p for p in parts if not isinstance(p, ast.Starred)], 2):
            (start, first_end), (second_start, end) = file.span(one), file.span(other)
            text = file.code(other) + file.text[first_end:second_start] + file.code(one)
            yield Repair(suspect, "two arguments swapped", (file.edit(start, end, text),), 0.7)


def near_misses(suspect: SuspectStatement) -> Iterator[Repair]:
    missing = _missing_name(suspect)
    for node in suspect.nodes():
        if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
            continue
        name = last_name(node) or ""
        known = _names_like(node, suspect) - {name}
        from_error = name == missing
        cutoff, odds = (0.7, 3) if from_error else (0.8, 0.6)
        close = get_close_matches(name, known, 3, cutoff)
        is_call = getattr(suspect.file.parents[node], "func", None) is node
        opposite = [
            other for other in _opposites(name) if other in known or (is_call and "_" not in other)
        ]
        for other in dict.fromkeys([*close, *opposite]):
            edits = (rename(suspect.file, node, other),)
            yield Repair(suspect, "a near miss of the name it means", edits, odds, from_error)


def missing_imports(suspect: SuspectStatement) -> Iterator[Repair]:
    name = _missing_name(suspect) if suspect.error.startswith("NameError") else None
    for module, member in sorted(_imports_of(name, suspect) if name else (), key=str):
        edits = add_import(suspect.file, module, member, REQUIRED)
        yield Repair(suspect, "a name that is never imported", tuple(edits), 4, from_error=True)


def _missing_name(suspect: SuspectStatement) -> str | None:
    found = _MISSING.search(suspect.error)
    return found[1] or found[2] if found else None


def _names_like(node: ast.Name | ast.Attribute, suspect: SuspectStatement) -> set[str]:
    """The names that could stand in a node's place."""
    file = suspect.file
    if isinstance(node, ast.Name):
        # Module-level names are tried only in place of an undefined name.
        scopes = (file.function_at(node.lineno), node.id == _missing_name(suspect) and file.tree)
        return {name for scope in scopes if scope for name in bindings(scope)}
    if is_self(node.value) and (cls := class_around(file, node)):
        return {use.attr for use in self_uses(cls.node)} | set(bindings(cls.node))
    if node.attr != _missing_name(suspect):
        return set()
    # The object's class is unknown, so any attribute in the product code that ran may do.
    ran = (suspect.source[path] for path in suspect.failure.executed if path in suspect.source)
    texts = (file.text for file in ran if not file.is_test)
    return {name for text in texts for name in re.findall(r"(?:\.|def )(\w+)", text)}


def _opposites(name: str) -> Iterator[str]:
    for word in words(name):
        for pair in _PAIRS:
            if word in pair:
                yield re.sub(rf"(?<![a-z]){word}(?![a-z])", pair[pair[0] == word], name)


def _imports_of(name: str, suspect: SuspectStatement) -> set[tuple[str, str | None]]:
    """Ways to import a name: from its definition, else as other files do, else from Python."""
    imported: set[tuple[str, str | None]] = set()
    defined: set[tuple[str, str | None]] = set()
    for file in suspect.source.mentioning(name):
        bound = bindings(file.tree) if file.tree and file is not suspect.file else {}
        for node in bound.get(name, ()):
            match node, file.parents[node]:
                case ast.alias(), ast.Import():
                    imported.add((unparse(node), None))
                case ast.alias(), ast.ImportFrom(module, level=0):
                    imported.add((module or "", unparse(node)))
                case _ if not isinstance(node, ast.alias) and not file.is_test:
                    defined.add((module_spelling(suspect.source, suspect.file, file), name))
    return defined or imported or ({(name, None)} if name in sys.stdlib_module_names else set())
