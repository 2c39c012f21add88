"""The reverts that would make a test pass for the wrong reason."""

import ast
import keyword
from collections.abc import Sequence

from fixers.analysis.fakes import error_names_fake
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile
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
