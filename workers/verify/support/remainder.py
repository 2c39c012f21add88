"""Tells whether a patch changes anything beside what a proof covers."""

import ast
from collections.abc import Callable

from fixers.analysis.nodes import variable_names
from fixers.source import SourceFile
from fixers.syntax.imports import is_exported
from fixers.syntax.names import imported_name
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff

Rewrite = Callable[[ast.AST], object]
"""What stands for a node in a comparison: the node, another value, or a list of statements."""


def product_files(context: RunContext) -> list[FileDiff] | None:
    """The patch's files, without a waiver file that only loses lines.

    None unless all of them are edits of the product's Python.
    """
    waivers = context.harness.waivers.file
    files = [
        file
        for file in context.diff.files
        if not (waivers and file.path == waivers.path and file.is_text and not file.added)
    ]
    fits = all(f.state == "changed" and f.is_parsed and not context.is_test(f) for f in files)
    return files if files and fits else None


def is_same(context: RunContext, file: FileDiff, rewrite: Rewrite) -> bool:
    """Whether both sides are the same code after `rewrite`.

    Imports may differ where a name has gained its first use or lost its last.
    """
    old, new = (
        {(name, origin) for name, origins in imports_of(side).items() for origin in origins}
        for side in (file.old, file.new)
    )
    used_before, used_now = (variable_names(*filter(None, [f.tree])) for f in (file.old, file.new))
    return (
        outline(file.old.tree, rewrite) == outline(file.new.tree, rewrite)
        and all(name in used_now - used_before for name, _ in new - old)
        and all(
            name in used_before - used_now and not is_exported(context.diff.before, file.old, name)
            for name, _ in old - new
        )
    )


def outline(code: object, rewrite: Rewrite) -> object:
    """Code as nested lists, without positions, imports and `pass`."""
    if isinstance(code, list):
        items = (outline(item, rewrite) for item in code)
        return [one for item in items for one in (item if isinstance(item, list) else [item])]
    if isinstance(code, ast.Import | ast.ImportFrom | ast.Pass):
        return []
    if not isinstance(code, ast.AST):
        return repr(code)
    if (other := rewrite(code)) is not code:
        return outline(other, rewrite)
    return (type(code), *(outline(value, rewrite) for _, value in ast.iter_fields(code)))


def imports_of(file: SourceFile) -> dict[str, set[str]]:
    """For each name that an import binds, the full names that it may stand for."""
    found: dict[str, set[str]] = {}
    for alias in (node for node in file.parents if isinstance(node, ast.alias)):
        local = alias.asname or alias.name.partition(".")[0]
        found.setdefault(local, set()).add(imported_name(file, alias))
    return found
