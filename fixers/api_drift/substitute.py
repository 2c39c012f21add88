"""Replaces a whole use with a rule's expression."""

import ast
from collections import Counter
from collections.abc import Callable

from fixers.drift.matches import RuleMatch
from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.drift.template import BoundArgs, CannotRewrite
from fixers.proposal import Role
from fixers.source import SourceFile
from fixers.syntax.calls import rename
from fixers.syntax.names import dotted
from fixers.syntax.parentheses import parse

Render = Callable[[str], str]


def substitute(
    patch: DriftPatch, rule: ChangeRule, match: RuleMatch, bound: BoundArgs, role: Role
) -> None:
    file, edits = match.file, patch[match.file]
    if attribute := _renamed_attribute(rule):
        edits.add(rename(file, match.node, attribute, role))
        return
    passed = [file.code(node) for nodes in bound.values() for node in nodes if node in file.parents]
    if file.code(match.node).count("#") > "".join(passed).count("#"):
        raise CannotRewrite  # A comment between the arguments would be lost.

    def render(template: str) -> str:
        return edits.render(template, bound, match.node, match.callee, rule.imports)

    target, code = _used_items(rule, match, render) or _whole(patch, rule, match, render)
    if isinstance(target, ast.expr):
        edits.replace_expression(target, code, role)
    else:
        edits.replace(target, code, role)
    for text, count in Counter(passed).items():
        if "(" in text and code.count(text) > count:
            patch.doubts.append(f"`{text}` is now evaluated more than once.")


def _renamed_attribute(rule: ChangeRule) -> str | None:
    match parse(rule.pattern or "0"), parse(rule.new or "0"):
        case ast.Attribute(ast.Name()), ast.Attribute(ast.Name(), new):
            return new
    return None


def _whole(
    patch: DriftPatch, rule: ChangeRule, match: RuleMatch, render: Render
) -> tuple[ast.expr | ast.stmt, str]:
    file, node = match.file, match.node
    if not rule.new:
        patch.doubts.append(f"The result at `{file.path}:{node.lineno}` is now a plain tuple.")
        return node, render(f"({', '.join(rule.fields.values())})")
    if rule.assign:
        if not isinstance(statement := file.parents[node], ast.Expr):
            raise CannotRewrite
        return statement, f"{render(rule.new)} = {render(rule.assign)}"
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and not rule.new.endswith("]"):
        raise CannotRewrite
    return node, render(rule.new)


def _used_items(
    rule: ChangeRule, match: RuleMatch, render: Render
) -> tuple[ast.expr | ast.stmt, str] | None:
    """If the code uses only some items of the old tuple: the node to replace, and its new code."""
    file, items = match.file, list(rule.fields.values())
    parent = file.parents[match.node]
    match parent:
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
