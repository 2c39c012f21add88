"""Which test files can reach some files, judged from import statements alone."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from fixers.source import Source

# Imports, a list of pytest plugins, and the two ways in which a test starts a script.
_USE = re.compile(
    rb"^[ \t]*(?:from|import)[ \t](?:[^\n(\\]|\\\r?\n)*(?:\([^)]*\))?"
    rb"|^pytest_plugins\b[^\n(\[]*(?:[(\[][^)\]]*)?"
    rb"|\b\w+\.py\b|-m[\"', ]+[\w.]+|import_module\(\s*[\"'][\w.]+",
    re.MULTILINE,
)
_WORD = re.compile(rb"\w+")
_TEST = re.compile(rb"^[ \t]*(?:async )?def test", re.MULTILINE)
_HOLD_NO_TESTS = ("conftest.py", "__init__.py")


class ImportGraph:
    """Errs on the side of relating too much. Regular expressions keep it fast on any size."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._users: dict[bytes, set[str]] = defaultdict(set)
        self.tests_in: dict[str, int] = {}
        """The number of test functions in each test file."""
        for path in (*source.paths, *source.links):
            if path.endswith(".py"):
                data = source.read(source.links.get(path, path))
                for word in set(_WORD.findall(b" ".join(_USE.findall(data)))):
                    self._users[word].add(path)
                if source.is_test(path) and PurePosixPath(path).name not in _HOLD_NO_TESTS:
                    # A file may inherit all its tests from a mixin.
                    self.tests_in[path] = len(_TEST.findall(data)) or int(
                        b"class Test" in data or b"TestCase" in data
                    )

    def tests_reaching(self, paths: Iterable[str]) -> list[str]:
        """Test files, nearest first."""
        reached = dict.fromkeys(p for path in paths for p in (path, *self._source.links_to(path)))
        ring = list(reached)
        while ring:
            ring = sorted({user for path in ring for user in self._users_of(path)} - reached.keys())
            reached |= dict.fromkeys(ring)
        return [path for path in reached if self.tests_in.get(path)]

    def _users_of(self, path: str) -> Iterable[str]:
        module = PurePosixPath(path)
        if module.name == "conftest.py":
            return [
                test for test in self.tests_in if PurePosixPath(test).is_relative_to(module.parent)
            ]
        if module.name == "__init__.py":
            module = module.parent
        users = self._users.get(module.stem.encode(), set())
        package = module.parent
        if str(package / "__init__.py") not in self._source or not package.name:
            return users
        naming_package = self._users.get(package.name.encode(), set())
        return [user for user in users if user in naming_package or user.startswith(f"{package}/")]
