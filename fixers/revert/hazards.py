"""The reverts that would make a test pass for the wrong reason."""

import ast
import keyword
from collections.abc import Iterator, Sequence

from fixers.analysis.fakes import error_names_fake
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
from fixers.syntax.history import declared, scope_at, scope_path
from fixers.syntax.names import Function, last_name
from fixers.syntax.words import refuses, words


def hazard(
    failure: Failure, source: Source, edits: Sequence[Edit], comments: Sequence[str]
) -> str | None:
    """What is wrong with a revert, to follow the word "would".

    `comments` are the culprit's subject and the comments that it added.
    """
    after = source.after(edits)
    if error_names_fake(failure):
        return "bend product code to suit a test's fake"
    checking = _file_of_failed_check(failure, source)
    if checking and (comment := _ruled_out(source, edits, comments)):
        return f'let through what the commit refuses on purpose: "{comment}"'
    for path in sorted({edit.path for edit in edits}):
        if path == checking and _checks(after[path]) < _checks(source[path]):
            return "delete the check that fails, which its author added on purpose"
        for name, callee in _removed_names(source[path], after[path]):
            if user := _user_of(name, callee, after):
                return f"take away `{name}`, which {user} uses"
        if copied := _copied(source[path], after[path], source):
            return copied
    return None


def _file_of_failed_check(failure: Failure, source: Source) -> str | None:
    """The file of the product's own `assert` or `raise` that ended the test."""
    for frame in failure.frames[:1]:
        if frame.path in source and not source.is_test(frame.path):
            statement = source[frame.path].statement_at(frame.line)
            return frame.path if isinstance(statement, ast.Raise | ast.Assert) else None
    return None


def _checks(file: SourceFile) -> int:
    return sum(isinstance(node, ast.Raise | ast.Assert) for node in file.parents)


def _ruled_out(source: Source, edits: Sequence[Edit], comments: Sequence[str]) -> str | None:
    """The comment that speaks against a word which the revert would bring back."""
    restored = {word for edit in edits for word in words(edit.text) if len(word) > 2}
    restored -= {w for edit in edits for w in words(source[edit.path].text[edit.start : edit.end])}
    restored -= {*keyword.kwlist, "self"}
    return next((text for text in comments if refuses(text) and restored & set(words(text))), None)


def _removed_names(today: SourceFile, undone: SourceFile) -> Iterator[tuple[str, str | None]]:
    """The names that a revert takes away; for a parameter, with its function's name."""
    for scope in (today.tree, *today.parents):
        if not isinstance(scope, ast.Module | ast.ClassDef | Function):
            continue
        path = scope_path(today, scope)
        other = scope_at(undone, path)
        if other is None or scope_at(today, path) is not scope:
            continue
        left = declared(other)
        for name, node in declared(scope).items():
            if name not in left and not isinstance(node, ast.alias):
                callee = path[-2] if path[-2:][1:] == ["__init__"] else "".join(path[-1:])
                yield name, callee if isinstance(scope, Function) else None


def _copied(today: SourceFile, undone: SourceFile, source: Source) -> str | None:
    """Restoring a definition that has only moved would leave two of it."""
    if not (today.tree and undone.tree):
        return None
    for name, node in declared(undone.tree).items():
        if name not in declared(today.tree) and isinstance(node, ast.ClassDef | Function):
            for file in source.mentioning(name):
                moved = declared(file.tree).get(name) if file.tree else None
                if isinstance(moved, type(node)) and not file.is_test:
                    return f"add a second `{name}`, beside the one in {file.path}"
    return None


def _user_of(name: str, callee: str | None, source: Source) -> str | None:
    for file in source.mentioning(name):
        for node in file.parents:
            if callee:
                is_call = isinstance(node, ast.Call) and last_name(node) == callee
                if is_call and any(item.arg == name for item in getattr(node, "keywords", ())):
                    return file.path
            elif getattr(node, "attr", None) == name or (
                isinstance(node, ast.alias) and node.name == name
            ):
                return file.path
    return None
