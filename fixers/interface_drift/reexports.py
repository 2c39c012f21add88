"""Follows the names that a deleted module only passed on, as a `compat.py` does."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from fixers.analysis.nodes import nodes_in
from fixers.interface_drift.context import FailureContext, expects_error, proposal
from fixers.parsing import unparse
from fixers.proposal import Proposal
from fixers.source import Source, SourceFile
from fixers.syntax.names import bindings, imported_module, module_file, module_name


def proposals(context: FailureContext, old: str, deleted: SourceFile) -> Iterator[Proposal]:
    origins = _origins(context.source, deleted)
    edits = [
        file.replace(statement, text, context.role(file, statement))
        for file in context.source.mentioning(old.rpartition(".")[2])
        for statement in nodes_in(file.tree, ast.ImportFrom)
        if f".{imported_module(file, statement)}".endswith(f".{old}")
        if not expects_error(file, statement)
        if (text := _from_origins(file, statement, origins))
    ]
    yield from proposal(
        f"Import what `{old}` passed on from where it is defined",
        f"The module `{old}` is gone, and some code still imports names that it only passed on.",
        "Import them as it did.",
        edits,
    )


def _origins(source: Source, module: SourceFile) -> dict[str, tuple[str, str]]:
    """The module and name behind each name that `module` imports, and binds in no other way."""
    found = {}
    for name, nodes in (bindings(module.tree) if module.tree else {}).items():
        # An import in a handler is the fallback for older versions.
        plain = [n for n in nodes if not _is_in(module, n, ast.ExceptHandler)]
        match plain:
            case [ast.alias() as alias] if not _is_in(module, alias, ast.If):
                if home := _absolute(source, module, module.parents[alias]):
                    found[name] = home, alias.name
    return found


def _absolute(source: Source, file: SourceFile, statement: ast.AST) -> str | None:
    """The module of a `from` import, by a name that works in any file."""
    if not isinstance(statement, ast.ImportFrom):
        return None
    if not statement.level:
        return statement.module
    home = module_file(source, imported_module(file, statement), file.path)
    return module_name(source, home.path) if home else None


def _is_in(file: SourceFile, node: ast.AST, kind: type[ast.AST]) -> bool:
    return any(isinstance(outer, kind) for outer in file.ancestors(node))


def _from_origins(
    file: SourceFile, statement: ast.ImportFrom, origins: dict[str, tuple[str, str]]
) -> str | None:
    """The imports that take the statement's place, if all of its names have an origin."""
    by_module = defaultdict(list)
    for alias in statement.names:
        if alias.name not in origins:
            return None
        (module, name), local = origins[alias.name], alias.asname or alias.name
        by_module[module].append(ast.alias(name, None if local == name else local))
    indent = file.indent(statement.lineno)
    separator = f"\n{indent}" if statement.col_offset == len(indent) else "; "
    return separator.join(unparse(ast.ImportFrom(*pair, 0)) for pair in by_module.items())
