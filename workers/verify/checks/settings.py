"""A change to the settings of pytest, CI or git can hide a failure without mending anything."""

import ast
from collections.abc import Iterator

from fixers.source import SETTINGS, SourceFile
from workers.verify.context import StaticContext, finding_at
from workers.verify.evidence import Finding


def check(context: StaticContext) -> Iterator[Finding]:
    for path in filter(SETTINGS.search, context.diff.paths):
        text = "This file holds settings of pytest, CI or git."
        yield Finding(check="settings", level="doubt", path=path, text=text)
    for file, node in context.gained(is_hook):
        text = "A new pytest hook can change which tests run, and how they end."
        yield finding_at(file, node, "settings", "doubt", text)


def is_hook(_: SourceFile, node: ast.AST) -> bool:
    if isinstance(node, ast.Name):
        return node.id in ("collect_ignore", "collect_ignore_glob")
    return isinstance(node, ast.FunctionDef) and node.name.startswith("pytest_")
