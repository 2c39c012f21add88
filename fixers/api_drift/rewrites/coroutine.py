"""Turns generator-based coroutines into `async def`."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.drift.uses import Use, uses_in
from fixers.proposal import OPTIONAL
from fixers.syntax.names import own_nodes


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files("coroutine"):
        for use in reversed(uses_in(patch.source, file)):
            function = file.parents[use.node]
            if use.name in rule.calls and isinstance(function, ast.FunctionDef):
                _convert(patch, rule, use, function)


def _convert(patch: DriftPatch, rule: ChangeRule, use: Use, function: ast.FunctionDef) -> None:
    file, edits = use.file, patch[use.file]
    if any(isinstance(node, ast.Yield) for node in own_nodes(function)):
        patch.leave(file, function, "since it has a bare `yield`")
        return
    role = patch.role(file, use.node)
    if not role:
        return
    for node in reversed(list(own_nodes(function))):
        if isinstance(node, ast.YieldFrom):
            code = re.sub(r"yield\s+from\s*", "", edits.code(node), count=1)
            is_tight = isinstance(node.value, ast.Call | ast.Name | ast.Attribute | ast.Subscript)
            edits.replace(node, f"await {code}" if is_tight else f"await ({code})", OPTIONAL)
    # One edit from the decorator to `def`, since neither half works alone.
    start, end = file.offset(use.node.lineno), file.span(function)[0]
    between = file.text[file.offset(use.node.lineno + 1) : end]
    edits.add(file.edit(start, end + len("def"), f"{between}async def", role))
    edits.imports.release(use)
    patch.note_rule(rule, file)
