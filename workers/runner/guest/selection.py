"""Matches requested ids with collected tests. All ids are relative to the repository's root."""

from __future__ import annotations

from collections.abc import Iterator


def enclosing(test: str) -> Iterator[str]:
    """The ids that select `test`: itself, its function, classes, file and folders."""
    yield test
    path, separator, names = test.partition("::")
    parts = [path, *names.partition("[")[0].split("::")] if separator else [path]
    for count in range(len(parts), 0, -1):
        yield "::".join(parts[:count])
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path
    yield "."


def path_of(test: str) -> str:
    return test.partition("::")[0]


def overlaps(one: str, other: str) -> bool:
    return one in enclosing(other) or other in enclosing(one)


def scope_of(collector: str) -> str:
    """What a collector that failed stands for: a `conftest.py` or `__init__.py`, its folder."""
    folder, _, name = collector.rpartition("/")
    return (folder or ".") if name in ("conftest.py", "__init__.py") else collector
