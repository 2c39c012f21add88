"""Finds the installed libraries that a failing test calls."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from fixers.problem import Failure
from fixers.source import Source
from fixers.syntax.names import imported_name, module_file, qualified
from workers.repair.upgrade.declared import PYTHON
from workers.runner.checkout.releases import requirement_for
from workers.runner.runner import Runner

_INSTALLED_FILE = re.compile(r"-packages/(\w+)")
_STANDARD_FILE = re.compile(r"/python3\.\d+t?/|^<frozen ")
_MOST_FILES = 60


class Libraries(NamedTuple):
    """Names of distributions, the nearest to the failure first."""

    called: tuple[str, ...]
    """In the traceback, or named by a line that ran inside a function."""
    imported: tuple[str, ...]
    """Only imported by a file that ran, or required by one of the others."""


def libraries_of(failure: Failure, source: Source, runner: Runner) -> Libraries:
    interpreter = runner.interpreter
    infos = {
        str(canonicalize_name(info.name.partition("-")[0])): info
        for folder in interpreter.path[::-1]
        for info in folder.glob("*.dist-info")
    }

    def names(modules: Iterable[str]) -> dict[str, None]:
        tops = dict.fromkeys(module.partition(".")[0] for module in modules)
        # Every test calls `pytest`, so that says nothing. Its inner `_pytest` does.
        wanted = (top for top in tops if top != "pytest" and top not in sys.stdlib_module_names)
        foreign = (top for top in wanted if not module_file(source, top))
        return {name: None for top in foreign for name in infos if top in _modules(infos[name])}

    on_the_way = list(_in_traceback(failure, source))
    called = names([*on_the_way, *_in_lines(failure, source)])
    imported = names(_imported(failure, source))
    users = (PathDistribution(infos[name]) for name in (*called, *imported))
    lines = [line for user in users for line in user.requires or ()]
    required = filter(None, (requirement_for(line, interpreter.version) for line in lines))
    imported |= {canonicalize_name(one.name): None for one in required}
    # Nearly every test calls the standard library, so it counts only where the error is.
    if on_the_way and on_the_way[0].partition(".")[0] in sys.stdlib_module_names:
        called[PYTHON] = None
    known = {*runner.releases.installed, PYTHON}
    return Libraries(
        tuple(name for name in called if name in known),
        tuple(name for name in imported if name in known and name not in called),
    )


@lru_cache(maxsize=2000)
def _modules(info: Path) -> frozenset[str]:
    """The top-level modules of an installed distribution."""
    record = PathDistribution(info).read_text("RECORD") or ""
    return frozenset(re.findall(r"^(\w+)(?:/|\.py,|\.[\w.-]*so,)", record, re.MULTILINE))


def _in_traceback(failure: Failure, source: Source) -> Iterator[str]:
    """Modules, from the cause outwards."""
    if failure.cause.type.startswith("Pytest") or failure.cause.type == "CollectError":
        yield "_pytest"
    if failure.cause.message == "No module named 'pkg_resources'":
        yield "setuptools"
    for frame in (frame for raised in failure.chain[::-1] for frame in raised.frames[::-1]):
        if frame.in_repository and frame.path in source:
            statement = source[frame.path].statement_at(frame.line)
            last = statement.end_lineno if statement and not hasattr(statement, "body") else None
            yield from _named(source, frame.path, set(range(frame.line, (last or frame.line) + 1)))
        elif installed := _INSTALLED_FILE.search(frame.path):
            yield installed[1]
        elif _STANDARD_FILE.search(frame.path):
            yield "sys"


def _in_lines(failure: Failure, source: Source) -> Iterator[str]:
    for path in _files(failure, source):
        bodies = (
            range(node.body[0].lineno, (node.end_lineno or 0) + 1)
            for node in source[path].parents
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        )
        inside = {line for body in bodies for line in body}
        yield from _named(source, path, inside.intersection(failure.executed.get(path, ())))


def _named(source: Source, path: str, lines: set[int]) -> Iterator[str]:
    file = source[path]
    for node in file.parents if lines else ():
        if isinstance(node, ast.alias) and node.lineno in lines:
            yield imported_name(file, node)
        elif isinstance(node, ast.Name) and node.lineno in lines:
            yield from filter(None, [qualified(file, node)])


def _imported(failure: Failure, source: Source) -> Iterator[str]:
    for file in map(source.__getitem__, _files(failure, source)):
        yield from (imported_name(file, n) for n in file.parents if isinstance(n, ast.alias))


def _files(failure: Failure, source: Source) -> list[str]:
    paths = dict.fromkeys([*(frame.path for frame in failure.frames), *failure.executed])
    return [path for path in paths if path in source][:_MOST_FILES]
