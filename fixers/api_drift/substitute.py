"""Replaces a whole use with a rule's expression."""

import ast
from collections import Counter
from collections.abc import Callable

from fixers.drift.patch import Patch
from fixers.drift.rules import Change
from fixers.drift.sites import Site
from fixers.drift.template import Holes, Unfit
from fixers.proposal import Role
from fixers.source import SourceFile
from fixers.syntax.calls import rename
from fixers.syntax.names import dotted
from fixers.syntax.parentheses import parse

Render = Callable[[str], str]


def substitute(patch: Patch, rule: Change, site: Site, holes: Holes, role: Role) -> None:
    file, edits = site.file, patch[site.file]
    if attribute := _renamed_attribute(rule):
        edits.add(rename(file, site.node, attribute, role))
        return
    passed = [file.code(node) for nodes in holes.values() for node in nodes if node in file.parents]
    if file.code(site.node).count("#") > "".join(passed).count("#"):
        raise Unfit  # A comment between the arguments would be lost.

    def render(template: str) -> str:
        return edits.render(template, holes, site.node, site.callee, rule.imports)

    target, code = _taken_part(rule, site, render) or _whole(patch, rule, site, render)
    if isinstance(target, ast.expr):
        edits.replace_expression(target, code, role)
    else:
        edits.replace(target, code, role)
    for text, count in Counter(passed).items():
        if "(" in text and code.count(text) > count:
            patch.doubts.append(f"`{text}` is now evaluated more than once.")


def _renamed_attribute(rule: Change) -> str | None:
    match parse(rule.pattern or "0"), parse(rule.new or "0"):
        case ast.Attribute(ast.Name()), ast.Attribute(ast.Name(), new):
            return new
    return None


def _whole(
    patch: Patch, rule: Change, site: Site, render: Render
) -> tuple[ast.expr | ast.stmt, str]:
    file, node = site.file, site.node
    if not rule.new:
        patch.doubts.append(f"The result at `{file.path}:{node.lineno}` is now a plain tuple.")
        return node, render(f"({', '.join(rule.fields.values())})")
    if rule.assign:
        if not isinstance(statement := file.parents[node], ast.Expr):
            raise Unfit
        return statement, f"{render(rule.new)} = {render(rule.assign)}"
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and not rule.new.endswith("]"):
        raise Unfit
    return node, render(rule.new)


def _taken_part(rule: Change, site: Site, render: Render) -> tuple[ast.expr | ast.stmt, str] | None:
    """Where the code takes items of the old tuple: what to replace, to compute only those."""
    file, items = site.file, list(rule.fields.values())
    match parent := file.parents[site.node]:
        case ast.Attribute(attr=name) if name in rule.fields:
            return parent, render(rule.fields[name])
        case ast.Subscript(slice=ast.Constant(int(index))) if index < len(items):
            return parent, render(items[index])
        case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(items):
            pairs = zip(targets, items, strict=True)
            taken = {file.code(to): item for to, item in pairs if not _is_ignored(file, to)}
            if taken and not (rule.new and len(taken) > 1) and "*" not in "".join(taken):
                return parent, _assignments(file, parent, {k: render(v) for k, v in taken.items()})
    return None


def _assignments(file: SourceFile, statement: ast.stmt, values: dict[str, str]) -> str:
    """One on each line, unless a later value would then see an earlier target."""
    indent, (first, *_), (_, *later) = file.indent(statement.lineno), values, values.values()
    read = {dotted(node) for value in later for node in ast.walk(parse(value))}
    is_safe = len(values) <= 2 and first.isidentifier() and first not in read
    if is_safe and statement.col_offset == len(indent):
        return f"\n{indent}".join(f"{target} = {value}" for target, value in values.items())
    return f"{', '.join(values)} = {', '.join(values.values())}"


def _is_ignored(file: SourceFile, target: ast.expr) -> bool:
    return dotted(target) == "_" and not any(
        dotted(node) == "_" and isinstance(getattr(node, "ctx", None), ast.Load)
        for node in file.parents
    )
