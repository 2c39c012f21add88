"""Gives a candidate patch the repository's style."""

import ast
from collections.abc import Iterator

from fixers.proposal import OPTIONAL, Edit
from fixers.source import SourceFile
from fixers.syntax.imports import is_exported, is_used
from fixers.syntax.names import bindings
from workers.repair.candidate import Candidate
from workers.repair.search.formatter import format_like
from workers.ruff import Ruff
from workers.trials.harness import Harness
from workers.verify.checks.tidy import new_lint

# Import order and orphaned imports: an edit cannot avoid them, and ruff mends them safely.
_MENDED = ("I001", "F401")


def polished(candidate: Candidate, harness: Harness) -> Candidate:
    """The candidate with its own lines formatted, and its imports in order."""
    for path in (path for path in candidate.paths if path.endswith(".py")):
        old, ruff = candidate.base[path], Ruff(candidate.base, path)
        known = {code for code, _ in ruff.findings(old.text)}
        added = {code for code, _ in new_lint(candidate.base, old, candidate.source[path])}
        if "F401" in added and (marks := list(_kept_imports(candidate, path))):
            candidate = candidate.edited(marks)
            added = {code for code, _ in new_lint(candidate.base, old, candidate.source[path])}
        if rules := [code for code in _MENDED if code in added - known]:
            file = candidate.source[path]
            candidate = candidate.edited(file.edits_to(ruff.fixed(file.text, rules), OPTIONAL))
        file = candidate.source[path]
        if file.tree and (text := format_like(old, file, ruff, harness, too_long="E501" in added)):
            candidate = _with_layout(candidate, file, text)
    return candidate


def _kept_imports(candidate: Candidate, path: str) -> Iterator[Edit]:
    """Marks the imports that only other modules still use, so that ruff keeps them."""
    old, file = candidate.base[path], candidate.source[path]
    lines = {
        alias.lineno
        for name, (alias, *_) in (bindings(file.tree) if file.tree else {}).items()
        if isinstance(alias, ast.alias) and is_used(old, name) and not is_used(file, name)
        if is_exported(candidate.source, file, name)
    }
    for line in sorted(lines):
        end = file.offset(line) + len(file.lines[line - 1].rstrip())
        yield file.edit(end, end, "  # noqa: F401", OPTIONAL)


def _with_layout(candidate: Candidate, file: SourceFile, text: str) -> Candidate:
    """Take from a formatted text only the hunks that touch the patch's lines."""
    own = {
        n for part in candidate.parts if part.edit.path == file.path for n in candidate.lines(part)
    }
    hunks = [
        edit
        for edit in file.edits_to(text, OPTIONAL)
        if own.intersection(file.lines_of(edit.start, edit.end))
    ]
    formatted = candidate.edited(hunks)
    tree = formatted.source[file.path].tree
    return formatted if tree and file.tree and ast.dump(tree) == ast.dump(file.tree) else candidate
