"""The files of the tests that an expected value may have been read from."""

import ast
import re
from collections.abc import Iterable, Iterator

from fixers.expectation.inputs import feeding
from fixers.expectation.origins import Origins, Written
from fixers.source import Source, SourceFile
from fixers.syntax.names import last_name

_READS = ("open", "read", "read_text", "read_bytes")
_FOLDERS = re.compile(r"(^|/)(goldens?|testdata|test_data|fixtures|expected|snapshots)/")
_MOST_FILES = 500
_TELLING = 20


def golden_files(at: Written, origins: Origins) -> Iterator[SourceFile]:
    """Those whose path has the most of the expression's strings come first."""
    parts = feeding(origins, [at])
    if not any(isinstance(p.node, ast.Call) and last_name(p.node) in _READS for p in parts):
        return
    names = strings_in(parts)
    paths = sorted(_data_files(origins.source), key=lambda p: -sum(len(n) for n in names if n in p))
    yield from (origins.source[path] for path in paths[:_MOST_FILES])


def only_place_of(text: str, source: Source) -> tuple[SourceFile, int] | None:
    """The one place in the tests' data files that holds a long text, such as one of many cases."""
    files = (source[path] for path in _data_files(source)[:_MOST_FILES] if len(text) >= _TELLING)
    holders = [file for file in files for _ in range(file.text.count(text))]
    return (holders[0], holders[0].text.index(text)) if len(holders) == 1 else None


def _data_files(source: Source) -> list[str]:
    return [
        path
        for path in source.paths
        if (source.is_test(path) or _FOLDERS.search(path) or path.endswith(".golden"))
        and not path.endswith(".py")
    ]


def strings_in(parts: Iterable[Written]) -> set[str]:
    constants = (part.node.value for part in parts if isinstance(part.node, ast.Constant))
    return {value for value in constants if isinstance(value, str) and value}
