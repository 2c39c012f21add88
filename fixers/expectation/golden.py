"""The files of the tests that an expected value may have been read from."""

import ast
import re
from collections.abc import Iterable, Iterator

from fixers.expectation.inputs import feeding
from fixers.expectation.origins import Origins, Written
from fixers.source import SourceFile
from fixers.syntax.names import last_name

_READS = ("open", "read", "read_text", "read_bytes")
_FOLDERS = re.compile(r"(^|/)(goldens?|testdata|test_data|fixtures|expected|snapshots)/")
_MOST_FILES = 500


def golden_files(at: Written, origins: Origins) -> Iterator[SourceFile]:
    """Those whose path has the most of the expression's strings come first."""
    parts = feeding(origins, [at])
    if not any(isinstance(p.node, ast.Call) and last_name(p.node) in _READS for p in parts):
        return
    names = strings_in(parts)
    paths = [
        path
        for path in origins.source.paths
        if (origins.source.is_test(path) or _FOLDERS.search(path) or path.endswith(".golden"))
        and not path.endswith(".py")
    ]
    paths.sort(key=lambda path: -sum(len(name) for name in names if name in path))
    yield from (origins.source[path] for path in paths[:_MOST_FILES])


def strings_in(parts: Iterable[Written]) -> set[str]:
    constants = (part.node.value for part in parts if isinstance(part.node, ast.Constant))
    return {value for value in constants if isinstance(value, str) and value}
