"""The changed files compile, and ruff finds nothing new in them."""

import re
from collections import Counter
from collections.abc import Iterator

from fixers.source import Source, SourceFile
from fixers.wording import listing
from workers.ruff import Ruff
from workers.verify.compiling import compile_error
from workers.verify.context import RunContext, StaticContext
from workers.verify.diff import FileDiff
from workers.verify.evidence import Check, Finding


def syntax(context: StaticContext) -> Iterator[Finding]:
    for file in (file for file in context.diff.files if file.is_read):
        error, old_error = compile_error(file.new), compile_error(file.old)
        if error and not old_error:
            text = f"This file does not compile: {error}."
            yield Finding(check="syntax", level="blocks", path=file.path, text=text)
        elif not file.is_parsed:
            text = f"This file did not parse before, so the change cannot be checked: {old_error}."
            yield Finding(check="unparsed", level="doubt", path=file.path, text=text)


def check(context: RunContext) -> Iterator[Finding | Check]:
    files = [file for file in context.diff.files if file.is_read and file.state != "deleted"]
    for file in files:
        yield from _too_new(context, file)
        for code, message in new_lint(context.diff.before, file.old, file.new):
            text = f"This adds a lint finding: {code}, {message}."
            yield Finding(check="lint", level="doubt", path=file.path, text=text)
    summary = "The changed files compile, and were read by ruff."
    if unread := [file.path for file in files if compile_error(file.new)]:
        summary = f"The bot cannot compile {listing(unread)}."
    yield Check(
        name="tidy", passed=not unread, summary=summary if files else "No Python file is changed."
    )


def _too_new(context: RunContext, file: FileDiff) -> Iterator[Finding]:
    """Blocks syntax that the tests' interpreter lacks, even if no test imports the file."""
    if (found := context.too_new(file.new)) and not context.too_new(file.old):
        line, message = found[0]
        text = f"This file does not compile for the tests' interpreter: {message}."
        yield Finding(check="syntax", level="blocks", path=file.path, line=line, text=text)


def new_lint(source: Source, old: SourceFile, new: SourceFile) -> list[tuple[str, str]]:
    """The codes and messages of ruff's findings that `new` has and `old` had not."""
    # A syntax error hides a file's findings, so there is nothing to compare.
    if old.tree is None or new.tree is None:
        return []
    ruff = Ruff(source, new.path)
    after = ruff.findings(new.text)
    before = ruff.findings(old.text) if after else after
    # Messages quote names and lengths, which an edit may change with no new fault.
    more = Counter(code for code, _ in after.elements()) - Counter(c for c, _ in before.elements())
    return [
        (code, re.sub(r"\s+", " ", message)) for code, message in after - before if code in more
    ]
