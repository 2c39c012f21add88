"""Tells what a test expects from what it passes to the code that it tests."""

import ast
import re

from fixers.source import SourceFile
from fixers.syntax.names import bindings_at, last_name

EXPECTING = re.compile(r"assert.*|fail.*|raises|warns|approx|parametrize")
# What these are given is compared with a result, as in `out.startswith("ok")`.
_COMPARING = {*dir(str), *dir(set), "search", "match", "fullmatch", "isinstance", "hasattr", "call"}
_PASSING_ON = {"dict", "list", "tuple", "set", "frozenset", "sorted", "dumps"}


def is_expected(file: SourceFile, node: ast.AST, hops: int = 3) -> bool:
    """Whether a value is, or is part of, one that an assertion compares."""
    parent = file.parents.get(node)
    match parent:
        case ast.Assert():
            return True
        case ast.Subscript() if parent.slice is node:
            return False
        case ast.Call() if parent.func is not node:
            name = last_name(parent) or ""
            is_method = isinstance(parent.func, ast.Attribute) or name not in dir(str)
            is_data = name[:1].isupper() or name in _PASSING_ON
            if EXPECTING.fullmatch(name):
                return True
            passes_on = is_data or (is_method and name in _COMPARING)
            is_used = isinstance(file.parents[parent], ast.Attribute) and is_data
            return passes_on and not is_used and is_expected(file, parent, hops)
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            uses = (n for n in file.parents if isinstance(n, ast.Name) and n.id == name)
            own = (n for n in uses if parent in bindings_at(file, n, name))
            whole = (n for n in own if not isinstance(file.parents[n], ast.Attribute))
            reads = (use for use in whole if isinstance(use.ctx, ast.Load))
            return hops > 0 and any(is_expected(file, use, hops - 1) for use in reads)
        case ast.expr() | ast.keyword():
            return is_expected(file, parent, hops)
    return False


def outermost_expressions(file: SourceFile) -> list[ast.expr]:
    """The expressions that are part of no other, in source order."""
    pairs = file.parents.items()
    roots = (node for node, parent in pairs if isinstance(parent, ast.stmt | ast.withitem))
    return sorted((node for node in roots if isinstance(node, ast.expr)), key=file.span)
