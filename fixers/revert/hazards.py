"""The reverts that would make a test pass for the wrong reason."""

import ast
from collections.abc import Sequence

from fixers.analysis.fakes import error_names_fake
from fixers.problem import Failure
from fixers.proposal import Edit
from fixers.source import Source, SourceFile


def hazard(failure: Failure, source: Source, edits: Sequence[Edit]) -> str | None:
    """What is wrong with a revert, to follow the word "would"."""
    if error_names_fake(failure, source):
        return "bend product code to suit a test's fake"
    path = _file_of_failed_check(failure, source)
    if path and _checks(source.after(edits)[path]) < _checks(source[path]):
        return "delete the check that fails"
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
