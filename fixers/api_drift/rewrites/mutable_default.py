"""Gives a dataclass field whose default is unhashable a `default_factory`."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.drift.uses import uses_in
from fixers.proposal import REQUIRED
from fixers.syntax.calls import keyword
from fixers.syntax.names import dotted, last_name


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    file, edits = patch.error.file, patch[patch.error.file]
    named = re.search(r"for field (\w+) ", patch.error.text)
    classes = [node for node in file.parents if isinstance(node, ast.ClassDef)]
    line = patch.error.line
    failed = [c for c in classes if any(d.lineno <= line <= c.lineno for d in c.decorator_list)]
    fields = (node for cls in failed for node in cls.body if isinstance(node, ast.AnnAssign))
    field = next((node for node in fields if named and dotted(node.target) == named[1]), None)
    if not field or not field.value:
        return
    if isinstance(field.value, ast.Call) and last_name(field.value) == "field":
        if default := keyword(field.value, "default"):
            edits.replace(default, f"default_factory={_factory(patch, default.value)}", REQUIRED)
    else:
        decorators = (u for u in uses_in(patch.source, file) if u.name == "dataclasses.dataclass")
        beside = next((use for use in decorators if not isinstance(use.node, ast.alias)), None)
        name = edits.imports.spell("dataclasses.field", field, beside)
        edits.replace(
            field.value, f"{name}(default_factory={_factory(patch, field.value)})", REQUIRED
        )
    patch.note_rule(rule, file)


def _factory(patch: DriftPatch, value: ast.expr) -> str:
    if isinstance(value, ast.Call) and not value.args and not value.keywords:
        return patch.error.file.code(value.func)
    return f"lambda: {patch.error.file.code(value)}"
