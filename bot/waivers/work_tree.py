"""The waivers in a person's work tree, committed or not."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bot.files import read_file
from bot.settings.repository import FILE, RepositorySettings, parse_settings
from fixers.errors import BadInput
from fixers.source import Source
from workers.git import Change, Repository
from workers.waivers.file import MAX_BYTES
from workers.waivers.inventory import Inventory


@dataclass(frozen=True)
class WorkTree:
    root: Path
    settings: RepositorySettings
    inventory: Inventory
    is_checkout: bool

    @classmethod
    def open(cls, file: Path | None, repo: Path | None) -> "WorkTree":
        """With a `file`, only its waivers; it needs no repository."""
        file = find_file(file, repo) if file else None
        try:
            repository = Repository.around(file.parent if file else repo or Path())
        except BadInput:
            if file is None:
                raise
            root, paths = file.parent, []
        else:
            root, paths = repository.path, _paths(repository)
        settings = parse_settings(_read(root / FILE) if (root / FILE).is_file() else None)
        options = settings.waivers
        named = [file.relative_to(root).as_posix()] if file else []
        options = options.model_copy(update={"file": named[0]} if named else {})
        source = Source([*paths, *named], lambda path: _read(root / path))
        return cls(
            root,
            settings,
            Inventory(source, options, settings.sweep.marks and not file),
            bool(paths),
        )

    def uncommitted(self) -> Iterator[Change]:
        """What makes HEAD the work tree, as far as collecting tests goes."""
        repository, source = Repository(self.root), self.inventory.source
        tracked = repository.entries("HEAD")
        new_code = [path for path in source.paths if path.endswith(".py") and path not in tracked]
        for path in dict.fromkeys([*repository.modified_paths(), *new_code]):
            if path in source:
                yield Change(path=path, content=read_file(self.root / path))
            elif path in tracked and tracked[path].is_file:
                yield Change(path=path, content=None)


def find_file(file: Path, repo: Path | None) -> Path:
    """A file that is named from the repository's root, or else from the current folder."""
    for path in (*([repo / file] if repo else ()), file):
        if path.expanduser().is_file():
            return path.expanduser().resolve()
    raise BadInput(f"there is no file {file}: name the waiver file, or leave it to be found.")


def _read(path: Path) -> bytes:
    """Code whole, and any other file to just past the limit for waivers."""
    return read_file(path, most=-1 if path.suffix == ".py" else MAX_BYTES + 1)


def _paths(repository: Repository) -> list[str]:
    paths = repository.work_tree_paths()
    return [path for path in paths if os.path.isfile(os.path.join(repository.path, path))]
