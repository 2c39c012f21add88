"""Renames a plain test class's `setup` and `teardown` to the names that pytest calls."""

import ast
import re

from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.proposal import OPTIONAL, REQUIRED
from fixers.syntax.calls import rename
from fixers.syntax.classes import Class, ancestry, classes_in, classes_named, is_self, is_super

_HOOKS = ("setup", "teardown")


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    named = re.search(str(rule.error), patch.error.text)
    if not named:
        return
    mro = [c for cls in classes_named(patch.source, named[1]) for c in ancestry(patch.source, cls)]
    setups = [method for cls in mro if (method := cls.method("setup")) and _is_plain(cls)]
    sets = (n for m in setups for n in ast.walk(m) if isinstance(n, ast.Attribute))
    if not any(node.attr == named[2] and isinstance(node.ctx, ast.Store) for node in sets):
        return
    for file in patch.files("def setup(", "def teardown("):
        for cls in classes_in(file):
            is_test = file.is_test and cls.name.startswith("Test")
            if (cls in mro or is_test) and _is_plain(cls):
                for node in _mentions(cls):
                    new = f"{getattr(node, 'name', None) or getattr(node, 'attr', '')}_method"
                    patch[file].add(
                        rename(file, node, new, REQUIRED if node in setups else OPTIONAL)
                    )


def _is_plain(cls: Class) -> bool:
    """False where the hooks are fixtures, take arguments, or already have their new names."""
    hooks = [method for name in _HOOKS if (method := cls.method(name))]
    is_new = any(f"{name}_method" in cls.members for name in _HOOKS)
    return not is_new and all(not m.decorator_list and len(m.args.args) == 1 for m in hooks)


def _mentions(cls: Class) -> list[ast.AST]:
    calls = [
        node
        for node in ast.walk(cls.node)
        if isinstance(node, ast.Attribute)
        and node.attr in _HOOKS
        and (is_self(node.value) or is_super(node.value))
    ]
    return [*filter(None, map(cls.method, _HOOKS)), *calls]
