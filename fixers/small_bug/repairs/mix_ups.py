"""Swapped arguments, a near-miss name, and a missing import."""

import ast
import re
import sys
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import combinations

from fixers.proposal import REQUIRED
from fixers.small_bug.repairs.site import Repair, Site
from fixers.source import is_test_path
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


def swapped_arguments(site: Site) -> Iterator[Repair]:
    for node in site.nodes():
        if isinstance(node, ast.Call) and last_name(node) not in _SYMMETRIC:
            parts = node.args[:4]
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.Div | ast.FloorDiv):
            parts = [p for p in (node.left, node.right) if not isinstance(p, ast.BinOp)]
        else:
            continue
        for one, other in combinations([p for p in parts if not isinstance(p, ast.Starred)], 2):
            (start, first_end), (second_start, end) = site.file.span(one), site.file.span(other)
            text = (
                site.file.code(other) + site.file.text[first_end:second_start] + site.file.code(one)
            )
            yield Repair("two arguments swapped", (site.file.edit(start, end, text),), 0.7)


def near_misses(site: Site) -> Iterator[Repair]:
    missing = _missing_name(site)
    for node in site.nodes():
        if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
            continue
        name = last_name(node) or ""
        known = _names_like(node, site) - {name}
        is_told = name == missing
        close = get_close_matches(name, known, 3, 0.7 if is_told else 0.8)
        is_call = getattr(site.file.parents[node], "func", None) is node
        opposite = [
            other for other in _opposites(name) if other in known or (is_call and "_" not in other)
        ]
        for other in dict.fromkeys([*close, *opposite]):
            edits = (rename(site.file, node, other),)
            yield Repair("a near miss of the name it means", edits, 3 if is_told else 0.6, is_told)


def missing_imports(site: Site) -> Iterator[Repair]:
    name = _missing_name(site) if site.error.startswith("NameError") else None
    homes = _homes(name, site) if name else set()
    for module, member in sorted(homes, key=str):
        edits = add_import(site.file, module, member, REQUIRED)
        yield Repair("a name that is never imported", tuple(edits), 4, is_told=True)


def _missing_name(site: Site) -> str | None:
    found = _MISSING.search(site.error)
    return found[1] or found[2] if found else None


def _names_like(node: ast.Name | ast.Attribute, site: Site) -> set[str]:
    """The names that could stand in a node's place."""
    file = site.file
    if isinstance(node, ast.Name):
        # A name that exists is seldom a slip for one of the module's.
        scopes = (file.function_at(node.lineno), node.id == _missing_name(site) and file.tree)
        return {name for scope in scopes if scope for name in bindings(scope)}
    if is_self(node.value) and (cls := class_around(file, node)):
        return {use.attr for use in self_uses(cls.node)} | set(bindings(cls.node))
    if node.attr != _missing_name(site):
        return set()
    # Where the object's class is unknown, any attribute that the traceback's files know may do.
    paths = {
        path for path in site.failure.executed if path in site.source and not is_test_path(path)
    }
    return {
        name for path in paths for name in re.findall(r"(?:\.|def )(\w+)", site.source[path].text)
    }


def _opposites(name: str) -> Iterator[str]:
    for word in words(name):
        for pair in _PAIRS:
            if word in pair:
                yield re.sub(rf"(?<![a-z]){word}(?![a-z])", pair[pair[0] == word], name)


def _homes(name: str, site: Site) -> set[tuple[str, str | None]]:
    """Where a name comes from: as other files import it, else its definition, else Python."""
    imported: set[tuple[str, str | None]] = set()
    defined: set[tuple[str, str | None]] = set()
    for file in site.source.mentioning(name):
        for node in (
            bindings(file.tree).get(name, ()) if file.tree and file is not site.file else ()
        ):
            statement = file.parents[node]
            if isinstance(node, ast.alias) and not getattr(statement, "level", 0):
                spelt = ast.unparse(node)
                imported.add(
                    (statement.module or "", spelt)
                    if isinstance(statement, ast.ImportFrom)
                    else (spelt, None)
                )
            elif not isinstance(node, ast.alias) and not is_test_path(file.path):
                defined.add((module_spelling(site.source, site.file, file), name))
    standard: set[tuple[str, str | None]] = (
        {(name, None)} if name in sys.stdlib_module_names else set()
    )
    return defined or imported or standard
