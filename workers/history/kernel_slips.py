"""Tells a slip in numerical code from a change that was meant, for a commit with no tests."""

import ast
import re

from fixers.analysis.compiled import is_compiled, is_native
from fixers.lab import Culprit
from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.history import scope_at
from fixers.syntax.names import Function, last_name
from workers.history.intent import FEW_CHANGES, CulpritDiff, Place, Tokens, restores_a_detail

_MOST_LINES = 3
_COMPARISONS = {"assert_close", "assert_allclose", "allclose", "equal"}
_KEEP_VALUES = {"contiguous", "clone", "synchronize", "wait_stream", "record_stream", "wait_event"}
_PARAMETER_IN_C = re.compile(r"\w[ *&]+(\w+)(?: *= *[\w.-]+)? *[,)]")


def addition_kept(
    diff: CulpritDiff, culprit: Culprit, failure: Failure, patched: Source, paths: list[str]
) -> str | None:
    """What a small commit added, if a patch keeps every use of it and restores a detail beside it,
    where nobody would mean the old inputs to give other results."""
    undone = diff.undone(patched, paths)
    if len(diff.code) > FEW_CHANGES + 1 or not restores_a_detail(diff, patched, paths):
        return None
    edits = [Tokens.between(*sides) for sides in undone.values()]
    lost, back = ({word for edit in edits for word in edit[side]} for side in (0, 1))
    added = {name for place, sides in diff.code.items() for name in _declared(place, *sides)}
    lines = sum(len({*new.splitlines()} - {*old.splitlines()}) for old, new in undone.values())
    # A subject that names the detail shows that its author knew of it.
    named = set(re.findall(r"[a-z_]{4,}", culprit.commit.subject.lower())) & (lost | back)
    if not added or added & lost or named or lines > _MOST_LINES:
        return None
    is_unmeant = (
        all(_is_a_kernel(place, patched) for place in undone)
        or (back & _KEEP_VALUES and not lost)
        or "CUDA error" in failure.cause.message
        or _compares_with_a_reference(failure, patched)
    )
    return min(added) if is_unmeant else None


def _declared(place: Place, old: str, new: str) -> set[str]:
    """The parameters and attributes that older code gained."""
    names = set(_PARAMETER_IN_C.findall(new))
    if not is_native(place[0]):
        header = "".join(re.findall(r"(?m)^(?:async )?def \w+(\(.*)", new))
        names = {*re.findall(r"self\.(\w+) = ", new), *re.findall(r"[(,] ?(\w+)", header)}
    return names - set(re.findall(r"\w+", old)) if old else set()


def _is_a_kernel(place: Place, source: Source) -> bool:
    path, name = place
    function = scope_at(source[path], name.split("."))
    return is_native(path) or (
        isinstance(function, Function) and is_compiled(source[path], function)
    )


def _compares_with_a_reference(failure: Failure, source: Source) -> bool:
    frame = next((f for f in failure.frames if f.path in source and source.is_test(f.path)), None)
    statement = source[frame.path].statement_at(frame.line) if frame else None
    nodes = list(ast.walk(statement)) if statement else []
    is_written_down = any(isinstance(node, ast.List) for node in nodes)
    return not is_written_down and any(last_name(node) in _COMPARISONS for node in nodes)
