"""Takes out the local variables that only the replaced code read."""

import ast
from collections.abc import Sequence

from fixers.analysis.nodes import is_inert, nodes_in
from fixers.proposal import OPTIONAL, Edit
from fixers.source import Source, SourceFile
from fixers.syntax.names import Function, bindings, last_name

_MAKE_INDICES = ("arange", "range")


def without_orphans(source: Source, edits: Sequence[Edit]) -> list[Edit]:
    """The edits, and those that drop such a variable where that can have no other effect."""
    file = source[edits[0].path]
    after = source.after(edits)[file.path]
    start = min(edit.start for edit in edits if edit.path == file.path)
    old, new = (side.function_at(file.line_of(start)) for side in (file, after))
    if not (old and new and old.name == new.name):
        return list(edits)
    found = list(edits)
    for name in sorted(_reads(old) - _reads(new)):
        drops = [_dropped(file, node) for node in bindings(old).get(name, ())]
        if all(drop and not any(_overlap(drop, edit) for edit in found) for drop in drops):
            found += filter(None, drops)
    return found


def _reads(function: Function) -> set[str]:
    return {node.id for node in nodes_in(function, ast.Name) if isinstance(node.ctx, ast.Load)}


def _overlap(one: Edit, other: Edit) -> bool:
    return one.path == other.path and one.start < other.end and other.start < one.end


def _dropped(file: SourceFile, binding: ast.AST) -> Edit | None:
    statement = file.statement_of(binding)
    match statement:
        case ast.Assign([ast.Name()], value) if _is_needless(value):
            is_only = getattr(file.parents[statement], "body", None) == [statement]
            if file.stands_alone(statement) and not is_only:
                return file.replace_lines(statement.lineno, statement.end_lineno or 0, "", OPTIONAL)
        case ast.Assign([ast.Tuple([first, second])], ast.Tuple([one, other])):
            kept, value, gone = (second, other, one) if binding is first else (first, one, other)
            if binding in (first, second) and _is_needless(gone):
                return file.replace(statement, f"{file.code(kept)} = {file.code(value)}", OPTIONAL)
    return None


def _is_needless(value: ast.expr) -> bool:
    if isinstance(value, ast.Call) and last_name(value) in _MAKE_INDICES:
        return all(map(is_inert, [*value.args, *(keyword.value for keyword in value.keywords)]))
    return is_inert(value)
