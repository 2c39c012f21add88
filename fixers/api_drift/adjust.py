"""Changes a call's function and arguments in place, keeping its layout and comments."""

import ast

from fixers.drift.matches import RuleMatch
from fixers.drift.patch import DriftPatch, FilePatch
from fixers.drift.rules import ChangeRule
from fixers.drift.template import BoundArgs, CannotRewrite
from fixers.drift.uses import leaf
from fixers.proposal import Role
from fixers.source import SourceFile
from fixers.syntax.calls import add_argument, keyword, remove_argument, rename
from fixers.syntax.names import bindings_at


def adjust(
    patch: DriftPatch, rule: ChangeRule, match: RuleMatch, bound: BoundArgs, role: Role
) -> None:
    """All changes to a call make one edit: a part of them could pass the tests and be wrong."""
    edits, call = patch[match.file], match.node
    assert isinstance(call, ast.Call)
    scratch = FilePatch(match.file)
    scratch.add(*edits.within(call))
    for name, template in rule.wrap.items():
        for value in bound[name]:
            if value in match.file.parents:
                code = edits.render(template, bound, call, None, rule.imports)
                # A lone generator shares the call's parentheses.
                is_bare = match.file.span(value)[1] == match.file.span(call)[1]
                scratch.replace(value, f"({code})" if is_bare else code, role)
    for name in rule.by_keyword:
        for value in bound[name]:
            if value in call.args:
                scratch.replace(value, f"{name}={scratch.code(value)}", role)
    for old, new in rule.rename.items():
        if item := keyword(call, old):
            if keyword(call, new):
                raise CannotRewrite
            scratch.add(rename(match.file, item, new, role))
    if rule.to:
        scratch.replace(call.func, _new_callee(patch, rule, match, call), role)
    added = [
        f"{name}={edits.render(value, bound, call, None, rule.imports)}"
        for name, value in rule.add.items()
    ]
    edits.replace(call, _with_keywords(scratch.code(call), rule.drop, added), role)


def _new_callee(patch: DriftPatch, rule: ChangeRule, match: RuleMatch, call: ast.Call) -> str:
    to, edits = str(rule.to), patch[match.file]
    if isinstance(call.func, ast.Attribute):
        owner = edits.code(call.func).removesuffix(call.func.attr)
        if to.startswith("."):
            return owner + to[1:]
        if len(set(_meanings(match.file, call, owner[:-1]))) > 1 and not patch.error.is_lookup:
            # A fallback, as in `except ImportError: import json as yaml`, has only the old name.
            name = edits.render(repr(leaf(to)), {}, call, None, ())
            return f"getattr({owner[:-1]}, {name}, {edits.code(call.func)})"
    return edits.render(to, {}, call, match.callee, rule.imports)


def _meanings(file: SourceFile, at: ast.AST, name: str) -> list[str]:
    return [node.name for node in bindings_at(file, at, name) if isinstance(node, ast.alias)]


def _with_keywords(code: str, dropped: tuple[str, ...], added: list[str]) -> str:
    """A call's text, read again after each change so that commas and lines come out right."""
    for change in (*dropped, *added):
        file = SourceFile("", f"({code}\n)".encode())
        call = next(node for node in file.parents if isinstance(node, ast.Call))
        item = keyword(call, change)
        if item or change in added:
            edit = remove_argument(file, call, item) if item else add_argument(file, call, change)
            code = file.patched([edit]).decode()[1:-2]
    return code
