"""Finds the code that came after the last good commit, and that the patch keeps."""

import ast
from collections.abc import Iterator

from fixers.source import Source, SourceFile
from fixers.syntax.names import last_name
from workers.verify.context import RunContext
from workers.verify.diff import FileDiff
from workers.verify.replay.changes import CodeChange
from workers.verify.replay.targets import traced_paths


def kept_additions(context: RunContext) -> frozenset[str]:
    """Its lines in the patched tree, as `path:line`. It plays no part in a call that runs none."""
    good, diff = context.last_good, context.diff
    if good is None:
        return frozenset()
    paths = [path for path in traced_paths(context) if path in diff.after]
    sides = {p: [file_in(tree, p) for tree in (good, diff.before, diff.after)] for p in paths}
    # A constant or a field takes effect in the lines that read it.
    names = {
        name
        for old, base, new in sides.values()
        for name in CodeChange.of(old, base).names & CodeChange.of(old, new).names
    }
    return frozenset(f"{p}:{line}" for p in paths for line in _kept_lines(names, *sides[p]))


def file_in(source: Source, path: str) -> SourceFile:
    return source[path] if path in source else SourceFile(path, b"")


def words(file: SourceFile, lines: set[int] | None = None) -> Iterator[tuple[int, str]]:
    """The names and literals of the code, each with its line."""
    for node in file.parents:
        if isinstance(node, ast.Name | ast.Attribute | ast.Constant):
            word = repr(node.value) if isinstance(node, ast.Constant) else last_name(node)
            if word and (lines is None or node.lineno in lines):
                yield node.lineno, word


def changed_lines(old: SourceFile, new: SourceFile) -> tuple[set[int], set[int]]:
    hunks = FileDiff(new.path, old.path, "changed", old, new, is_text=True).hunks
    return {n for hunk in hunks for n in hunk.old}, {n for hunk in hunks for n in hunk.new}


def _kept_lines(names: set[str], good: SourceFile, base: SourceFile, new: SourceFile) -> set[int]:
    replaced, brought = changed_lines(good, base)
    since_good, patched = changed_lines(good, new)[1], changed_lines(base, new)[1]
    fresh = {word for _, word in words(base, brought)} - {w for _, w in words(good, replaced)}
    mixed = {line for line, word in words(new, since_good & patched) if word in fresh}
    return (since_good - patched) | mixed | {line for line, word in words(new) if word in names}
