"""A constant that only the failing test knows is a special case for that test."""

import ast
from collections.abc import Iterator, Sequence

from fixers.proposal import Kind
from fixers.source import Source, SourceFile, is_test_path
from workers.repair.candidate import Candidate

_ORDINARY: set[object] = {None, 0, 1, 2, "", " ", "\n", b"", "utf-8", Ellipsis}


def borrowed_constants(
    old: SourceFile, new: SourceFile, candidate: Candidate, test_files: Sequence[str]
) -> Iterator[str]:
    # These take their constants from a library's rules or from history.
    if candidate.kinds <= {Kind.DRIFT, Kind.REVERT}:
        return
    anywhere = not candidate.kinds.isdisjoint({Kind.GUESS, Kind.MODEL})
    added = _constants(new, anywhere) - _constants(old, True) - _ORDINARY
    in_tests = {
        value
        for p in test_files
        if p in candidate.base
        for value in _constants(candidate.base[p], True)
    }
    for value in sorted(added & in_tests, key=repr):
        if not _is_known_to_product(value, candidate.base):
            yield f"gains the constant `{value!r}`, which only the test knows"


def _constants(file: SourceFile, anywhere: bool) -> set[object]:
    """The file's literals; unless `anywhere`, only those that something is compared with."""
    return {
        node.value
        for node in file.parents
        if isinstance(node, ast.Constant)
        and (anywhere or any(isinstance(outer, ast.Compare) for outer in file.ancestors(node)))
    }


def _is_known_to_product(value: object, source: Source) -> bool:
    return isinstance(value, str) and any(
        not is_test_path(file.path) for file in source.mentioning(value)
    )
