"""The folder that a command is run in, where that is a project inside the repository."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from fixers.node_ids import holds
from fixers.source import is_test_path
from workers.git import Repository
from workers.runner.checkout.layout import import_roots
from workers.runner.execution.roots import TAKING_A_VALUE
from workers.runner.options import PathOptions, RunnerOptions

_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")


class Folder(NamedTuple):
    """Both are from the repository's root, which is `.`."""

    current: str = "."
    project: str = "."
    """Where pytest is run: the current folder, once out of mere tests and packages."""

    @classmethod
    def of(cls, repository: Repository, repo: Path) -> "Folder":
        here = PurePosixPath(repo.expanduser().resolve().relative_to(repository.path.resolve()))
        for folder in (here, *here.parents):
            names = set(os.listdir(repository.path / folder))
            is_inner = is_test_path(f"{folder}/x") or folder.name == "src" or "__init__.py" in names
            if not (is_inner and names.isdisjoint(_SETTINGS)):
                break
        return cls(str(here), str(folder))

    def runner(self, options: RunnerOptions, paths: Sequence[str]) -> RunnerOptions:
        """The project's tests run in it and import from it, unless the settings say otherwise."""
        inside = [p.removeprefix(f"{self.project}/") for p in paths if holds(self.project, p)]
        if not any(map(is_test_path, inside)):
            return options
        own = [posixpath.normpath(f"{self.project}/{root}") for root in import_roots(inside, ())]
        rules = options.paths
        if not any(holds(posixpath.normpath(rule.path), self.project) for rule in rules):
            rules = (PathOptions(path=self.project, cwd=self.project), *rules)
        roots = options.pythonpath or (*own, *import_roots(paths, ()))
        return options.model_copy(update={"paths": rules, "pythonpath": roots})

    def python(self, root: Path) -> str | None:
        """The project's own virtual environment, unless one is active."""
        own = (root / self.project / name / "bin/python" for name in (".venv", "venv"))
        is_wanted = self.project != "." and "VIRTUAL_ENV" not in os.environ
        return next((str(python) for python in own if is_wanted and python.exists()), None)

    def arguments(self, words: Sequence[str], root: Path) -> tuple[str, ...]:
        """pytest's, with the tests among them named from the root."""
        return tuple(
            word if before in TAKING_A_VALUE else self.from_root(word, root)
            for before, word in zip(["", *words], words, strict=False)
        )

    def from_root(self, id: str, root: Path) -> str:
        """An id or path that exists here, as the repository's root names it."""
        path, separator, names = id.partition("::")
        is_here = path and not os.path.isabs(path) and os.path.exists(root / self.current / path)
        if self.current == "." or not is_here:
            return id
        return posixpath.normpath(f"{self.current}/{path}") + separator + names
