"""Reads pytest's `testpaths` from the files alone, as `init` needs no interpreter."""

import configparser
import posixpath
import shlex
import tomllib
from contextlib import suppress
from fnmatch import fnmatch

from fixers.source import Source
from workers.runner.guest.selection import enclosing

# In the order in which pytest looks for them.
_TABLES = (
    *((name, "pytest") for name in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


def suite_of(source: Source) -> list[str]:
    """The root's `testpaths`; else, for each test file, its project's or its top folder."""
    if found := _testpaths(source, "."):
        return found
    tests = [p for p in source.paths if "/" in p and fnmatch(posixpath.basename(p), "test_*.py")]
    folders = {folder for test in tests for folder in list(enclosing(test))[2:-1]}
    given = {folder: found for folder in folders if (found := _testpaths(source, folder))}
    places = (
        next((given[f] for f in enclosing(test) if f in given), [test.partition("/")[0]])
        for test in tests
    )
    return sorted({place for some in places for place in some})


def _testpaths(source: Source, folder: str) -> list[str]:
    """Those that exist, from the repository's root and with wildcards filled in."""
    for name, title in _TABLES:
        path = posixpath.normpath(f"{folder}/{name}")
        if path in source and (written := _written(source[path].text, name, title)) is not None:
            places = sorted({place for file in source.paths for place in enclosing(file)})
            patterns = (posixpath.normpath(f"{folder}/{entry}") for entry in written)
            return [place for pattern in patterns for place in places if _matches(place, pattern)]
    return []


def _matches(place: str, pattern: str) -> bool:
    return fnmatch(place, pattern) and ("**" in pattern or place.count("/") == pattern.count("/"))


def _written(text: str, name: str, title: str) -> list[str] | None:
    """None if the file has no such table, or cannot be read."""
    with suppress(KeyError, ValueError, configparser.Error):
        if name.endswith(".toml"):
            table = tomllib.loads(text)
            for key in title.split("."):
                table = table[key]
        else:
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            table = dict(parser[title])
        value = table.get("testpaths", [])
        return shlex.split(value) if isinstance(value, str) else list(map(str, value))
    return None
