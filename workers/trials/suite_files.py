"""Tells the files of the test suite from the product's, by pytest's reading of its settings."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, cached_property

from fixers.source import Source, is_test_path
from workers.runner.checkout.pytest_roots import RootSettings, nearest
from workers.runner.guest.selection import enclosing

_TEST_FOLDER = re.compile(r"(.*[_-])?(unit)?tests?([_-].*)?|testing")
_IMPORTED = re.compile(rb"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_TEST_CASE = re.compile(rb"(?ms)^class \w+\([^)]*TestCase.*^[ \t]+(?:async )?def test")


class SuiteFiles:
    """pytest is asked at the first question. No test is imported, so any size is fast."""

    def __init__(self, source: Source, ask: Callable[[], Mapping[str, RootSettings]]) -> None:
        self._source, self._settings = source, cache(ask)
        self.is_test = cache(self._is_test)

    def _is_test(self, path: str) -> bool:
        _, *folders = dict.fromkeys(enclosing(path))
        if posixpath.basename(path) == "conftest.py" or not self._folders.isdisjoint(folders):
            return True
        if any(map(self._is_test_file, (path, *self._source.links_to(path)))):
            return True
        # A folder that is only named like tests is product if it is Python inside other code.
        named = (folder for folder in folders if is_test_path(f"{posixpath.basename(folder)}/_"))
        return any("/" not in folder or folder not in self._modules for folder in named)

    def _is_test_file(self, path: str) -> bool:
        """Whether pytest collects tests from it, doctests aside."""
        if not path.endswith(".py"):
            return False
        settings = self._settings()[nearest(path, self._settings())]
        has_name = settings.is_test_name(path)
        # Tests that a bare `pytest` leaves out are still run by their path.
        is_apart = any(map(_TEST_FOLDER.fullmatch, path.split("/")[:-1]))
        if has_name and (is_apart or settings.reaches(path, settings.starts)):
            return path not in self._source or _defines_tests(self._source.read(path), settings)
        is_unittest = path in self._source and is_test_path(posixpath.basename(path))
        return is_unittest and bool(_TEST_CASE.search(self._source.read(path)))

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        """The Python files under each folder."""
        found = defaultdict(list)
        for path in (path for path in self._source.paths if path.endswith(".py")):
            for folder in set(enclosing(path)) - {path}:
                found[folder].append(path)
        return dict(found)

    @cached_property
    def _folders(self) -> set[str]:
        """The folders that are the tests' own, with their fakes and data."""
        tests = set(filter(self._is_test_file, self._modules.get(".", ())))
        around = {folder for test in tests for folder in enclosing(test)} - tests - {"."}
        named = {f for f in around if _TEST_FOLDER.fullmatch(posixpath.basename(f))}
        # `numpy/testing/` is product, with its tests in `numpy/testing/tests/`.
        named -= {
            f for f in named if self._is_package(posixpath.dirname(f)) and f"{f}/tests" in named
        }
        loose = {test for test in tests if named.isdisjoint(enclosing(test))}
        given = {place for one in self._settings().values() for place in (one.root, *one.testpaths)}
        others = {posixpath.dirname(test) for test in loose} | (given & around)
        return named | {
            folder
            for folder in others - named - {""}
            if self._holds_no_product(folder, loose, is_given=folder in given)
        }

    def _holds_no_product(self, folder: str, tests: set[str], *, is_given: bool) -> bool:
        """Whether its other modules, if it has any, serve tests of code that is elsewhere."""
        own = [path for path in self._modules[folder] if path in tests]
        others = {_stem(p) for p in self._modules[folder] if p not in tests} - {"conftest"}
        package = f"{folder}/__init__.py"
        if not (self._is_package(folder) and self._source.read(package).strip()):
            others.discard("__init__")
        if not (own and others):
            return bool(own)
        has_namesake = any(f"_{name}_" in f"_{_stem(test)}_" for name in others for test in own)
        if has_namesake or (self._is_package(folder) and not is_given):
            return False
        inside = {part for path in self._modules[folder] for part in path[:-3].split("/")}
        elsewhere = {part for path in self._modules["."] for part in path[:-3].split("/")[:2]}
        imported = (name.decode() for t in own for name in _IMPORTED.findall(self._source.read(t)))
        return not (elsewhere - inside).isdisjoint(imported)

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._source


def _stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".py")


def _defines_tests(data: bytes, settings: RootSettings) -> bool:
    def starts(patterns: tuple[str, ...]) -> str:
        return "|".join(re.escape(pattern).replace(r"\*", r"\w*") for pattern in patterns)

    functions, classes = starts(settings.python_functions), starts(settings.python_classes)
    definition = rf"(?m)^[ \t]*(?:(?:async )?def (?:{functions})|class (?:{classes}|.*TestCase))"
    return bool(re.search(definition.encode(), data))
