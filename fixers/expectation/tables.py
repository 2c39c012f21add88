"""Reads rows and cells from tables that are written out: lists, dicts, `parametrize`."""

import ast
from collections.abc import Sequence
from difflib import SequenceMatcher

from fixers.source import SourceFile
from fixers.syntax.calls import argument
from fixers.syntax.names import Function, last_name

Display = ast.List | ast.Tuple | ast.Set


def cell(row: ast.AST, key: object, fields: Sequence[str] = ()) -> ast.expr | None:
    """What a display or a call holds at an index, key or field. `fields` are the callee's."""
    match row:
        case ast.List(items) | ast.Tuple(items) if isinstance(key, int):
            is_plain = not any(isinstance(item, ast.Starred) for item in items)
            return items[key] if is_plain and -len(items) <= key < len(items) else None
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return next(
                (v for k, v in pairs if isinstance(k, ast.Constant) and k.value == key), None
            )
        case ast.Call() if isinstance(key, str):
            if fields or last_name(row) in ("dict", "SimpleNamespace"):
                return argument(row, key, fields.index(key) if key in fields else None)
        case ast.Call() if isinstance(key, int) and (fields or last_name(row) == "param"):
            return argument(row, fields[key] if 0 <= key < len(fields) else "", key)
    return None


def rows(table: ast.AST, view: str = "keys") -> list[ast.expr] | None:
    """What a loop over a display gets; for a dict, over this `view` of it."""
    if isinstance(table, Display):
        return table.elts
    if not isinstance(table, ast.Dict):
        return None
    pairs = [(key, value) for key, value in zip(table.keys, table.values, strict=True) if key]
    return [{"keys": k, "values": v, "items": ast.Tuple([k, v])}[view] for k, v in pairs]


def likeness(row: ast.AST, scalars: Sequence[str]) -> float:
    """How well a row's constants agree with the scalars in the variables that it fills."""
    ignored = {k.value for k in getattr(row, "keywords", ()) if k.arg in ("id", "marks")}
    constants = [n for n in ast.walk(row) if isinstance(n, ast.Constant) and n not in ignored]
    constants.sort(key=lambda node: (node.lineno, node.col_offset))
    written = [repr(node.value)[:200].lstrip("-") for node in constants]
    return SequenceMatcher(None, written, [scalar.lstrip("-") for scalar in scalars]).ratio()


def parametrized(
    file: SourceFile, function: Function, name: str
) -> tuple[list[str], ast.expr] | None:
    """The columns and the table of the `parametrize` mark that fills a parameter."""
    for owner in (function, *file.ancestors(function)):
        for mark in getattr(owner, "decorator_list", ()):
            if isinstance(mark, ast.Call) and last_name(mark) == "parametrize":
                names, table = argument(mark, "argnames", 0), argument(mark, "argvalues", 1)
                texts = [n.value for n in ast.walk(names or mark) if isinstance(n, ast.Constant)]
                columns = ",".join(map(str, texts)).replace(",", " ").split()
                if table and name in columns:
                    return columns, table
    return None
