"""The patch compiles, follows the repository's formatter and adds no lint finding."""

import ast
import re
from collections import Counter
from collections.abc import Iterator

from fixers.proposal import Edit
from fixers.source import SourceFile
from fixers.syntax.imports import is_exported, is_used
from fixers.syntax.names import bindings
from fixers.wording import listing
from workers.repair.candidate import Candidate
from workers.repair.report import Check
from workers.repair.search.formatter import format_like
from workers.repair.stop import Rejected
from workers.ruff import Ruff
from workers.trials.harness import Harness
from workers.verify.compiling import compile_error

# Import order and orphaned imports: an edit cannot avoid them, and ruff mends them safely.
_MENDED = ("I001", "F401")


def require_compiling(candidate: Candidate) -> None:
    """A file that did not compile before may still hold an error further on."""
    for path in _python_files(candidate):
        if (error := compile_error(candidate.source[path])) and not compile_error(
            candidate.base[path]
        ):
            raise Rejected(f"`{path}` does not compile: {error}.")


def polished(candidate: Candidate, harness: Harness) -> Candidate:
    """The draft with its own lines formatted, and its imports in order."""
    for path in _python_files(candidate):
        old, ruff = candidate.base[path], Ruff(candidate.base, path)
        known = {code for code, _ in ruff.findings(old.text)}
        added = {code for code, _ in _added_findings(candidate, path)}
        if "F401" in added and (marks := list(_kept_imports(candidate, path))):
            candidate = candidate.edited(marks)
            added = {code for code, _ in _added_findings(candidate, path)}
        if rules := [code for code in _MENDED if code in added - known]:
            file = candidate.source[path]
            candidate = candidate.edited(file.edits_to(ruff.fixed(file.text, rules), "companion"))
        file = candidate.source[path]
        if file.tree and (text := format_like(old, file, ruff, harness, too_long="E501" in added)):
            candidate = _with_layout(candidate, file, text)
    return candidate


def _kept_imports(candidate: Candidate, path: str) -> Iterator[Edit]:
    """Mark the imports that only other modules still use, lest ruff take them away."""
    old, file = candidate.base[path], candidate.source[path]
    lines = {
        alias.lineno
        for name, (alias, *_) in (bindings(file.tree) if file.tree else {}).items()
        if isinstance(alias, ast.alias) and is_used(old, name) and not is_used(file, name)
        if is_exported(candidate.source, file, name)
    }
    for line in sorted(lines):
        end = file.offset(line) + len(file.lines[line - 1].rstrip())
        yield file.edit(end, end, "  # noqa: F401", "companion")


def tidy(candidate: Candidate) -> Check:
    require_compiling(candidate)
    for path in _python_files(candidate):
        for code, message in _added_findings(candidate, path):
            raise Rejected(f"It adds a lint finding to `{path}`: {code}, {message}.")
    summary = "The changed files compile, and ruff finds nothing new in them."
    if not _python_files(candidate):
        summary = "No Python file is changed."
    elif unread := [
        path for path in _python_files(candidate) if compile_error(candidate.source[path])
    ]:
        summary = f"The bot's own Python cannot compile {listing(unread)}, before or after."
        return Check(name="tidy", passed=False, summary=summary, doubts=(summary,))
    return Check(name="tidy", passed=True, summary=summary)


def _python_files(candidate: Candidate) -> list[str]:
    return [path for path in candidate.paths if path.endswith(".py")]


def _added_findings(candidate: Candidate, path: str) -> list[tuple[str, str]]:
    old, new = candidate.base[path], candidate.source[path]
    # A syntax error hid the file's findings, so there is nothing to compare with.
    if old.tree is None and new.tree is not None:
        return []
    ruff = Ruff(candidate.base, path)
    before, after = ruff.findings(old.text), ruff.findings(new.text)
    # Messages quote names and lengths, which an edit may change with no new fault.
    more = Counter(code for code, _ in after.elements()) - Counter(c for c, _ in before.elements())
    return [
        (code, re.sub(r"\s+", " ", message)) for code, message in after - before if code in more
    ]


def _with_layout(candidate: Candidate, file: SourceFile, text: str) -> Candidate:
    """Take from a formatted text only the hunks that touch the patch's lines."""
    own = {
        n
        for piece in candidate.pieces
        if piece.edit.path == file.path
        for n in candidate.lines(piece)
    }
    hunks = [
        edit
        for edit in file.edits_to(text, "companion")
        if own.intersection(
            range(file.line_of(edit.start), file.line_of(max(edit.start, edit.end - 1)) + 1)
        )
    ]
    formatted = candidate.edited(hunks)
    tree = formatted.source[file.path].tree
    return formatted if tree and file.tree and ast.dump(tree) == ast.dump(file.tree) else candidate
