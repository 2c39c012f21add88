"""The reverts that would cure a test for the wrong reason."""

import ast
import re
from collections.abc import Iterator, Sequence

from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile, is_test_path
from fixers.syntax.history import declared, scope_at, scope_path
from fixers.syntax.names import Function, last_name

_FAKE = re.compile(r"SimpleNamespace|Mock\b")


def hazard(failure: Failure, source: Source, edits: Sequence[Edit]) -> str | None:
    """What is wrong with a revert, to follow the word "would"."""
    after = source.after(edits)
    if _suits_a_fake(failure):
        return "bend product code to suit a test's fake"
    for path in sorted({edit.path for edit in edits}):
        if _deletes_failed_check(failure, source[path], after[path]):
            return "delete the check that fails, which its author added on purpose"
        for name, callee in _removed_names(source[path], after[path]):
            if user := _user_of(name, callee, after):
                return f"take away `{name}`, which {user} uses"
    return None


def _suits_a_fake(failure: Failure) -> bool:
    cause = failure.cause
    if cause.type not in ("AttributeError", "TypeError") or not failure.frames:
        return False
    values = failure.frames[0].locals.values()
    fakes = {
        v.type.rpartition(".")[2] for v in values if v.defined_in and is_test_path(v.defined_in)
    }
    return bool(_FAKE.search(cause.message)) or any(f"'{name}'" in cause.message for name in fakes)


def _deletes_failed_check(failure: Failure, today: SourceFile, undone: SourceFile) -> bool:
    frame = failure.frames[0] if failure.frames else None
    if not frame or frame.path != today.path:
        return False
    statement = today.statement_at(frame.line)
    if not isinstance(statement, ast.Raise | ast.Assert):
        return False
    return sum(isinstance(n, ast.Raise | ast.Assert) for n in undone.parents) < sum(
        isinstance(n, ast.Raise | ast.Assert) for n in today.parents
    )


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
