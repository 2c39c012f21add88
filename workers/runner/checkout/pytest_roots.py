"""A pytest root is a folder with a pytest settings file. Two of them never share a process."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatch

from fixers.frozen import Frozen
from workers.runner.checkout.trees import Listing, contents
from workers.runner.guest.selection import enclosing

# Each file that can hold pytest's settings, with the section that it needs for that.
_SECTIONS = {
    **dict.fromkeys(("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"), rb""),
    "pyproject.toml": rb"(?m)^\s*\[tool\.pytest[.\]]",
    "tox.ini": rb"(?m)^\[pytest\]",
    "setup.cfg": rb"(?m)^\[tool:pytest\]",
}


class RootSettings(Frozen):
    """One root's settings as pytest reads them. Paths start at the repository's root."""

    root: str
    testpaths: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    """From `--ignore` and `--ignore-glob`."""
    doctests: bool = False
    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    python_classes: tuple[str, ...] = ("Test",)
    python_functions: tuple[str, ...] = ("test",)
    norecursedirs: tuple[str, ...] = ()

    @property
    def starts(self) -> tuple[str, ...]:
        """Where a bare `pytest` looks."""
        return self.testpaths or (self.root,)

    def is_test_name(self, path: str) -> bool:
        return path.endswith(".py") and _matches(path, self.python_files)

    def reaches(self, path: str, starts: Iterable[str]) -> bool:
        """Whether pytest gets to a file when it is given `starts`."""
        for place in enclosing(path):
            if place in starts:
                return True
            if any(fnmatch(place, pattern) for pattern in self.ignored):
                break
            if place != path and _matches(place, self.norecursedirs):
                break
        return False


def settings_files(listing: Listing) -> Listing:
    named = {path: item for path, item in listing.items() if path.rpartition("/")[2] in _SECTIONS}
    return {
        path: named[path]
        for path, data in contents(named)
        if isinstance(data, bytes) and re.search(_SECTIONS[posixpath.basename(path)], data)
    }


def roots_of(files: Iterable[str]) -> list[str]:
    """The repository's own root is always one."""
    return sorted({".", *(posixpath.dirname(path) or "." for path in files)})


def nearest(test: str, roots: Iterable[str]) -> str:
    return next((place for place in enclosing(test) if place in roots), ".")


def _matches(path: str, patterns: Iterable[str]) -> bool:
    """As in pytest, a pattern with no slash is for the last part of the path."""
    name = posixpath.basename(path)
    return any(fnmatch(f"/{path}", f"*/{p}") if "/" in p else fnmatch(name, p) for p in patterns)
