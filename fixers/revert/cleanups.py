"""The edits that only tidy up after an undo."""

import ast

from fixers.proposal import OPTIONAL, Edit
from fixers.revert.parts import CulpritParts, PartSet
from fixers.source import SourceFile
from fixers.syntax.imports import is_used, remove_import
from fixers.syntax.names import Function, bindings


def cleanups(undo: CulpritParts, choice: PartSet) -> list[Edit]:
    """Undo the comment above an undone line, and drop what only the undone code used."""
    starts = {(undo.parts[n][0].after.path, undo.parts[n][0].start) for n in choice}
    extra = {
        n
        for n, (hunk, _) in enumerate(undo.parts)
        if hunk.is_comment and (hunk.after.path, hunk.end) in starts
    }
    for n in sorted(set(undo.code) - choice, reverse=True):
        if undo.are_apart(choice | {n}) and _only_sets_unused(undo, n, choice | extra):
            extra.add(n)
    edits = undo.edits(extra)
    for file in undo.files(choice | extra) or ():
        edits += _orphaned_imports(undo.source[file.path], file)
    tidied = [edit.model_copy(update={"role": OPTIONAL}) for edit in edits]
    try:
        undo.source.patched([*undo.edits(choice), *tidied])
    except ValueError:
        return []
    return tidied


def _only_sets_unused(undo: CulpritParts, part: int, choice: PartSet) -> bool:
    """Whether the culprit added a local variable there that nothing reads after `choice`."""
    hunk, edit = undo.parts[part]
    today = undo.source[edit.path]
    line = today.line_of(max(edit.end - 1, 0))
    function = today.function_at(line)
    match today.statement_at(line):
        case ast.Assign([ast.Name(name)]) if function and not hunk.old:
            return _reads_in(today, function.name, name) and any(
                file.path == today.path and not _reads_in(file, function.name, name)
                for file in undo.files(choice) or ()
            )
    return False


def _orphaned_imports(today: SourceFile, undone: SourceFile) -> list[Edit]:
    if not (today.tree and undone.tree):
        return []
    return [
        remove_import(today, alias)
        for name, (alias, *_) in bindings(today.tree).items()
        if isinstance(alias, ast.alias) and name in bindings(undone.tree)
        if is_used(today, name) and not is_used(undone, name)
    ]


def _reads_in(file: SourceFile, function: str, name: str) -> bool:
    scopes = (node for node in file.parents if isinstance(node, Function) and node.name == function)
    names = (node for scope in scopes for node in ast.walk(scope) if isinstance(node, ast.Name))
    return any(node.id == name and isinstance(node.ctx, ast.Load) for node in names)
