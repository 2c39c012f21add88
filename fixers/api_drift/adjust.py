"""Changes a call's function and arguments in place, keeping its layout and comments."""

import ast

from fixers.drift.patch import FilePatch, Patch
from fixers.drift.rules import Change
from fixers.drift.sites import Site
from fixers.drift.template import Holes, Unfit
from fixers.drift.uses import leaf
from fixers.proposal import Role
from fixers.source import SourceFile
from fixers.syntax.calls import add_argument, keyword, remove_argument, rename
from fixers.syntax.names import bindings_at


def adjust(patch: Patch, rule: Change, site: Site, holes: Holes, role: Role) -> None:
    """The changes make one edit: half of them could pass the tests and be wrong."""
    edits, call = patch[site.file], site.node
    assert isinstance(call, ast.Call)
    scratch = FilePatch(site.file)
    scratch.add(*edits.within(call))
    for name, template in rule.wrap.items():
        for value in holes[name]:
            if value in site.file.parents:
                code = edits.render(template, holes, call, None, rule.imports)
                # A lone generator shares the call's parentheses.
                is_bare = site.file.span(value)[1] == site.file.span(call)[1]
                scratch.replace(value, f"({code})" if is_bare else code, role)
    for name in rule.by_keyword:
        for value in holes[name]:
            if value in call.args:
                scratch.replace(value, f"{name}={scratch.code(value)}", role)
    for old, new in rule.rename.items():
        if item := keyword(call, old):
            if keyword(call, new):
                raise Unfit
            scratch.add(rename(site.file, item, new, role))
    if rule.to:
        scratch.replace(call.func, _new_callee(patch, rule, site, call), role)
    added = [
        f"{name}={edits.render(value, holes, call, None, rule.imports)}"
        for name, value in rule.add.items()
    ]
    edits.replace(call, _with_keywords(scratch.code(call), rule.drop, added), role)


def _new_callee(patch: Patch, rule: Change, site: Site, call: ast.Call) -> str:
    to, edits = str(rule.to), patch[site.file]
    if isinstance(call.func, ast.Attribute):
        owner = edits.code(call.func).removesuffix(call.func.attr)
        if to.startswith("."):
            return owner + to[1:]
        if len(set(_meanings(site.file, call, owner[:-1]))) > 1 and not patch.symptom.is_lookup:
            # A stand-in, as in `except ImportError: import json as yaml`, has only the old name.
            name = edits.render(repr(leaf(to)), {}, call, None, ())
            return f"getattr({owner[:-1]}, {name}, {edits.code(call.func)})"
    return edits.render(to, {}, call, site.callee, rule.imports)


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
