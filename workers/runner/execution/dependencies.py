"""Guesses from the source which installed modules some tests import, before any has run."""

import posixpath
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence

from fixers.source import is_test_path
from workers.runner.checkout.trees import contents
from workers.runner.checkout.versions import CodeVersion
from workers.runner.guest.selection import enclosing, path_of

# Only imports that always run: an indented one may be for another platform.
_IMPORT = re.compile(
    rb"^(?:from +([\w.]+) +import +\(?([\w, ]*)|import +([\w., ]+)|.*importorskip\(['\"]([\w.]+))",
    re.MULTILINE,
)
_MOST_TEST_FILES, _MOST_FILES = 10, 200
# Importing one of these joins an MPI job or patches the interpreter.
_NEVER = frozenset({"mpi4py", "gevent", "eventlet", "setuptools", "pkg_resources", "pytest"})


def of_tests(version: CodeVersion, tests: Sequence[str]) -> list[str]:
    asked = set(map(path_of, tests)) or {"."}
    named = [path for path in asked if path in version.listing]
    beneath = (p for p in version.listing if is_test_path(p) and not asked.isdisjoint(enclosing(p)))
    files = (sorted(named) or [path for path in beneath if path.endswith(".py")])[:_MOST_TEST_FILES]
    folders = dict.fromkeys(folder for file in files for folder in list(enclosing(file))[::-1])
    conftests = (posixpath.normpath(f"{folder}/conftest.py") for folder in folders)
    start = [*(path for path in conftests if path in version.listing), *files]
    return _follow(version, start, [*version.roots, *folders])


def of_snippet(version: CodeVersion, code: str) -> list[str]:
    return [n for n in _imports(code.encode()) if ":" not in n and is_installed(version, n)]


def is_installed(version: CodeVersion, module: str) -> bool:
    """Whether a module is worth importing early, and cannot be the repository's."""
    top = re.split(r"[.:]", module)[0]
    return bool(top) and not (
        top in sys.stdlib_module_names or top in _NEVER or top in version.importable
    )


def _follow(version: CodeVersion, start: Sequence[str], roots: Sequence[str]) -> list[str]:
    found: dict[str, None] = {}
    seen, waiting = set(start), deque(start)
    while waiting and len(seen) - len(waiting) < _MOST_FILES:
        batch = {path: version.listing[path] for path in list(waiting)[:_MOST_FILES]}
        waiting.clear()
        for path, content in contents(batch):
            for name in _imports(content) if isinstance(content, bytes) else ():
                if is_installed(version, name):
                    found[name.partition(":")[0]] = None
                files = [f for f in _files(name, path, roots) if f in version.listing]
                waiting.extend(file for file in files if file not in seen)
                seen.update(files)
    return list(found)


def _imports(source: bytes) -> Iterator[str]:
    """Dotted names. In `package:name`, the name may or may not be a module."""
    for package, names, modules, optional in _IMPORT.findall(source):
        for words in map(bytes.split, (names or modules or optional).split(b",")):
            if package:
                yield package.decode()
            if words:
                yield (package + b":" + words[0] if package else words[0]).decode()


def _files(name: str, importer: str, roots: Sequence[str]) -> Iterator[str]:
    """Where the module `name`, and the packages above it, would be."""
    dots = len(name) - len(name.lstrip("."))
    parts = [part for part in re.split(r"[.:]", name) if part]
    for root in [posixpath.join(importer, *[".."] * dots)] if dots else roots:
        for count in range(1, len(parts) + 1):
            module = posixpath.normpath(posixpath.join(root, *parts[:count]))
            yield from (f"{module}/__init__.py", f"{module}.py")
