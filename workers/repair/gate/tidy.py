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
from workers.repair.draft import Draft
from workers.repair.gate.compiling import compile_error
from workers.repair.gate.formatter import format_like
from workers.repair.report import Check
from workers.repair.ruff import Ruff
from workers.repair.stop import Rejected
from workers.repair.workbench import Workbench

# Import order and orphaned imports: an edit cannot avoid them, and ruff mends them safely.
_MENDED = ("I001", "F401")


def require_compiling(draft: Draft) -> None:
    """A file that did not compile before may still hold an error further on."""
    for path in _python_files(draft):
        if (error := compile_error(draft.source[path])) and not compile_error(draft.base[path]):
            raise Rejected(f"`{path}` does not compile: {error}.")


def polished(draft: Draft, bench: Workbench) -> Draft:
    """The draft with its own lines formatted, and its imports in order."""
    for path in _python_files(draft):
        old, ruff = draft.base[path], Ruff(draft.base, path)
        known = {code for code, _ in ruff.findings(old.text)}
        added = {code for code, _ in _added_findings(draft, path)}
        if "F401" in added and (marks := list(_kept_imports(draft, path))):
            draft = draft.edited(marks)
            added = {code for code, _ in _added_findings(draft, path)}
        if rules := [code for code in _MENDED if code in added - known]:
            file = draft.source[path]
            draft = draft.edited(file.edits_to(ruff.fixed(file.text, rules), "companion"))
        file = draft.source[path]
        if file.tree and (text := format_like(old, file, ruff, bench, too_long="E501" in added)):
            draft = _with_layout(draft, file, text)
    return draft


def _kept_imports(draft: Draft, path: str) -> Iterator[Edit]:
    """Mark the imports that only other modules still use, lest ruff take them away."""
    old, file = draft.base[path], draft.source[path]
    lines = {
        alias.lineno
        for name, (alias, *_) in (bindings(file.tree) if file.tree else {}).items()
        if isinstance(alias, ast.alias) and is_used(old, name) and not is_used(file, name)
        if is_exported(draft.source, file, name)
    }
    for line in sorted(lines):
        end = file.offset(line) + len(file.lines[line - 1].rstrip())
        yield file.edit(end, end, "  # noqa: F401", "companion")


def tidy(draft: Draft) -> Check:
    require_compiling(draft)
    for path in _python_files(draft):
        for code, message in _added_findings(draft, path):
            raise Rejected(f"It adds a lint finding to `{path}`: {code}, {message}.")
    summary = "The changed files compile, and ruff finds nothing new in them."
    if not _python_files(draft):
        summary = "No Python file is changed."
    elif unread := [path for path in _python_files(draft) if compile_error(draft.source[path])]:
        summary = f"The bot's own Python cannot compile {listing(unread)}, before or after."
        return Check(name="tidy", passed=False, summary=summary, doubts=(summary,))
    return Check(name="tidy", passed=True, summary=summary)


def _python_files(draft: Draft) -> list[str]:
    return [path for path in draft.paths if path.endswith(".py")]


def _added_findings(draft: Draft, path: str) -> list[tuple[str, str]]:
    old, new = draft.base[path], draft.source[path]
    # A syntax error hid the file's findings, so there is nothing to compare with.
    if old.tree is None and new.tree is not None:
        return []
    ruff = Ruff(draft.base, path)
    before, after = ruff.findings(old.text), ruff.findings(new.text)
    # Messages quote names and lengths, which an edit may change with no new fault.
    more = Counter(code for code, _ in after.elements()) - Counter(c for c, _ in before.elements())
    return [
        (code, re.sub(r"\s+", " ", message)) for code, message in after - before if code in more
    ]


def _with_layout(draft: Draft, file: SourceFile, text: str) -> Draft:
    """Take from a formatted text only the hunks that touch the patch's lines."""
    own = {n for piece in draft.pieces if piece.edit.path == file.path for n in draft.lines(piece)}
    hunks = [
        edit
        for edit in file.edits_to(text, "companion")
        if own.intersection(
            range(file.line_of(edit.start), file.line_of(max(edit.start, edit.end - 1)) + 1)
        )
    ]
    formatted = draft.edited(hunks)
    tree = formatted.source[file.path].tree
    return formatted if tree and file.tree and ast.dump(tree) == ast.dump(file.tree) else draft
