"""Reads which versions a repository asks for: in requirements, packaging and lock files."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fixers.errors import BadInput
from fixers.parsing import parse_module
from fixers.source import Source
from workers.runner.checkout.releases import requirement_for
from workers.text import decode

PYTHON = "python"
_GENERATED = re.compile(r"--hash[= ]|^#.*\b(pip-compile|uv pip compile|uv export|@generated)", re.M)


class Declaration(NamedTuple):
    path: str
    text: str
    """The requirement, as the file spells it."""
    requirement: Requirement
    is_locked: bool
    """A tool writes the file, so it is not edited."""

    @property
    def name(self) -> str:
        return canonicalize_name(self.requirement.name)


def declarations(source: Source, test_file: str, python: str) -> list[Declaration]:
    """Those that hold for this Python, in the folders above a test. The nearest come first."""
    found = []
    for path, read in _files(source, test_file):
        # A file that its own tools could not read pins nothing.
        with suppress(ValueError, LookupError, TypeError, AttributeError, SyntaxError, BadInput):
            text = decode(source.read(path), path).text
            is_locked = read in (_locked, _pipfile_lock) or bool(_GENERATED.search(text))
            for line in list(read(text)):
                if requirement := requirement_for(line, python):
                    found.append(Declaration(path, line, requirement, is_locked))
    return found


def _files(source: Source, test_file: str) -> list[tuple[str, Callable[[str], Iterator[str]]]]:
    found = []
    for path in source.paths:
        folder, name = posixpath.split(path)
        if posixpath.basename(folder) == "requirements":
            folder, name = posixpath.dirname(folder), f"requirements-{name}"
        if not folder or test_file.startswith(f"{folder}/"):
            ranked = enumerate(_READERS.items())
            found += [(-len(folder), n, path, read) for n, (p, read) in ranked if fnmatch(name, p)]
    return list({path: read for *_, path, read in sorted(found, key=lambda f: f[:3])}.items())


def _lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        yield re.sub(r"(^|\s)(#|--hash|\\$).*", "", line).strip()


def _pyproject(text: str) -> Iterator[str]:
    table = tomllib.loads(text)
    project = table.get("project", {})
    groups = [
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *table.get("dependency-groups", {}).values(),
    ]
    yield from (item for group in groups for item in group if isinstance(item, str))
    yield PYTHON + project.get("requires-python", "")


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
        yield from _lines(parser.get("options", "install_requires", fallback=""))
        yield PYTHON + parser.get("options", "python_requires", fallback="")
        for _, extra in parser.items("options.extras_require"):
            yield from _lines(extra)


def _setup_py(text: str) -> Iterator[str]:
    for node in ast.walk(parse_module(text)):
        match node:
            case ast.keyword("python_requires", ast.Constant(str(versions))):
                yield PYTHON + versions
            case ast.keyword(str(name), value) | ast.Assign([ast.Name(name)], value):
                lists = (n for n in ast.walk(value) if isinstance(n, ast.List | ast.Tuple))
                items = (item for one in lists if "requir" in name.lower() for item in one.elts)
                yield from (str(item.value) for item in items if isinstance(item, ast.Constant))


def _locked(text: str) -> Iterator[str]:
    """uv, Poetry and PDM call the list `package`, and `pylock.toml` calls it `packages`."""
    table = tomllib.loads(text)
    for package in (*table.get("package", ()), *table.get("packages", ())):
        if "version" in package:
            yield f"{package['name']}=={package['version']}"


def _pipfile_lock(text: str) -> Iterator[str]:
    table: dict[str, Any] = json.loads(text)
    yield from _python_version(table.pop("_meta", {}).get("requires", {}).get("python_version", ""))
    for group in table.values():
        yield from (name + package.get("version", "") for name, package in group.items())


def _python_version(text: str) -> Iterator[str]:
    for minor in re.findall(r"^\D*?(3\.\d+)", text, re.MULTILINE):
        yield f"{PYTHON}=={minor}.*"


_READERS = {
    "pyproject.toml": _pyproject,
    "setup.cfg": _setup_cfg,
    "setup.py": _setup_py,
    "requirements.in": _lines,
    "requirements.txt": _lines,
    "*requirements*.in": _lines,
    "*requirements*.txt": _lines,
    "*constraints*.txt": _lines,
    "requirements*.lock": _lines,
    "uv.lock": _locked,
    "poetry.lock": _locked,
    "pdm.lock": _locked,
    "pylock*.toml": _locked,
    "Pipfile.lock": _pipfile_lock,
    ".python-version": _python_version,
}
