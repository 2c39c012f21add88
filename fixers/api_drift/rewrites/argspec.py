"""`inspect.getargspec` becomes `getfullargspec`, which has more items and renames `keywords`."""

import ast

from fixers.drift.limits import supports_older
from fixers.drift.patch import DriftPatch
from fixers.drift.rules import ChangeRule
from fixers.drift.uses import Use, uses_in
from fixers.proposal import OPTIONAL, Role
from fixers.source import SourceFile
from fixers.syntax.calls import rename
from fixers.syntax.names import Scope, dotted

_OLD, _NEW = "inspect.getargspec", "inspect.getfullargspec"


def rewrite(patch: DriftPatch, rule: ChangeRule) -> None:
    for file in patch.files("getargspec"):
        keeps_older = supports_older(patch.source, file, rule.needs)
        for use in uses_in(patch.source, file):
            if use.name != _OLD or not use.alias:
                continue
            is_imported = use.alias.name == "getargspec"
            role = patch.role(file, use.alias if is_imported else use.node)
            if not role:
                continue
            if isinstance(use.node, ast.alias):
                patch[file].imports.drop(use.node)
                local = use.node.asname or use.node.name
                patch[file].imports.bind(use.node, _NEW, local, _OLD if keeps_older else "")
                patch.note_rule(rule, file, keeps_older)
                continue
            if not is_imported:
                _rename(patch, use, use.alias, role, keeps_older)
                patch.note_rule(rule, file, keeps_older)
            _follow_result(patch, file, use.node, keeps_older)


def _rename(patch: DriftPatch, use: Use, alias: ast.alias, role: Role, keeps_older: bool) -> None:
    edits = patch[use.file]
    if keeps_older:
        edits.imports.release(use)
        edits.replace(use.node, edits.imports.bind(alias, _NEW, fallback=_OLD), role)
    else:
        edits.add(rename(use.file, use.node, "getfullargspec", role))


def _follow_result(
    patch: DriftPatch, file: SourceFile, function: ast.expr, keeps_older: bool
) -> None:
    call = file.parents[function]
    readers = _readers(file, call) if isinstance(call, ast.Call) else [function]
    for node in readers:
        match parent := file.parents[node]:
            case ast.Attribute(attr="keywords") if keeps_older:
                end = file.span(parent)[1]
                patch[file].add(file.edit(file.span(node)[1], end, "[2]", OPTIONAL))
            case ast.Attribute(attr="keywords"):
                patch[file].add(rename(file, parent, "varkw", OPTIONAL))
            case ast.Assign([ast.Tuple() | ast.List()]):
                end = file.span(node)[1]
                patch[file].add(file.edit(end, end, "[:4]", OPTIONAL))
            case (
                ast.Attribute()
                | ast.Subscript(slice=ast.Constant() | ast.Slice(upper=ast.Constant()))
            ):
                pass
            case _:
                patch.doubts.append(
                    f"The result at `{file.path}:{node.lineno}` is passed on: it now has seven "
                    "items, and `keywords` is called `varkw`."
                )


def _readers(file: SourceFile, call: ast.Call) -> list[ast.expr]:
    """The call itself or, where a variable takes its result, the reads of that variable."""
    match file.parents[call]:
        case ast.Assign([ast.Name(name)]):
            scope = next(node for node in file.ancestors(call) if isinstance(node, Scope))
            reads = (node for node in ast.walk(scope) if isinstance(node, ast.Name))
            return [n for n in reads if dotted(n) == name and isinstance(n.ctx, ast.Load)]
    return [call]
