"""Finds the code that came after the last good commit, and that the patch keeps."""

import ast
from collections.abc import Iterator, Set

from fixers.source import SourceFile
from fixers.syntax.names import last_name
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.replay.changes import CodeChange
from workers.verify.replay.targets import traced_paths


def kept_additions(context: RunContext) -> frozenset[str]:
    """The lines of that code in the patched tree, as `path:line`.

    A call that runs none of them should behave as on the last good commit.
    """
    good, diff = context.last_good, context.diff
    if good is None:
        return frozenset()
    paths = [path for path in traced_paths(context) if path in diff.after]
    sides = {p: [tree.or_empty(p) for tree in (good, diff.before, diff.after)] for p in paths}
    # A constant or a field takes effect in the lines that read it.
    names = {
        name
        for old, base, new in sides.values()
        for name in CodeChange.of(old, base).names & CodeChange.of(old, new).names
    }
    return frozenset(f"{p}:{line}" for p in paths for line in _kept_lines(names, *sides[p]))


def words(file: SourceFile, lines: Set[int] | None = None) -> Iterator[tuple[int, str]]:
    """The names and literals of the code, each with its line."""
    for node in file.parents:
        if isinstance(node, ast.Name | ast.Attribute | ast.Constant):
            word = repr(node.value) if isinstance(node, ast.Constant) else last_name(node)
            if word and (lines is None or node.lineno in lines):
                yield node.lineno, word


def _kept_lines(names: set[str], good: SourceFile, base: SourceFile, new: SourceFile) -> Set[int]:
    history = _diff(good, base)
    replaced, brought = history.removed_lines, history.added_lines
    since_good, patched = _diff(good, new).added_lines, _diff(base, new).added_lines
    fresh = {word for _, word in words(base, brought)} - {w for _, w in words(good, replaced)}
    mixed = {line for line, word in words(new, since_good & patched) if word in fresh}
    return (since_good - patched) | mixed | {line for line, word in words(new) if word in names}


def _diff(old: SourceFile, new: SourceFile) -> FileDiff:
    return FileDiff(new.path, old.path, "changed", old, new, is_text=True)
