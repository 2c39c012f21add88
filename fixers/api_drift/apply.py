"""Applies a declarative rule to one use."""

import ast
from collections import Counter

from fixers.drift.patch import FilePatch, Patch
from fixers.drift.rules import Change
from fixers.drift.sites import Site
from fixers.drift.template import Holes, Unfit
from fixers.drift.uses import leaf
from fixers.proposal import Role
from fixers.source import SourceFile
from fixers.syntax.calls import add_argument, keyword, remove_argument, rename
from fixers.syntax.names import bindings_at, dotted


def apply(patch: Patch, rule: Change, site: Site, role: Role) -> None:
    """Raises `Unfit`, with the text unchanged, if the use has a form that the rule cannot take."""
    if site.holes is None:
        raise Unfit
    if rule.new or rule.fields:
        _substitute(patch, rule, site, site.holes, role)
    else:
        assert isinstance(site.node, ast.Call)
        _adjust(patch, rule, site, site.node, role)
    patch.follow(rule, site.file)


def _substitute(patch: Patch, rule: Change, site: Site, holes: Holes, role: Role) -> None:
    file, edits = site.file, patch[site.file]
    match rule.pattern and (ast.parse(rule.pattern).body[0], ast.parse(str(rule.new)).body[0]):
        case ast.Expr(ast.Attribute(ast.Name(a))), ast.Expr(ast.Attribute(ast.Name(b), new)) if (
            a == b
        ):
            edits.add(rename(file, site.node, new, role))
            return
    passed = [file.code(node) for nodes in holes.values() for node in nodes if node in file.parents]
    if file.code(site.node).count("#") > "".join(passed).count("#"):
        raise Unfit  # A comment between the arguments would be lost.
    target, template, prefix = _taken_part(patch, rule, site)
    code = edits.render(template, holes, site.node, site.callee, rule.imports)
    if rule.assign:
        if not isinstance(file.parents[target], ast.Expr):
            raise Unfit
        code += f" = {edits.render(rule.assign, holes, site.node, None, rule.imports)}"
        edits.replace(target, code, role)
    elif isinstance(target, ast.expr):
        is_written = not isinstance(getattr(target, "ctx", ast.Load()), ast.Load)
        if is_written and not code.endswith("]"):
            raise Unfit
        is_unpacked = isinstance(file.parents[target], ast.Assign) and not rule.new
        is_tuple = template.startswith("(") and template.endswith(",)")
        edits.replace_expression(target, code[1:-1] if is_tuple and is_unpacked else code, role)
    else:
        edits.replace(target, prefix + code, role)
    for text, count in Counter(passed).items():
        if "(" in text and code.count(text) > count:
            patch.doubts.append(f"`{text}` is now evaluated more than once.")


def _taken_part(patch: Patch, rule: Change, site: Site) -> tuple[ast.expr | ast.stmt, str, str]:
    """What to replace, with which template, after what text: only the items that the code takes."""
    file, items = site.file, list(rule.fields.values())
    parent = file.parents[site.node]
    match parent:
        case ast.Attribute(attr=name) if name in rule.fields:
            return parent, rule.fields[name], ""
        case ast.Subscript(slice=ast.Constant(int(index))) if index < len(items):
            return parent, items[index], ""
        case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(items):
            taken = [n for n, target in enumerate(targets) if not _is_ignored(file, target)]
            if len(taken) == 1 and not isinstance(targets[taken[0]], ast.Starred):
                return parent, items[taken[0]], f"{file.code(targets[taken[0]])} = "
        case _ if not rule.new:
            patch.doubts.append(f"The result at `{file.path}:{site.node.lineno}` is a plain tuple.")
    return site.node, rule.new or f"({', '.join(items)},)", ""


def _is_ignored(file: SourceFile, target: ast.expr) -> bool:
    return dotted(target) == "_" and not any(
        dotted(node) == "_" and isinstance(getattr(node, "ctx", None), ast.Load)
        for node in file.parents
    )


def _adjust(patch: Patch, rule: Change, site: Site, call: ast.Call, role: Role) -> None:
    """Change arguments in place, as one edit: half of it could pass tests and be wrong."""
    edits, holes = patch[site.file], site.holes or {}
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
